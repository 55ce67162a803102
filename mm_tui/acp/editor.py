"""What the editor at the other end can do."""

import os
from dataclasses import dataclass
from typing import Self

from acp import schema


@dataclass(frozen=True)
class Editor:
    reads_files: bool = False
    writes_files: bool = False
    takes_notices: bool = False
    shows_card_text: bool = True

    @classmethod
    def of(cls, hello: schema.InitializeRequest) -> Self:
        can = hello.client_capabilities or schema.ClientCapabilities()
        takes_notices = bool(can.session and can.session.notices is not None)
        if _is_codecompanion(hello):  # it reads the disk but writes over the buffer, which loses unsaved text
            return cls(takes_notices=takes_notices, shows_card_text=False)
        return cls(bool(can.fs and can.fs.read_text_file), bool(can.fs and can.fs.write_text_file), takes_notices)


def _is_codecompanion(hello: schema.InitializeRequest) -> bool:
    """It gives its name only if the user's adapter does. Neovim sets NVIM for all that it starts."""
    return "codecompanion" in hello.client_info.name.lower() if hello.client_info else "NVIM" in os.environ

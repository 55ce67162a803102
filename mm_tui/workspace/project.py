"""The project folder, and how files are named from it."""

import os
import re
from pathlib import Path

from mm_tui.values.errors import ToolError
from mm_tui.workspace.text import decode, read_bytes

_SECRET = re.compile(
    r"""(^|/)(
        \.env(?!.*\.(example|sample|template|dist)$)(\.[^/]*)? | [^/]+\.env | \.envrc
      | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | [^/]+\.(pem|key|p12|pfx|jks|keystore|ppk)
      | \.netrc | \.pgpass | \.npmrc | \.pypirc | \.git-credentials | credentials\.json
      | \.(ssh|gnupg|aws)/.*
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_secret(path: str) -> bool:
    return bool(_SECRET.search(path))


def is_outside(path: str) -> bool:
    return path.startswith("/")


def instructions_in(folder: Path) -> Path | None:
    """The folder's AGENTS.md, in any letter case."""
    return min(folder.glob("[Aa][Gg][Ee][Nn][Tt][Ss].[Mm][Dd]"), default=None)


class Project:
    """Files go by their *path*: links resolved, relative to the project, or absolute if they lie outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._prefix = os.path.join(self.root, "")

    def path_of(self, spelling: str | Path) -> str:
        """The path of a file, however it was spelt."""
        try:
            real = os.path.realpath(os.path.join(self._prefix, os.path.expanduser(spelling)))
        except ValueError:
            raise ToolError(f"{spelling!r} is not a valid path") from None
        return self.path_of_real(real)

    def path_of_real(self, real: str) -> str:
        return "." if real == str(self.root) else real.removeprefix(self._prefix)

    def file(self, path: str) -> Path:
        return self.root / path

    def has(self, spelling: str) -> bool:
        """Whether a file or folder of that name exists, inside the project or not."""
        return os.path.lexists(self.file(self.path_of(spelling)))

    def read(self, path: str) -> str | None:
        content = read_bytes(os.path.join(self._prefix, path), path)
        return None if content is None else decode(content)

    def repository(self) -> Path:
        """The top of the git repository around the project, or else the project."""
        return next((folder for folder in (self.root, *self.root.parents) if (folder / ".git").exists()), self.root)

"""Turns what the user typed into a message: `@path` names a file, or attaches an image."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mm_tui.tools.base import Context
from mm_tui.tools.images import image_of, media_type
from mm_tui.values.errors import ToolError, UsageError
from mm_tui.values.messages import Image, UserMessage
from mm_tui.values.paths import is_secret
from mm_tui.values.words import encodable
from mm_tui.workspace.text import read_bytes

_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,1000})"|(\S{1,1000}))')


def mention(path: str) -> str:
    """How a file is named in a prompt."""
    return f'@"{path}"' if " " in path else f"@{path}"


def user_message(text: str, images: Sequence[Image], context: Context, pasted: str = "") -> UserMessage:
    project, attached = context.workspace.project, list(images)

    def attach(match: re.Match[str]) -> str:
        spelling = match[1] or match[2]
        for name in (spelling, re.sub(r"(:\d+)*[.,;:!?)\]]*$", "", spelling)):
            with suppress(ToolError, OSError):
                if name and project.file(path := project.path_of(name)).exists():
                    if not is_secret(path):  # a secret still asks, since pasted text may have named it
                        context.free_to_read.add(path)
                    if media_type(path) and not context.denied(path):
                        attached.append(_image(project.file(path), path))
                    return f"[attached file: {path}]{spelling.removeprefix(name)}"
        return match[0]

    parts = _MENTION.sub(attach, text), pasted
    return UserMessage(encodable("\n\n".join(filter(None, parts))), tuple(attached))


def _image(file: Path, path: str) -> Image:
    content = read_bytes(file, path) or b""
    try:
        return image_of(content, path)
    except ToolError as error:
        raise UsageError(str(error)) from None

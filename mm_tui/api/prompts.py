"""Turns what the user typed into a message: `@path` names a file, or attaches an image."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress

from mm_tui.tools.base import Context
from mm_tui.values.errors import ToolError, UsageError
from mm_tui.values.messages import Image, UserMessage
from mm_tui.values.paths import is_secret
from mm_tui.values.results import MAX_IMAGE_BYTES
from mm_tui.values.words import encodable
from mm_tui.workspace.text import read_bytes

_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,1000})"|(\S{1,1000}))')
_IMAGE_TYPES = frozendict(png="image/png", jpg="image/jpeg", jpeg="image/jpeg", gif="image/gif", webp="image/webp")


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
                    if (media_type := _IMAGE_TYPES.get(path.rpartition(".")[2].lower())) and not context.denied(path):
                        attached.append(_image(read_bytes(project.file(path), path) or b"", media_type, path))
                    return f"[attached file: {path}]{spelling.removeprefix(name)}"
        return match[0]

    parts = _MENTION.sub(attach, text), pasted
    return UserMessage(encodable("\n\n".join(filter(None, parts))), tuple(attached))


def _image(content: bytes, media_type: str, path: str) -> Image:
    if len(content) > MAX_IMAGE_BYTES:
        raise UsageError(f"{path} has {len(content):,} bytes, past the limit of {MAX_IMAGE_BYTES:,} for an image")
    return Image(media_type, base64.b64encode(content).decode())

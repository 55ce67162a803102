"""Image files, as a model takes them."""

import base64

from mm_tui.values.errors import ToolError
from mm_tui.values.results import MAX_IMAGE_BYTES, Image

_TYPES = frozendict(png="image/png", jpg="image/jpeg", jpeg="image/jpeg", gif="image/gif", webp="image/webp")


def media_type(path: str) -> str | None:
    return _TYPES.get(path.rpartition(".")[2].lower())


def image_of(content: bytes, path: str) -> Image:
    if len(content) > MAX_IMAGE_BYTES:
        raise ToolError(f"{path} has {len(content):,} bytes, past the limit of {MAX_IMAGE_BYTES:,} for an image")
    return Image(media_type(path) or "", base64.b64encode(content).decode())

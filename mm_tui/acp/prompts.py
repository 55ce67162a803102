"""An editor's content blocks as one prompt."""

import base64
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from acp import schema

from mm_tui.lsp.client.source_files import file_of_uri
from mm_tui.values.errors import UsageError
from mm_tui.values.messages import Image
from mm_tui.values.results import MAX_IMAGE_BYTES
from mm_tui.values.words import fenced
from mm_tui.workspace.project import Project


@dataclass
class Prompt:
    text: str = ""
    images: list[Image] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    """Text that came with the prompt. An `@path` in it attaches nothing."""

    def add(self, text: str, separator: str = " ") -> None:
        touches = self.text[-1:].strip() and text[:1].strip()
        self.text += separator + text if touches else text


def read_prompt(request: schema.PromptRequest, project: Project) -> Prompt:
    prompt, follows_text = Prompt(), False
    for block in request.prompt:
        match block:
            case schema.TextContentBlock():
                prompt.add(block.text, "\n" if follows_text else " ")
            case schema.ImageContentBlock():
                prompt.images.append(_image(block.mime_type, block.data))
            case schema.ResourceContentBlock():
                prompt.add(_link(block.uri, project))
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                prompt.add(_link(resource.uri, project))
                prompt.attachments.append(f"{_name(resource.uri, project)}:\n{fenced(resource.text)}")
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as resource):
                if (resource.mime_type or "").lower().startswith("image/"):
                    prompt.images.append(_image(resource.mime_type or "", resource.blob))
                else:
                    prompt.add(_link(resource.uri, project))
            case _:
                raise UsageError(f"mm does not take {block.type} in a prompt")
        follows_text = block.type == "text"
    if not (prompt.text.strip() or prompt.images):
        raise UsageError("the prompt is empty")
    return prompt


def _name(uri: str, project: Project) -> str:
    if not (file := file_of_uri(uri)):
        return uri
    return " ".join(filter(None, (project.path_of(file), urlsplit(uri).fragment)))


def _link(uri: str, project: Project) -> str:
    if not (file := file_of_uri(uri)):
        return f"[link: {uri}]"
    path, lines = project.path_of(file), urlsplit(uri).fragment
    # As a typed mention, so that the core attaches it in the one way that it has.
    can_be_typed = os.path.exists(file) and not {'"', "\n"} & set(path)
    return (f'@"{path}"' if can_be_typed else f"[attached file: {path}]") + (f" ({lines})" if lines else "")


def _image(media_type: str, data: str) -> Image:
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise UsageError("an image in the prompt is not base64") from None
    if len(content) > MAX_IMAGE_BYTES:
        raise UsageError(f"an image has {len(content):,} bytes, past the limit of {MAX_IMAGE_BYTES:,}")
    return Image(media_type.lower(), base64.b64encode(content).decode())

"""How to word requests for one model on one server: the preset at first, then what its refusals teach."""

import re
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from mm_tui.config.schema import Effort
from mm_tui.providers.base import Request
from mm_tui.providers.failures import Failure
from mm_tui.providers.presets import Preset
from mm_tui.providers.wire.encoder import Encoder
from mm_tui.providers.wire.fields import Json
from mm_tui.providers.wire.protocol import Wire
from mm_tui.values.messages import Image, Reply, UserMessage

NO_TOOLS = "the server takes no tools for this model, so they are described in the prompt, which works less well"

# The server's words, the trait that they reveal, and what the user is told.
_LESSONS = [
    (
        r"does not support tools|requires --enable-auto-tool-choice|requires --jinja|endpoints found that support tool",
        ("native_tools", False),
        NO_TOOLS,
    ),
    (
        r"roles must alternate|Unexpected role 'user' after role 'tool'",
        ("roles_alternate", True),
        "this model needs user and assistant to take turns, so short acknowledgements fill the gaps",
    ),
    (
        r"image input is not supported|support (image|vision|multimodal)|not a multimodal|unknown variant `image_url",
        ("sees_images", False),
        "this model cannot see images, so they are left out",
    ),
    (
        r"with id .rs_\w+. not found|Items are not persisted|without its required following item",
        ("sends_item_ids", False),
        "the server looks up reasoning by its id and does not find it, so the ids are left out",
    ),
]
_STALE_REASONING = r"signature|bound to a different conversation|encrypted.content|blocks .{0,80}cannot be modified"


class Dialect:
    def __init__(self, provider: str, preset: Preset, model: str, sampling: Json) -> None:
        self.origin = f"{provider}/{model}"
        self.wire: Wire = import_module(f"mm_tui.providers.wire.{preset.protocol}")
        self._model, self._sampling = model, sampling
        extras = dict(preset.extras)
        for family, more in preset.extras_by_family.items():
            extras |= more if model.removeprefix("~").startswith(family) else {}
        self.preset = replace(preset, extras=extras)
        self._refused: list[Json | Image] = []
        self._refused_fields: set[str] = set()
        self._tuning: Json = {}

    def tune_for(self, request: Request) -> None:
        tuning: Json = {"temperature": 0} if request.is_greedy else {}
        if effort := request.effort or self.preset.usual_effort:
            tuning |= _effort_fields(self.preset, effort)
        if request.conversation and self.preset.protocol == "responses":
            tuning["prompt_cache_key"] = request.conversation
        if tuning != self._tuning:
            self._tuning = tuning
            self.change()

    @property
    def _optional_fields(self) -> Json:
        fields = self.preset.extras | self._tuning
        return {name: value for name, value in fields.items() if name not in self._refused_fields}

    @cached_property
    def encoder(self) -> Encoder:
        return self.encoder_with()

    def encoder_with(self, **traits: Any) -> Encoder:
        fields = {"model": self._model} | self._optional_fields | self._sampling | {"stream": True}
        return Encoder(self.wire, replace(self.preset, **traits), fields, self.origin, self._refused)

    def change(self, **traits: Any) -> None:
        self.preset = replace(self.preset, **traits)
        self.encoder = self.encoder_with()

    def learn_from(self, failure: Failure, request: Request) -> str | None:
        """What will be different about the next try, if anything. No lesson is learnt twice."""
        for words, (trait, value), lesson in _LESSONS:
            if getattr(self.preset, trait) != value and re.search(words, failure.body, re.IGNORECASE):
                self.change(**{trait: value})
                return lesson
        if failure.status not in (200, 400, 422):
            return None
        if "image" in failure.body.lower() and self._leave_out(_earlier_images(request)):
            return "the server refuses an image, so those of tools and those of earlier prompts are left out"
        if failure.status == 200:
            return None
        if re.search(_STALE_REASONING, failure.body, re.IGNORECASE) and self._leave_out(self._own_states(request)):
            return "the server no longer accepts the model's earlier reasoning, so it is left out"
        for name in self._optional_fields:
            if name not in self._sampling and re.search(rf"\b{name}\b", failure.body):
                self._refused_fields.add(name)
                self.change()
                return f"the server refuses the optional field {name}, so it is left out"
        return None

    def _own_states(self, request: Request) -> list[Json]:
        """A signature may cover all that came before it, which a compaction or a change of tools then breaks."""
        states = [m.provider_state for m in request.messages if isinstance(m, Reply) and m.provider_state]
        return [provider_state for provider_state in states if provider_state.get("origin") == self.origin]

    def _leave_out(self, parts: Sequence[Json | Image]) -> bool:
        """Whether any of them was still being sent."""
        if fresh := [part for part in parts if part not in self._refused]:
            self._refused += fresh
            self.change()
        return bool(fresh)


def _effort_fields(preset: Preset, effort: Effort) -> Json:
    if preset.protocol == "anthropic":
        return {"thinking": {"type": "disabled"}} if effort == "off" else {"output_config": {"effort": effort}}
    level = "none" if effort == "off" else effort
    if preset.protocol == "responses" or preset.maker == "openrouter":
        return {"reasoning": preset.extras.get("reasoning", {}) | {"effort": level}}
    return {"reasoning_effort": level}


def _earlier_images(request: Request) -> list[Image]:
    """One that this server refuses would fail every later request. The user can fix only that of the last prompt."""
    earlier = request.messages[:-1] if isinstance(request.messages[-1], UserMessage) else request.messages
    return [*message.images for message in earlier if not isinstance(message, Reply)]

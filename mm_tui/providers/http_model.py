"""A model on a server: asks it, tries again where that can help, and checks what it got."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from mm_tui.config.schema import Config
from mm_tui.providers import catalogue, failures
from mm_tui.providers.base import Request
from mm_tui.providers.dialect import NO_TOOLS, Dialect
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.probes import Facts, Prober
from mm_tui.providers.streaming import stream
from mm_tui.providers.trace import Tracer
from mm_tui.providers.truncation import TruncationWatch
from mm_tui.providers.wire.reply_builder import ReplyBuilder
from mm_tui.values.errors import ModelError
from mm_tui.values.events import Emit, Notice
from mm_tui.values.messages import Reply, ToolCall
from mm_tui.values.words import encodable
lazy from mm_tui.providers.transport import Transport

_CRAMPED_CONTEXT = 8192
_EMPTY_REPLY_TOKENS = 4


class HttpModel:
    def __init__(
        self,
        endpoint: Endpoint,
        config: Config,
        tracer: Tracer | None,
        get_key: Callable[[], Awaitable[str]] | None = None,
    ) -> None:
        self.provider: str = endpoint.provider
        self.name = encodable(config.model) or endpoint.preset.model
        self.context_window = config.context_window
        self._endpoint, self._preset, self._config = endpoint, endpoint.preset, config
        self._tracer, self._get_key = tracer, get_key
        self.parameters: int | None = None
        self._watch = TruncationWatch() if self._preset.truncates_silently else None
        self._facts = Facts()
        # Anthropic's page also says how long a reply may be.
        self._inspected = bool(self.name and self.context_window) and self._preset.probe != "anthropic"
        self._inspecting = asyncio.Lock()
        self._has_replied = False
        self._call_ids: set[str] = set()

    @cached_property
    def _transport(self) -> Transport:
        return Transport(self._endpoint)

    @cached_property
    def _dialect(self) -> Dialect:
        return Dialect(self.provider, self._preset, self.name, self._config.sampling)

    async def close(self) -> None:
        if transport := self.__dict__.pop("_transport", None):
            await transport.aclose()

    async def inspect(self) -> list[str]:
        try:
            return await self._inspect()
        except ModelError as error:
            return [str(error)]

    async def get_ready(self, emit: Emit) -> None:
        with suppress(ModelError):
            await _warn(await self._inspect(), emit)

    async def reply(self, request: Request, emit: Emit) -> Reply:
        reply = await self._persist(request, emit)
        if self._preset.swallows_calls and _is_swallowed(reply) and request.tools:
            # Declaring no tools makes the server pass on the model's text, with the call in it.
            await emit(Notice(f"{self._endpoint} dropped a call that it could not read; asking again", "warning"))
            reply = await self._persist(request, emit, tools_in_prompt=True)
        if reply.stop_reason != "end_turn" and reply.calls:
            await emit(Notice("the reply stopped before its end, so none of its calls was run", "warning"))
            reply = replace(reply, calls=())
        # Reasoning that led to nothing cannot go back on its own.
        is_kept = reply.stop_reason == "end_turn" and (reply.text.strip() or reply.calls)
        provider_state = reply.provider_state or ({} if reply.thought and self._preset.thought_field else None)
        return replace(
            reply,
            calls=tuple(map(self._with_unique_id, reply.calls)),
            provider_state=provider_state | {"origin": self._dialect.origin}
            if is_kept and provider_state is not None
            else None,
        )

    async def _persist(self, request: Request, emit: Emit, *, tools_in_prompt: bool = False) -> Reply:
        tries, has_renewed_key = 0, False
        while True:
            builder = ReplyBuilder(request.tools, tags_in_text=self._preset.tags_in_text)
            try:
                return await self._attempt(request, builder, emit, tools_in_prompt)
            except failures.Failure as failure:
                if failure.status == 401 and self._get_key and not has_renewed_key:  # it may have expired
                    has_renewed_key = True
                    await self._renew_key()
                    continue
                if self.name and (lesson := self._dialect.learn_from(failure, request)):
                    await emit(Notice(lesson))
                    continue
                if tries >= len(failure.waits):
                    raise
                await emit(Notice(f"{failure.cause}; trying again in {failure.waits[tries]:.3g} s", "warning"))
                await asyncio.sleep(failure.waits[tries])
                tries += 1

    async def _attempt(self, request: Request, builder: ReplyBuilder, emit: Emit, tools_in_prompt: bool) -> Reply:
        await self._ensure_key()
        if not self._inspected:
            await self._inspect_unasked(emit)
        self._dialect.tune_for(request)
        if self._watch and self._watch.cannot_fit(request, self.context_window):
            raise self._truncation("would drop")
        encoder = self._dialect.encoder_with(native_tools=False) if tools_in_prompt else self._dialect.encoder
        body = encoder.encode(request)
        reply = await self._exchange(body, builder, emit)
        if not self._has_replied:
            self._has_replied = True
            await self._inspect_again(emit)
        watch = None if tools_in_prompt else self._watch
        if watch and watch.was_truncated(request, len(body), reply.usage.input, self.context_window):
            raise self._truncation("dropped")
        if not (maker := self._preset.maker):
            return reply
        cost = await asyncio.to_thread(catalogue.cost, maker, self.name, reply.usage, builder.cache_written)
        return replace(reply, cost=cost)

    async def _ensure_key(self) -> None:
        if self._get_key and not self._endpoint.own_key:
            await self._renew_key()

    async def _renew_key(self) -> None:
        assert self._get_key
        self._endpoint = replace(self._endpoint, own_key=await self._get_key())
        await self.close()

    async def _exchange(self, body: bytes, builder: ReplyBuilder, emit: Emit) -> Reply:
        wire, tracer = self._dialect.wire, self._tracer
        name = await tracer.request(f"{self._endpoint}{wire.ROUTE}", body, emit) if tracer else ""
        try:
            await stream(self._transport, self._endpoint, wire, body, builder, emit)
        except (ModelError, asyncio.CancelledError) as error:
            if tracer:
                await tracer.outcome(name, error, emit)
            raise
        reply = builder.reply()
        if tracer:
            await tracer.outcome(name, reply, emit)
        return reply

    def _with_unique_id(self, call: ToolCall) -> ToolCall:
        """Some servers give no id, and some start counting anew with each reply."""
        if not call.id or call.id in self._call_ids or call.id in self._dialect.encoder.call_ids:
            call = replace(call, id=f"call_{os.urandom(8).hex()}")
        self._call_ids.add(call.id)
        return call

    def _truncation(self, verb: str) -> ModelError:
        size = f" of {self.context_window} tokens" if self.context_window else ""
        cause = f"{self._endpoint} {verb} part of the conversation to fit its context{size}"
        return failures.overflow(self._endpoint, cause)

    async def _inspect(self) -> list[str]:
        async with self._inspecting:
            if self._inspected:
                return []
            await self._ensure_key()
            prober = Prober(self._transport, self._endpoint)
            if not self.name:
                if not (names := await prober.model_names()):
                    raise ModelError(f"{self._endpoint} lists no model — load one, or set model in the agent file")
                self.name = names[0]
            warnings = self._adopt(await prober.facts(self.name))
            if not self.context_window and (maker := self._preset.maker):
                self.context_window = await asyncio.to_thread(catalogue.context_window, maker, self.name)
            self._inspected = True
            return warnings

    async def _inspect_unasked(self, emit: Emit) -> None:
        try:
            await _warn(await self._inspect(), emit)
        except ModelError:
            if not self.name:
                raise
            self._inspected = True  # the request itself will show what is wrong

    async def _inspect_again(self, emit: Emit) -> None:
        """Servers that load a model on first use know its context only now, and some may not have been asked yet."""
        hides_trouble = self._preset.probe in ("llamacpp", "ollama")
        if not self._preset.hosted and not (self._facts.context_window if hides_trouble else self.context_window):
            with suppress(ModelError):
                await _warn(self._adopt(await Prober(self._transport, self._endpoint).facts(self.name)), emit)

    def _adopt(self, facts: Facts) -> list[str]:
        self._facts, self.parameters, warnings = facts, facts.parameters, []
        if facts.longest_reply:
            self._dialect.change(extras=self._dialect.preset.extras | {"max_tokens": facts.longest_reply})
        if not facts.takes_tools and self._dialect.preset.native_tools:
            self._dialect.change(native_tools=False)
            warnings.append(NO_TOOLS)
        if size := facts.context_window:
            wanted = self._config.context_window
            self.context_window = min(size, wanted or size)
            if size < (wanted or _CRAMPED_CONTEXT):
                warnings.append(f"{self.name} has a context of only {size} tokens — {self._preset.how_to_widen}")
        return warnings


def _is_swallowed(reply: Reply) -> bool:
    is_empty = reply.stop_reason == "end_turn" and not reply.calls and not reply.text.strip()
    return is_empty and reply.usage.output > _EMPTY_REPLY_TOKENS


async def _warn(warnings: list[str], emit: Emit) -> None:
    for warning in warnings:
        await emit(Notice(warning, "warning"))

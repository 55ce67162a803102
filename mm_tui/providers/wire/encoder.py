"""Turns a conversation, whichever models made it, into the bytes of a request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
lazy from hashlib import sha256

from msgspec.structs import replace

from mm_tui.providers.base import Request
from mm_tui.providers.presets import Preset
from mm_tui.providers.wire import text_calls
from mm_tui.providers.wire.fields import Json, dig, dumps, parsed
from mm_tui.providers.wire.protocol import Wire
from mm_tui.values.messages import Image, Message, Reply, ToolCall, ToolMessage, UserMessage
from mm_tui.values.results import ToolResult

# Several servers refuse an empty message.
_NOTHING = "(empty)"
_ACKNOWLEDGED = "Understood."
_UNSEEN = "[an image was attached, which this model cannot see]"
_IMAGES_OF_RESULTS = "[The images of the tool results above; the user did not send them]"
_IMAGE_STARTS = frozendict(
    {"iVBORw0K": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}
)
_NO_RESULT = ToolResult("error: the call was interrupted", "cancelled")


def continues(request: Request, earlier: Request) -> bool:
    """Whether the request is the earlier one, perhaps with more at its end."""
    return (
        request.system == earlier.system
        and list(request.tools) == earlier.tools
        and list(request.messages[: len(earlier.messages)]) == earlier.messages
    )


def snapshot(request: Request) -> Request:
    """A copy for `continues`, since the caller goes on adding to its list."""
    return Request(request.system, list(request.messages), list(request.tools))


class Encoder:
    """Encodes each message once, and puts the history last: a request is the one before it with more at its end."""

    def __init__(self, wire: Wire, preset: Preset, fields: Json, origin: str, refused: Sequence[Json | Image]) -> None:
        """A reply's reasoning goes back only to its `origin`. `refused` states and images are left out."""
        self._wire, self._preset, self._fields, self._origin, self._refused = wire, preset, fields, origin, refused
        self._sent: Request | None = None
        self._body = bytearray()
        """All but the closing brackets."""
        self._in_words = self._user_may_speak = False
        self.call_ids: set[str] = set()

    def encode(self, request: Request) -> bytes:
        done = len(self._sent.messages) if self._sent and continues(request, self._sent) else 0
        if not done or isinstance(dig(request.messages, done), ToolMessage):
            done = 0
            self._open(request)
        self._append(self._encoded(request.messages[done:]))
        self._sent = snapshot(request)
        return b"".join((self._body, b"]}"))

    def _append(self, items: Iterable[Json]) -> None:
        for item in items:
            self._body += (b"" if self._body.endswith(b"[") else b",") + dumps(item).encode()

    def _open(self, request: Request) -> None:
        system, tools = request.system, request.tools
        if tools and not self._preset.native_tools:
            system, tools = f"{system}\n\n{text_calls.tools_in_words(tools)}".lstrip(), ()
        # Some servers refuse calls in the history of a request that declares no tools.
        self._in_words, self._user_may_speak = not tools, True
        fields, items = self._wire.opening(system, tools)
        fields = {key: value for key, value in (fields | self._fields).items() if key != self._wire.HISTORY_FIELD}
        self._body = bytearray(dumps(fields | {self._wire.HISTORY_FIELD: []}).removesuffix("]}").encode())
        self._append(items)

    def _encoded(self, messages: Sequence[Message]) -> Iterator[Json]:
        for index, message in enumerate(messages):
            if isinstance(message, UserMessage):
                yield from self._users_turn(message)
            elif isinstance(message, Reply):
                following = takewhile(_is_result, (messages[n] for n in range(index + 1, len(messages))))
                results = {m.call_id: m.result for m in following if isinstance(m, ToolMessage)}
                yield from self._exchange(message, [results.get(call.id, _NO_RESULT) for call in message.calls])
                self._user_may_speak = not message.calls
                # Chat completions has no place for them in a result, and every protocol has one here.
                images = [*result.images for result in results.values()]
                if images:
                    yield from self._users_turn(UserMessage(_IMAGES_OF_RESULTS, tuple(images)))

    def _users_turn(self, message: UserMessage) -> Iterator[Json]:
        if self._preset.roles_alternate and not self._user_may_speak:
            yield from self._wire.assistant(Reply(_ACKNOWLEDGED), self._preset)
        yield self._user(message)
        self._user_may_speak = False

    def _user(self, message: UserMessage) -> Json:
        sees = self._preset.sees_images
        images = [_truly_typed(image) for image in message.images if sees and image not in self._refused]
        text = message.for_model if len(images) == len(message.images) else f"{message.for_model}\n\n{_UNSEEN}".lstrip()
        return self._wire.user(_or_nothing(text), images)

    def _exchange(self, reply: Reply, results: Sequence[ToolResult]) -> Iterator[Json]:
        self.call_ids.update(call.id for call in reply.calls)
        calls = tuple(map(self._sendable, reply.calls))
        if (
            self._in_words
            or dig(reply.provider_state, "origin") != self._origin
            or reply.provider_state in self._refused
        ):
            reply = Reply(reply.text)
        if not calls:
            yield from self._wire.assistant(replace(reply, text=_or_nothing(reply.text)), self._preset)
        elif self._in_words:
            yield from self._wire.assistant(Reply(reply.text + text_calls.calls_in_words(calls)), self._preset)
            told = list(map(text_calls.result_in_words, calls, (result.text for result in results), strict=False))
            if not self._preset.native_tools:
                told.append(text_calls.AFTER_RESULTS)
            yield self._wire.user("\n\n".join(told), ())
        else:
            yield from self._wire.assistant(replace(reply, calls=calls), self._preset)
            answers = [ToolResult(_or_nothing(result.text), result.status) for result in results]
            yield from self._wire.results(list(map(ToolMessage, (call.id for call in calls), answers, strict=False)))

    def _sendable(self, call: ToolCall) -> ToolCall:
        """Servers refuse a whole request over one old call with broken JSON, or an id or name of the wrong form."""
        id = call.id
        if not re.fullmatch(self._preset.call_ids, id, re.ASCII):
            id = sha256(id.encode(errors="replace")).hexdigest()[:9]
        name = re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII)[:64] or "unnamed"
        arguments = parsed(call.arguments)
        return ToolCall(id, name, dumps(arguments) if isinstance(arguments, dict) else "{}")


def _truly_typed(image: Image) -> Image:
    """Anthropic refuses an image whose content belies its type, as that of a JPEG named .png does."""
    kinds = (kind for start, kind in _IMAGE_STARTS.items() if image.base64.startswith(start))
    return Image(next(kinds, image.media_type), image.base64)


def _is_result(message: Message) -> bool:
    return isinstance(message, ToolMessage)


def _or_nothing(text: str) -> str:
    return text if text and not text.isspace() else _NOTHING

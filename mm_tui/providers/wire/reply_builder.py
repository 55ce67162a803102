"""A reply while it streams in, whatever the protocol."""

import re
from collections.abc import Sequence

from msgspec.structs import astuple

from mm_tui.providers.wire import text_calls
from mm_tui.providers.wire.fields import Json, storable
from mm_tui.values.events import TextDelta, ThoughtDelta
from mm_tui.values.messages import Reply, StopReason, ToolCall, ToolSpec, Usage

_THINK, _THINK_END = "<think>", "</think>"
_ANY_TAG = re.compile("|".join(map(re.escape, text_calls.TAGS)))
_PIECE_COST = 16  # or pieces that are empty could be kept without end
_MOST_TOKENS = 10**9


class PartialCall:
    def __init__(self, id: str = "", name: str = "", arguments: str = "") -> None:
        self.id, self.name = id, name
        self.arguments = [arguments]


class ReplyBuilder:
    """A protocol's reader fills it in. `news` gives what may be shown so far, and `reply` the whole."""

    def __init__(self, tools: Sequence[ToolSpec], *, tags_in_text: bool) -> None:
        self.new_text: list[str] = []
        self.new_thought: list[str] = []
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        self.cache_written = 0
        self.provider_state: Json = {}
        self.begun = False
        """Whether any event was of this protocol."""
        self.stop_reason: StopReason | None = None
        """None until the server says that the reply is over."""
        self.explanation = ""
        """The server's words on why it refused."""
        self.text = self.thought = ""
        """What `news` has given out."""
        self._kept = self._backticks = 0
        self._tools = tools
        self._may_think = tags_in_text
        self._may_call = tags_in_text and bool(tools)
        self._thinking = self._in_call = False
        self._held = ""

    @property
    def size(self) -> int:
        """Roughly the characters that the reply holds, as of the last `news`."""
        return len(self.text) + len(self.thought) + len(self._held) + self._kept

    def count_kept(self, characters: int) -> None:
        """For each piece that a reader keeps beside the text and the thought."""
        self._kept += characters + _PIECE_COST

    def news(self, *, last: bool = False) -> list[TextDelta | ThoughtDelta]:
        thought = _take(self.new_thought, last)
        self._held += _take(self.new_text, last)
        if self._may_think:
            thought += self._leading_thought(last)
        text = "" if self._may_think else self._plain_text(last)
        self.thought += thought
        self.text += text
        self._backticks += text.count("`")
        return [delta for delta in (ThoughtDelta(thought), TextDelta(text)) if delta.text]

    def reply(self) -> Reply:
        """Call it after the last `news`."""
        calls = [ToolCall(_whole(c.id), _whole(c.name), _whole("".join(c.arguments)) or "{}") for c in self.calls]
        stop_reason = self.stop_reason or "end_turn"
        usage = self.usage if all(0 <= tokens < _MOST_TOKENS for tokens in astuple(self.usage)) else Usage()
        return Reply(self.text, self.thought, tuple(calls), stop_reason, usage, storable(self.provider_state) or None)

    def _release(self, length: int) -> str:
        released, self._held = self._held[:length], self._held[length:]
        return released

    def _leading_thought(self, last: bool) -> str:
        """Only a tag that opens the reply counts: later on, the model is talking about the tag."""
        if not self._thinking:
            start = self._held.lstrip()
            if not start.startswith(_THINK):
                self._may_think = _THINK.startswith(start) and not last
                return ""
            self._thinking, self._held = True, start.removeprefix(_THINK)
        thought, closed, rest = self._held.partition(_THINK_END)
        if not closed:
            return self._release(len(self._held) if last else _before_partial(self._held, [_THINK_END]))
        self._held, self._may_think = rest, False
        return thought

    def _plain_text(self, last: bool) -> str:
        """Holds back what may turn out to be a call."""
        if self._thinking and not self.text:
            self._held = self._held.lstrip("\n")
        if not self._may_call:
            return self._release(len(self._held))
        text = "" if self._in_call else self._release(self._before_call())
        if last:
            if not self.calls and (calls := text_calls.calls_in(self._held, self._tools)):
                self.calls = [PartialCall("", call.name, call.arguments) for call in calls]
                self._held = ""
            text += self._release(len(self._held))
        return text

    def _before_call(self) -> int:
        if not self.text:
            start = "".join(self._held.split())
            self._in_call = start.startswith(text_calls.BARE_OPENINGS)
            if self._in_call or any(opening.startswith(start) for opening in text_calls.BARE_OPENINGS):
                return 0
        backticks, counted = self._backticks, 0
        for tag in _ANY_TAG.finditer(self._held):
            backticks, counted = backticks + self._held.count("`", counted, tag.start()), tag.start()
            if backticks % 2 == 0:  # not quoted
                self._in_call = True
                return tag.start()
        return _before_partial(self._held, list(text_calls.TAGS))


def _before_partial(text: str, tags: Sequence[str]) -> int:
    """Where the first half of a tag starts at the end of the text, or else its length."""
    starts = [(text.rfind(tag[0]), tag) for tag in tags]
    return min((start for start, tag in starts if start >= 0 and tag.startswith(text[start:])), default=len(text))


def _take(pieces: list[str], last: bool) -> str:
    text = "".join(pieces)
    pieces.clear()
    if not last and "\ud800" <= text[-1:] <= "\udbff":  # the other half of the character comes with the next event
        pieces.append(text[-1])
        text = text[:-1]
    return _whole(text)


def _whole(text: str) -> str:
    """Joins surrogate pairs, and replaces halves that have no partner."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

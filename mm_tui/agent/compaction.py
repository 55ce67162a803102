"""Replaces the older part of a conversation by a summary, so that the rest fits the model's context."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from mm_tui.agent.history import History
from mm_tui.agent.records import Summary
from mm_tui.providers.base import Model, Request
from mm_tui.values.errors import ContextOverflow
from mm_tui.values.events import Emit, Event, Notice, TextDelta
from mm_tui.values.messages import Message, Reply, ToolMessage, UserMessage
from mm_tui.values.words import shorten

BYTES_PER_TOKEN = 3  # on the low side, as it is for code
ASSUMED_WINDOW = 8192
_TOKENS_PER_IMAGE = 1500
_LEAST_ROOM = 1000
_MOST_RESERVED = 20_000
_MAX_ROUNDS = 6
_INSTRUCTION = (
    "You write the notes from which a coding agent goes on with its work. Say what the user wants, what was found and "
    "changed (with paths and names), and what is left to do. Be brief and exact."
)


class _Enough(Exception):
    pass


def estimate(message: Message) -> int:
    images = 0 if isinstance(message, Reply) else len(message.images)
    return 8 + len(_as_text(message).encode(errors="replace")) // BYTES_PER_TOKEN + images * _TOKENS_PER_IMAGE


def tokens_in_use(history: History, overhead: int) -> int:
    """The server's last count, plus an estimate of what came since. `overhead` is the prompt and the tools."""
    since = 0
    for record in reversed(history.records):
        if isinstance(record, Summary):
            break
        if isinstance(record, Reply) and record.usage.input:
            return record.usage.input + record.usage.output + since
        since += estimate(record) if isinstance(record, UserMessage | Reply | ToolMessage) else 0
    return overhead + sum(map(estimate, history.messages))


class Compactor(Struct):
    history: History
    model: Model
    overhead: int
    """Tokens that the prompt and the tools take."""

    async def make_room(self, emit: Emit) -> None:
        """Compact if the next reply might not fit."""
        window = self.model.context_window
        if window and tokens_in_use(self.history, self.overhead) > window - min(window // 5, _MOST_RESERVED):
            await self._shrink(emit, self._room)

    async def after_overflow(self, emit: Emit) -> bool:
        """Whether the conversation is shorter now. The server has shown that it has less room than was thought."""
        return await self._shrink(emit, min(self._room, sum(map(estimate, self.history.messages))))

    async def compact_all(self, focus: str = "") -> bool:
        """False if there is nothing to leave out."""
        messages = self.history.whole_messages()
        cut = _cut(messages, 0)
        if worthwhile := any(isinstance(message, Reply) for message in messages[:cut]):
            await self._replace(cut, self._room, focus)
        return worthwhile

    @property
    def _window(self) -> int:
        """A context of unknown size holds at least the largest request that the server has accepted."""
        accepted = (record.usage.input for record in self.history.records if isinstance(record, Reply))
        return self.model.context_window or max(ASSUMED_WINDOW, *accepted, 0)

    @property
    def _room(self) -> int:
        """Tokens for the conversation."""
        return max(self._window - self.overhead, _LEAST_ROOM)

    async def _shrink(self, emit: Emit, room: int) -> bool:
        """A quarter of the room is for the latest messages, and a quarter for what replaces the others."""
        messages, room = self.history.whole_messages(), max(room, _LEAST_ROOM)
        cut = _cut(messages, min(room // 4, _MOST_RESERVED))
        if sum(map(estimate, messages[:cut])) <= room // 2:  # too little would be gained
            return False
        await self._replace(cut, room, "")
        await emit(Notice("compacted the conversation to fit the model's context"))
        return True

    async def _replace(self, cut: int, room: int, focus: str) -> None:
        messages, limit = self.history.whole_messages(), room // 8 * BYTES_PER_TOKEN
        budget = self._window // 2 * BYTES_PER_TOKEN
        while True:
            try:
                notes, cost = await _summarise(self.model, messages[:cut], budget, focus)
                break
            except ContextOverflow:  # the context is smaller than was thought
                if (budget := budget // 3) < _LEAST_ROOM:
                    raise

        parts = [f"[Notes on the conversation so far]\n{_clipped(notes, limit)}"]
        calls = (*message.calls for message in messages[:cut] if isinstance(message, Reply))
        if skills := sorted({call.arguments for call in calls if call.name == "read_skill"}):
            parts.append(f"[Load these skills again if you still need them: {shorten(' '.join(skills), 200)}]")
        if (plan := self.history.plan) and plan.steps:
            parts.append(f"[Your plan]\n{_clipped(plan.text, limit)}")
        prompt = next((record for record in reversed(self.history.records) if isinstance(record, UserMessage)), None)
        if prompt and not any(message is prompt for message in messages[cut:]):
            parts.append(f"[The user's latest request]\n{_clipped(prompt.text, limit)}")
        self.history.add(Summary("\n\n".join(parts), len(messages) - cut, cost))


def _cut(messages: Sequence[Message], room: int) -> int:
    """Where the kept messages begin: never at a result, and never after a prompt that is still unanswered."""
    cut = len(messages) - (bool(messages) and isinstance(messages[-1], UserMessage))
    for index in reversed(range(len(messages))):
        if (room := room - estimate(messages[index])) < 0:
            break
        if not isinstance(messages[index], ToolMessage):
            cut = index
    return cut


def _clipped(text: str, limit: int) -> str:
    """To so many bytes, which say more about tokens than characters do."""
    content = text.encode(errors="replace")
    return text if len(content) <= limit else content[:limit].decode(errors="ignore") + "…"


async def _summarise(model: Model, messages: Sequence[Message], budget: int, focus: str) -> tuple[str, float]:
    """In rounds, each of which fits the context and builds on the notes of the one before."""
    allowance = max(200, min(budget // 2, budget * _MAX_ROUNDS // (2 * len(messages))))
    chunks, used = [""], 0
    for number, message in enumerate(messages):
        line = _clipped(_as_text(message), budget // 2 if number == 0 else allowance) + "\n"
        size = len(line.encode(errors="replace"))
        if (used := used + size) > budget * 2 // 3:
            chunks.append("")
            used = size
        chunks[-1] += line
    notes, cost = "", 0.0
    for chunk in chunks if len(chunks) <= _MAX_ROUNDS else [chunks[0], *chunks[1 - _MAX_ROUNDS :]]:
        earlier = f"Notes so far:\n{notes}\n\n" if notes else ""
        prompt = f"{earlier}Conversation:\n{chunk}\nWrite the notes now. {focus}".strip()
        reply = await _write_notes(model, prompt, budget // 4)
        notes, cost = _clipped(reply.text.strip() or f"{notes}\n{chunk}", budget // 4), cost + reply.cost
    return notes, cost


async def _write_notes(model: Model, prompt: str, limit: int) -> Reply:
    """Stops listening at the limit, since a small model may go on until its context is full."""
    notes = ""

    async def handle(event: Event) -> None:
        nonlocal notes
        if isinstance(event, TextDelta) and len(notes := notes + event.text) > limit:
            raise _Enough

    with suppress(_Enough):
        return await model.reply(Request(_INSTRUCTION, [UserMessage(prompt)], ()), handle)
    return Reply(notes)


def _as_text(message: Message) -> str:
    match message:
        case UserMessage():
            return f"User: {message.for_model}"
        case Reply():
            calls = "".join(f" [calls {call.name} {call.arguments}]" for call in message.calls)
            return f"Agent: {message.text}{calls}"
        case ToolMessage():
            return f"Result: {message.result.text}"

"""Replaces the older part of a conversation by a summary, so that the rest fits the model's context."""

from collections.abc import Sequence

from mm_tui.agent.history import History
from mm_tui.agent.records import Summary
from mm_tui.providers.base import Model, Request
from mm_tui.values.errors import ContextOverflow
from mm_tui.values.events import ignore
from mm_tui.values.messages import Message, Reply, ToolMessage, UserMessage
from mm_tui.values.words import shorten

BYTES_PER_TOKEN = 3  # on the low side, as it is for code
ASSUMED_WINDOW = 8192
_MAX_ROUNDS = 6
_INSTRUCTION = (
    "You write the notes from which a coding agent goes on with its work. Say what the user wants, what was found and "
    "changed (with paths and names), and what is left to do. Be brief and exact."
)


def estimate(message: Message) -> int:
    match message:
        case UserMessage():
            length = len(message.for_model) + 4000 * len(message.images)
        case Reply():
            length = len(message.text) + sum(len(call.arguments) + 60 for call in message.calls)
        case ToolMessage():
            length = len(message.result.text)
    return 8 + length // BYTES_PER_TOKEN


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


def is_nearly_full(used: int, window: int | None) -> bool:
    return bool(window and used > window - min(window // 5, 20_000))


async def compact(history: History, model: Model, *, keep_recent: bool = True, focus: str = "") -> bool:
    """False if there is nothing to leave out."""
    messages, window = history.whole_messages(), model.context_window or ASSUMED_WINDOW
    cut = _cut(messages, min(window // 4, 20_000) if keep_recent else 0)
    if not any(isinstance(message, Reply) for message in messages[:cut]):
        return False
    budget = window // 2 * BYTES_PER_TOKEN
    try:
        notes = await _summarise(model, messages[:cut], budget, focus)
    except ContextOverflow:
        notes = await _summarise(model, messages[:cut], budget // 3, focus)

    parts = [f"[Notes on the conversation so far]\n{notes}"]
    skills = {c.arguments for m in messages[:cut] if isinstance(m, Reply) for c in m.calls if c.name == "read_skill"}
    if skills:
        parts.append(f"[Load these skills again if you still need them: {' '.join(sorted(skills))}]")
    prompt = next((record for record in reversed(history.records) if isinstance(record, UserMessage)), None)
    if prompt and not any(message is prompt for message in messages[cut:]):
        parts.append(f"[The user's latest request]\n{shorten(prompt.text, budget // 4)}")
    history.add(Summary("\n\n".join(parts), len(messages) - cut))
    return True


def _cut(messages: Sequence[Message], room: int) -> int:
    """Where the kept messages begin: never at a result, and never after a prompt that is still unanswered."""
    cut = len(messages) - (bool(messages) and isinstance(messages[-1], UserMessage))
    for index in reversed(range(1, len(messages))):
        if (room := room - estimate(messages[index])) < 0:
            break
        if not isinstance(messages[index], ToolMessage):
            cut = index
    first_reply = next((n for n, message in enumerate(messages) if isinstance(message, Reply)), 0)
    return cut if cut > first_reply or not room > 0 else _cut(messages, 0)


async def _summarise(model: Model, messages: Sequence[Message], budget: int, focus: str) -> str:
    """In rounds, each of which fits the context and builds on the notes of the one before."""
    allowance = max(200, min(budget // 2, budget * _MAX_ROUNDS // (2 * len(messages))))
    chunks = [""]
    for number, message in enumerate(messages):
        line = shorten(_as_text(message), budget // 2 if number == 0 else allowance)
        if len(chunks[-1]) + len(line) > budget * 2 // 3:
            chunks.append("")
        chunks[-1] += line + "\n"
    notes = ""
    for chunk in chunks if len(chunks) <= _MAX_ROUNDS else [chunks[0], *chunks[1 - _MAX_ROUNDS :]]:
        earlier = f"Notes so far:\n{notes}\n\n" if notes else ""
        prompt = f"{earlier}Conversation:\n{chunk}\nWrite the notes now. {focus}".strip()
        reply = await model.reply(Request(_INSTRUCTION, [UserMessage(prompt)], ()), ignore)
        notes = shorten(reply.text.strip() or f"{notes}\n{chunk}", budget // 4)
    return notes


def _as_text(message: Message) -> str:
    match message:
        case UserMessage():
            return f"User: {message.for_model}"
        case Reply():
            return " ".join(
                ["Agent:", message.text, *(f"[calls {call.name} {call.arguments}]" for call in message.calls)]
            )
        case ToolMessage():
            return f"Result: {message.result.text}"

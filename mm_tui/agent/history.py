"""One conversation: all its records, the messages that the model sees, and the changes that can be undone."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from mm_tui.agent.records import OwnCall, Record, Reverted, Rewound, Summary
from mm_tui.agent.store import Store
from mm_tui.values.changes import ChangeSet
from mm_tui.values.messages import Message, Reply, ToolMessage, UserMessage
from mm_tui.values.results import Plan, Ran, ToolResult

INTERRUPTED = ToolResult("interrupted: mm ended during this call, which may or may not have run", "cancelled")


class Made(Struct, frozen=True):
    change: ChangeSet
    turn: int
    """Changes with the same number belong to one turn."""


class History:
    def __init__(self, conversation_id: str, store: Store | None = None, records: Iterable[Record] = ()) -> None:
        self.id, self.store = conversation_id, store
        self.records: list[Record] = []
        """What the user sees. Rewinding cuts it, though nothing leaves the disk."""
        self.messages: list[Message] = []
        self.made: list[Made] = []
        self.undone: list[Made] = []
        self.on_disk: list[ChangeSet] = []
        """Every change that was written, undos too."""
        self.turns_with_commands: set[int] = set()
        self.turn_of_prompt: dict[int, int] = {}
        """By the prompt's place in `records`."""
        self.notes: list[str] = []
        """What the model has yet to hear of."""
        self.storage_problem = ""
        self.turn = 0
        self.cost = 0.0
        """In US dollars, with the replies that were rewound."""
        self._open_calls: dict[str, ToolMessage | None] = {}
        """The calls of the last reply, with the results that have come."""
        self._has_substance = False
        for record in records:
            self._take(record)

    def add(self, record: Record) -> None:
        self._take(record)
        if self.store:
            try:
                self.store.append(record)
                self.storage_problem = ""
            except OSError as error:
                self.storage_problem = f"the conversation cannot be stored ({error.strerror}); mm keeps trying"

    def close(self) -> None:
        if not self.store:
            return
        with suppress(OSError):
            if self.storage_problem:
                self.store.flush()
            if self.store.exists and not (self.records or self._has_substance):
                self.store.file.unlink()  # only prompts that were handed back, which `mm -c` must not go on with
        self.store.close()

    @property
    def unanswered_calls(self) -> list[str]:
        return [call_id for call_id, result in self._open_calls.items() if not result]

    @property
    def plan(self) -> Plan | None:
        results = (record.result.data for record in reversed(self.records) if isinstance(record, ToolMessage))
        return next((data for data in results if isinstance(data, Plan)), None)

    def whole_messages(self) -> list[Message]:
        """The messages for a request, in which every call must have a result."""
        self._close_calls()
        return self.messages

    def _take(self, record: Record) -> None:
        self._account(record)
        if isinstance(record, Rewound):
            self._rewind(record.kept)
        else:
            self._show(record)

    def _rewind(self, kept: int) -> None:
        """What the model was told with the prompts that go, it must be told again."""
        records = self.records
        notes = [r.context for r in records[kept:] if isinstance(r, UserMessage) and r.context] + self.notes
        self.records, self.messages, self._open_calls = [], [], {}
        for record in records[:kept]:
            self._show(record)
        self.notes = notes

    def _show(self, record: Record) -> None:
        self.records.append(record)
        match record:
            case ToolMessage() if record.call_id in self._open_calls:
                self._open_calls[record.call_id] = record
                if all(self._open_calls.values()):
                    self._close_calls()
            case UserMessage():
                self._close_calls()
                self.messages.append(record)
                self.notes = []
            case Reply():
                self._close_calls()
                self.messages.append(record)
                self._open_calls = dict.fromkeys(call.id for call in record.calls)
            case Summary():
                self._close_calls()
                kept = self.messages[max(0, len(self.messages) - record.kept) :]
                while kept and isinstance(kept[0], ToolMessage):  # only after a damaged line
                    del kept[0]
                self.messages = [UserMessage(record.text), *kept]
            case OwnCall(note=note) if note:
                self.notes.append(note)
            case Reverted():
                self.notes.append(f"[The user changed files: {record.change.title}]")

    def _close_calls(self) -> None:
        if self._open_calls:
            self.messages += [result or ToolMessage(id_, INTERRUPTED) for id_, result in self._open_calls.items()]
            self._open_calls = {}

    def _account(self, record: Record) -> None:
        self.cost += record.cost if isinstance(record, Reply | Summary) else 0
        self._has_substance |= not isinstance(record, UserMessage | Rewound)
        if isinstance(record, UserMessage) or (isinstance(record, OwnCall) and record.note):
            self.turn += 1
            self.turn_of_prompt[len(self.records)] = self.turn
        match record:
            case ToolMessage(result=result) | OwnCall(result=result):
                if change := result.written:
                    self.made.append(Made(change, self.turn))
                    self.on_disk.append(change)
                    self.undone.clear()
                if isinstance(result.data, Ran):
                    self.turns_with_commands.add(self.turn)
            case Reverted(count=count):
                source, target = (self.made, self.undone) if count > 0 else (self.undone, self.made)
                target += [source.pop() for _ in range(min(abs(count), len(source)))]
                self.on_disk.append(record.change)

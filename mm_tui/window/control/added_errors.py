"""The errors that the conversation has added, until a later change fixes them."""

from collections import Counter

from mm_tui.values import events
from mm_tui.values.changes import Verdict

type _Errors = Counter[tuple[str, str]]


class AddedErrors:
    """An error is known by its file and its message, since its line moves."""

    def __init__(self) -> None:
        self._on_disk: _Errors = Counter()
        self._in_draft: _Errors = Counter()
        self._awaited: dict[str, _Errors] = {}
        """By the call whose verdict is still to come, where its errors go."""

    def __len__(self) -> int:
        return self._on_disk.total() + self._in_draft.total()

    def handle(self, event: events.Event) -> None:
        match event:
            case events.CallEnded(result=result) if result.verdict and (result.written or result.is_drafted):
                if not (result.is_drafted and result.change and result.change.title == "the draft"):
                    errors = self._in_draft if result.is_drafted else self._on_disk
                    self._awaited |= {event.call_id: errors} if result.verdict.pending else {}
                    _count(errors, result.verdict)
            case events.CallChecked() if event.call_id in self._awaited:
                _count(self._awaited.pop(event.call_id), event.verdict)

    def follow_draft(self, is_there: bool) -> None:
        """One that was applied has brought its errors to the disk by its own verdict."""
        if not is_there:
            self._in_draft.clear()


def _count(errors: _Errors, verdict: Verdict) -> None:
    errors += Counter((error.location.path, error.message) for error in verdict.added)
    errors -= Counter((error.location.path, error.message) for error in verdict.mended)

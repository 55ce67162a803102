"""The review: a change on the whole screen, of which hunks and files can be left out while the verdict follows."""

import asyncio
from collections.abc import Callable

from textual.app import ComposeResult

from mm_tui.agent.permissions import Decision, Question
from mm_tui.tools.reports import verdict_lines
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.words import count
from mm_tui.window.review.diffs import further_doubts, line_counts, verdict_rows
from mm_tui.window.review.errors import ErrorList
from mm_tui.window.review.selection import Selection
from mm_tui.window.review.views import DiffView, FileList
from mm_tui.window.toolkit.base_app import Work
from mm_tui.window.toolkit.rows import Row, Runs, clean, flowed, rule, spread, wrapped
from mm_tui.window.toolkit.surface import Surface
from mm_tui.window.toolkit.text_field import TextField
from mm_tui.window.toolkit.view import Bar, Group

_PAUSE_BEFORE_JUDGING = 0.15
_WIDE = 100


def with_errors(verdict: Verdict) -> Decision:
    return Decision(
        False, reason="fix this first, in the same change. It " + "\n".join(verdict_lines(verdict, applied=False))
    )


class Review(Surface):
    """With no question, it only shows the change. `decision` stays None if the user goes back without answering."""

    DEFAULT_CSS = """
    Review > Group { height: 1fr; layout: horizontal; }
    Review #files { width: 34; height: 1fr; }
    Review #errors { width: 1fr; height: 1fr; display: none; }
    Review #diff { width: 1fr; height: 1fr; }
    """

    def __init__(self, change: ChangeSet, question: Question | None = None, verdict: Verdict | None = None) -> None:
        super().__init__()
        self.decision: Decision | None = None
        self._question, self._verdict = question, verdict
        self._selection, self._whole, self._chosen = Selection(change), change, change
        self._diff = DiffView(self._selection, bool(question), self._clicked)
        self._files = FileList(self._selection, bool(question), self._file_clicked)
        self._errors = ErrorList()
        self._is_testing = False
        self._bars = Bar(self._title_rows, edge_roles="surface"), Bar(self._foot_rows, most=14)
        self._new_name: TextField | None = None
        self._remark = ""
        self._judging: Work | None = None

    @property
    def whole_verdict(self) -> Verdict | None:
        return self._verdict if self._chosen is self._whole else None

    @property
    def _objections(self) -> tuple[str, ...]:
        """Whoever leaves a part out has taken the errors of that upon themselves."""
        return self._question.objections_given(self.whole_verdict) if self._question else ()

    def compose(self) -> ComposeResult:
        yield self._bars[0]
        yield Group(self._files, self._diff, self._errors)
        yield self._bars[1]

    def on_mount(self) -> None:
        self.on_resize()
        if not self._verdict:
            self._judge(0)

    def on_unmount(self) -> None:
        if self._judging:
            self._judging.cancel()

    def on_resize(self) -> None:
        self._files.display = has_list = (
            len(self._selection.diffs) > 1
            and self.app.size.width >= _WIDE
            and self._diff.display
            and not self._diff.is_paired
        )

        self._diff.edge = "│" if has_list else " "

    def press(self, key: str) -> None:
        if not (self._diff.lines or self._errors.lines):  # nobody can answer what has not been drawn
            return
        self._remark = ""
        if self._new_name:
            self._type_name(key, self._new_name)
        elif (everywhere := self.window.keymap.action(key, "window")) == "help":
            self.window.show_help()
        elif not self._move(action := self.window.keymap.action(key, "review", "moving")):
            self._act("close" if everywhere == "interrupt" else action)
        self.redraw()

    def paste(self, text: str) -> None:
        if self._new_name:
            self._new_name.insert(text.strip()[:200])
            self.redraw()

    def redraw(self) -> None:
        self._files.move_to(self._diff.current[0])
        self._diff.repaint()
        self._errors.repaint()
        for bar in self._bars:
            bar.redraw()

    def _move(self, action: str) -> bool:
        diff = self._diff
        if action == "errors" or (action == "close" and self._errors.display):
            errors = self._verdict.added if self._verdict and diff.display else ()
            self._errors.show(errors)
            self._errors.display, diff.display = bool(errors), not errors
            self.on_resize()
            return True
        if self._errors.display:
            return self._errors.move(action) or action.startswith(("toggle", "next", "previous", "side"))
        match action:
            case "next_hunk" | "previous_hunk":
                diff.jump(diff.hunk_starts, 1 if action == "next_hunk" else -1)
            case "next_file" | "previous_file":
                diff.show_file(diff.current[0] + (1 if action == "next_file" else -1))
            case "side_by_side":
                diff.pair()
                self.on_resize()
            case _:
                return diff.move(action)
        return True

    def _act(self, action: str) -> None:
        question, (number, hunk) = self._question, self._diff.current
        if action == "close":
            return self.closed.set()
        if not question:
            return None
        match action:
            case "apply" if self._objections:
                self._remark = f"there are objections: {self.window.keymap.label('overrule')} applies it all the same"
            case "apply" | "overrule" if not self._chosen.changed:
                self._remark = "nothing is switched on"
            case "apply" | "overrule" if action == "apply" or self._objections:
                self._end(Decision(True, change=self._chosen, overrule=action == "overrule"))
            case "test" if question.test and not self._is_testing:
                self._judge(0, with_tests=True)
            case "reject":
                self._end(Decision(False))
            case "reject_errors" if self._verdict and self._verdict.added:
                self._end(with_errors(self._verdict))
            case "new_name" if self._whole.renames:
                self._new_name = TextField(self._whole.renames[1])
            case "toggle_hunk" if hunk is not None:
                self._switch(lambda: self._selection.toggle_hunk(number, hunk))
            case "toggle_hunk" if self._diff.cursor not in self._diff.file_starts:
                self._remark = "the cursor is on no hunk"
            case "toggle_hunk" | "toggle_file":
                self._switch(lambda: self._selection.toggle_file(number))
            case "toggle_mentions":
                self._switch(self._selection.toggle_mentions)
        return None

    def _clicked(self, toggles: bool) -> None:
        self._act("toggle_hunk" if toggles else "")
        self.redraw()

    def _file_clicked(self, number: int, toggles: bool) -> None:
        self._diff.show_file(number)
        self._act("toggle_file" if toggles else "")
        self.redraw()

    def _type_name(self, key: str, field: TextField) -> None:
        name = field.text.strip()
        if key == "enter" and name and self._whole.renames and name != self._whole.renames[1]:
            self._end(Decision(False, new_name=name))
        elif key in ("enter", "escape", "ctrl+c"):
            self._new_name = None
        else:
            field.press(key)

    def _end(self, decision: Decision) -> None:
        self.decision = self.decision or decision
        self.closed.set()

    def _switch(self, toggle: Callable[[], None]) -> None:
        toggle()
        self._chosen, self._verdict = self._selection.change(), None
        self._judge(_PAUSE_BEFORE_JUDGING)

    def _judge(self, pause: float, *, with_tests: bool = False) -> None:
        async def judge() -> None:
            await asyncio.sleep(pause)
            if self._question and (ask := self._question.test if with_tests else self._question.judge):
                self._verdict, self._is_testing = await ask(self._chosen), False
                self.redraw()

        self._is_testing = with_tests
        if self._judging:
            self._judging.cancel()
        self._judging = self.window.spawn(judge())

    def _title_rows(self, width: int) -> list[Row]:
        files, total = self._chosen.changed, len(self._selection.diffs)
        stale = [("changed on disk  ", "warning bold")] if self._question and self._question.changed_on_disk else []
        place = f"file {self._diff.current[0] + 1}/{total} · " if total > 1 and not self._files.display else ""
        right = [*stale, (f"{place}{count(len(files), 'file')} changed  ", "muted"), *line_counts(*files)]
        return [Row(spread([(clean(self._whole.title), "bold")], right, width), "surface")]

    def _foot_rows(self, width: int) -> list[Row]:
        question, rows = self._question, [rule(width)]
        spare = self.app.size.height // 2 - 5
        if (question and question.judge) or self._verdict:
            rows += verdict_rows(
                self._verdict,
                width,
                (),
                applied=not question,
                most=0 if self._errors.display else max(0, min(5, spare - 2)),
            )
        if self._is_testing:
            rows.append(Row([("… running the tests", "accent")]))
        if question:
            doubts = further_doubts(question.partial, self._verdict)
            for text in filter(None, (self._remark, question.caution, *question.remarks, *self._objections, *doubts)):
                rows += wrapped([(clean(text), "warning")], width, [("! ", "warning bold")])[:2]
        if self._new_name:
            return [*rows[: spare + 3], *self._new_name.rows(width, [("New name: ", "accent bold")])]
        keys = flowed(self._hints(), width)[:2]
        return rows[: max(1, min(14, spare + 5) - len(keys))] + keys

    def _hints(self) -> list[Runs]:
        hint, question = self.window.keymap.hint, self._question
        errors, is_draft = len(self._verdict.added) if self._verdict else 0, bool(question and question.tool == "draft")
        hints = []
        if question:
            hints.append(hint("overrule", "apply anyway") if self._objections else hint("apply", "apply"))
            hints.append(hint("close", "keep for later") if is_draft else hint("reject", "reject"))
            hints += [hint("reject_errors", "send errors")] if errors and (is_draft or not question.own) else []
        if self._errors.display:
            return [*hints, hint("down", "next error"), hint("errors", "diff")]
        hints += [hint("errors", f"all {count(errors, 'error')}" if errors > 1 else "the error")] if errors else []
        if question:
            hints += [hint("test", "run the tests")] if question.test else []
            hints += [hint("toggle_hunk", "hunk on/off"), hint("toggle_file", "file on/off")]
            mentions = len(self._selection.mentions)
            hints += [hint("toggle_mentions", count(mentions, "mention"))] if mentions else []
            hints += [hint("new_name", "new name")] if self._whole.renames else []
        hints.append(hint("next_hunk", "next hunk"))
        hints += [hint("next_file", "next file")] if len(self._selection.diffs) > 1 else []
        hints.append(hint("side_by_side", "unified" if self._diff.is_paired else "side by side"))
        return hints if is_draft else [*hints, hint("close", "back")]

"""A tool call in the conversation: what it is, what it asks, and in words what came of it."""

import time
from collections.abc import Sequence
from itertools import islice

from mm_tui.agent.permissions import Question
from mm_tui.api import wording
from mm_tui.tools.reports import effect_lines
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.events import CallStarted
from mm_tui.values.results import Plan, Ran, ToolResult
from mm_tui.values.words import count, first_few, unmistakable, without_escapes
from mm_tui.window.conversation.entries import Asking, more_row
from mm_tui.window.review.diffs import FileDiff, file_name, further_doubts, line_counts, verdict_rows
from mm_tui.window.toolkit.rows import Row, Run, Runs, cells, clean, paragraphs, spread, truncated, wrapped
from mm_tui.workspace.diff import unified

_TAIL_BYTES = 8000
_TAIL_LINES, _FAILED_TAIL_LINES = 4, 10
_DIFF_ROWS, _UNFOLDED_DIFF_ROWS = 10, 2000
_SIGNS = frozendict(read="›", search="›", edit="±", execute="$", other="•")
_STEP_MARKS = frozendict(pending=("○", ""), in_progress=("●", "accent bold"), completed=("✓", "muted"))
_COLOURS = frozendict(done="muted", failed="bad", denied="warning", cancelled="warning")


class Card(Asking):
    def __init__(self, started: CallStarted) -> None:
        super().__init__()
        self.started = started
        self.change: ChangeSet | None = None
        self.verdict: Verdict | None = None
        self.question: Question | None = None
        self.result: ToolResult | None = None
        self.was_asked = False
        self.is_joined = False
        """It is one of several edits, which the card of the last one shows together."""
        self.joined = 0
        """How many such edits it shows besides its own."""
        self.trial: ToolResult | None = None
        self.activity = ""
        """What is being tried while the question waits."""
        self._output = ""
        self._began = time.monotonic()

    @property
    def text(self) -> str:
        parts = wording.tool_line(self.started), self.change and unified(self.change), self.result and self.result.text
        return "\n".join(part for part in parts if part)

    @property
    def is_brief(self) -> bool:  # type: ignore[override]
        result = self.result
        is_quiet = not result or (
            result.status == "done" and not result.partial and not isinstance(result.data, Ran | Plan)
        )
        return is_quiet and not (self.is_unfolded or self.change or self.question or self._output)

    def run(self) -> None:
        self._began = time.monotonic()

    def add_output(self, text: str) -> None:
        self._output = (self._output + text)[-_TAIL_BYTES:]

    def end(self, result: ToolResult) -> None:
        self.result, self.verdict, self._output = result, result.verdict or self.verdict, ""
        if result.change and result.change.files:
            self.change = result.change
        elif self.trial:
            self.change = self.verdict = None

    def show_trial(self, trial: ToolResult) -> None:
        self.trial, self.verdict, self._output = trial, trial.verdict, ""
        self.change = trial.change if trial.change and trial.change.files else None

    def lay_out(self, width: int) -> Sequence[Row]:
        if self.is_joined and not (self.result and self.result.status == "failed"):
            return []
        margin: list[Run] = [("  " * self.started.depth, "")]
        if self.change or self.question:
            margin.append(("┃ ", "warning" if self.question else "line"))
        head = Row(spread([*margin, *self._name()], self._state(), width))
        indent = margin if self.change or self.question else [*margin, ("   ", "")]
        foot = [*self._outcome_rows(width, indent), *self._question_rows(width, margin)]
        room = max(2, self.room - len(foot) - 3) if self.question else _DIFF_ROWS
        body = self._command_rows(width, margin, room)
        if self.started.kind == "execute" or not (self.change or self.question):
            body += self._output_rows(width, indent)
        if self.change:
            room = _UNFOLDED_DIFF_ROWS if self.is_unfolded else max(2, min(room - len(body), 24))
            body += self._diff_rows(self.change, width, margin, room)
        elif self.trial and self.question:
            body.append(Row([*margin, ("it changes no file", "muted")]))
        return [head, *body, *foot]

    def _name(self) -> Runs:
        tool, title = self.started.call.name, self.started.title
        if self.joined and self.change:
            tool, title = f"{self.joined + 1} edits", first_few([file.path for file in self.change.changed], 3)
        elif self.question:
            title = "" if self._shows_command else self.question.title
        elif self.change and self.change.renames and (":" in title or not title.endswith(self.change.renames[1])):
            title = self.change.title  # it was asked for by position, or got another name in the review
        icon = _SIGNS[self.started.kind]
        return [
            (f"{icon}  ", "accent"),
            (wording.one_line(tool, 60), "bold"),
            (f": {wording.call_title(title)}".rstrip(": "), ""),
        ]

    @property
    def _shows_command(self) -> bool:
        return bool(self.question and (self.question.kind == "execute" or self.question.host))

    def _state(self) -> Runs:
        counts = [*line_counts(*self.change.changed), ("  ", "")] if self.change else []
        if result := self.result:
            roles = "warning" if result.partial and result.status == "done" else _COLOURS[result.status]
            place = " · in the draft" if result.effects and result.is_drafted else ""
            return [*counts, (wording.outcome(result) + place, roles)]
        if self.activity:
            return [*counts, (f"{self.activity} {int(time.monotonic() - self._began)} s", "accent")]
        if self.trial and self.question:
            return [*counts, (f"tried: {wording.outcome(self.trial)}", "warning bold")]
        if self.question:
            return [*counts, ("changed on disk" if self.question.changed_on_disk else "asks", "warning bold")]
        if self.started.kind == "edit" and self.started.call.name not in ("lsp", "refactor") and not self.change:
            return [("waiting", "muted")]
        seconds = int(time.monotonic() - self._began)
        return [*counts, (f"running {seconds} s" if seconds else "running", "accent")]

    def _diff_rows(self, change: ChangeSet, width: int, margin: Runs, room: int) -> list[Row]:
        files = change.changed
        if not self.is_unfolded and (
            len(files) > 3 or (len(files) > 1 and (change.renames or self.started.call.name == "draft"))
        ):
            shown = files[: min(room - 1, 6)]
            rows = [Row(spread([*margin, *file_name(file)], line_counts(file), width)) for file in shown]
            return rows + (
                [more_row(f"and {count(len(files) - len(shown), 'more file')}", margin)]
                if len(shown) < len(files)
                else []
            )
        rows = []
        for file in files:
            if len(rows) > room:
                break
            if len(files) > 1 or file.moved_to or self.started.kind != "edit" or file.path not in self.started.title:
                rows.append(
                    Row(spread([*margin, *((text, f"{roles} bold") for text, roles in file_name(file))], [], width))
                )
            diff = FileDiff(file)
            for line in islice(diff.lines(3 if self.is_unfolded else 1, offers=False), room + 1):
                rows += diff.rows(line, width, margin)[: room + 1]
        return rows if len(rows) <= room else [*rows[: room - 1], more_row("more in the review", margin)]

    def _command_rows(self, width: int, margin: Runs, room: int) -> list[Row]:
        if not (self.question and self._shows_command):
            return []
        further = () if self.trial or self.activity else map(unmistakable, self.question.further_commands)
        first, rest = [*margin, ("$ " if self.question.command else "", "muted")], [*margin, ("  ", "")]
        rows = [*paragraphs(command, "", width, first, rest) for command in (self.question.title, *further)]
        if len(rows) <= room:
            return rows
        return [
            *rows[: room - 1],
            Row([*margin, (f"… {len(rows) - room + 1} more rows: review it before you allow it", "warning")]),
        ]

    def _output_rows(self, width: int, indent: Runs) -> list[Row]:
        result = self.result or self.trial
        if result and self.is_unfolded:
            title = paragraphs(self.started.title, "", width, indent) if cells(self.started.title) > width // 2 else []
            return title + paragraphs(result.text, "muted", width, indent)
        if result and isinstance(result.data, Plan):
            marks = (_STEP_MARKS[step.status] for step in result.data.steps)
            return [
                Row(truncated([*indent, (f"{sign} {wording.one_line(step.text)}", roles)], width))
                for step, (sign, roles) in zip(result.data.steps, marks, strict=True)
            ]
        if result and isinstance(result.data, Ran):
            text = "\n".join(result.text.split("\n")[: result.data.output_lines])
            most = _TAIL_LINES if result.status == "done" else _FAILED_TAIL_LINES
        elif result:
            return []
        else:
            text, most = without_escapes(self._output), _TAIL_LINES
        # A progress bar redraws its line after a carriage return.
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.rstrip().split("\n")] if text.strip() else []
        rows = [
            Row(truncated([*indent, (clean(line[: 2 * width]), "muted")], width), margin=3) for line in lines[-most:]
        ]
        return (
            [more_row(count(len(lines) - most, "earlier line"), indent), *rows]
            if result and len(lines) > most
            else rows
        )

    def _outcome_rows(self, width: int, indent: Runs) -> list[Row]:
        result, rows = self.result, []
        applied = bool(result and result.is_applied)
        if result and result.effects and result.effects.uncovered:
            rows += paragraphs(effect_lines(result.effects)[-1].strip("[]"), "warning", width, indent, indent)[:2]
        if self.verdict or (self.change and not result and not self.trial):
            rows += verdict_rows(self.verdict, width, indent, applied=applied, most=5 if self.room > 14 else 0)
        if self.is_unfolded and result and not self.change:
            return rows
        if result and result.status == "failed" and not isinstance(result.data, Ran):
            rows += paragraphs(
                result.text[:2000].partition("\n")[0] if self.change else result.text[:2000],
                "bad",
                width,
                indent,
                indent,
            )[:8]
        elif result and result.status == "denied" and not self.was_asked:
            rows += paragraphs(result.text[:500], "warning", width, indent, indent)[:3]
        for doubt in further_doubts((self.question or result or ToolResult("")).partial, self.verdict)[:3]:
            rows += paragraphs(doubt, "warning", width, indent, indent)[:3]
        return rows

    def _question_rows(self, width: int, margin: Runs) -> list[Row]:
        if not (question := self.question):
            return []
        rows = []
        for text in filter(None, (question.caution, *question.remarks, *question.objections_given(self.verdict))):
            rows += wrapped([(clean(text), "warning")], width, [*margin, ("! ", "warning bold")], [*margin, ("  ", "")])
        return rows + ([Row(margin)] if self.room > 24 else []) + self.choice_rows(width, margin)

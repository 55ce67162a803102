"""What line mode shows and asks: whole lines, with no colour and no redrawing, so that a screen reader can follow."""

import sys
from collections.abc import Sequence

from mm_tui.agent.permissions import Decision, Question, Scope
from mm_tui.api.commands import Option
from mm_tui.terminal.keyboard import Keyboard
from mm_tui.terminal.printing import Printer
from mm_tui.tools.reports import listed, partial_lines, verdict_lines
from mm_tui.values import events
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ToolError
from mm_tui.values.results import Plan, Ran, ToolResult
from mm_tui.values.words import count, printable, unmistakable, without_escapes
from mm_tui.workspace.diff import size, unified

DIFF_LINES = 60
OPTIONS_LISTED = 20
RESULT_LINES = 10


class Dialogue(Printer):
    def __init__(self, keyboard: Keyboard) -> None:
        super().__init__(sys.stdout, sys.stdout)
        self._keyboard = keyboard
        self._is_in_turn = False
        self._shown_live = ""
        self._tools: dict[str, str] = {}

    async def emit(self, event: events.Event) -> None:
        """The user's own calls show their whole result; the model's, a few lines."""
        match event:
            case events.Prompted():
                self._is_in_turn = True
            case events.CallOutput() if not self._is_in_turn:
                self._shown_live += (text := without_escapes(event.text))
                await super().emit(events.TextDelta(text))
            case events.CallEnded(result=result) if not self._is_in_turn:
                # Live output lacks what came in a command's last moment.
                shown, self._shown_live = self._shown_live, ""
                if not result.text.startswith(shown):
                    self.line("[its output in short]")
                await super().emit(events.TextDelta(result.text.removeprefix(shown)))
                self.end_answer()
            case events.CallStarted():
                self._tools[event.call.id] = event.call.name
                await super().emit(event)
            case events.CallEnded(result=result):
                if isinstance(result.data, Ran):
                    lines = result.text.split("\n")[: result.data.output_lines][-RESULT_LINES:]
                elif isinstance(result.data, Plan):
                    lines = result.text.split("\n")
                else:
                    is_answer = (
                        self._tools.pop(event.call_id, "") == "lsp" and result.status == "done" and not result.change
                    )
                    lines = listed(result.text.split("\n"), RESULT_LINES) if is_answer else []
                for line in lines:
                    self.line(f"   {line}")
                await super().emit(event)
            case events.TurnEnded(stop_reason="cancelled"):
                self.line("[stopped; the prompt was taken back]" if event.handed_back else "[stopped]")
                await super().emit(event)
            case _:
                await super().emit(event)

    def end_turn(self) -> None:
        self._is_in_turn = False
        self.end_answer()

    async def show_diff(self, change: ChangeSet) -> None:
        self.line(unified(change))

    async def agrees(self, question: str) -> bool:
        while (answer := await self._answer_to(f"{question} y yes, n no: ")) not in ("y", "yes", "n", "no", "", None):
            pass
        return answer in ("y", "yes")

    async def choose(self, title: str, options: Sequence[Option]) -> str | None:
        """By number. Any other text narrows the list."""
        shown = options
        while True:
            rows = [f"{n}. {o.label}" + (f" — {o.detail}" if o.detail else "") for n, o in enumerate(shown, 1)]
            self.line("\n".join([title, *listed(rows, OPTIONS_LISTED)]))
            if not (answer := await self._answer_to("A number, words to search for, or Enter for none: ")):
                return None
            if numbered := {str(number): option for number, option in enumerate(shown, 1)}.get(answer):
                return numbered.value
            if not (shown := [option for option in options if answer in f"{option.label} {option.detail}".lower()]):
                self.line(f"nothing matches {answer}")
                shown = options

    async def interview(self, question: str, options: Sequence[str]) -> str | None:
        self.line("\n".join([question, *(f"{number}. {option}" for number, option in enumerate(options, 1))]))
        answer = (
            await self._keyboard.answer("A number, or your own words: " if options else "Your answer: ") or ""
        ).strip()
        return {str(number): option for number, option in enumerate(options, 1)}.get(answer, answer)

    async def ask(self, question: Question) -> Decision:
        diff = unified(question.change).split("\n") if question.change else []
        self.line("\n".join([*listed(diff, DIFF_LINES), *_facts(question)]))
        is_draft = question.tool == "draft"
        answers = {"y": ("yes", Decision(True)), "n": ("no, keep the draft" if is_draft else "no", Decision(False))}
        if self._is_in_turn and not question.caution and not is_draft:
            scope, words = _lasting(question)
            answers["a"] = (f"allow {words} in this conversation", Decision(True, scope))
            answers["x"] = (f"refuse {question.tool} in this conversation", Decision(False, "tool"))

        def show_keys() -> None:
            keys = [f"{key} {words}" for key, (words, _) in answers.items()]
            keys += ["t run the tests first"] if question.test else ["t try it first"] if question.trial else []
            keys += ["n REASON says why"] * self._is_in_turn + ["d whole diff"] * (len(diff) > DIFF_LINES)
            self.line(", ".join(keys))

        show_keys()
        while (typed := await self._keyboard.answer("Apply? " if is_draft else "Allow? ")) is not None:
            word, _, reason = typed.strip().partition(" ")
            key = {"yes": "y", "no": "n"}.get(word.lower(), word.lower())
            if key == "n":
                return Decision(False, reason=reason.strip())
            if key in answers and not reason:
                return answers[key][1]
            if key == "d" and diff:
                self.line("\n".join(diff))
            elif key == "t" and question.test and question.change:
                self.line("\n".join(verdict_lines(await question.test(question.change), applied=False)))
            elif key == "t" and (trial := await self._try(question)):
                diff = unified(trial.change).split("\n") if trial.change and trial.change.files else []
                verdict = verdict_lines(trial.verdict, applied=False) if trial.verdict else []
                self.line("\n".join([trial.text, *(listed(diff, DIFF_LINES) or ["it changes no file"]), *verdict]))
                answers = {"y": ("take this result", Decision(True)), "n": answers["n"]}
                answers["r"] = "run it for real", Decision(True, runs_for_real=True)
            show_keys()
        self.line("")
        return Decision(False)

    async def _try(self, question: Question) -> ToolResult | None:
        try:
            return await question.trial() if question.trial else None
        except ToolError as error:
            self.line(f"[it cannot be tried: {error}]")
            return None

    async def _answer_to(self, question: str) -> str | None:
        answer = await self._keyboard.answer(printable(question))
        return answer and answer.strip().lower()


def _facts(question: Question) -> list[str]:
    if change := question.change:
        added, removed = size(change.changed)
        subject = f"{count(len(change.changed), 'file')}, {count(added, 'line')} added, {removed} removed"
    else:
        subject = question.title
    return [
        f"{question.tool}: {subject}",
        *(f"{question.tool}: {unmistakable(command)}" for command in question.further_commands),
        *(["changed on disk, so this is the change as it now stands"] if question.changed_on_disk else []),
        *filter(None, [question.caution]),
        *question.remarks,
        *(verdict_lines(question.verdict, applied=False) if question.verdict else []),
        *partial_lines(question.partial),
    ]


def _lasting(question: Question) -> tuple[Scope, str]:
    if question.change:
        return "edits", "all edits"
    if question.prefix:
        return "prefix", question.prefix
    return (
        ("command", "these commands" if question.further_commands else "this command")
        if question.command
        else ("tool", question.host or question.tool)
    )

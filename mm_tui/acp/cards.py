"""A tool call as an editor shows it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from mm_tui.agent.permissions import Decision, Question
from mm_tui.api.stdio import Json
from mm_tui.api.wording import call_title, one_line
from mm_tui.tools.reports import partial_lines, tally, verdict_lines
from mm_tui.values.changes import ChangeSet, Verdict
from mm_tui.values.code import Diagnostic
from mm_tui.values.events import CallStarted
from mm_tui.values.results import Excerpt, Hover, Image, Places, Problems, ToolResult
from mm_tui.values.words import fenced, printable, without_escapes
from mm_tui.workspace.diff import hunks, unified

MAX_LOCATIONS = 100
LIVE_OUTPUT_CHARACTERS = 4000
_KINDS = frozendict(fetch="fetch", todo="think")
DECISIONS = frozendict(
    allow_once=Decision(True),
    allow_always=Decision(True, "tool"),
    reject_once=Decision(False),
    reject_always=Decision(False, "tool"),
)


def options(question: Question) -> list[Json]:
    names = {
        "allow_once": "Allow once",
        "allow_always": f"Allow {question.host or question.tool} for this session",
        "reject_once": "Reject",
        "reject_always": f"Never allow {question.tool} in this session",
    }
    # No answer is remembered for what always asks.
    if question.tool == "draft":
        names = {"allow_once": "Apply the draft", "reject_once": "Keep it as a draft"}
    offered = ("allow_once", "reject_once") if question.caution else names
    return [{"optionId": kind, "name": names[kind], "kind": kind} for kind in offered]


def image_block(image: Image) -> dict[str, str]:
    return {"type": "image", "mimeType": image.media_type, "data": image.base64}


@dataclass
class Card:
    id: str
    call: CallStarted
    root: Path
    change: ChangeSet | None = None
    verdict: Verdict | None = None
    question: Question | None = None
    """While the user is being asked."""
    output: str = ""
    result: ToolResult | None = None

    def announcement(self) -> Json:
        arguments: Json = {}
        with suppress(ValueError, RecursionError):
            arguments = msgspec.json.decode(self.call.call.arguments, type=dict)
        path = arguments.get("path")
        return self._heading() | {
            "status": "pending",
            "rawInput": arguments,
            "locations": [{"path": str(self.root / path)}] if path and isinstance(path, str) else [],
        }

    def asking(self, question: Question) -> Json:
        self.question, self.change, self.verdict = question, question.change, question.verdict
        return self.announcement() | {"kind": _KINDS.get(question.tool, question.kind)} | self.body()

    def ending(self, result: ToolResult) -> Json:
        self.result, self.verdict = result, result.verdict or self.verdict
        self.change = result.change or self.change
        return {"status": "completed" if result.status == "done" else "failed"} | self.body()

    def add_output(self, text: str) -> None:
        self.output = (self.output + text)[-LIVE_OUTPUT_CHARACTERS:]

    @property
    def words(self) -> str:
        return printable(without_escapes("\n".join(self._lines()).replace("\r\n", "\n")))

    @property
    def details(self) -> str:
        """As Markdown, what an editor leaves out that shows only a question's title or its first diff."""
        blocks = [fenced(self.words)] if self.words else []
        if self.change and len(self.change.changed) > 1:
            blocks.append(fenced(printable(unified(self.change)), "diff"))
        return "\n\n".join(blocks)

    def body(self) -> Json:
        """All that is known, since each update replaces the lists of the one before."""
        words = self.words
        content = [{"type": "content", "content": {"type": "text", "text": fenced(words)}}] if words else []
        content += [
            {"type": "content", "content": image_block(it)} for it in (self.result.images if self.result else ())
        ]
        # CodeCompanion shows a diff only if it comes first.
        body: Json = {"toolCallId": self.id, "title": self._heading()["title"], "content": self._diffs() + content}
        body["_meta"] = self._meta(words)
        return body | ({"locations": locations} if (locations := self._locations()) else {})

    @property
    def _is_applied(self) -> bool:
        return bool(self.result and self.result.is_applied)

    def _heading(self) -> Json:
        name = self.call.call.name
        subject = self.question.title if self.question and self.question.host else self.call.title
        title = call_title(subject if name == "bash" else f"{name}: {subject}")
        if self.question and self.verdict:
            title += f" — {one_line(self.verdict.headline(), 100)}"
        return {"toolCallId": self.id, "title": title, "name": name, "kind": _KINDS.get(name, self.call.kind)}

    def _lines(self) -> list[str]:
        verdict = verdict_lines(self.verdict, applied=self._is_applied) if self.verdict else []
        if self.result:
            is_late = self._is_applied and self.verdict != self.result.verdict
            return [self.result.text, *(verdict if is_late else [])]
        if not (question := self.question):
            return [self.output]
        in_full = question.title
        files = self.change.changed if self.change else ()
        # Zed shows diffs without the names of their files.
        names = tally(self.change) if self.change and (len(files) > 1 or files[0].moved_to) else []
        return [
            *([in_full] if not self.change and in_full not in self._heading()["title"] else []),
            *(["changed on disk, so this is the change as it now stands"] if question.changed_on_disk else []),
            *filter(None, [question.caution]),
            *question.remarks,
            *names,
            *(f"deletes {file.path}" for file in files if file.after is None),
            *verdict,
            *partial_lines(question.partial),
        ]

    def _diffs(self) -> list[Json]:
        return [
            {"type": "diff", "path": str(self.root / f.final_path), "oldText": f.before, "newText": f.after or ""}
            for f in (self.change.changed if self.change else ())
            if not f.is_binary
        ]

    def _locations(self) -> list[Json]:
        places: list[tuple[str, int]] = []
        match self.result and self.result.data:
            case Places(locations=found):
                places = [(place.path, place.line) for place in found]
            case Problems(diagnostics=problems):
                places = [(problem.location.path, problem.location.line) for problem in problems]
            case Hover(location=place):
                places = [(place.path, place.line)]
            case Excerpt(path=path, first_line=line):
                places = [(path, line)]
            case _ if self.change:
                for file in self.change.changed[:MAX_LOCATIONS]:
                    first = next((hunk.first_line for hunk in hunks(file) if not hunk.offered), 0)
                    places.append((file.final_path if self.result else file.path, first + 1))
        return [{"path": str(self.root / path), "line": line} for path, line in places[:MAX_LOCATIONS]]

    def _meta(self, words: str) -> Json:
        """The same facts as data, for programs."""
        facts: Json = {"text": words}
        if verdict := self.verdict:
            facts["verdict"] = {
                "summary": verdict.headline(applied=self._is_applied),
                "added": [_problem(problem) for problem in verdict.added],
                "mended": [_problem(problem) for problem in verdict.mended],
                "unchecked": verdict.unchecked,
                "cautions": verdict.cautions,
                "pending": verdict.pending,
                "clean": verdict.clean,
                "tests": verdict.tests and msgspec.to_builtins(verdict.tests) | {"summary": verdict.tests.line},
            }
        return {"minime": facts}


def _problem(problem: Diagnostic) -> Json:
    place = problem.location
    return {"path": place.path, "line": place.line, "column": place.column, "message": problem.message}

"""The opening screen: the project, the model, the languages, recent conversations, and what to try."""

from collections.abc import Sequence

from mm_tui.values.version import VERSION
from mm_tui.window.conversation.entries import Entry
from mm_tui.window.toolkit.rows import BLANK, Row, Runs, paragraphs, plain, truncated

_LOGO = ("█▀▄▀█ █▀▄▀█", "█ ▀ █ █ ▀ █")
_MOTTO = "See what a change will do before it is made."
_HEADING_WIDTH = 13
_ROOMY = 18


class Opening(Entry):
    def __init__(self) -> None:
        super().__init__()
        self.warnings: Sequence[str] = ()
        self.facts: dict[str, Sequence[Runs]] = {}
        self.suggestions: dict[str, Sequence[Runs]] = {}
        """Shown until the conversation has begun."""

    @property
    def text(self) -> str:
        lines = (f"{heading} {plain(runs)}" for heading, rows in self.facts.items() for runs in rows)
        return "\n".join([f"mm v{VERSION}", *lines, *self.warnings])

    def lay_out(self, width: int) -> Sequence[Row]:
        gap = [BLANK] if self.room >= _ROOMY else []
        beside = (f"mm v{VERSION}", "bold"), (_MOTTO, "muted")
        rows = [
            *gap,
            *(Row(truncated([(f"{art}  ", "accent"), words], width)) for art, words in zip(_LOGO, beside, strict=True)),
        ]
        rows += [*gap, *(*_section(heading, lines, width) for heading, lines in self.facts.items())]
        for heading, lines in self.suggestions.items():
            rows += [*gap, *_section(heading, lines, width)] if lines else []
        warnings = [*paragraphs(it, "warning", width) for it in self.warnings]
        return [*rows, *gap, *warnings] if warnings else rows


def _section(heading: str, lines: Sequence[Runs], width: int) -> list[Row]:
    return [
        Row(truncated([(("" if number else heading).ljust(_HEADING_WIDTH), "muted"), *runs], width))
        for number, runs in enumerate(lines)
    ]

"""The help, made from the commands and the keys as they are."""

from collections.abc import Iterable

from mm_tui.window.toolkit.keys import ACTIONS, PLACES, Keymap
from mm_tui.window.toolkit.rows import BLANK, Row, clean, padded, rule, spread, wrapped
lazy from mm_tui.api.commands import Command

_COLUMN, _WIDEST = 28, 118
_TYPED = (
    ("!COMMAND", "Run a command; the model hears of it"),
    ("@PATH", "Name a file, or attach an image; completes files and symbols"),
)


def help_rows(commands: Iterable[Command], keymap: Keymap, width: int) -> list[Row]:
    width = min(width, _WIDEST)
    column = min(_COLUMN, width // 3)

    def line(label: str, description: str, name: str = "") -> list[Row]:
        term, aside = [(clean(label), "accent")], 18 if width >= 100 else 0
        rows = [Row(term)] if len(label) >= column else []
        first, *rest = wrapped([(clean(description), "")], width - aside, padded([] if rows else term, column))
        return [*rows, Row(spread(first.runs, [(name, "muted")], width)) if aside else first, *rest]

    rows = [BLANK, rule(width, [("Commands", "bold")])]
    for label, description in (*((f"/{c.name} {c.usage}", c.description) for c in commands), *_TYPED):
        rows += line(label, description)
    for place, actions in ACTIONS.items():
        rows += [BLANK, rule(width, [(PLACES[place], "bold")])]
        for action in actions:
            rows += line(keymap.label(action.name, all_keys=True), action.description, action.name)
    return rows

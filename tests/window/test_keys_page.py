"""docs/keys.md lists the keys and commands as they are. `python -m tests.window.test_keys_page` prints its tables."""

from mm_tui.api.commands import BUILT_IN
from mm_tui.window.toolkit.keys import ACTIONS, PLACES, Keymap
from tests.support.programs import CHECKOUT


def tables():
    lines = ["## Commands", "", "| Command | |", "|---|---|"]
    for command in BUILT_IN:
        usage = f"/{command.name} {command.usage}".strip().replace("|", "\\|")
        lines.append(f"| `{usage}` | {command.description} |")
    for place, actions in ACTIONS.items():
        lines += ["", f"## {PLACES[place]}", "", "| Keys | | Action |", "|---|---|---|"]
        for action in actions:
            keys = " ".join(f"`{key}`" for key in action.keys.split())
            lines.append(f"| {keys} | {action.description} | `{action.name}` |")
    return "\n".join(lines) + "\n"


def test_the_page_lists_every_command_and_key():
    assert (CHECKOUT / "docs/keys.md").read_text().endswith(tables())


def test_no_key_has_two_meanings_in_one_place():
    keymap = Keymap({}, [])
    for place, actions in ACTIONS.items():
        assert all(keymap.action(key, place) == action.name for action in actions for key in action.keys.split())


if __name__ == "__main__":
    print(tables(), end="")

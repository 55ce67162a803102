"""Every key of the window. The hints and the help are made from this table, and the agent file can change it."""

from collections.abc import Mapping
from typing import NamedTuple

from mm_tui.values.words import did_you_mean
from mm_tui.window.toolkit.rows import Runs
from mm_tui.window.toolkit.text_field import EDITING_KEYS


class Action(NamedTuple):
    name: str
    keys: str
    description: str


PLACES = frozendict(
    window="Everywhere",
    prompt="At the prompt",
    question="When mm asks",
    conversation="In the conversation",
    pane="In the pane",
    review="In the review",
    moving="In every list",
)
ACTIONS = frozendict(
    window=(
        Action("stop", "escape", "stop the turn; elsewhere, go back to the prompt"),
        Action("interrupt", "ctrl+c", "copy the selection, clear the draft, stop the turn, or (twice) quit"),
        Action("help", "f1", "list the commands and keys"),
        Action("palette", "ctrl+p", "search all commands and actions"),
        Action("pane", "f2 ctrl+o", "go to the pane, or close it"),
        Action("symbols", "ctrl+t", "search the project's symbols as you type"),
        Action("mode", "shift+tab", "switch between ask, draft, edits and readonly"),
        Action("conversation", "ctrl+up alt+up", "walk through the conversation"),
        Action("find", "ctrl+f", "search the conversation"),
        Action("copy_answer", "ctrl+x", "copy the last answer"),
        Action("scroll_up", "pageup", "scroll the conversation up"),
        Action("scroll_down", "pagedown", "scroll it down"),
        Action("latest", "ctrl+end ctrl+down", "jump to its end"),
        Action("suspend", "ctrl+z", "suspend mm"),
        Action("quit", "ctrl+q", "quit"),
    ),
    prompt=(
        Action("send", "enter", "send; during a turn, steer it at its next step"),
        Action("newline", "ctrl+j shift+enter alt+enter", "start a new line (so does \\ before enter)"),
        Action("complete", "tab", "complete; during a turn, queue for after it"),
        Action("earlier", "up", "take back what is queued, or recall an earlier prompt"),
        Action("later", "down", "recall a later prompt"),
        Action("history", "ctrl+r", "search earlier prompts"),
        Action("compose", "ctrl+g", "write the prompt in $EDITOR"),
    ),
    question=(
        Action("allow", "y", "allow once"),
        Action("allow_always", "a", "allow all edits, or this tool, for the conversation"),
        # No letters, since someone who begins to type "stop" or "can you" must not allow a command by that.
        Action("allow_command", "=", "allow commands like this one, such as pytest *, for the conversation"),
        Action("save_command", "+", "always allow them in this project"),
        Action("try", "t", "try it first, in the sandbox: run the command, or the project's tests on the change"),
        Action("run_for_real", "r", "after a try, run the command on the real files"),
        Action("deny", "n", "deny"),
        Action("deny_why", "w", "deny, and say why"),
        Action("deny_errors", "e", "deny, and hand the errors to the model"),
        Action("refuse", "x", "refuse this tool for the conversation"),
        Action("review", "d", "review the change, or the command, on the whole screen"),
    ),
    conversation=(
        Action("unfold", "enter space", "fold or unfold; in an answer, list the places that it names"),
        Action("copy", "c", "copy the entry"),
        Action("copy_code", "b", "copy one of its code blocks"),
        Action("show_diff", "d", "show its change"),
        Action("next_match", "n", "go to the match above"),
        Action("previous_match", "N", "go to the match below"),
    ),
    pane=(
        Action("open", "enter", "go into the source; there, to the definition"),
        Action("expand", "right", "unfold a file or a function's callers; in the source, the next name"),
        Action("collapse", "left", "fold; in the source, the previous name"),
        Action("switch", "space", "switch between the list and the source"),
        Action("next_tab", "tab", "next tab"),
        Action("previous_tab", "shift+tab", "previous tab"),
        Action("filter", "/", "filter the list"),
        Action("back", "[ backspace alt+left", "earlier result"),
        Action("forward", "] alt+right", "later result"),
        Action("definition", "d", "definition"),
        Action("references", "r", "references"),
        Action("callers", "c", "callers, as a tree"),
        Action("callees", "C", "callees, as a tree"),
        Action("implementation", "i", "implementations"),
        Action("hover", "h", "signature and documentation"),
        Action("rename", "n", "rename"),
        Action("move", "m", "move the file"),
        Action("fix", "f", "refactorings and quick fixes for the name or the selection"),
        Action("select_lines", "v", "in the source, select lines"),
        Action("select", "V", "in the source, select an expression"),
        Action("edit", "e", "open in $EDITOR"),
        Action("to_prompt", "p", "put the place into the prompt"),
        Action("reload", "R", "check for problems again, or restart the server"),
        Action("undo", "u", "undo the last change"),
    ),
    review=(
        Action("apply", "y", "apply what is switched on"),
        Action("reject", "n", "reject"),
        Action("reject_errors", "e", "reject, and hand the errors to the model"),
        Action("test", "t", "run the project's tests on what is switched on"),
        Action("errors", "x", "browse every error of the verdict, or go back to the diff"),
        Action("overrule", "!", "apply in spite of the objections"),
        Action("next_hunk", "] right", "next hunk"),
        Action("previous_hunk", "[ left", "previous hunk"),
        Action("next_file", "tab", "next file"),
        Action("previous_file", "shift+tab", "previous file"),
        Action("toggle_hunk", "space", "switch the hunk on or off"),
        Action("toggle_file", "f", "switch the file on or off"),
        Action("toggle_mentions", "m", "switch all of a rename's mentions on or off"),
        Action("new_name", "r", "choose another name"),
        Action("side_by_side", "s", "side by side, or unified"),
        Action("close", "escape q", "go back without answering"),
    ),
    moving=(
        Action("up", "up k", "up"),
        Action("down", "down j", "down"),
        Action("page_up", "pageup", "a page up"),
        Action("page_down", "pagedown", "a page down"),
        Action("first", "home g", "to the top"),
        Action("last", "end G", "to the bottom"),
    ),
)
_SHORT = frozendict(escape="esc", pageup="pgup", pagedown="pgdn", up="↑", down="↓", left="←", right="→")
_LONG = frozendict({"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", "control": "ctrl"})


class Keymap:
    """A key goes by the character that it types, or else by its name in Textual."""

    def __init__(self, rebound: Mapping[str, str], warnings: list[str]) -> None:
        self._keys = {action.name: action.keys.split() for actions in ACTIONS.values() for action in actions}
        own = {}
        for name, keys in rebound.items():
            if (name := name.lower().replace("-", "_")) in self._keys:
                own[name] = [_spelt(key) for key in keys.replace(", ", " ").split()]
            else:
                warnings.append(f"keys: there is no action {name}{did_you_mean(name, self._keys) or '; F1 lists them'}")
        self._keys |= own
        # The user's choice wins over a default that has the same key.
        self._actions = {
            place: {key: a.name for a in sorted(actions, key=lambda a: a.name in own) for key in self._keys[a.name]}
            for place, actions in ACTIONS.items()
        }

    def action(self, key: str, *places: str) -> str:
        return next((self._actions[place][key] for place in places if key in self._actions[place]), "")

    def has(self, key: str) -> bool:
        return bool(self.action(key, *ACTIONS)) or key in EDITING_KEYS

    def label(self, action: str, *, all_keys: bool = False) -> str:
        keys = self._keys[action] if all_keys else self._keys[action][:1]
        return "  ".join("+".join(_SHORT.get(part, part) for part in key.split("+")) for key in keys)

    def hint(self, action: str, words: str) -> Runs:
        return [(self.label(action), "accent bold"), (f" {words}", "muted")]


def _spelt(key: str) -> str:
    parts = key.lower().replace("-", "+").split("+")
    return key if len(key) == 1 else "+".join(_LONG.get(part, part) for part in parts)

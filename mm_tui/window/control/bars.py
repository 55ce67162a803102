"""The status line at the top, and the hints at the bottom."""

import time
from collections.abc import Sequence

from mm_tui.system.home import home_folder
from mm_tui.values.code import ServerStatus
from mm_tui.values.words import count, shorten
from mm_tui.window.main import Main
from mm_tui.window.toolkit.rows import (
    BLANK,
    Row,
    Run,
    Runs,
    clean,
    flowed,
    paragraphs,
    spread,
    tail,
    truncated,
    width_of,
)
lazy from mm_tui.api.wording import dollars
lazy from mm_tui.window.control.session import Session
lazy from mm_tui.window.pane.pages import STATE_COLOURS

_MODE_COLOURS = frozendict(ask="", draft="accent bold reverse", edits="warning", allow="bad bold", readonly="accent")


def _joined(parts: Sequence[Runs]) -> list[Run]:
    return [run for number, part in enumerate(parts) for run in ([(" · ", "muted")] if number else []) + list(part)]


def _server(status: ServerStatus, *, briefly: bool) -> Runs:
    name = status.name.removesuffix("-language-server")
    detail = f" ({shorten(status.detail, 24)})" if status.state == "indexing" and status.detail and not briefly else ""
    return [(clean(f"{name} "), "muted"), (clean(status.state + detail), STATE_COLOURS[status.state])]


def status_row(main: Main, session: Session | None, width: int) -> Row:
    parts: list[Runs] = []
    if session:
        agent, model = session.agent, session.agent.model
        parts.append([(clean(tail(model.name or model.provider, 28)), "")] if model else [("no model", "warning")])
        drafted = len(agent.workspace.draft.change.files)
        if agent.mode == "draft":
            parts.append([(f" draft{f': {count(drafted, "file")}' if drafted else ''} ", _MODE_COLOURS[agent.mode])])
        else:
            parts.append([(agent.mode, _MODE_COLOURS[agent.mode]), (", draft kept" if drafted else "", "muted")])
        if errors := len(session.added_errors):
            parts.append([(f"✗ {count(errors, 'new error')}", "bad bold")])
        if model and (window := model.context_window):
            share = 100 * session.tokens_in_use // window
            parts.append(
                [
                    (
                        f"{share}% of {window // (1024 if window % 1024 == 0 else 1000)}k",
                        "warning" if share >= 70 else "muted",
                    )
                ]
            )
        if agent.history.cost:
            parts.append([(dollars(agent.history.cost), "muted")])
        running = list({status.name: status for status in agent.servers.statuses if status.state != "stopped"}.values())
        parts += [_server(status, briefly=width < 110) for status in running[:3]]
    while len(parts) > 2 and width_of(_joined(parts)) > width - 16:
        del parts[-2 if len(parts) > 3 else -1]
    right = truncated(_joined(parts), width - 4)
    project, home = main.window.settings.project, home_folder()
    folder = f"~/{project.relative_to(home)}".removesuffix("/.") if project.is_relative_to(home) else str(project)
    room = width - width_of(right) - 6
    branch = f"  {main.branch}" if main.branch and len(main.branch) + len(project.name) + 4 <= room else ""
    left = [
        ("mm", "accent bold"),
        (f"  {tail(clean(folder), room - len(branch))}" if room > 3 else "", ""),
        (clean(branch), "muted"),
    ]
    return Row([*left, (" " * (width - width_of(left) - width_of(right)), ""), *right], "surface")


def hint_rows(main: Main, session: Session | None, width: int) -> list[Row]:
    activity = _activity(main, session)
    room = width - width_of(activity) - 2 * bool(activity)
    rows = flowed(_hints(main, session), room)[
        : 2 if main.place == "pane" and not main.is_wide and not main.picker else 1
    ]
    if main.flashed:  # it takes as many rows as the hints did, so that nothing jumps
        text, roles = main.flashed
        said = paragraphs(" ".join(text[:600].split()), roles, room)[:3]
        rows = said + [BLANK] * (len(rows) - len(said))
    return [Row(spread(rows[0].runs, activity, width)), *rows[1:]]


def _activity(main: Main, session: Session | None) -> Runs:
    hint, entry = main.window.keymap.hint, main.question
    if entry and not main.is_at_prompt and not main.picker:
        return [("mm asks: ", "warning bold"), *hint("stop", "to answer")]
    parts = [hint("latest", "latest")] if main.conversation.top and main.place == "prompt" else []
    if session and session.busy_since and not (entry or main.picker):
        seconds = int(time.monotonic() - session.busy_since)
        parts.append([(f"working {seconds} s" if seconds else "working", "accent")])
    return _joined(parts)


def _hints(main: Main, session: Session | None) -> list[Runs]:
    hint = main.window.keymap.hint
    if main.picker:
        return [hint("send", "choose" if main.picker.is_list else "done"), hint("stop", "cancel")]
    if main.place == "pane" and main.pane:
        return [hint("stop", "prompt"), *(hint(*pair) for pair in main.pane.hints), hint("help", "help")]
    if main.place == "conversation":
        matches = [hint("next_match", "above"), hint("previous_match", "below")] if main.conversation.sought else []
        rest = hint("unfold", "unfold"), hint("copy", "copy"), hint("copy_code", "copy code"), hint("show_diff", "diff")
        return [hint("stop", "prompt"), *matches, *rest]
    if main.prompt.completion.menu.items:
        return [hint("complete", "complete"), hint("stop", "close")]
    if session and (entry := main.question):
        words = "press one of the keys above" if entry.is_armed else "the question waits until you stop typing"
        return [[(words, "warning")], hint("stop", "stop" if session.busy_since else "not now")]
    if main.is_pane_in_front:
        return [hint("pane", "browse these results"), *([] if main.is_wide else [hint("stop", "conversation")])]
    if session and session.busy_since:
        waiting = [hint("earlier", "take back")] if session.waiting else []
        return [hint("stop", "stop"), hint("send", "steer"), hint("complete", "queue"), *waiting]
    if session and session.agent.workspace.draft.change.files:
        typed = [
            [("/apply", "accent bold"), (" review the draft", "muted")],
            [("/discard", "accent bold"), (" drop it", "muted")],
        ]
        return [*typed, hint("pane", "browse it"), hint("help", "help")]
    typed = [[("/", "accent bold"), (" commands", "muted")], [("@", "accent bold"), (" files", "muted")]]
    return [*typed, hint("pane", "pane"), hint("help", "help"), hint("mode", "mode"), hint("newline", "new line")]

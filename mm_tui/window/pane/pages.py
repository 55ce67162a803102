"""Places, problems, outlines and files as pages of the tree."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from mm_tui.values.code import Diagnostic, Location, Symbol
from mm_tui.values.results import Outline, Places
from mm_tui.values.words import count
from mm_tui.window.code.highlighting import highlighted, language_of
from mm_tui.window.pane.tree import Node, Page
from mm_tui.window.toolkit.rows import Runs, clean, cut, marked, plain, spread, tail, truncated

type Unfold = Callable[[str, Location], Awaitable[Sequence[Location]]]
"""Gives the callers or the callees of a call's function."""
STATE_COLOURS = frozendict(ready="good", failed="bad", stopped="muted", starting="warning", indexing="warning")
_KIND_COLOURS = {"function": "function", "method": "function", "constructor": "function"} | dict.fromkeys(
    ("class", "struct", "interface", "enum", "type"), "type"
)


def title(subject: str, detail: str) -> Runs:
    return [(clean(subject), "bold"), (f" · {detail}", "muted")]


def _in_files(number: int, paths: Iterable[str]) -> str:
    return f"{number} in {count(len(set(paths)), 'file')}" if number else "none"


def _draw_file(path: str, number: int, width: int) -> Runs:
    return spread([(tail(clean(path), width - len(str(number)) - 1), "accent")], [(str(number), "muted")], width)


def _by_file(nodes: Iterable[Node]) -> list[Node]:
    groups: dict[str, list[Node]] = {}
    for node in nodes:
        groups.setdefault(node.location.path if node.location else "", []).append(node)
    return [Node(partial(_draw_file, path, len(own)), path, children=own) for path, own in groups.items()]


def _draw_place(location: Location, width: int) -> Runs:
    """The line, moved so far to the left that the name is in view."""
    skipped = max(0, location.column - 300)
    source, column = location.source[skipped : skipped + 600], location.column - 1 - skipped
    runs, start = highlighted(source, language_of(location.path)), len(clean(source[:column]))
    text = plain(runs)
    indent = len(text) - len(text.lstrip())
    hidden = max(indent, min(start - 4, start + location.length + 14 - width))
    _, shown = cut(marked(runs, [(start, start + location.length)], "bold underline"), [hidden])
    return [(f"{location.line:>4}  ", "muted"), ("…" * (hidden > indent), "muted"), *shown]


def _draw_call(location: Location, width: int) -> Runs:
    name = truncated([(clean(location.label), "function")], width * 2 // 3)
    place = tail(clean(f"{location.path}:{location.line}"), width - len(plain(name)) - 2)
    return spread(name, [(place, "muted")], width)


def _calls(action: str, locations: Sequence[Location], unfold: Unfold) -> list[Node]:
    async def load(location: Location) -> list[Node]:
        return _calls(action, await unfold(action, location), unfold)

    return [
        Node(partial(_draw_call, at), f"{at.label} {at.path}", at, action, load=partial(load, at), is_open=False)
        for at in locations
    ]


def places_page(places: Places, doubts: Sequence[str], unfold: Unfold) -> Page:
    locations = places.locations
    if places.action in ("callers", "callees", "choices"):
        nodes = _calls(places.action, locations, unfold)
        for node in nodes if places.action == "choices" else ():
            node.load = None
    else:
        nodes = _by_file(Node(partial(_draw_place, at), at.source, at) for at in locations)
    amount = _in_files(len(locations), (at.path for at in locations))
    return Page(title(places.subject, f"{places.action} · {amount}"), nodes, doubts)


def _draw_symbol(symbol: Symbol, with_place: bool, width: int) -> Runs:
    name = [
        (clean(symbol.full_name if with_place or not symbol.depth else symbol.name), _KIND_COLOURS.get(symbol.kind, ""))
    ]
    place = (
        f"{symbol.location.path}:{symbol.location.line}" if with_place else f"{symbol.kind} {symbol.location.line:>4}"
    )
    return spread(name, [(tail(clean(place), max(12, width - len(name[0][0]) - 2)), "muted")], width)


def is_of_one_file(outline: Outline) -> bool:
    return bool(outline.symbols) and all(symbol.location.path == outline.subject for symbol in outline.symbols)


def outline_page(outline: Outline, doubts: Sequence[str] = ()) -> Page:
    levels: list[list[Node]] = [[]]
    with_places = not is_of_one_file(outline)
    for symbol in outline.symbols:
        node = Node(partial(_draw_symbol, symbol, with_places), symbol.full_name, symbol.location, symbol)
        del levels[symbol.depth + 1 :]
        levels[-1].append(node)
        levels.append(node.children)
    return Page(title(outline.subject, count(len(outline.symbols), "symbol")), levels[0], doubts, "no symbols")


def _draw_problem(problem: Diagnostic, width: int) -> Runs:
    sign = ("✗ ", "bad") if problem.severity == "error" else ("! ", "warning")
    return [(f"{problem.location.line:>4} ", "muted"), sign, (clean(problem.message[:600]), "")]


def problems_page(problems: Sequence[Diagnostic], scope: str, doubts: Sequence[str], *, is_checking: bool) -> Page:
    errors = sum(problem.severity == "error" for problem in problems)
    nodes = _by_file(
        Node(partial(_draw_problem, p), f"{p.severity} {p.message}", p.location, wraps=True) for p in problems
    )
    amount = "checking…" if is_checking else f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}"
    empty = "checking…" if is_checking else "none in what could be checked" if doubts else "no problems"
    return Page(title(scope, amount), nodes, doubts, empty)


def _draw_name(name: str, roles: str, width: int) -> Runs:
    return [(clean(name), roles)]


def files_page(paths: Sequence[str]) -> Page:
    folders: dict[str, list[Node]] = {"": []}

    def folder(path: str) -> list[Node]:
        if path not in folders:
            above, _, name = path.rpartition("/")
            node = Node(partial(_draw_name, f"{name}/", "accent"), path, is_open=len(paths) < 30)
            folder(above).append(node)
            folders[path] = node.children
        return folders[path]

    for path in sorted(
        paths, key=lambda path: (path.rpartition("/")[0] + "/\U0010ffff" if "/" in path else "\U0010ffff", path)
    ):
        above, _, name = path.rpartition("/")
        folder(above).append(Node(partial(_draw_name, name, ""), path, Location(path, 1, 1), path))
    return Page(title("Files", str(len(paths))), folders[""], empty="this folder has no files")

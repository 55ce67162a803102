"""Moves a Go definition to another file, of its own package or of another one."""

import os
import re
from collections import defaultdict

from mm_tui.lsp.client.source import Source, Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.lsp.navigate.locating import Target
from mm_tui.lsp.navigate.places import leads_of_each
from mm_tui.lsp.navigate.uses import Uses
from mm_tui.refactor.editing.definitions import declaration_at, extent_of, names_within, node_of, without_definitions
from mm_tui.refactor.editing.outcome import Objections
from mm_tui.syntax.effects import has_effects
from mm_tui.syntax.imports import bindings, without_unused
from mm_tui.syntax.tree import Tree, parse
from mm_tui.values.changes import Edit, edited
from mm_tui.values.errors import ToolError
from mm_tui.workspace.snapshot import Snapshot

_CONSTRAINT = re.compile(r"^//go:build .*", re.MULTILINE)
_PLATFORM = re.compile(r"_(test|linux|darwin|windows|\w+bsd|js|wasm|plan9|android|ios|amd64|arm64|arm|386)\.go$")


async def move_in_go(
    analysis: Analysis, target: Target, uses: Uses, destination: str, objections: Objections
) -> dict[str, str]:
    """The new text of each file."""
    source, snapshot = analysis.source(target.anchor.path), analysis.snapshot
    own = declaration_at(source, target.anchor)
    node = node_of(source.tree, own)
    if node.parent != source.tree.root:
        raise ToolError(f"{target.label} is one of a group, or no top-level definition, so nothing was moved")
    old_folder, new_folder = os.path.dirname(source.path), os.path.dirname(destination)
    text = snapshot.read(destination) or _new_file(snapshot, source, destination)
    if _build_of(source.path, source.content) != _build_of(destination, text):
        objections.add(f"{source.path} and {destination} are not part of the same builds")
    if node.type == "var_declaration" and has_effects(source.tree, node):
        objections.add("working out its value may have side effects, whose order depends on its file")
    extents = {source.path: [extent_of(source, target.anchor)]}
    if old_folder == new_folder:
        return _moved(analysis, extents, {}, {destination: text}, destination, {})
    if own.container:
        raise ToolError(f"a method stays in the package of its type; move {own.container}")
    for path in {span.path for span in uses.spans if os.path.dirname(span.path) == old_folder}:
        methods = (it for it in analysis.source(path).declarations if it.container == target.name and it.has_body)
        found = [extent_of(analysis.source(path), Span(path, *it.place)) for it in methods]
        extents |= {path: sorted(extents.get(path, []) + found)} if found else {}
    package = _package_name(parse(destination, text)), _import_path(snapshot, new_folder)
    edits, imports = await _qualified(analysis, target, uses, extents, destination, package)
    return _moved(analysis, extents, edits, {destination: text}, destination, imports)


async def _qualified(
    analysis: Analysis,
    target: Target,
    uses: Uses,
    extents: dict[str, list[tuple[int, int]]],
    destination: str,
    package: tuple[str, str],
) -> tuple[dict[str, list[Edit]], dict[str, list[str]]]:
    """The edits that put the right package ahead of each name, and the imports that each file gains."""
    source = analysis.source(target.anchor.path)
    old_folder, new_folder = os.path.dirname(source.path), os.path.dirname(destination)
    going = [Span(path, *extent) for path, some in extents.items() for extent in some]
    edits: defaultdict[str, list[Edit]] = defaultdict(list)
    imports: defaultdict[str, list[str]] = defaultdict(list)

    def qualify(span: Span, final_path: str, name: str, path: str) -> None:
        user = analysis.source(span.path)
        start = user.tree.around(span.start)[1].start_byte if user.follows_dot(span) else span.start
        if path and not user.spelling(span)[0].isupper():
            place = analysis.location(span)
            raise ToolError(
                f"{user.spelling(span)} is not exported, so it would be out of reach at {place}; rename it first"
            )
        edits[span.path].append(Edit(start, span.start, f"{name}." if path else ""))
        imports[final_path] += (
            [f'"{path}"' if path.endswith(f"/{name}") or path == name else f'{name} "{path}"'] if path else []
        )

    for span in sorted(span for span in uses.spans if not any(it.holds(span) for it in going)):
        tree = analysis.source(span.path).tree
        if tree.is_code(span.start):
            is_inside = os.path.dirname(span.path) == new_folder and _package_name(tree) == package[0]
            qualify(span, span.path, package[0], "" if is_inside else package[1])
    for path, some in extents.items():
        user = analysis.source(path)
        names = [Span(path, *node.byte_range) for node in names_within(user.tree, some)]
        inward = {it.name for it in bindings(user.tree) if it.module == package[1]}
        for span, places in (await leads_of_each(analysis, names)).items():
            if user.spelling(span) in inward and user.content.startswith(".", span.end):
                edits[path].append(Edit(span.start, span.end + 1, ""))
            elif places and _is_left_behind(analysis, places[0], old_folder, going):
                qualify(span, destination, _package_name(source.tree), _import_path(analysis.snapshot, old_folder))
    return edits, imports


def _is_left_behind(analysis: Analysis, place: Span, folder: str, going: list[Span]) -> bool:
    if os.path.dirname(place.path) != folder or any(it.holds(place) for it in going):
        return False
    return any(it.place == place[1:] and not it.container for it in analysis.source(place.path).declarations)


def _moved(
    analysis: Analysis,
    extents: dict[str, list[tuple[int, int]]],
    edits: dict[str, list[Edit]],
    texts: dict[str, str],
    destination: str,
    imports: dict[str, list[str]],
) -> dict[str, str]:
    pieces, carried = [], []
    for path in sorted(extents.keys() | edits.keys()):
        source, own = analysis.source(path), sorted(edits.get(path, []))

        def shifted(offset: int, own: list[Edit] = own) -> int:
            return offset + sum(len(it.text) - (it.end - it.start) for it in own if it.start < offset)

        tree = parse(path, edited(source.content, own))
        ranges = [(shifted(start), shifted(end)) for start, end in extents.get(path, [])]
        pieces += [tree.text[start:end] for start, end in ranges]
        names = {tree.spelling(node) for node in names_within(tree, ranges) if tree.text.startswith(".", node.end_byte)}
        carried += [tree.spelling(it.item) for it in bindings(tree) if it.name in names]
        qualifiers = {source.content[it.start : it.end].rstrip(".") for it in own}
        texts[path] = without_unused(without_definitions(tree, ranges), names | qualifiers)
    texts[destination] = "\n\n".join([texts[destination].rstrip(), *pieces]) + "\n"
    for path, specs in (imports | {destination: carried + imports.get(destination, [])}).items():
        for spec in dict.fromkeys(specs):
            texts[path] = _with_import(parse(path, texts[path]), spec)
    return texts


def _with_import(tree: Tree, spec: str) -> str:
    text, known = tree.text, bindings(tree)
    if any(tree.spelling(it.item) == spec for it in known):
        return text
    if not known:
        end = text.index(
            "\n", next(node for node in tree.around(0)[-1].children if node.type == "package_clause").end_byte
        )
        return f"{text[:end]}\n\nimport {spec}{text[end:]}"
    statement = known[0].statement
    if "(" not in tree.spelling(statement):
        specs = sorted([tree.spelling(known[0].item), spec], key=lambda each: ("." in each, each.partition('"')[2]))
        return f"{text[: statement.start_byte]}import (\n\t{'\n\t'.join(specs)}\n){text[statement.end_byte :]}"
    group = [it for it in known if it.statement == statement and ("." in it.module) == ("." in spec)] or known[-1:]
    if later := next((it.item for it in group if it.module > spec.partition('"')[2]), None):
        return f"{text[: later.start_byte]}{spec}\n\t{text[later.start_byte :]}"
    end = text.index("\n", group[-1].item.end_byte)
    return f"{text[:end]}\n\t{spec}{text[end:]}"


def _new_file(snapshot: Snapshot, source: Source, destination: str) -> str:
    folder = os.path.dirname(destination)
    if folder == os.path.dirname(source.path):
        name = _package_name(source.tree)
    else:
        names = snapshot.names_in(folder or ".") if snapshot.is_folder(folder or ".") else []
        paths = (os.path.join(folder, it) for it in names if it.endswith(".go") and not it.endswith("_test.go"))
        found = (_package_name(parse(path, snapshot.read(path) or "")) for path in paths)
        name = next(found, re.sub(r"\W", "", os.path.basename(folder)))
    constraint = _CONSTRAINT.search(source.content)
    return (f"{constraint[0]}\n\n" if constraint else "") + f"package {name}\n"


def _package_name(tree: Tree) -> str:
    clauses = (node for node in tree.root.children if node.type == "package_clause") if tree.root else ()
    return next((tree.spelling(clause.named_children[0]) for clause in clauses), "")


def _build_of(path: str, text: str) -> list[str]:
    return _PLATFORM.findall(path) + [line.strip() for line in _CONSTRAINT.findall(text)]


def _import_path(snapshot: Snapshot, folder: str) -> str:
    top = folder
    while not (manifest := snapshot.read(os.path.join(top, "go.mod"))):
        if top == (top := os.path.dirname(top)):
            raise ToolError(f"{folder or '.'} lies in no Go module, so nothing was moved")
    module = re.search(r'^module\s+"?([^\s"]+)', manifest, re.MULTILINE)
    return os.path.normpath(os.path.join(module[1] if module else "", os.path.relpath(folder or ".", top or ".")))

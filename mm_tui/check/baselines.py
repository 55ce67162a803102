"""Keeps what a judge found, so that only the new state of a change is computed."""

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Set
from typing import NamedTuple

from mm_tui.lsp.navigate.problems import Findings
from mm_tui.values.errors import ToolError
from mm_tui.values.files import Node
from mm_tui.workspace.index import Stamp
from mm_tui.workspace.snapshot import Snapshot

_KEPT = 3  # for each judge: the state before, and those after the latest proposals


class State(NamedTuple):
    snapshot: Snapshot
    stamps: Mapping[str, Stamp]
    """Of every file on the disk below."""


class Baselines:
    def __init__(self) -> None:
        self._kept: defaultdict[Hashable, deque[tuple[State, Set[str], Findings]]] = defaultdict(deque)

    def find(self, judge: Hashable, state: State, paths: Set[str]) -> Findings | None:
        kept = self._kept[judge]
        for item in kept:
            if paths <= item[1] and _has_same_files(item[0], state):
                kept.remove(item)
                kept.appendleft(item)
                return item[2]
        return None

    def keep(self, judge: Hashable, state: State, paths: Set[str], findings: Findings) -> None:
        if not findings.failed:
            kept = self._kept[judge]
            kept.appendleft((state, paths, findings))
            if len(kept) > _KEPT:
                kept.pop()


def _has_same_files(then: State, now: State) -> bool:
    on_disk = set() if then.stamps is now.stamps else {path for path, _ in then.stamps.items() ^ now.stamps.items()}
    if not on_disk <= then.snapshot.layer.keys():  # what those held is no longer known
        return False
    try:
        paths = on_disk.union(then.snapshot.layer, now.snapshot.layer)
        return all(_text(then.snapshot.node(path)) == _text(now.snapshot.node(path)) for path in paths)
    except ToolError:
        return False


def _text(node: Node | None) -> str | None:
    return node.text if node else None

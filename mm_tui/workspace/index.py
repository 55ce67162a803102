"""The files under a folder, less the ignored ones. Asking again lists only the folders that changed."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct, field
lazy from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from mm_tui.system.git import repository_of
from mm_tui.system.inotify import MAX_FOLDERS, NAMES, Watch
from mm_tui.values.content import decode
from mm_tui.values.paths import is_secret
from mm_tui.workspace.project import Project
from mm_tui.workspace.tracked import TrackedFiles

MAX_FILES = 200_000
MAX_IN_IGNORED_FOLDERS = 3000
MANY_FOLDERS = 150
_IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore")  # the last outranks the others
_NEVER = frozenset(
    ".git .hg .svn .jj .mm node_modules __pycache__ .mypy_cache .ruff_cache .pytest_cache .tox .cache .gradle".split()
)
_MARKS_OF_GENERATED_FOLDERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})

type Stamp = tuple[int, int, int]


class _Rule(Struct, frozen=True):
    start: int
    """Where, in an absolute name, the part that the pattern looks at begins."""
    pattern: re.Pattern[str]
    ignores: bool
    only_folders: bool


def stamp(file: str | Path) -> Stamp | None:
    """Differs from an earlier stamp if the file may have changed since."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    changed, now = status.st_ctime_ns, time.time_ns()
    # File clocks tick coarsely, so a second write within the tick would go unseen: a young file never matches.
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    return now if 0 <= now - changed < tick else changed, status.st_size, status.st_ino


class _Folder(Struct):
    stamp: Stamp | None
    inherited: tuple[_Rule, ...]
    rules: tuple[_Rule, ...] = ()
    ignore_files: dict[str, Stamp | None] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    ignored_folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    secrets: list[tuple[str, int]] = field(default_factory=list)


class Listing(Struct, frozen=True):
    files: list[str]
    ignored: list[str]
    """Ignored files in folders that are not: generated code, often."""
    cut_short: bool
    links: tuple[str, ...] = ()
    secrets: frozenset[tuple[str, int]] = frozenset()
    """Each with its inode, which changes when the file is replaced."""
    in_ignored_folders: tuple[str, ...] = ()
    """The first few thousand. The code may import them, so they are watched."""
    tracked_but_ignored: frozenset[str] = frozenset()
    """These are among `files`."""


class FileIndex:
    def __init__(self, project: Project, top: Path | None = None) -> None:
        self._project = project
        self.top = top or project.root
        self._folders: dict[str, _Folder] = {}
        self._listing = Listing([], [], False)
        self._outer_rules: tuple[_Rule, ...] | None = None
        self._tracked = TrackedFiles(project, self.top)
        self._tracked_seen: frozenset[str] | None = None
        self._lock = threading.Lock()
        self._watch: Watch | None = None
        self._watched: dict[str, _Folder] = {}
        self._is_settled = self._cannot_watch = False

    def listing(self) -> Listing:
        """The same object as last time, if no file came or went. Blocks: call it from a thread."""
        with self._lock:
            if self._is_unchanged():
                return self._listing
            if self._outer_rules is None:
                self._outer_rules = self._rules_from_above()
            found, is_whole = self._walk([(os.path.join(self.top, ""), self._outer_rules)], MAX_FILES)
            ignored_folders = [(name, ()) for folder in found.values() for name in folder.ignored_folders]
            buried, _ = self._walk(ignored_folders, MAX_IN_IGNORED_FOLDERS)
            has_ignored = bool(ignored_folders) or any(folder.ignored for folder in found.values())
            tracked = self._tracked.ignored() if has_ignored else frozenset()
            earlier, self._folders = self._folders, found | buried
            is_same = all(earlier.get(name) is folder for name, folder in self._folders.items())
            if not is_same or tracked != self._listing.tracked_but_ignored:
                self._listing = _joined(list(found.values()), list(buried.values()), tracked, is_whole)
            self._tracked_seen = tracked if has_ignored else None
            if earlier:  # a single listing is not worth watching
                self._watch_folders()
            return self._listing

    def _is_unchanged(self) -> bool:
        """Without a look at each folder, if the kernel says that no name has come or gone."""
        if not self._watch or self._watch.saw_an_event() or not self._is_settled:
            self._is_settled = False
            return False
        top = os.path.join(self.top, "")
        return (
            self._folders[top].stamp == stamp(top)
            and all(stamp(file) == old for it in self._folders.values() for file, old in it.ignore_files.items())
            and (self._tracked_seen is None or self._tracked_seen == self._tracked.ignored())
        )

    def _watch_folders(self) -> None:
        """A folder may change just before its watch begins, so only a later walk that finds nothing new settles it."""
        if self._cannot_watch or not MANY_FOLDERS <= len(self._folders) <= MAX_FOLDERS:
            self._watch, self._watched = None, {}
            return
        new = {name for name, folder in self._folders.items() if self._watched.get(name) is not folder}
        try:
            self._watch = self._watch or Watch(NAMES)
            if new:
                self._watch.cover(new)
            self._watched, self._is_settled = self._folders, not new
        except OSError as error:
            self._watch, self._watched, self._cannot_watch = None, {}, not isinstance(error, FileNotFoundError)

    def belonging(self, read: Callable[[str], str | None]) -> Callable[[str, bool], bool]:
        """Tells whether a file or a folder, named from the top, would be listed if `read` gave the files' texts."""
        tracked = {str(self._project.file(path)) for path in self.listing().tracked_but_ignored}
        kept = tracked | {str(folder) for file in tracked for folder in Path(file).parents}

        @cache
        def rules_in(folder: str) -> tuple[_Rule, ...] | None:
            """None if nothing in it belongs."""
            if folder and not belongs(folder, True, with_tracked=False):
                return None
            inherited = rules_in(os.path.dirname(folder)) if folder else self._outer_rules
            texts = (read(os.path.join(folder, name)) or "" for name in _IGNORE_FILES)
            return (*(inherited or ()), *(*_rules(os.path.join(self.top, folder, ""), text) for text in texts))

        def belongs(path: str, is_folder: bool, *, with_tracked: bool = True) -> bool:
            (folder, name), file = os.path.split(path), os.path.join(self.top, path)
            if with_tracked and file in kept:
                return True
            if name == ".git" or (rules := rules_in(folder)) is None or _is_ignored(file, rules, is_folder=is_folder):
                return False
            marks = (os.path.join(path, mark) for mark in _MARKS_OF_GENERATED_FOLDERS)
            return not (is_folder and (name in _NEVER or any(read(mark) is not None for mark in marks)))

        return belongs

    def _walk(self, tops: Sequence[tuple[str, tuple[_Rule, ...]]], most: int) -> tuple[dict[str, _Folder], bool]:
        """Level by level, so that one large folder cannot crowd out the others; and whether that was all."""
        waiting, found, total = deque(tops), {}, 0
        while waiting and total <= most:
            name, inherited = waiting.popleft()
            folder = self._folders.get(name)
            if not folder or not _is_current(folder, name, inherited):
                folder = self._list(name, inherited)
            found[name] = folder
            total += len(folder.files) + len(folder.ignored) + 1
            waiting += [(child, folder.rules) for child in folder.folders]
        return dict(sorted(found.items())), not waiting

    def _rules_from_above(self) -> tuple[_Rule, ...]:
        repository = repository_of(self._project.root)
        above = [os.path.join(folder, "") for folder in reversed(self.top.parents) if folder.is_relative_to(repository)]
        rules = tuple(rule for folder in above for name in _IGNORE_FILES for rule in _read_rules(folder, name))
        # Whoever works in an ignored folder wants to see its files.
        inside = (str(folder) for folder in (self.top, *self.top.parents))
        return () if any(_is_ignored(folder, rules, is_folder=True) for folder in inside) else rules

    def _list(self, name: str, inherited: tuple[_Rule, ...]) -> _Folder:
        folder = _Folder(stamp(name), inherited, inherited)
        try:
            with os.scandir(name) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError:
            return folder
        names = {entry.name for entry in entries}
        if names & _MARKS_OF_GENERATED_FOLDERS and name != os.path.join(self.top, ""):
            return folder
        for ignore_file in _IGNORE_FILES:
            if ignore_file.partition("/")[0] in names:
                folder.ignore_files[name + ignore_file] = stamp(name + ignore_file)
                folder.rules += _read_rules(name, ignore_file)
        prefix = os.path.join(self._project.path_of_real(os.path.dirname(name)), "").removeprefix("./")
        for entry in entries:
            if entry.is_symlink():  # what it leads to is listed under its own name, or lies outside
                folder.links.append(prefix + entry.name)
            elif entry.is_dir(follow_symlinks=False):
                if entry.name not in _NEVER:
                    is_ignored = _is_ignored(entry.path, folder.rules, is_folder=True)
                    (folder.ignored_folders if is_ignored else folder.folders).append(entry.path + "/")
            elif entry.is_file(follow_symlinks=False) and entry.name != ".git":
                ignored = folder.rules and _is_ignored(entry.path, folder.rules, is_folder=False)
                (folder.ignored if ignored else folder.files).append(prefix + entry.name)
                if is_secret(prefix + entry.name):
                    folder.secrets.append((prefix + entry.name, entry.inode()))
        return folder


def _joined(folders: list[_Folder], buried: list[_Folder], tracked: frozenset[str], is_whole: bool) -> Listing:
    files = [*folder.files for folder in folders]
    return Listing(
        files + sorted(tracked.difference(files)) if tracked else files,
        [path for folder in folders for path in folder.ignored if path not in tracked],
        not is_whole,
        tuple([*folder.links for folder in folders]),
        frozenset({*folder.secrets for folder in folders}),
        tuple(path for folder in buried for path in folder.files + folder.ignored if path not in tracked),
        tracked,
    )


def _is_current(folder: _Folder, name: str, inherited: tuple[_Rule, ...]) -> bool:
    return (
        folder.stamp == stamp(name)
        and folder.inherited == inherited
        and all(stamp(file) == old for file, old in folder.ignore_files.items())
    )


def _read_rules(folder: str, name: str) -> tuple[_Rule, ...]:
    file = Path(folder, name)
    try:
        return _rules(folder, decode(file.read_bytes())) if file.is_file() else ()
    except OSError:
        return ()


def _rules(folder: str, text: str) -> tuple[_Rule, ...]:
    rules = []
    for line in text.removeprefix("\ufeff").splitlines():
        try:
            pattern = GitIgnoreSpecPattern(line.rstrip("/ "))
        except ValueError, re.error:  # git skips such a line too
            continue
        if pattern.regex and pattern.include is not None:
            rules.append(_Rule(len(folder), pattern.regex, pattern.include, line.rstrip().endswith("/")))
    return tuple(rules)


def _is_ignored(name: str, rules: tuple[_Rule, ...], *, is_folder: bool) -> bool:
    for rule in reversed(rules):
        match = (is_folder or not rule.only_folders) and rule.pattern.search(name[rule.start :])
        if match and not match.lastgroup:  # one with a group is on a folder further up, which was judged already
            return rule.ignores
    return False

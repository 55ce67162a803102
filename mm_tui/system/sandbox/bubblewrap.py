"""Turns a policy into a bubblewrap command."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from mm_tui.system.sandbox import seccomp, toolchains
from mm_tui.system.sandbox.policy import Policy
from mm_tui.system.sandbox.view import View

_NAMESPACES = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
AS_USER = ("--unshare-user", "--cap-drop", "ALL")
AS_ROOT = ("--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE")
"""In a user namespace, root could not read or copy the files of a project that belongs to someone else."""
_TEMPORARY = Path("/tmp")


class Bubblewrap(Struct, frozen=True):
    program: str
    identity: tuple[str, ...]
    empty_file: Path

    @contextmanager
    def command(self, policy: Policy, cwd: Path, view: View | None = None) -> Iterator[tuple[list[str], int]]:
        """The words that go ahead of a command, and a file descriptor that the process must inherit."""
        reading, writing = os.pipe()
        with open(reading, "rb") as filters:
            with open(writing, "wb") as pipe:
                pipe.write(seccomp.program())
            # Children have no controlling terminal, so there is no need for a new session, in which mm would lose them.
            options = [*_NAMESPACES, *self.identity, "--die-with-parent", "--seccomp", filters.fileno()]
            words = [self.program, *options, *self._mounts(policy, view), "--chdir", cwd, "--"]
            yield list(map(str, words)), filters.fileno()

    def _mounts(self, policy: Policy, view: View | None) -> Iterator[str | Path]:
        home = Path(policy.environment["HOME"])
        readable = [*policy.readable, *policy.package_caches]
        system = (Path("/"),) if policy.reads_everything else toolchains.SYSTEM
        yield from _read_only(system)
        yield from ("--dev", "/dev", "--proc", "/proc")
        private = [_TEMPORARY, Path("/run")]
        if policy.reads_everything:
            # A project among the temporary files may lean on its neighbours.
            readable += [Path(*f.parts[:3]) for f in (home, *readable) if _TEMPORARY in f.parents]
        elif home != Path("/"):
            private.append(home)
        for folder in private:
            # A program could lead the next start astray by links, if mounts were made inside what it can write to.
            has_mounts = any(it.is_relative_to(folder) for it in (home, *readable, *policy.writable))
            is_kept = view and folder == _TEMPORARY and not (has_mounts or view.project.is_relative_to(folder))
            yield from ("--bind", view.folder("tmp"), folder) if view and is_kept else ("--tmpfs", folder)
        yield from _read_only(f for f in readable if _is_below(f, private) or not _is_below(f, system))
        if view:
            for number, cache in enumerate(map(os.path.realpath, policy.package_caches)):
                if os.path.isdir(cache) and not has_mounts_inside(Path(cache)):
                    upper, work = view.folder(f"cache-{number}"), view.folder(f"cache-{number}-work")
                    yield from ("--overlay-src", cache, "--overlay", upper, work, cache)
            yield from ("--overlay-src", view.project, "--overlay", view.upper, view.work, view.project)
        for folder in policy.writable:
            yield from ("--bind", folder, folder)
        for secret in policy.masked:
            yield from ("--ro-bind", self.empty_file, secret)


def has_mounts_inside(folder: Path) -> bool:
    """An overlay cannot be laid over such a folder."""
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), line.split()[4])
        if point.startswith(bytes(folder) + b"/"):
            return True
    return False


def _is_below(file: Path, folders: Iterable[Path]) -> bool:
    return f"{file}/".startswith(tuple(os.path.join(folder, "") for folder in folders))  # pathlib is much slower


def _read_only(files: Iterable[Path]) -> Iterator[str | Path]:
    mounted: list[Path] = []
    for file in sorted(set(filter(os.path.exists, files))):
        if not _is_below(file, mounted[-1:]):
            mounted.append(file)
            yield from ("--ro-bind-try", file, file)

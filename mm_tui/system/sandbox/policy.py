"""What a program in the sandbox can read and write. All that is not listed is hidden, and there is no network."""

from pathlib import Path

from msgspec import Struct


class Policy(Struct, frozen=True, kw_only=True):
    readable: tuple[Path, ...]
    """Toolchains, and the project."""
    reads_everything: bool = False
    package_caches: tuple[Path, ...] = ()
    """Readable too. Build tools lock and unpack there, so in a view they take writes, which go with the view."""
    writable: tuple[Path, ...] = ()
    """Folders of mm's own."""
    masked: tuple[Path, ...] = ()
    """Files among the readable ones that appear empty."""
    environment: frozendict[str, str] = frozendict()

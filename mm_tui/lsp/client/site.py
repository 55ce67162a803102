"""Where a server is to run."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from mm_tui.system.sandbox.sandbox import Sandbox


class Site(Struct, frozen=True):
    root: Path
    top: Path
    """The folder above which nothing is looked for."""
    trusted: bool
    sandbox: Sandbox

    @property
    def may_run_project_code(self) -> bool:
        return self.trusted or not self.sandbox.problem

    @property
    def folders(self) -> list[Path]:
        """From the root upward."""
        return [folder for folder in (self.root, *self.root.parents) if folder.is_relative_to(self.top)]

    def has_any(self, texts: Mapping[str, str]) -> bool:
        """Whether the nearest file of one of these names holds its text."""
        files = ((self.find(name), text) for name, text in texts.items())
        return any(file and file.is_file() and text.encode() in file.read_bytes() for file, text in files)

    def find(self, *names: str) -> Path | None:
        """The nearest of these files or folders."""
        return next((folder / name for folder in self.folders for name in names if (folder / name).exists()), None)

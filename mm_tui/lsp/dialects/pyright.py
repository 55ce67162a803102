"""pyright is for projects that are set up for it, and has to be told of their virtual environment."""

import re
from collections.abc import Callable
from pathlib import Path

from mm_tui.lsp.catalogue import Entry, Options
from mm_tui.lsp.dialects import Dialect, Site
lazy from mm_tui.lsp.dialects.python_settings import matcher, toml_table


class Own(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        pyproject = site.find("pyproject.toml")
        set_up = site.find("pyrightconfig.json") or (
            pyproject and pyproject.is_file() and b"[tool.pyright" in pyproject.read_bytes()
        )
        return entry.find_command() if entry.declared or set_up else None

    def configure(self, entry: Entry, site: Site) -> Entry:
        marker = site.find(".venv/pyvenv.cfg", "venv/pyvenv.cfg")
        if not marker or "python" in entry.settings:
            return entry
        if site.trusted:
            return entry.with_options(Options(settings={"python": {"pythonPath": str(marker.parent / "bin/python")}}))
        # pyright would run that interpreter, which is the project's own program.
        packages = [str(folder) for folder in marker.parent.glob("lib/python*/site-packages")]
        analysis = {"extraPaths": packages, "autoSearchPaths": True}
        return entry.with_options(Options(settings={"python": {"analysis": analysis}}))

    def leaves_out(self, site: Site) -> Callable[[Path], bool]:
        if (config := site.root / "pyrightconfig.json").is_file():  # JSON with comments
            lists = re.findall(r'"ignore"\s*:\s*\[([^\]]*)', config.read_text(errors="replace"))
            return matcher(site.root, re.findall(r'"(.*?)"', "".join(lists)))
        return matcher(site.root, toml_table(site.root / "pyproject.toml", "tool", "pyright").get("ignore", ()))

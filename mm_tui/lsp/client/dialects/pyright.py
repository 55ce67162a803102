"""pyright has to be told of a project's virtual environment."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from mm_tui.lsp.client.catalogue import Entry, Options
from mm_tui.lsp.client.dialects.base import Dialect
from mm_tui.lsp.client.site import Site
from mm_tui.system.programs import find_program, is_shim
lazy from mm_tui.lsp.client.dialects.python_settings import matcher, toml_table
lazy from mm_tui.lsp.client.host import Host


class ServerDialect(Dialect):
    async def configure(self, entry: Entry, host: Host) -> Entry:
        site = host.site
        marker = site.find(".venv/pyvenv.cfg", "venv/pyvenv.cfg")
        if "python" in entry.settings or (site.may_run_project_code and not marker):
            return entry
        if site.may_run_project_code and marker:
            return entry.with_options(Options(settings={"python": {"pythonPath": str(marker.parent / "bin/python")}}))
        # pyright runs an interpreter. The project's own must not run, nor one that a version manager lets it choose.
        python = find_program("python3", outside=site.top)
        packages = [str(folder) for folder in marker.parent.glob("lib/python*/site-packages")] if marker else []
        settings = {
            "pythonPath": python if python and not is_shim(python) else os.path.realpath(sys.executable),
            "analysis": {"extraPaths": packages, "autoSearchPaths": True},
        }
        return entry.with_options(Options(settings={"python": settings}))

    def leaves_out(self, site: Site) -> Callable[[Path], bool]:
        if (config := site.root / "pyrightconfig.json").is_file():  # JSON with comments
            lists = re.findall(r'"ignore"\s*:\s*\[([^\]]*)', config.read_text(errors="replace"))
            return matcher(site.root, re.findall(r'"(.*?)"', "".join(lists)))
        return matcher(site.root, toml_table(site.root / "pyproject.toml", "tool", "pyright").get("ignore", ()))

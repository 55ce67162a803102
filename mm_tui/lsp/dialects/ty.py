"""ty is installed together with mm, which need not have put it on the PATH."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

lazy from ty import find_ty_bin

from mm_tui.lsp.catalogue import Entry
from mm_tui.lsp.dialects import Dialect, Site
lazy from mm_tui.lsp.dialects.python_settings import matcher, toml_table

_EXCLUDED_BY_DEFAULT = """.bzr .direnv .eggs .git .git-rewrite .hg .mypy_cache .nox .pants.d .pytype .ruff_cache .svn
    .tox .venv __pypackages__ _build buck-out dist node_modules venv""".split()


class Own(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        if entry.declared and (named := entry.find_command()):
            return named
        with suppress(FileNotFoundError):
            return find_ty_bin() if entry.command == "ty" else None
        return entry.find_command()

    def leaves_out(self, site: Site) -> Callable[[Path], bool]:
        config = site.find("ty.toml", "pyproject.toml")
        table = toml_table(config, *(["src"] if config and config.name == "ty.toml" else ["tool", "ty", "src"]))
        folder = config.parent if config else site.root
        excluded = matcher(folder, [*(f"**/{name}" for name in _EXCLUDED_BY_DEFAULT), *table.get("exclude", ())])
        included = matcher(folder, table.get("include", ["."]))
        return lambda file: excluded(file) or not included(file)

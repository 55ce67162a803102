"""ty is installed together with mm, which need not have put it on the PATH."""

from contextlib import suppress

from mm_tui.lsp.catalogue import Entry
from mm_tui.lsp.dialects import Dialect, Site


class Own(Dialect):
    def command(self, entry: Entry, site: Site) -> str | None:
        if entry.declared and (named := entry.find_command()):
            return named
        with suppress(ImportError, FileNotFoundError):
            from ty import find_ty_bin

            return find_ty_bin() if entry.command == "ty" else None
        return entry.find_command()

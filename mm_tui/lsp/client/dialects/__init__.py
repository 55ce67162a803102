"""What is special to one server and cannot be said in the catalogue.

A dialect is a module here with a subclass of `Dialect` named `ServerDialect`.
"""

from importlib import import_module

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.dialects.base import Dialect


def dialect_of(entry: Entry) -> Dialect:
    return import_module(f"{__name__}.{entry.dialect}").ServerDialect() if entry.dialect else Dialect()

"""Without a project's build scripts and macros, rust-analyzer cannot see the code that they make."""

import re

from msgspec.structs import replace

from mm_tui.lsp.catalogue import Entry
from mm_tui.lsp.dialects import Dialect, Site
from mm_tui.values.errors import ServerError

_MAY_USE_MACROS = re.compile(rb"dependencies(\]\s*\w|\.)|\[workspace|proc-macro|^build\s*=", re.MULTILINE)


class Own(Dialect):
    def configure(self, entry: Entry, site: Site) -> Entry:
        if site.trusted:
            return entry
        toolchain = site.find("rust-toolchain.toml", "rust-toolchain")
        if toolchain and toolchain.is_file() and re.search(rb"path|/", toolchain.read_bytes()):
            raise ServerError(f"{toolchain.name} names the project's own compiler, which is not run before mm trust")
        manifest = site.root / "Cargo.toml"
        if (site.root / "build.rs").exists() or (manifest.is_file() and _MAY_USE_MACROS.search(manifest.read_bytes())):
            return replace(entry, weakness="build scripts and procedural macros are not run before mm trust")
        return entry

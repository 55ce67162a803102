"""Uses of what a change alters in files that no language server reads: scripts, templates, and other encodings."""

import re

from mm_tui.check.account import Account
from mm_tui.check.alterations import Alteration
from mm_tui.lsp.client.pool import Pool
from mm_tui.lsp.navigate.word_search import is_script_for
from mm_tui.values.content import decode
from mm_tui.values.paths import extension, is_secret
from mm_tui.workspace.sources import word_pattern
from mm_tui.workspace.watched import WatchedSources

_TEMPLATES = frozenset(
    """.html .htm .jinja .jinja2 .j2 .mako .tmpl .tpl .gohtml .gotmpl .hbs .mustache .ejs .njk .tera .jsp .ftl
    .vm""".split()
)
_TAG = re.compile(r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|<%.{0,500}?%>|\$\{.{0,500}?\}", re.DOTALL)
_UTF_16 = re.compile(rb"\A(?:\xff\xfe|\xfe\xff)")


class OtherFiles:
    """Its methods block."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._files = WatchedSources(pool.project, pool.sources.index, self._is_wanted)

    def audit(self, alterations: list[Alteration], account: Account) -> None:
        if not alterations:
            return
        self._files.refresh()
        sources = self._pool.sources
        wide = {path: sources.content(path).decode("utf-16", "replace") for path in sources.matching(_UTF_16)}
        for alteration in alterations:
            name, serves = alteration.name, self._pool.entry_for(alteration.path).serves
            holders = [path for path, text in wide.items() if serves(path) and word_pattern(name).search(text)]
            account.doubt(f"no checker reads UTF-16, and {name} stands in", holders)
            for path, reason in sources.unreadable.items():
                if serves(path) and path in sources.stamps:
                    account.doubt(reason)
            for path in self._files.containing(name):
                self._audit_file(path, alteration, account)

    def _is_wanted(self, path: str) -> bool:
        return extension(path) in {"", *_TEMPLATES} and not is_secret(path) and not self._pool.is_denied(path)

    def _audit_file(self, path: str, alteration: Alteration, account: Account) -> None:
        text, name = decode(self._files.content(path)), alteration.name
        if extension(path):
            tags = [] if alteration.is_module else _TAG.finditer(text)
            uses = [tag.start() for tag in tags if word_pattern(name).search(tag[0])]
            account.caution(f"a template may use {name}, which changes, at", _lines(path, text, uses))
        elif is_script_for(text, alteration.path):
            uses = [match.start() for match in word_pattern(name).finditer(text)]
            account.doubt(f"no checker reads the script that uses {name} at", _lines(path, text, uses))


def _lines(path: str, text: str, offsets: list[int]) -> list[str]:
    return [f"{path}:{text.count(chr(10), 0, offset) + 1}" for offset in offsets[:20]]

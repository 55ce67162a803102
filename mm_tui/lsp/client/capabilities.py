"""What mm tells a server that it can do, and what the server says of itself."""

from typing import NamedTuple

from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.protocol import Json, lookup

_SYMBOL_KINDS = {"valueSet": list(range(1, 27))}
_ACTION_KINDS = ["", "quickfix", "refactor", "refactor.extract", "refactor.inline", "refactor.rewrite", "source"]


def client_capabilities(entry: Entry) -> Json:
    return {
        "general": {"positionEncodings": ["utf-16"]},
        "window": {"workDoneProgress": True},
        "experimental": {"serverStatusNotification": True},
        "workspace": {
            "applyEdit": True,
            "configuration": True,
            "workspaceFolders": True,
            "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]},
            "didChangeWatchedFiles": {"dynamicRegistration": True},
            "symbol": {"symbolKind": _SYMBOL_KINDS},
            "executeCommand": {},
            "fileOperations": {"willRename": entry.announce_moves},
        },
        "textDocument": {
            "synchronization": {"didSave": True},
            "publishDiagnostics": {"versionSupport": True, "relatedInformation": True, "dataSupport": True},
            "diagnostic": {"dynamicRegistration": True},
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "definition": {"linkSupport": True},
            "implementation": {"linkSupport": True},
            "references": {},
            "callHierarchy": {},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": True, "symbolKind": _SYMBOL_KINDS},
            "rename": {},
            "codeAction": {
                "codeActionLiteralSupport": {"codeActionKind": {"valueSet": _ACTION_KINDS}},
                "dataSupport": True,
                "disabledSupport": True,
                "resolveSupport": {"properties": ["edit"]},
            },
        },
    }


# The key in a server's capabilities that says whether it has each request.
_PROVIDERS = frozendict(
    {
        "textDocument/definition": "definitionProvider",
        "textDocument/implementation": "implementationProvider",
        "textDocument/references": "referencesProvider",
        "textDocument/hover": "hoverProvider",
        "textDocument/documentSymbol": "documentSymbolProvider",
        "textDocument/prepareCallHierarchy": "callHierarchyProvider",
        "textDocument/rename": "renameProvider",
        "textDocument/codeAction": "codeActionProvider",
        "codeAction/resolve": "codeActionProvider.resolveProvider",
        "textDocument/diagnostic": "diagnosticProvider",
        "workspace/symbol": "workspaceSymbolProvider",
        "workspace/executeCommand": "executeCommandProvider",
        "workspace/willRenameFiles": "workspace.fileOperations.willRename",
    }
)
MAX_REGISTRATIONS = 1000


def _is_on(value: Json) -> bool:
    return value not in (None, False)  # an empty table of options is on


class Sync(NamedTuple):
    """Which news of a document a server takes."""

    opening: bool
    changes: bool
    saving: bool
    saved_text: bool


class Abilities:
    """What a server announced at its start, and what it has registered since."""

    def __init__(self) -> None:
        self.announced: Json = None
        self._registered: dict[str, tuple[str, Json]] = {}  # by id, since one method may be registered twice

    def register(self, registrations: list[Json]) -> None:
        for item in registrations:
            self._registered[item["id"]] = item["method"], item.get("registerOptions")
            if len(self._registered) > MAX_REGISTRATIONS:
                del self._registered[next(iter(self._registered))]

    def unregister(self, registrations: list[Json]) -> None:
        for item in registrations:
            self._registered.pop(item["id"], None)

    def supports(self, method: str) -> bool:
        return method not in _PROVIDERS or bool(self.options(method))

    def options(self, method: str) -> list[Json]:
        """Of each offer of the method."""
        static = [lookup(self.announced, _PROVIDERS[method])] if method in _PROVIDERS else []
        return [*filter(_is_on, static), *(options for m, options in self._registered.values() if m == method)]

    def listed(self, method: str, key: str) -> list[Json]:
        """The items of one list in the method's options."""
        lists = (lookup(options, key) for options in self.options(method))
        return [*items for items in lists if isinstance(items, list)]

    @property
    def position_encoding(self) -> Json:
        return lookup(self.announced, "positionEncoding") or "utf-16"

    @property
    def sync(self) -> Sync:
        options = lookup(self.announced, "textDocumentSync")
        if not isinstance(options, dict):  # the older form is the kind of changes alone
            return Sync(bool(options), bool(options), bool(options), False)
        opening, save = bool(options.get("openClose")), options.get("save")
        return Sync(opening, opening and bool(options.get("change")), _is_on(save), bool(lookup(save, "includeText")))

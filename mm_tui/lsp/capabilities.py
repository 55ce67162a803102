"""What mm tells a server that it can do."""

from mm_tui.lsp.catalogue import Entry
from mm_tui.lsp.connection import Json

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
            "typeHierarchy": {},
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
PROVIDERS = {
    "textDocument/definition": "definitionProvider",
    "textDocument/implementation": "implementationProvider",
    "textDocument/references": "referencesProvider",
    "textDocument/hover": "hoverProvider",
    "textDocument/documentSymbol": "documentSymbolProvider",
    "textDocument/prepareCallHierarchy": "callHierarchyProvider",
    "textDocument/prepareTypeHierarchy": "typeHierarchyProvider",
    "textDocument/rename": "renameProvider",
    "textDocument/codeAction": "codeActionProvider",
    "textDocument/diagnostic": "diagnosticProvider",
    "workspace/symbol": "workspaceSymbolProvider",
    "workspace/willRenameFiles": "workspace.fileOperations.willRename",
}

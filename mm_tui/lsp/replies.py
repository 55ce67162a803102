"""The least that a server's answer must be for mm to read it. Places and edits are checked where they are read."""

from typing import Any, TypedDict

import msgspec

from mm_tui.lsp.connection import Json


class _Named(TypedDict):
    name: str


class _Titled(TypedDict):
    title: str


class _Report(TypedDict):
    items: list[dict[str, Any]] | None


class _Hover(TypedDict):
    contents: Any


class _Outgoing(TypedDict):
    to: _Named


_SHAPES: dict[str, Any] = {
    "textDocument/documentSymbol": list[_Named] | None,
    "workspace/symbol": list[_Named] | None,
    "textDocument/codeAction": list[_Titled] | None,
    "codeAction/resolve": _Titled | None,
    "textDocument/diagnostic": _Report,
    "textDocument/hover": _Hover | None,
    "textDocument/prepareCallHierarchy": list[_Named] | None,
    "callHierarchy/outgoingCalls": list[_Outgoing] | None,
}


def fault_in(method: str, result: Json) -> str | None:
    try:
        msgspec.convert(result, _SHAPES.get(method, Any))
    except msgspec.ValidationError as error:
        return str(error)
    return None

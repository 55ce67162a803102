"""The least that a server's message must be for mm to read it. Places and edits are checked where they are read."""

from typing import Any, NotRequired, TypedDict

import msgspec

from mm_tui.lsp.connection import Json


class _Symbol(TypedDict):
    name: str
    kind: NotRequired[int | None]
    containerName: NotRequired[str | None]
    location: NotRequired[dict[str, Any]]
    children: NotRequired[list[_Symbol] | None]


class _Command(TypedDict):
    command: str


class _Action(TypedDict):
    title: str
    kind: NotRequired[str | None]
    command: NotRequired[str | _Command | None]


class _Report(TypedDict):
    items: list[dict[str, Any]] | None


class _Published(TypedDict):
    uri: str
    version: NotRequired[int | None]
    diagnostics: list[dict[str, Any]] | None


class _Markup(TypedDict):
    value: str


class _Hover(TypedDict):
    contents: str | _Markup | list[str | _Markup] | None


class _Outgoing(TypedDict):
    to: _Symbol


_Incoming = TypedDict("_Incoming", {"from": dict[str, Any], "fromRanges": list[Any] | None})

_SHAPES: frozendict[str, Any] = frozendict(
    {
        "textDocument/documentSymbol": list[_Symbol] | None,
        "workspace/symbol": list[_Symbol] | None,
        "textDocument/codeAction": list[_Action] | None,
        "codeAction/resolve": _Action | None,
        "textDocument/diagnostic": _Report,
        "textDocument/publishDiagnostics": _Published,
        "textDocument/hover": _Hover | None,
        "textDocument/prepareCallHierarchy": list[_Symbol] | None,
        "callHierarchy/incomingCalls": list[_Incoming] | None,
        "callHierarchy/outgoingCalls": list[_Outgoing] | None,
    }
)


def fault_in(method: str, content: Json) -> str | None:
    """`content` is a request's result, or a notification's parameters."""
    try:
        msgspec.convert(content, _SHAPES.get(method, Any))
    except msgspec.ValidationError as error:
        return str(error)
    return None

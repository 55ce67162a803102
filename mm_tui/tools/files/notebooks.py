"""A Jupyter notebook as text that a model can read."""

import msgspec
from msgspec import Struct

from mm_tui.values.words import shorten, without_escapes

_LONGEST_OUTPUT = 2000
type _Text = str | list[str]


class _Output(Struct):
    text: _Text = ""
    traceback: list[str] = []
    data: dict[str, object] = {}


class _Cell(Struct):
    cell_type: str
    source: _Text = ""
    outputs: list[_Output] = []


class _Notebook(Struct):
    cells: list[_Cell]


def as_text(content: str) -> str | None:
    """None if it is no valid notebook."""
    try:
        notebook = msgspec.json.decode(content, type=_Notebook)
    except ValueError, RecursionError:
        return None
    parts = ["[The cells of a notebook. The file itself is JSON, so old_text must be written as it stands there.]"]
    for number, cell in enumerate(notebook.cells, 1):
        parts += [f"[cell {number}, {cell.cell_type}]", "".join(cell.source)]
        for output in cell.outputs:
            plain = output.data.get("text/plain", "")
            text = "".join(output.text) + "\n".join(output.traceback)
            text += "".join(map(str, plain)) if isinstance(plain, list) else str(plain)
            parts += ["[output]", shorten(without_escapes(text).rstrip(), _LONGEST_OUTPUT) or ", ".join(output.data)]
    return "\n".join(parts) + "\n"

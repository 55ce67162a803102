"""A YAML file as a tree of nodes, or a message that says where and why it is none."""

import re
import stat
from pathlib import Path

import yaml

from mm_tui.values.errors import UsageError

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
# By what the lines around the mistake hold.
_REMEDIES = frozendict(
    {
        r"^ *\t": "indent with spaces, not tabs",
        "\xa0": "replace the no-break spaces, which come with text from the web",
        "```": "remove the lines of ``` around it",
        r"^(<{7}|={7}|>{7})": "resolve the merge conflict",
        "^---": "remove the line of ---, which starts a second document",
        r'"[^"]*\\': "a backslash needs single quotes",
        r"^[ -]*\w+:[^\s]": "put a space after the colon",
        r"(: |- |\[|, )[*@`%]": "put a value that starts with a symbol in quotes",
        "": "check the indentation, colons and quotes",
    }
)


def nodes_of(path: Path, label: str) -> yaml.Node | None:
    content = _content(path, label)
    try:
        _check_events(content, label)
        document: yaml.Node | None = yaml.compose(content, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        raise UsageError(f"{label}:{_explained(error, content)}") from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n")
        raise UsageError(f"{label}:{line + 1}: {error.reason}; save the file as UTF-8 text") from None
    return document


def _content(path: Path, label: str) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for a writer
            raise UsageError(f"{label}: not a regular file, but a folder, pipe or device")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        is_dangling = isinstance(error, FileNotFoundError) and path.is_symlink()
        raise UsageError(f"{label}: {'a link to a file that is gone' if is_dangling else error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{label}: larger than the limit of {MAX_BYTES:,} bytes")
    return content


def _check_events(content: bytes, label: str) -> None:
    """The composer recurses in C, where going too deep is a crash, and it drops the `!` of `command: ! grep x`."""
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        is_tagged = (getattr(event, "tag", None) or "").startswith("!")
        if is_tagged or depth > MAX_DEPTH:
            problem = "YAML tags are not read; put a value that starts with ! in quotes" if is_tagged else _TOO_DEEP
            raise UsageError(f"{label}:{event.start_mark.line + 1 if event.start_mark else 1}: {problem}")


def _explained(error: yaml.MarkedYAMLError, content: bytes) -> str:
    # A missing colon, quote or bracket is noticed only on a later line.
    began_earlier = re.search("simple key|quoted scalar|flow (sequence|mapping)", error.context or "")
    mark = error.context_mark if began_earlier else error.problem_mark or error.context_mark
    line = mark.line if mark else 0
    if "nesting depth" in str(error.problem):
        return f"{line + 1}: {_TOO_DEEP}"
    nearby = b"\n".join(content.splitlines()[max(0, line - 1) : line + 1]).decode(errors="replace")[-1000:]
    remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, nearby, re.MULTILINE))
    return f"{line + 1}: not valid YAML ({error.problem}); {remedy}"

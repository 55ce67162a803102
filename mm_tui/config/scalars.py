"""Reads one value of an agent file as the schema wants it. A mistake is a `ValueError` that holds the remedy."""

import os
import re
import shlex
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from mm_tui.config.rule_syntax import parse_rule
from mm_tui.values.words import did_you_mean

MAX_NUMBER = 10**12
_TRUTHS = frozendict(true=True, yes=True, on=True, false=False, no=False, off=False)


def folded(name: str) -> str:
    """`baseUrl`, `base_url` and `BASE-URL` are one name."""
    return name.strip().lower().replace("_", "").replace("-", "")


def choice(text: str, choices: Sequence[str]) -> str:
    for known in choices:
        if folded(known) == folded(text):
            return known
    raise ValueError(f"{text!r} is not one of {', '.join(choices)}{did_you_mean(text, choices)}")


def truth(text: str) -> bool:
    if folded(text) not in _TRUTHS:
        raise ValueError(f"expected true or false, not {text!r}")
    return _TRUTHS[folded(text)]


def positive(text: str, kind: type[int] | type[float]) -> float:
    with suppress(ValueError):
        if 0 < kind(text) <= MAX_NUMBER:
            return kind(text)
    raise ValueError(
        f"expected a {'whole ' * (kind is int)}number above 0 and up to 10^12, in digits alone, not {text!r}"
    )


def path(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text)


def of_format(name: str, text: str, folder: Path) -> str:
    """`name` is the title that the schema gives the text, and `folder` holds the agent file."""
    text = text if name in ("argument", "script") else text.strip()
    if name != "argument" and text.startswith(tuple("“”„‘’«")):
        raise ValueError("replace the curly quotes with straight ones")
    match name:
        case "address" if text:
            check_address(text)
        case "program" if "/" in text:
            return str(path(text, folder))
        case "model" if text.lower().endswith(".gguf") and os.path.isfile(path(text, folder)):
            return str(path(text, folder))
        case "argument" if text.startswith(("./", "../")) and os.path.isfile(folder / text):
            return str(folder / text)
        case "script":
            return _with_anchored_files(text, folder)
        case "variable" if text and not _is_variable(text):  # it may be a key, so it is not repeated
            raise ValueError("give the bare name of one environment variable, never the key itself")
        case "word" if re.search(r"[\s,;]", text):
            raise ValueError(f"expected one name, not {text!r}; write a list as [a, b]")
        case "rule":
            parse_rule(text)
        case "matcher" if text != "*":
            _check_regex(text)
    return text


def check_address(url: str) -> None:
    with suppress(ValueError):
        address = urlsplit(url)
        is_plain = url.isprintable() and not re.search("[ ?#]", re.sub(r"\?api-version=[\w.-]+$", "", url))
        if is_plain and address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return
    raise ValueError("not a plain http:// or https:// address; write it like http://127.0.0.1:8080/v1")


def _is_variable(text: str) -> bool:
    """Some providers' keys are letters, digits and `_` too, but in a longer run than a name has."""
    looks_like_key = re.search("[A-Za-z0-9]{20}", text) and not text.isupper()
    return text.isidentifier() and (text in os.environ or not looks_like_key)


def _check_regex(text: str) -> None:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(text)
    except (re.error, OverflowError, RecursionError, Warning) as error:
        raise ValueError(f"not a valid regex ({error}); name tools as in bash|edit_file") from None


def _with_anchored_files(script: str, folder: Path) -> str:
    """A script runs in the project, but its program, and files beside the agent file, are named from that file."""

    def anchored(word: re.Match[str]) -> str:
        is_anchored = word.start() == 0 or os.path.isfile(folder / word[0])
        return f"{shlex.quote(f'{folder}/')}{word[0].removeprefix('./')}" if is_anchored else word[0]

    return re.sub(r"^\.\.?/[\w./-]*|(?<!\S)[\w.][\w.-]*/[\w./-]+", anchored, script)

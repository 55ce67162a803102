"""Small helpers for text that people and models read."""

import re
from collections.abc import Iterable, Sequence
lazy from difflib import get_close_matches

REDACTED = "[redacted key]"
# Local servers take any key, so people give them one such as "x", "placeholder" or "not-needed".
_ONE_WORD = re.compile(r".{0,7}|[A-Za-z][a-z]{1,14}|[A-Z]{1,15}")
_PLACEHOLDER_WORDS = frozenset(
    "api change dummy fake here key lm local me my needed no not placeholder required sk studio test used your".split()
)
_SURROGATES = re.compile("[\ud800-\udfff]")
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Control characters but tab and newline, the marks that reorder text, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MISTAKABLE = re.compile(
    r"[^\S \t\n]|[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2060-\u2064\u2800\u3164\ufeff\uffa0"
    r"\U000e0000-\U000e007f]"
)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[object], most: int) -> str:
    """`a, b and 3 more`."""
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")


def encodable(text: str) -> str:
    """The text with bytes that were not UTF-8 replaced, so that JSON can carry it."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """The text with a visible stand-in for each character that a terminal would obey. The length stays."""
    return _UNPRINTABLE.sub("\ufffd", text)


def unmistakable(code: str) -> str:
    """For what a person agrees to: what looks like a space, or like nothing, gets a visible stand-in."""
    return _MISTAKABLE.sub(lambda match: "␣" if match[0].isspace() and match[0] > "\x7f" else "\ufffd", code)


def without_escapes(output: str) -> str:
    """A command's output without its colours and cursor movements."""
    return _ESCAPES.sub("", output)


def without_keys(text: str, keys: Iterable[str]) -> str:
    for key in map(str.strip, keys):
        if not (_ONE_WORD.fullmatch(key) or _PLACEHOLDER_WORDS.issuperset(re.split("[-_ ]", key.lower()))):
            text = text.replace(key, REDACTED)
    return text


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def nearest(word: str, known: Iterable[str], limit: int = 1) -> list[str]:
    """The known words that `word` is most likely a slip for."""
    spellings: dict[str, list[str]] = {}
    for candidate in known:
        spellings.setdefault(candidate.lower(), []).append(candidate)
    return [found for close in get_close_matches(word.lower(), spellings, limit) for found in spellings[close]][:limit]


def did_you_mean(word: str, known: Iterable[str], limit: int = 1) -> str:
    """A clause to end a message with, or nothing."""
    close = nearest(word, known, limit)
    return f"; did you mean {' or '.join(close)}?" if close else ""

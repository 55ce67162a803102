"""Finds lines that a model typed with other whitespace than the file has."""

from collections.abc import Sequence


def places(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The numbers, from 0, of the lines at which `wanted` begins if whitespace is ignored."""
    have, want = ([" ".join(line.split()) for line in group] for group in (lines, wanted))
    if not any(want):
        return []
    return [n for n in range(len(have) - len(want) + 1) if have[n] == want[0] and have[n : n + len(want)] == want]


def reindented(new: Sequence[str], typed: Sequence[str], real: Sequence[str]) -> list[str] | None:
    """`new` in the file's indentation, as `typed` and `real` show it. None if they contradict each other."""
    indents: dict[str, str] = {}
    for theirs, ours in zip(typed, real, strict=True):
        if theirs.strip() and indents.setdefault(_indent(theirs), _indent(ours)) != _indent(ours):
            return None
    if len(set(indents.values())) < len(indents):
        return None
    known = sorted(indents, key=len)
    # One level, as the model types it and as the file has it.
    if len(known) > 1:
        step = known[1][len(known[0]) :], indents[known[1]][len(indents[known[0]]) :]
    elif known[0] and set(indents[known[0]]) == {"\t"}:
        step = known[0][: len(known[0]) // len(indents[known[0]])], "\t"
    else:
        step = "", ""
    kept = dict(zip(typed, real, strict=True))
    result = []
    for line in new:
        own = _indent(line)
        base = max((it for it in known if own.startswith(it)), key=len, default=None)
        if line in kept or not line.strip():
            result.append(kept.get(line, line))
        elif base is not None:
            rest = own[len(base) :]
            result.append(indents[base] + (rest.replace(*step) if step[0] else rest) + line.lstrip())
        elif step[0] and known[0].replace(*step) == indents[known[0]]:
            result.append(own.replace(*step) + line.lstrip())
        elif indents[known[0]].endswith(missing := known[0].removeprefix(own)):
            result.append(indents[known[0]].removesuffix(missing) + line.lstrip())
        else:
            return None
    return result


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]

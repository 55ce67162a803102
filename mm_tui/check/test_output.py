"""Reads what pytest, Go, cargo, Maven and the usual JavaScript test runners print."""

import re
from typing import NamedTuple

from mm_tui.values.changes import Tests
from mm_tui.values.words import without_escapes

THE_RUN = "the run as a whole"


class _Runner(NamedTuple):
    sign: str
    """A line that only its output has."""
    passed: str
    """Each match gives a number of passed tests, or counts as one."""
    failing: str


_RUNNERS = (
    _Runner(r"^=* ?(?:\d+ \w+,? )+in \d+\.\d+s", r"\b(\d+) passed\b(?=.* in \d)", r"^(?:FAILED|ERROR) (\S+)"),
    _Runner(r"^(?:ok  |FAIL)\t\S+", r"^\s*--- PASS: ()", r"^\s*--- FAIL: (\S+)|^FAIL\t(\S+ \[\w+ failed\])"),
    _Runner(r"^test result: ", r"^test result: \w+\. (\d+) passed", r"^test (.+) \.\.\. FAILED|^(.+) --- FAILED"),
    _Runner(r"Tests run: \d+, Failures", r"(?!)", r"^\[ERROR\] {3}([\w.$]+(?:\(\S*\))?)"),
    _Runner(r"^[#ℹ] pass \d+", r"^[#ℹ] pass (\d+)", r"^\s*not ok \d+ - (.+)|^\s*✖ (.+) \([\d.]+ms\)"),
    _Runner(r"^\s*Tests:? +\d+ ", r"^\s*Tests:? .*?(\d+) passed", r"^\s*● (?!Console)(.+)|^\s*FAIL +(\S+ > .+)"),
    _Runner(r"^\s*\d+ passing", r"^\s*(\d+) passing", r"^ {2}\d+\) (.+)"),
    _Runner(r"^Ran \d+ tests? in", r"(?!)", r"^(?:FAIL|ERROR): (\S+ \(\S+\))"),
)
_MAVEN_TOTAL = re.compile(r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$", re.MULTILINE)


def read_tests(command: str, output: str, exit_code: int | None) -> Tests | None:
    """None unless it is the output of a test runner. A run that failed always has something failing."""
    output = without_escapes(output)
    if not (runner := next((it for it in _RUNNERS if re.search(it.sign, output, re.MULTILINE)), None)):
        return None
    numbers = [int(number or 1) for number in re.findall(runner.passed, output, re.MULTILINE)]
    numbers += [int(run) - sum(map(int, rest)) for run, *rest in _MAVEN_TOTAL.findall(output)]
    names = (next(filter(None, match.groups())) for match in re.finditer(runner.failing, output, re.MULTILINE))
    failing = tuple(dict.fromkeys(name.strip() for name in names))
    return Tests(command, sum(numbers) if numbers else None, failing or (() if exit_code == 0 else (THE_RUN,)))

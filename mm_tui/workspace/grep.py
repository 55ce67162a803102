"""Stands in for ripgrep where that is not installed: `grep.py PATTERN FILE...`, with the same output.

It is a program of its own because a runaway pattern cannot be interrupted inside mm.
"""

import re
import sys

_BLOCK_CHARACTERS = 1 << 22
SOME_UNREADABLE = 2


def main(pattern: str, *files: str) -> int:
    expression, status = re.compile(pattern, re.MULTILINE), 0
    for file in files:
        try:
            _search(expression, file)
        except OSError:
            status = SOME_UNREADABLE
    return status


def _search(expression: re.Pattern[str], file: str) -> None:
    first = 1
    with open(file, encoding="utf-8-sig", errors="replace") as stream:
        while (block := stream.read(_BLOCK_CHARACTERS) + stream.readline()) and "\0" not in block:
            if expression.search(block):
                for number, line in enumerate(block.removesuffix("\n").split("\n"), first):
                    if expression.search(line):
                        sys.stdout.buffer.write(f"{file}\0{number}:{line[:300]}\n".encode(errors="surrogateescape"))
            first += block.count("\n")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

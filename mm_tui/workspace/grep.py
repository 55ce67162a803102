"""Stands in for ripgrep where that is not installed: `grep.py PATTERN FILE...`, with the same output.

It is a program of its own because a runaway pattern cannot be interrupted inside mm.
"""

import re
import sys


def main(pattern: str, *files: str) -> None:
    search = re.compile(pattern, re.MULTILINE).search
    for file in files:
        try:
            with open(file, encoding="utf-8-sig", errors="replace") as stream:
                text = stream.read(20_000_000)
        except OSError:
            continue
        if "\0" not in text and search(text):
            for number, line in enumerate(text.split("\n"), 1):
                if search(line):
                    sys.stdout.buffer.write(f"{file}\0{number}:{line[:300]}\n".encode(errors="surrogateescape"))


if __name__ == "__main__":
    main(*sys.argv[1:])

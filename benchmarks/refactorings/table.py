"""Turns the lines of run.py, on stdin, into a table. Each cell is right, doubted, refused, failed and broken."""

import json
import sys
from collections import Counter, defaultdict

from benchmarks.refactorings.requests import REQUESTS
from benchmarks.verdicts.projects import PROJECTS

GRADES = "right", "doubted", "refused", "failed", "broken"


def main():
    grades = defaultdict(Counter)
    for row in map(json.loads, sys.stdin):
        grades[PROJECTS[row["project"]].language, row["kind"]][row["grade"]] += 1
    languages = list(dict.fromkeys(language for language, _ in grades))
    print(f"| | {' | '.join(languages)} |\n|---|" + "--:|" * len(languages))
    for kind in REQUESTS:
        counts = (grades[language, kind] for language in languages)
        print(f"| {kind} | {' | '.join(' / '.join(str(it[g]) for g in GRADES) if it else '' for it in counts)} |")


if __name__ == "__main__":
    main()

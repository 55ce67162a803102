"""Turns the lines of run.py, on stdin, into a table by language."""

import json
import sys
from collections import Counter, defaultdict
from statistics import median

from benchmarks.verdicts.projects import PROJECTS

GRADES = "right", "not checked", "false clean", "missed file", "false alarm"


def main():
    groups = defaultdict(list)
    for row in map(json.loads, sys.stdin):
        groups[PROJECTS[row["project"]].language].append(row)
    everything = [*rows for rows in groups.values()]
    groups |= {"All": everything, "Held out": [row for row in everything if PROJECTS[row["project"]].is_held_out]}
    print(f"| | Edits | That break | {' | '.join(map(str.capitalize, GRADES))} | mm, s | Compiler, s |")
    print("|---|" + "--:|" * (len(GRADES) + 4))
    for name, rows in filter(lambda item: item[1], groups.items()):
        grades = Counter(row["grade"] for row in rows)
        counts = len(rows), sum(bool(row["broken"]) for row in rows), *(grades[grade] for grade in GRADES)
        seconds = (f"{median(row['seconds'][side] for row in rows):.2f}" for side in (0, 1))
        print(f"| {name} | {' | '.join([*map(str, counts), *seconds])} |")


if __name__ == "__main__":
    main()

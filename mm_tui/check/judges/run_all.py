"""Runs commands side by side in one sandbox.

It reads a JSON list of [folder, words]. For each, it prints a JSON line of [status, output], in that order.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

_MAX_OUTPUT_BYTES = 1_000_000


def run(job: tuple[str, list[str]]) -> tuple[int, str]:
    folder, words = job
    try:
        done = subprocess.run(
            words, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        return 127, str(error)
    return done.returncode, done.stdout[:_MAX_OUTPUT_BYTES].decode(errors="replace")


if __name__ == "__main__":
    with ThreadPoolExecutor(os.process_cpu_count()) as threads:
        for outcome in threads.map(run, json.load(sys.stdin)):
            print(json.dumps(outcome))

"""The statuses that mm exits with."""

import signal


def status_after(number: int) -> int:
    """The exit status that a shell gives a program which this signal ended."""
    return 128 + number


FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = status_after(signal.SIGINT)

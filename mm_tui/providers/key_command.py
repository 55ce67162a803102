"""Gets a model's key from a command, such as that of a password manager."""

import asyncio
from pathlib import Path
from subprocess import DEVNULL, PIPE

from mm_tui.system.processes import ProcessManager
from mm_tui.values.errors import ModelError
from mm_tui.values.words import printable, shorten

_SECONDS = 120  # it may wait for a fingerprint


async def key_from(command: str, project: Path, processes: ProcessManager, secrets: list[str]) -> str:
    """The key is added to `secrets`, which are kept out of all that mm shows and stores."""
    process = await processes.start(["/bin/sh", "-c", command], project, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    try:
        stdout, stderr = await asyncio.wait_for(process.communicate(), _SECONDS)
    except TimeoutError:
        raise ModelError(f"apiKeyCommand did not end within {_SECONDS} s") from None
    finally:
        if process.returncode is None:
            await processes.stop(process)
    if process.returncode:
        said = printable(shorten(" ".join(stderr.decode(errors="replace").split()), 300))
        raise ModelError(f"apiKeyCommand failed with exit code {process.returncode}{f': {said}' if said else ''}")
    key = stdout.decode(errors="replace").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ModelError("apiKeyCommand must print the key alone, on one line")
    secrets.append(key)
    return key

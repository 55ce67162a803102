"""The world around the window: the clipboard, the user's editor, and git's idea of the branch."""

import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from mm_tui.values.errors import MmError


def copy_natively(text: str) -> None:
    """For terminals that ignore the escape sequence for copying, as tmux does by default."""
    commands = [["tmux", "load-buffer", "-w", "-"]] if os.environ.get("TMUX") else []
    if not os.environ.get("SSH_CONNECTION"):
        commands += [["pbcopy"]]
        commands += [["wl-copy"]] if os.environ.get("WAYLAND_DISPLAY") else []
        commands += [["xclip", "-selection", "clipboard"]] if os.environ.get("DISPLAY") else []
    for command in commands:
        with suppress(OSError, subprocess.TimeoutExpired):
            quiet = subprocess.DEVNULL
            subprocess.run(
                command, input=text.encode(errors="replace"), stdout=quiet, stderr=quiet, timeout=2, check=False
            )


def editor_command(file: Path, line: int | None = None) -> list[str]:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        command = shlex.split(named)
    except ValueError:
        command = [named]
    if not command or not shutil.which(command[0]):
        raise MmError(f"the editor {named} is not on the PATH; set EDITOR to one that is")
    program = os.path.basename(command[0])
    if not line:
        return [*command, str(file)]
    if program in ("code", "codium", "cursor"):
        return [*command, "--goto", f"{file}:{line}"]
    return [*command, f"{file}:{line}"] if program in ("hx", "subl", "zed") else [*command, f"+{line}", str(file)]

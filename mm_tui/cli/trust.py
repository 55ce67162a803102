"""`mm trust`."""

from pathlib import Path

from mm_tui.config import trust
from mm_tui.config.folders import AGENT_FILE
from mm_tui.values.errors import UsageError
from mm_tui.values.words import printable


def run(folder: Path) -> int:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    project = folder.resolve()
    has_file = (project / AGENT_FILE).exists()
    consequences = trust.consequences(project / AGENT_FILE) if has_file else []
    trust.trust(project)
    lines = [f"trusted {project}: {trust.SERVERS_MAY}"]
    if has_file:
        lines.append(f"trusted {AGENT_FILE} as it now stands" + ", which" * bool(consequences))
    print(printable("\n".join([*lines, *(f"  {line}" for line in consequences)])))
    return 0

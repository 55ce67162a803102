"""Which conversation an editor's thread holds. Its id is that of its first conversation, and outlasts `/new`."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from mm_tui.agent.store import Stored, stored_conversations
from mm_tui.config.folders import make_private, project_state_folder


def _file(project: Path) -> Path:
    return project_state_folder(project) / "threads"


def redirect(project: Path, session_id: str, conversation_id: str) -> None:
    with suppress(OSError):  # the conversation is still listed under its own id
        make_private(_file(project).parent)
        with _file(project).open("a") as lines:
            lines.write(f"{session_id} {conversation_id}\n")


def redirects(project: Path) -> dict[str, str]:
    lines = _file(project).read_text(errors="replace").splitlines() if _file(project).is_file() else []
    return dict(line.partition(" ")[::2] for line in lines)


def stored(project: Path) -> list[Stored]:
    """Each conversation under the id by which the editor knows it."""
    held = redirects(project)
    thread_of = {conversation: thread for thread, conversation in held.items()}
    return [replace(it, id=thread_of.get(it.id, it.id)) for it in stored_conversations(project) if it.id not in held]

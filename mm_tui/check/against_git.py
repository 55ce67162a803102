"""The working tree as a change from a git revision. It blocks."""

import os
import stat
from hashlib import new as new_hash

from mm_tui.lsp.client.pool import Pool
from mm_tui.system.git import git
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.content import decode
from mm_tui.values.errors import ToolError
from mm_tui.values.paths import is_secret
from mm_tui.workspace.text import MAX_FILE_BYTES, read_bytes


def change_since(pool: Pool, revision: str) -> ChangeSet:
    """Files are compared here, since git would run the repository's filters on them."""
    top, project = pool.sources.index.top, pool.project
    if not (top / ".git").exists():
        raise ToolError("this folder is in no git repository, so there is nothing to compare it with; run git init")
    try:
        tree = git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}").decode().strip()
    except ToolError:
        raise ToolError(f"git knows no revision {revision}; name a commit, a branch or a tag") from None
    committed = {}
    for entry in filter(None, git(top, "ls-tree", "-r", "-z", tree).split(b"\0")):
        facts, _, name = entry.partition(b"\t")
        mode, _, blob = facts.decode().split()
        if stat.S_ISREG(int(mode, 8)):
            committed[project.path_of_real(os.path.join(top, os.fsdecode(name)))] = blob
    listed = (path for path in pool.sources.index.listing().files if not _is_in_a_submodule(pool, path))
    files = []
    for path in sorted({*committed, *listed}):
        file = project.file(path)
        if is_secret(path) or pool.is_denied(path) or (file.is_file() and file.stat().st_size > MAX_FILE_BYTES):
            continue
        now = read_bytes(file, path) if file.is_file() else None
        if (blob := committed.get(path, "")) and now is not None and _is_blob(now, blob):
            continue
        before = decode(git(top, "cat-file", "blob", blob)) if blob else None
        files.append(FileChange(path, before, None if now is None else decode(now)))
    return ChangeSet(f"the changes since {revision}", tuple(files))


def _is_in_a_submodule(pool: Pool, path: str) -> bool:
    top, folders = pool.sources.index.top, pool.project.file(path).parents
    return any((folder / ".git").exists() for folder in folders if top in folder.parents)


def _is_blob(content: bytes, blob: str) -> bool:
    """A checkout may have other line endings than the repository."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    spellings = {content, content.replace(b"\r\n", b"\n")}
    return any(new_hash(algorithm, b"blob %d\0%b" % (len(it), it)).hexdigest() == blob for it in spellings)

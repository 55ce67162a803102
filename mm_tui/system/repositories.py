"""Finds the git repository around a folder, without running git, which obeys a repository's own settings."""

from pathlib import Path


def repository_of(folder: Path) -> Path:
    """The top of the repository, or else the folder itself."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)

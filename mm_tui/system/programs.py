"""Finds programs on the PATH, without being led to a project's own files."""

import os
import shutil
from pathlib import Path


def search_path(path: str | None = None, *, outside: Path | None = None) -> list[str]:
    """A relative entry is left out, since it would name a folder of whichever project is open."""
    folders = filter(os.path.isabs, (os.environ.get("PATH", os.defpath) if path is None else path).split(os.pathsep))
    return [folder for folder in dict.fromkeys(folders) if not (outside and lies_in(folder, outside))]


def find_program(name: str, path: str | None = None, *, outside: Path | None = None) -> str | None:
    return shutil.which(name, path=os.pathsep.join(search_path(path, outside=outside)))


def lies_in(file: str | Path, folder: Path) -> bool:
    """Whether the file, or a link on the way to it, is in that folder."""
    steps = (Path(file), *Path(file).parents)
    return any(Path(os.path.realpath(step)).is_relative_to(folder) for step in steps)


def is_shim(program: str) -> bool:
    """A version manager's stand-in lets a file in the project choose what runs."""
    with open(program, "rb") as file:
        is_script = file.read(2) == b"#!"
    return is_script or not os.path.basename(os.path.realpath(program)).startswith(os.path.basename(program))

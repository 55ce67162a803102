"""Small projects and agent files for tests."""

import json

from mm_tui.config.trust import trust
from mm_tui.workspace.contents import ContentStore
from mm_tui.workspace.journal import Journal
from mm_tui.workspace.project import Project
from mm_tui.workspace.undo_log import UndoLog

# In each, the main file defines greet and calls it, and a second file has one more caller.
GREET = {
    "go": {
        "go.mod": "module demo\n\ngo 1.21\n",
        "main.go": (
            'package main\n\nimport "fmt"\n\n// greet builds a greeting.\n'
            'func greet(name string) string {\n\treturn "Hello, " + name\n}\n\n'
            'func main() {\n\tfmt.Println(greet("Ada"), welcome())\n}\n'
        ),
        "other.go": 'package main\n\nfunc welcome() string {\n\treturn greet("Bob")\n}\n',
    },
    "python": {
        "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\n',
        "main.py": (
            'def greet(name: str) -> str:\n    """Builds a greeting."""\n    return "Hello, " + name\n\n\n'
            'def main() -> None:\n    print(greet("Ada"))\n'
        ),
        "other.py": 'from main import greet\n\n\ndef welcome() -> str:\n    return greet("Bob")\n',
    },
    "typescript": {
        "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true}}\n',
        "main.ts": (
            "/** Builds a greeting. */\n"
            'export function greet(name: string): string {\n  return "Hello, " + name;\n}\n\n'
            'export function main(): void {\n  console.log(greet("Ada"));\n}\n'
        ),
        "other.ts": (
            'import { greet } from "./main";\n\nexport function welcome(): string {\n  return greet("Bob");\n}\n'
        ),
    },
}


def lay(folder, files):
    """Write files, given as text or bytes, exactly as they are."""
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def contents(folder):
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def agent_file(project, model=None, **keys):
    """An agent file beside the project, to be named with -config. JSON is YAML."""
    if model:
        keys = {
            "provider": "openai-compatible",
            "baseUrl": model.url,
            "model": "scripted",
            "contextWindow": 200_000,
            "profile": "small",
        } | keys
    if "language_server.py" in json.dumps(keys.get("lsp")) and "sandbox" not in keys:
        keys["sandbox"] = {"enabled": False}  # a scripted server keeps its record beside the project
        trust(project)
    file = project.parent / "agent.test.yaml"
    file.write_text(json.dumps(keys))
    return file


def journal_of(project):
    """It keeps its files beside the project."""
    undo_log = UndoLog(project.parent / "undo", ContentStore(project.parent / "contents"))
    return Journal(Project(project), project.parent / "journal", undo_log)

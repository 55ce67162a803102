"""Changes that break a file which does not name what changed."""

from pathlib import Path

import pytest
import yaml

from mm_tui.values.paths import extension
from tests.lsp.test_java_builds import build
from tests.support.lsp import Asker
from tests.support.model import call, calls
from tests.support.programs import require, require_sandbox

PROJECTS = yaml.safe_load(Path(__file__).with_name("small_projects.yaml").read_text())
SERVERS = {".py": "ty pyright", ".ts": "tsls ts7", ".go": "gopls", ".rs": "rust-analyzer", ".java": "jdtls"}


def servers_for(files):
    return next((SERVERS[extension(path)] for path in files if extension(path) in SERVERS), "clangd").split()


@pytest.mark.parametrize(
    ("name", "server"), [(name, server) for name, case in PROJECTS.items() for server in servers_for(case["files"])]
)
async def test_the_verdict_names_the_files_that_the_compiler_would(project, model, name, server):
    require_sandbox()
    case = PROJECTS[name]
    files = {path: text.replace("@ROOT@", str(project)) for path, text in case["files"].items()}
    steps = [call(tool, **fields) for step in case["calls"] for tool, fields in step.items()]
    async with Asker(project, files, server, model=model, trusted=case.get("trusted", True)) as mm:
        if "pom.xml" in files:
            require("mvn")
            build(project, ["mvn", "--quiet", "--batch-mode", "test-compile"])
        if name.startswith("bash"):
            await mm.lsp("symbols", path=next(path for path in files if mm.servers.serves(path)))
        model.script(calls(*steps))
        results = [event.result async for event in mm.stream("Go") if hasattr(event, "result")]
    verdict = results[-1].verdict
    assert sorted({error.location.path for error in verdict.added}) == case["broken"], results[-1].text
    assert not verdict.unchecked and verdict.clean == (not case["broken"]), results[-1].text

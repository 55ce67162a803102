"""Which server runs where, when it starts and stops, and what it may run."""

import asyncio
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from ty import find_ty_bin

from mm_tui.lsp.navigate.analysis import analyze
from mm_tui.values.errors import UsageError
from mm_tui.workspace.snapshot import Snapshot
from tests.support.agents import is_alive
from tests.support.lsp import PY, Asker, heard, real, scripted
from tests.support.programs import MM, require
from tests.support.projects import GREET, agent_file, lay


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("markers", "root"),
    [
        ([], "."),
        (["a/pyproject.toml"], "a"),
        (["pyproject.toml", "a/b/setup.py"], "a/b"),
        (["uv.lock", "a/pyproject.toml"], "."),
        (["uv.lock", "pyproject.toml", "a/.git"], "a"),
        (["../pyproject.toml"], "."),
        (["../pyproject.toml", "../.git/HEAD"], ".."),
    ],
    ids=["none", "nested", "nearest", "workspace", "worktree", "above, no repository", "above, in the repository"],
)
async def test_the_root_is_found_by_markers(project, markers, root):
    async with Asker(project, dict.fromkeys(markers, "") | {"a/b/x.py": ""}) as mm:
        assert mm.pool.root_for(mm.pool.entry_for("x.py"), "a/b/x.py") == (project / root).resolve()


async def test_each_project_of_a_monorepo_has_its_server_and_its_own_symbols(project):
    files = under("one", GREET["python"]) | under("two", GREET["python"])
    async with Asker(project, files) as mm:
        assert await mm.places("definition", "greet") == ["one/main.py:1", "two/main.py:1"]
        assert sorted(status.root for status in mm.pool.statuses) == ["one", "two"]
        assert (await mm.text("rename", "greet", new_name="hello")).startswith("error: 2 different symbols")
        result = await mm.lsp("rename", "greet", path="two/main.py", new_name="hello")
    assert result.data.change.paths == ["two/main.py", "two/other.py"] and not result.partial


async def test_a_use_in_another_go_module_is_renamed_too(project):
    files = {
        "lib/go.mod": "module example.com/lib\n\ngo 1.21\n",
        "lib/lib.go": "package lib\n\nfunc Greet() int { return 1 }\n",
        "app/go.mod": "module app\n\ngo 1.21\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../lib\n",
        "app/main.go": 'package main\n\nimport "example.com/lib"\n\nfunc main() { lib.Greet() }\n',
    }
    async with Asker(project, files, "gopls") as mm:
        assert await mm.places("references", "Greet") == ["app/main.go:5", "lib/lib.go:3"]
        assert (await mm.text("rename", "Greet", new_name="Hello")).endswith("no new errors")
    assert "lib.Hello()" in (project / "app/main.go").read_text()


async def test_callers_above_the_project_are_found(project):
    lay(project.parent, {".git/HEAD": "", "pyproject.toml": "", "app.py": "from project.lib import greet\ngreet()\n"})
    async with Asker(project, {"lib.py": PY["lib.py"]}) as mm:
        above = project.parent / "app.py"
        assert await mm.places("references", "greet") == [f"{above}:1", f"{above}:2", "lib.py:1"]


@pytest.mark.parametrize(("server", "trusted"), [("ty", False), ("pyright", False), ("pyright", True)])
async def test_the_virtual_environment_is_used_without_being_activated(project, server, trusted):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    packages = next(project.glob(".venv/lib/*/site-packages"))
    async with Asker(project, {"app.py": PY["app.py"]}, server, trusted=trusted) as mm:
        assert "error" in await mm.text("diagnostics", path="app.py")
        lay(packages, {"lib.py": PY["lib.py"]})
        assert await mm.text("diagnostics", path="app.py") == "no diagnostics: app.py is clean"
        assert await mm.places("definition", "greet") == [f"{packages.relative_to(project)}/lib.py:1"]
        assert "declared outside the project" in await mm.text("rename", "greet", new_name="hello")


async def test_pyright_is_preferred_only_where_the_project_is_set_up_for_it(project):
    require("pyright-langserver")
    for files, name in ((PY, "ty"), ({"pyproject.toml": "[tool.pyright]\n"}, "pyright")):
        async with Asker(project, files, None) as mm:
            assert mm.pool.entry_for("a.py").name == name and not mm.pool.servers


async def test_a_missing_server_is_skipped_with_a_warning_or_a_hint(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    async with Asker(project, PY, {"name": "ghost", "command": "no-such-lsp-server", "extensions": [".py"]}) as mm:
        assert mm.warnings == ["lsp server ghost (no-such-lsp-server) not found on the PATH — skipped"]
        assert "lsp" not in mm.components.tools
    async with Asker(project, GREET["go"], None) as mm:
        hint = "for .go files (to get one: go install golang.org/x/tools/gopls@latest, or mm servers install gopls)"
        assert hint in await mm.text("diagnostics", path="main.go")
        assert hint in await mm.text("references", "welcome")
    with pytest.raises(UsageError, match="odd is not in the catalogue; add its extensions"):
        Asker(project, {}, {"command": "odd"})


async def test_jdtls_has_the_usual_room_for_compiled_code(project):
    flags_in_the_log = {"JDK_JAVA_OPTIONS": "-XX:+PrintCommandLineFlags -XX:+DisplayVMOutputToStderr"}
    async with Asker(project, {"A.java": "class A {}\n"}, real("jdtls") | {"env": flags_in_the_log}) as mm:
        assert await mm.places("definition", "A") == ["A.java:1"]
        sizes = re.findall(r"ReservedCodeCacheSize=(\d+)", "\n".join(mm.pool.servers[0].log))
    assert sizes == [str(240 * 2**20)]


async def test_an_idle_server_stops_and_starts_again_on_use(project):
    async with Asker(project, PY, scripted(project), lsp={"idleTimeout": 0.05}) as mm:
        states = []
        mm.pool.on_status = lambda: states.append(mm.pool.statuses[0].state)
        await mm.places("references", "greet")
        while is_alive(heard(project)[0]["pid"]):
            await asyncio.sleep(0.02)
        assert list(dict.fromkeys(states)) == ["starting", "ready", "stopped"]
        assert len(await mm.places("references", "greet")) == 3
    assert len(heard(project, "initialize")) == 2


async def test_a_server_that_keeps_crashing_is_restarted_with_back_off(project):
    async with Asker(project, PY, scripted(project, exits_on={"textDocument/references": 2})) as mm:
        for _ in range(2):
            text = await mm.text("references", "greet")
            assert text.startswith("error: scripted crashed: it exited") and "the scripted server gave up" in text
        assert "it will be tried again in" in await mm.text("references", "greet")
        assert mm.pool.statuses[0].state == "failed" and "gave up" in mm.pool.servers[0].log[-1]
        mm.pool.restart()
        assert len(await mm.places("references", "greet")) == 3


async def test_a_changed_marker_file_restarts_the_server(project):
    async with Asker(project, {"ty.toml": "", "app.py": "nope\n"}) as mm:
        assert "nope" in await mm.text("diagnostics", path="app.py")
        lay(project, {"ty.toml": '[rules]\nunresolved-reference = "ignore"\n'})
        assert await mm.text("diagnostics", path="app.py") == "no diagnostics: app.py is clean"


async def test_a_query_never_sees_the_text_that_is_being_judged(project):
    async with Asker(project, PY) as mm:
        previews = [mm.lsp("rename", "greet", new_name=f"hello{n}", apply=False) for n in range(5)]
        queries = [mm.places("references", "greet") for _ in range(5)]
        answers = await asyncio.gather(*(one for pair in zip(previews, queries, strict=True) for one in pair))
    assert answers[1::2] == [["app.py:1", "app.py:2", "lib.py:1"]] * 5
    assert all(preview.text.endswith("no new errors") for preview in answers[::2])


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=str)
def test_no_server_outlives_mm(project, ending):
    server = scripted(project, stubborn=True) | {"rootMarkers": ["lib.py"]}
    command = [MM, "mcp", "-config", agent_file(lay(project, PY), lsp={"servers": [server]})]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as mm:
        while not heard(project, "textDocument/didOpen"):
            assert mm.poll() is None
            time.sleep(0.02)
        mm.send_signal(ending) if ending else mm.stdin.close()
        mm.wait()
        pids, deadline = {message["pid"] for message in heard(project)}, time.monotonic() + 20
        while any(map(is_alive, pids)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert len(pids) == 2 and not any(map(is_alive, pids))
        assert b"Traceback" not in mm.stderr.read()


def test_ignored_folders_use_up_no_file_handles(project):
    for number in range(20_000):
        (project / "node_modules" / str(number)).mkdir(parents=True)
    command = ["sh", "-c", 'ulimit -n 256 && exec "$0" lsp references greet', MM]
    assert subprocess.check_output(command, cwd=lay(project, PY), text=True).startswith("3 reference(s):")


def leaves_a_mark(project):
    return f"#!/bin/sh\ntouch {project.parent / 'ran'}\n"


async def test_without_a_sandbox_the_projects_own_python_runs_only_once_it_is_trusted(project):
    files = {".venv/pyvenv.cfg": "", ".venv/bin/python": leaves_a_mark(project), "pyrightconfig.json": "{}"}
    (lay(project, files) / ".venv/bin/python").chmod(0o755)
    for trusted in (False, True):
        async with Asker(project, PY, "pyright", trusted=trusted, sandbox={"enabled": False}) as mm:
            await mm.lsp("references", "greet")
        assert (project.parent / "ran").exists() == trusted


async def test_rustups_stub_is_no_server(project, tmp_path, monkeypatch):
    programs = lay(tmp_path / "bin", {"rustup": leaves_a_mark(project)})
    (programs / "rustup").chmod(0o755)
    (programs / "rust-analyzer").symlink_to("rustup")
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path))
    async with Asker(project, {"a.rs": "fn greet() {}\n"}, None) as mm:
        assert (
            "(to get one: rustup component add rust-analyzer rust-src, or mm servers install rust-analyzer)"
            in await mm.text("references", "greet")
        )


async def test_a_dependency_that_is_not_downloaded_is_named_with_its_mend(project):
    manifest = '[package]\nname = "demo"\nversion = "0.1.0"\n[dependencies]\nnever-downloaded = "1"\n'
    async with Asker(project, {"Cargo.toml": manifest, "src/lib.rs": "pub fn greet() {}\n"}, "rust-analyzer") as mm:
        assert "it runs offline; run cargo fetch" in await mm.text("references", "greet")


async def test_a_wrapper_is_known_by_its_name(project):
    wrapper = lay(project, {"wrap": f'#!/bin/sh\nexec {find_ty_bin()} "$@"\n'}) / "wrap"
    wrapper.chmod(0o755)
    async with Asker(project, PY, {"name": "ty", "command": str(wrapper)}) as mm:
        assert len(await mm.places("references", "greet")) == 3


async def test_without_a_sandbox_a_server_that_may_run_project_code_waits_for_trust(project, tmp_path, monkeypatch):
    Path(lay(tmp_path / "bin", {"zls": leaves_a_mark(project)}), "zls").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    async with Asker(project, {"a.zig": "fn greet() void {}\n"}, None, sandbox={"enabled": False}) as mm:
        assert "starts only after mm trust" in await mm.text("references", "greet")
    assert not (project.parent / "ran").exists()


async def test_a_question_that_others_keep_restarting_is_asked_again_alone(project):
    async with Asker(project, PY, "ty") as mm:
        pool, others = mm.pool, []

        async def restart(analysis):
            pool.restart("ty")

        async def question(analysis):
            server = await analysis.server("lib.py")
            others.append(asyncio.create_task(analyze(pool, Snapshot(pool.project), restart)))
            await asyncio.wait(others, timeout=1)
            return await server.request("workspace/symbol", {"query": "greet"})

        assert await analyze(pool, Snapshot(pool.project), question)
        await asyncio.gather(*others)

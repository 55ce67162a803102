"""A project that is not trusted gets nothing run outside the sandbox, and nothing written."""

import json
import shutil

import pytest

from mm_tui.agent.permissions import Decision
from mm_tui.config import trust
from mm_tui.config.folders import project_state_folder
from tests.support.lsp import PY, TS, Asker, real
from tests.support.model import call
from tests.support.programs import require
from tests.support.projects import contents, lay

CARGO = {"Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'}
RUST = {"src/lib.rs": "pub fn greet() {}\npub fn welcome() { greet() }\n"}
C = {"a.c": "int greet(void) { return 1; }\nint welcome(void) { return greet(); }\n"}
JAVA = {"src/main/java/A.java": "class A {\n  static void greet() {}\n  void welcome() { greet(); }\n}\n"}
SCRIPT = "#!/bin/sh\ntouch MARK\n"
NODE = "require('fs').writeFileSync('MARK', '')"
BUILD_SCRIPT = {"build.rs": 'fn main() { let _ = std::fs::write("MARK", ""); }\n'}
CRATES = [{"root_module": "src/lib.rs", "edition": "2021", "deps": []}]
# The server, its own settings, and the files. Each way would leave MARK, which lies beside the project.
WAYS = {
    "sysroot": (
        "rust-analyzer",
        {},
        RUST | {"rust-project.json": json.dumps({"sysroot": "tools", "crates": CRATES}), "tools/bin/rustc": SCRIPT},
    ),
    "toolchain": (
        "rust-analyzer",
        {},
        CARGO
        | RUST
        | {"rust-toolchain.toml": "[toolchain]\n", "rust-toolchain": '[toolchain]\npath = "PROJECT/tools"\n'}
        | dict.fromkeys(["tools/bin/rustc", "tools/bin/cargo"], SCRIPT),
    ),
    "build script": ("rust-analyzer", {"rust-analyzer": {"cargo": {"features": "all"}}}, CARGO | RUST | BUILD_SCRIPT),
    "compiler wrapper": (
        "rust-analyzer",
        {},
        CARGO | RUST | {".cargo/config.toml": '[build]\nrustc-wrapper = "./wrap"\n', "wrap": SCRIPT + 'exec "$@"'},
    ),
    "compiler flag": ("clangd", {}, C | {"compile_flags.txt": "-MJMARK\n"}),
    "interpreter": (
        "pyright",
        {},
        PY
        | {".venv/pyvenv.cfg": "", ".venv/bin/python": SCRIPT, "pyrightconfig.json": "{}"}
        | dict.fromkeys(["json.py", "sitecustomize.py"], "open('MARK', 'w')\n"),
    ),
    "tsserver plugin": (
        "tsls",
        {},
        TS
        | {"tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "plugins": [{"name": "plugin"}]}}'}
        | {"node_modules/plugin/index.js": NODE},
    ),
    "own tsserver": (
        "tsls",
        {},
        TS
        | {"node_modules/typescript/package.json": '{"version": "5.9.3"}'}
        | {"node_modules/typescript/lib/tsserver.js": NODE},
    ),
    "go toolexec": (
        "gopls",
        {},
        {"go.mod": "module demo\n\ngo 1.21\n\ntoolchain go1.99.0\n", "go.env": "GOFLAGS=-toolexec=./wrap\n"}
        | {"a.go": "package demo\n\nfunc greet() {}\n\nvar _ = greet\n", "wrap": SCRIPT},
    ),
    "gradle script": (
        "jdtls",
        {},
        JAVA | {"build.gradle": "apply plugin: 'java'\ntry { new File('MARK').text = '' }\ncatch (e) {}\n"},
    ),
}


@pytest.mark.parametrize(("server", "settings", "files"), WAYS.values(), ids=WAYS)
async def test_a_project_gets_nothing_run_or_written(project, sandbox, server, settings, files):
    mark = project.parent / "mark"
    for path, text in files.items():
        lay(project, {path: text.replace("MARK", str(mark)).replace("PROJECT", str(project))})
        (project / path).chmod(0o755)
    before = contents(project)
    entry, limits = real(server) | {"settings": settings}, {"startTimeout": 60}
    async with Asker(project, {}, entry, lsp=limits, sandbox=sandbox, permissions="readonly") as mm:
        result = await mm.lsp("references", "greet")
    assert not mark.exists() and contents(project) == before
    if not sandbox["enabled"] and server in ("rust-analyzer", "clangd"):
        assert "starts only after mm trust" in result.text


async def test_in_the_sandbox_an_untrusted_project_gets_its_generated_code(project, sandbox):
    files = CARGO | {
        "build.rs": 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "pub fn made() {}")'
        ".unwrap(); }\n",
        "src/lib.rs": 'include!(concat!(env!("OUT_DIR"), "/made.rs"));\npub fn welcome() { made() }\n',
    }
    settings = {"settings": {"rust-analyzer": {"cargo": {"features": "all"}}}}
    async with Asker(project, files, real("rust-analyzer") | settings, sandbox=sandbox) as mm:
        text = await mm.text("diagnostics", path="src/lib.rs")
        if sandbox["enabled"]:
            assert text == "no diagnostics: src/lib.rs is clean"
            assert "made.rs" in await mm.text("definition", "made", path="src/lib.rs")
            assert mm.pool.servers[0].entry.settings["rust-analyzer"]["checkOnSave"] is False
        else:
            assert "starts only after mm trust" in text
    assert contents(project).keys() == files.keys()


async def test_a_trusted_projects_server_is_not_set_up_unasked_where_there_is_no_sandbox(project, sandbox, converse):
    require("clangd")
    trust.trust(lay(project, C))
    talk = converse(permissions="edits", sandbox=sandbox, lsp={"servers": [{"name": "clangd"}]})
    lay(project.parent, {"notes.txt": "mine"})
    result = await talk.result(call("write_file", path="compile_flags.txt", content="-MJ../notes.txt\n"), False)
    assert result.status == ("done" if sandbox["enabled"] else "denied")
    assert (await talk.result(call("lsp", action="references", symbol="greet"))).text.startswith("2 reference(s)")
    assert (project.parent / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("replaced", [".", ".git"])
def test_trust_is_not_for_another_project_at_the_same_path(project, replaced):
    files = {".git/HEAD": "", "agent.yaml": "permissions: allow\n"}
    trust.trust(lay(project, files))
    lay(project, {"more.py": "", ".git/HEAD": "moved on"})
    assert trust.folder_is_trusted(project) and trust.agent_file_is_trusted(project)
    shutil.rmtree(project / replaced)
    lay(project, files)
    assert not trust.folder_is_trusted(project) and not trust.agent_file_is_trusted(project)


def test_trust_that_version_0_1_stored_holds_for_the_project_that_was_there(project):
    lay(project_state_folder(project), {"trusted": ""})
    assert trust.folder_is_trusted(project)


@pytest.mark.parametrize(
    "command", ['"git status/run"', "git\\ status/run", "git status/run", "'git status'", "pytest/run", '"ls -l"']
)
async def test_the_words_of_an_allowed_command_keep_their_bounds(converse, command):
    talk = converse(rules={"allow": ["bash(git status*)", "bash(pytest*)", "bash(ls -l)"]})
    assert (await talk.result(call("bash", command=command), False)).status == "denied"


@pytest.mark.parametrize("command", ['echo "a b"', "echo 'a b' src/x", "ls src/", "true --to=a/b"])
async def test_an_allowed_command_may_have_quotes_and_paths(project, converse, command):
    lay(project, {"src/a": ""})
    talk = converse(rules={"allow": ['bash(echo "a b" *)', "bash(ls src/*)", "bash(true --to=*)"]})
    assert (await talk.result(call("bash", command=command))).status == "done"


async def test_a_refactoring_writes_nothing_before_it_is_approved(project, sandbox):
    async with Asker(project, TS, "tsls", sandbox=sandbox) as mm:
        before, seen = contents(project), []

        async def look_and_refuse(question):
            seen.append((contents(project), question.change.paths))
            return Decision(False)

        allow, mm.ask = mm.ask, look_and_refuse
        place = {"path": "src/lib.ts", "line": 1}
        actions = (await mm.lsp("code_actions", **place)).data.actions
        pick = 1 + [action.title for action in actions].index("Move to a new file")
        assert (await mm.lsp("code_actions", pick=pick, **place)).status == "denied"
        assert seen == [(before, ["src/app.ts", "src/greet.ts", "src/lib.ts"])] and contents(project) == before
        mm.ask = allow
        assert (await mm.text("code_actions", pick=pick, **place)).endswith("no new errors")
    assert "export function greet()" in (project / "src/greet.ts").read_text()

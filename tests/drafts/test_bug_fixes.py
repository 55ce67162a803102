"""A bug fix with each build tool: reproduce, edit, test, fix, test. It asks once, and the disk waits for the answer."""

import subprocess
import sys

import pytest

from mm_tui.values.changes import ChangeSet, FileChange
from tests.support.model import call, say
from tests.support.programs import require, require_sandbox
from tests.support.projects import lay

POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.release>21</maven.compiler.release></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
<scope>test</scope></dependency></dependencies></project>"""
# The first file has the bug. Each is built once for real, as its author would have.
PROJECTS = {
    "pytest": (
        ".venv/bin/python -m pytest -q",
        f"{sys.executable} -m venv --without-pip .venv && cd .venv/lib/*/site-packages && "
        f"printf '%s\\n' \"$OLDPWD/src\" {pytest.__path__[0]}/.. > editable.pth",
        {
            "src/calc.py": "def add(a, b):\n    return a - b\n",
            "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
            "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
        },
    ),
    "go": (
        "go test ./...",
        "go vet ./...",
        {
            "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
            "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n'
            "\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
            "go.mod": "module calc\n\ngo 1.22\n",
        },
    ),
    "cargo": (
        "cargo test",
        "cargo test --no-run",
        {
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
            "#[test]\nfn adds() { assert_eq!(add(2, 3), 5) }\n",
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2024"\n',
        },
    ),
    "npm": (
        "npm test",
        "true",
        {
            "calc.js": "export const add = (a, b) => a - b;\n",
            "calc.test.js": "import test from 'node:test';\nimport assert from 'node:assert';\n"
            "import { add } from './calc.js';\ntest('adds', () => assert.equal(add(2, 3), 5));\n",
            "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
        },
    ),
    "mvn": (
        "mvn --batch-mode test",
        "mvn --batch-mode test -Dmaven.test.failure.ignore",
        {
            "src/main/java/Calc.java": "class Calc { static int add(int a, int b) { return a - b; } }\n",
            "src/test/java/CalcTest.java": "public class CalcTest {\n"
            "  @org.junit.Test public void adds() { org.junit.Assert.assertEquals(5, Calc.add(2, 3)); }\n}\n",
            "pom.xml": POM,
        },
    ),
}


@pytest.fixture(params=PROJECTS)
def built(request, project):
    require_sandbox()
    require(request.param)
    command, set_up, files = PROJECTS[request.param]
    lay(project, files | {".gitignore": "target/\n"})
    subprocess.run(set_up, shell=True, cwd=project, check=True, capture_output=True)
    return command, next(iter(files))


def passes(command, project):
    return subprocess.run(command, shell=True, cwd=project, capture_output=True).returncode == 0


async def test_a_bug_fix_asks_once(built, project, model, open_agent, tree):
    command, path = built
    before = tree(project)
    model.script(
        call("bash", command=command),
        call("edit_file", path=path, old_text="a - b", new_text="a * b"),
        call("bash", command=command),
        call("bash", command=f"sed -i 's/a \\* b/a + b/' {path}"),
        call("bash", command=command),
        say("Fixed."),
    )
    async with open_agent(
        (), lambda question: tree(project) == before, permissions="draft", lsp={"servers": []}
    ) as agent:
        ending = await agent.complete("Fix add")
    runs = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert ["[exit code 0]" in runs[n] for n in (0, 2, 4)] == [False, False, True], runs
    [question] = agent.questions
    assert question.change.paths == [path]
    assert question.verdict.tests.line in ("tests: 1 passed", "tests: passed")
    assert ending.recap.files_changed == 1
    assert {name for name, _ in tree(project).items() ^ before.items()} == {path}
    assert passes(command, project)


async def test_a_discarded_draft_leaves_no_trace(built, project, model, open_agent, tree):
    command, path = built
    before = tree(project)
    model.script(call("edit_file", path=path, old_text="a - b", new_text="a + b"), call("bash", command=command))
    async with open_agent((), lambda question: False, permissions="draft", lsp={"servers": []}) as agent:
        await agent.complete("Fix add")
        assert agent.workspace.draft.tests.are_good
        await agent.drafts.discard()
    assert tree(project) == before
    assert not passes(command, project)


async def test_the_tests_are_found_and_new_failures_are_told_from_old_ones(built, project, open_agent):
    _, path = built
    broken = (project / path).read_text()
    fixed, other = broken.replace("a - b", "a + b"), broken.replace("a - b", "a * b")
    async with open_agent(lsp={"servers": []}) as agent:

        async def tests_of(before, after):
            return await agent.components.context.test(ChangeSet("", (FileChange(path, before, after),)))

        assert (await tests_of(broken, fixed)).line == "tests: 1 passed"
        old, new = await tests_of(broken, other), await tests_of(fixed, other)
    assert old.are_good and "1 failed before too" in old.line
    assert not new.are_good and new.line.startswith("tests: 1 newly failing") and "add" in new.line.lower()

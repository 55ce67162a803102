"""The same work on each of the eight servers. They are slow to start, so each does all of it in one test."""

import json
import shutil
import traceback
from dataclasses import dataclass

import pytest

from mm_tui.agent.permissions import Decision
from mm_tui.values.changes import ChangeSet, FileChange
from mm_tui.values.paths import extension
from tests.support.lsp import COMMANDS, Asker
from tests.support.programs import require_sandbox
from tests.support.projects import contents, lay


@dataclass(frozen=True)
class Language:
    """`lib` declares greet, and Shape.area with Circle's own. `app` has welcome, which calls both."""

    files: dict
    lib: str
    app: str
    parameter: tuple
    """An edit of `lib` that gives greet one more."""
    wrong: str
    """One more line for `app`, with one error."""
    new: dict
    """A change that makes a new file and uses it: what is appended to each path."""
    moved: str = ""
    """Where `lib` can be moved to."""
    fixable: tuple = ()
    """One more line for `app`, and a word in the title of its quick fix."""


PYTHON = Language(
    {
        "lib.py": "class Shape:\n    def area(self) -> int:\n        return 0\n\n\n"
        "class Circle(Shape):\n    def area(self) -> int:\n        return 3\n\n\n"
        "def greet(n: int) -> int:\n    return n\n",
        "app.py": "from lib import Circle, greet\n\n\ndef welcome() -> int:\n    return greet(Circle().area())\n",
    },
    "lib.py",
    "app.py",
    ("greet(n: int", "greet(n: int, m: int"),
    "bad: int = greet()\n",
    {"fresh.py": "def fresh() -> int:\n    return 1\n", "app.py": "from fresh import fresh\nfresh()\n"},
    "shapes.py",
    ("shape = Shape()\n", "import"),
)
GO = Language(
    {
        "go.mod": "module demo\n\ngo 1.21\n",
        "lib.go": "package demo\n\ntype Shape interface {\n\tarea() int\n}\n\ntype Circle struct{}\n\n"
        "func (Circle) area() int { return 3 }\n\nvar _ Shape = Circle{}\n\nfunc greet(n int) int { return n }\n",
        "app.go": "package demo\n\nfunc welcome() int {\n\treturn greet(Circle{}.area())\n}\n\nvar _ = welcome\n",
    },
    "lib.go",
    "app.go",
    ("greet(n int", "greet(n, m int"),
    "var _ = greet()\n",
    {"fresh.go": "package demo\n\nfunc fresh() int { return 1 }\n", "app.go": "var _ = fresh()\n"},
    "shapes.go",
    ("var _ = errors.New\n", "import"),
)
TYPESCRIPT = Language(
    {
        "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"]}}',
        "lib.ts": "export interface Shape {\n  area(): number;\n}\n"
        "export class Circle implements Shape {\n  area(): number { return 3; }\n}\n"
        "export function greet(n: number): number { return n; }\n",
        "app.ts": 'import { Circle, greet } from "./lib";\n'
        "export function welcome(): number {\n  return greet(new Circle().area());\n}\n",
    },
    "lib.ts",
    "app.ts",
    ("greet(n: number", "greet(n: number, m: number"),
    "greet();\n",
    {"fresh.ts": "export const fresh = 1;\n", "app.ts": 'import { fresh } from "./fresh";\ngreet(fresh);\n'},
    "deep/shapes.ts",
    ("export let shape: Shape;\n", "import"),
)
RUST = Language(
    {
        "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub mod app;\npub mod base;\n",
        "src/base.rs": "pub trait Shape {\n    fn area(&self) -> i32;\n}\npub struct Circle;\n"
        "impl Shape for Circle {\n    fn area(&self) -> i32 { 3 }\n}\npub fn greet(n: i32) -> i32 { n }\n",
        "src/app.rs": "use crate::base::{greet, Circle, Shape};\n"
        "pub fn welcome() -> i32 {\n    greet(Circle.area())\n}\n",
    },
    "src/base.rs",
    "src/app.rs",
    ("greet(n: i32", "greet(n: i32, _m: i32"),
    "pub fn bad() -> i32 { greet() }\n",
    {"src/fresh.rs": "pub fn fresh() {}\n", "src/lib.rs": "pub mod fresh;\npub fn other() { fresh::fresh() }\n"},
    "src/shapes.rs",
    ("pub fn some() -> Option<i32> { 1 }\n", "Some"),
)
CPP = Language(
    {
        "lib.h": "#pragma once\nstruct Shape {\n  virtual int area() = 0;\n};\n"
        "struct Circle : Shape {\n  int area() override { return 3; }\n};\ninline int greet(int n) { return n; }\n",
        "app.cc": '#include "lib.h"\nint welcome() {\n  return greet(Circle().area());\n}\n',
    },
    "lib.h",
    "app.cc",
    ("greet(int n", "greet(int n, int m"),
    "int bad = greet();\n",
    {"fresh.h": "inline int fresh() { return 1; }\n", "app.cc": '#include "fresh.h"\nint other = fresh();\n'},
    fixable=("int typo = welcone();\n", "welcome"),
)
JAVA = Language(
    {
        "src/p/Shape.java": "package p;\npublic interface Shape {\n  int area();\n}\n",
        "src/p/Circle.java": "package p;\npublic class Circle implements Shape {\n  public int area() { return 3; }\n"
        "  public static int greet(int n) { return n; }\n}\n",
        "src/p/App.java": "package p;\npublic class App {\n  int welcome() {\n"
        "    return Circle.greet(new Circle().area());\n  }\n}\n",
    },
    "src/p/Circle.java",
    "src/p/App.java",
    ("greet(int n", "greet(int n, int m"),
    "class Bad { int bad = Circle.greet(); }\n",
    {"src/p/Fresh.java": "package p;\nclass Fresh {}\n", "src/p/App.java": "class Other extends Fresh {}\n"},
    "src/p/Disc.java",
    ("class Other { ArrayList<String> names; }\n", "Import"),
)
LANGUAGES = dict(zip(COMMANDS, (PYTHON, PYTHON, GO, TYPESCRIPT, TYPESCRIPT, RUST, CPP, JAVA), strict=True))


class Work:
    """Each public method is one step, and begins with the files as they were at first."""

    def __init__(self, mm, project, language, server):
        self._mm, self._project, self._language, self._server = mm, project, language, server
        self._lib, self._app, self._files = language.lib, language.app, language.files

    def _sources(self):
        found = contents(self._project).items()
        return {path: text.decode() for path, text in found if extension(path) in self._mm.pool.entries}

    def _restore(self):
        for path, text in self._sources().items():
            if text != self._files.get(path):
                (self._project / path).unlink()
        lay(self._project, {path: text for path, text in self._files.items() if not (self._project / path).exists()})

    def _lines_with(self, word):
        lines = ((p, n, line) for p, t in sorted(self._sources().items()) for n, line in enumerate(t.split("\n"), 1))
        return [f"{path}:{number}" for path, number, line in lines if word in line]

    def _append(self, text):
        lay(self._project, {self._app: self._files[self._app] + text})

    async def _assert_clean(self):
        assert await self._mm.text("diagnostics") == "no diagnostics: the project is clean"

    def _assert_adds(self, verdict, paths):
        assert sorted({error.location.path for error in verdict.added}) == paths, verdict
        assert not verdict.unchecked, verdict

    async def references_as_the_first_call(self):
        assert await self._mm.places("references", "greet") == self._lines_with("greet")

    async def navigation(self):
        mm, (declaration,) = self._mm, [p for p in self._lines_with("greet") if p.startswith(self._lib)]
        assert await mm.places("definition", "greet") == [declaration]
        assert await mm.places("definition", "greet", path=self._app) == [declaration]
        assert declaration not in await mm.places("references", "greet", include_declaration=False)
        assert "greet(" in await mm.text("hover", "greet")
        (own,) = await mm.places("definition", "Circle.area")
        assert await mm.places("implementation", "Shape.area") == [own]
        assert [p.label.rpartition(".")[2] for p in (await mm.lsp("callers", "greet")).data.locations] == ["welcome"]
        assert {"area", "greet"} <= {p.label for p in (await mm.lsp("callees", "welcome")).data.locations}

    async def symbols(self):
        outline = (await self._mm.lsp("symbols", path=self._lib)).data.symbols
        assert {"Circle", "area", "greet"} <= {symbol.name for symbol in outline}
        assert [symbol.name for symbol in (await self._mm.lsp("symbols", "welco")).data.symbols] == ["welcome"]
        read = await self._mm.call("read_file", {"symbol": "welcome"})
        assert "welcome(" in read.text.split("\n")[1] and "area()" in read.text and read.data.lines in (2, 3)

    async def diagnostics_follow_the_disk(self):
        await self._assert_clean()
        self._append(self._language.wrong)
        problems = (await self._mm.lsp("diagnostics")).data.diagnostics
        assert [(p.location.path, p.severity) for p in problems] == [(self._app, "error")]
        self._append("")
        await self._assert_clean()
        lay(self._project, {self._lib: self._files[self._lib].replace(*self._language.parameter)})
        assert "  error: " in await self._mm.text("diagnostics", path=self._app)

    async def a_new_parameter_shows_the_broken_caller_and_a_denial_leaves_no_trace(self):
        before, verdicts = self._sources(), []

        async def deny(question):
            verdicts.append(await question.judge(question.change))
            assert self._sources() == before
            return Decision(False)

        allow, self._mm.ask = self._mm.ask, deny
        result = await self._mm.edit(self._lib, *self._language.parameter)
        self._mm.ask = allow
        assert result.status == "denied" and self._sources() == before
        self._assert_adds(verdicts[0], [self._app])
        await self._assert_clean()
        await self.references_as_the_first_call()

    async def an_old_error_raises_no_alarm_and_its_fix_is_noticed(self):
        self._append(self._language.wrong)
        first = self._files[self._app].partition("\n")[0]
        shifted = (await self._mm.edit(self._app, first, first + "\n\n")).verdict
        assert not shifted.added and not shifted.mended
        stops_at_errors = bool(self._mm.pool.entry_for(self._app).compiler)
        assert [reason[:34] for reason in shifted.unchecked] == ["the project did not compile before"] * stops_at_errors
        assert len((await self._mm.edit(self._app, self._language.wrong, "")).verdict.mended) == 1

    async def a_new_file_and_its_use_are_judged_together(self):
        old = self._files.get
        files = [FileChange(path, old(path), old(path, "") + text) for path, text in self._language.new.items()]
        change, checks = ChangeSet("new", tuple(files)), self._mm.components.runner.checks
        self._assert_adds(await checks.judge(change), [])
        self._restore()
        await self._assert_clean()

    async def a_file_made_by_a_command_is_checked(self):
        path = self._app.replace("app", "more").replace("App", "More")
        text = self._files[self._app].replace("welcome", "more").replace("App", "More").replace("greet(", "greet(1, ")
        lay(self._project.parent, {"more": text, "module": "pub mod more;\n"})
        command = f"cp ../more {path}" + " && cat ../module >> src/lib.rs" * (self._language is RUST)
        verdict = (await self._mm.call("bash", {"command": command})).verdict
        if self._language is CPP:
            assert verdict.unchecked == ("more.cc: no command of the build compiles it",)
        else:
            self._assert_adds(verdict, [path])

    async def a_deleted_file_shows_its_users(self):
        verdict = (await self._mm.call("bash", {"command": f"rm {self._lib}"})).verdict
        assert verdict.added and self._lib not in {error.location.path for error in verdict.added}, verdict

    async def a_rename_of_a_method_takes_the_whole_family_along(self):
        places = self._lines_with("area")
        result = await self._mm.lsp("rename", "Circle.area", new_name="size")
        assert self._lines_with("size") == places and not result.partial, result.text
        await self._assert_clean()

    async def a_rename_of_a_type(self):
        result = await self._mm.lsp("rename", "Circle", new_name="Disc")
        assert not self._lines_with("Circle") and not result.partial, result.text
        self._assert_adds(result.verdict, [])
        await self._assert_clean()

    async def bad_names_are_refused(self):
        before = self._sources()
        taken = "area" if self._language is JAVA else "Circle"
        for name in ("1 bad", "return", taken):
            assert (await self._mm.text("rename", "greet", new_name=name)).startswith("error: "), name
        assert self._sources() == before

    async def a_move_fixes_the_imports_or_is_refused(self):
        moved = self._language.moved
        result = await self._mm.lsp("move", path=self._lib, new_name=moved or "other.h")
        if moved:
            assert (self._project / moved).exists() and not (self._project / self._lib).exists(), result.text
            self._assert_adds(result.verdict, [])
        else:
            assert "cannot fix imports" in result.text
        await self._assert_clean()

    async def a_quick_fix(self):
        if self._server == "pyright":  # it offers none
            return
        addition, word = self._language.fixable
        self._append(addition)
        place = {"path": self._app, "line": self._files[self._app].count("\n") + 1}
        actions = (await self._mm.lsp("code_actions", **place)).data.actions
        pick = next(number for number, action in enumerate(actions, 1) if word in action.title)
        preview = await self._mm.lsp("code_actions", pick=pick, apply=False, **place)
        assert preview.verdict.mended and self._sources()[self._app].endswith(addition), preview.text
        await self._mm.lsp("code_actions", pick=pick, **place)
        assert "  error: " not in await self._mm.text("diagnostics", path=self._app)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("server", COMMANDS)
async def test_all_the_work(project, server):
    require_sandbox()
    language, failures = LANGUAGES[server], []
    if language is CPP:
        command = {"directory": str(project), "file": "app.cc", "arguments": [shutil.which("c++") or "c++", "app.cc"]}
        lay(project, {"compile_commands.json": json.dumps([command])})
    async with Asker(project, language.files, server, trusted=True) as mm:
        work = Work(mm, project, language, server)
        for step in (name for name in vars(Work) if not name.startswith("_")):
            work._restore()
            try:
                await getattr(work, step)()
            except Exception:
                failures.append(traceback.format_exc(limit=-2, chain=False))
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)

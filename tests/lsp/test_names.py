"""Names that look like something else."""

import pytest

from tests.support.lsp import TS, Asker
from tests.support.projects import contents

KEYWORDS = """import { NAME_FROM } from "./from";
export class Task {
  NAME_DO() { do { continue; } while (false); }
  NAME_RETURN() { return 1; }
  NAME_DEFAULT(n: number) { switch (n) { default: break; } }
  NAME_TYPE = 1;
  NAME_STRING(s: string): string { return s; }
  get size() { return NAME_FROM(); }
  NAME_GET() { for (const x of [1]) { x; } }
}
export type Other = Array<string>;
const task = new Task();
task.NAME_DO(); task.NAME_RETURN(); task.NAME_DEFAULT(task.NAME_TYPE); task.NAME_STRING(""); task.NAME_GET();
"""
WORDS = ("do", "return", "default", "type", "string", "get", "from")


def spelt(renamed=()):
    files = {"src/task.ts": KEYWORDS, "src/from.ts": "export function NAME_FROM() { return 1; }\n"}
    for word in WORDS:
        files = {p: t.replace(f"NAME_{word.upper()}", word + "2" * (word in renamed)) for p, t in files.items()}
    return {"tsconfig.json": TS["tsconfig.json"]} | files


@pytest.mark.parametrize("server", ["tsls", "ts7"])
async def test_a_keyword_is_no_use_of_the_symbol_that_is_named_like_it(project, server):
    async with Asker(project, spelt(), server) as mm:
        for word in WORDS:
            assert len(await mm.places("references", word)) == 2 + (word == "from"), word
            result = await mm.lsp("rename", word, new_name=f"{word}2")
            assert result.status == "done" and not result.partial, result.text
    assert contents(project) == {path: text.encode() for path, text in spelt(WORDS).items()}


async def test_a_use_of_such_a_symbol_that_cannot_be_resolved_is_still_in_doubt(project):
    files = spelt() | {"src/vague.ts": "export function f(x: any) { x.do(); const { do: y } = x; do {} while (y); }\n"}
    async with Asker(project, files, "ts7") as mm:
        text = await mm.text("references", "Task.do")
    assert text.endswith("partial: the server cannot tell what do is at src/vague.ts:1:31, src/vague.ts:1:45")


async def test_a_soft_keyword_of_python_is_no_use(project):
    text = "def match(x):\n    match x:\n        case 1:\n            return match(2)\n"
    async with Asker(project, {"lib.py": text}) as mm:
        assert await mm.places("references", "match") == ["lib.py:1", "lib.py:4"]


async def test_a_dollar_is_part_of_a_name(project):
    files = TS | {"src/lib.ts": "export const clicks$ = 1, $el = 2;\n"}
    async with Asker(project, files, "ts7") as mm:
        for part in ("clicks", "el"):
            assert (await mm.text("rename", part, new_name="other")).startswith(f"error: no symbol named {part}")
        assert await mm.places("references", "clicks$") == await mm.places("references", "$el") == ["src/lib.ts:1"]


@pytest.mark.parametrize("symbol", [".", "()", "::", "a\0b", "\udcff", "<", "a..b", "(*)."])
async def test_what_is_no_name_gets_a_plain_answer(project, symbol):
    async with Asker(project, {"lib.py": "a = 1  # a..b \udcff".encode(errors="surrogateescape")}) as mm:
        for action in ("symbols", "references"):
            assert "mm could not" not in await mm.text(action, symbol)


async def test_a_signature_is_not_read_as_html(project):
    async with Asker(project, {"a.cc": "int twice(const int &param);\n"}, "clangd") as mm:
        assert "int twice(const int &param)" in await mm.text("hover", "twice")


async def test_a_keyword_alone_is_no_symbol(project):
    async with Asker(project, TS | {"src/lib.ts": "switch (1) { case 2: default: break; }\n"}, "ts7") as mm:
        assert await mm.text("references", "default") == "error: no symbol named default"


async def test_the_name_of_an_argument_is_no_use_of_a_method(project):
    async with Asker(project, {"lib.py": "class A:\n    def mark(self): ...\ndef f(g):\n    g(mark=1)\n"}) as mm:
        assert await mm.places("references", "A.mark") == ["lib.py:2"]


async def test_a_callback_is_not_named_after_the_function_that_takes_it(project):
    text = "export function run(f: () => void) {}\nrun(() => { run(() => {}); });\n"
    async with Asker(project, TS | {"src/lib.ts": text}, "tsls") as mm:
        assert await mm.places("callers", "run") == ["src/lib.ts:2", "src/lib.ts:2"]

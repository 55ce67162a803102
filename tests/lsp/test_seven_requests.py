"""The seven things that users ask first, through a model, on real servers."""

import pytest

from mm_tui.config.loading import load
from tests.support.lsp import Asker
from tests.support.model import call, say
from tests.support.programs import CHECKOUT
from tests.support.projects import GREET

GO = ("go", "main.go:6:6  func greet(name string) string {", 3, "greet(name string", "greet(name, lang string")
PYTHON = ("python", "main.py:1:5  def greet(name: str) -> str:", 4, "greet(name: str", "greet(name: str, lang: str")
TYPESCRIPT = (
    "typescript",
    "main.ts:2:17  export function greet(name: string): string {",
    4,
    "greet(name: string",
    "greet(name: string, lang: string",
)


@pytest.mark.parametrize(("server", "case"), [("gopls", GO), ("ty", PYTHON), ("pyright", PYTHON), ("tsls", TYPESCRIPT)])
async def test_seven_requests(project, model, server, case):
    language, definition, references, signature, longer = case
    main = definition.partition(":")[0]
    other = main.replace("main", "other")

    async with Asker(project, GREET[language], server, model=model) as agent:

        async def told(*steps):
            model.script(*steps, say("Done."))
            assert (await agent.complete("Please.")).text == "Done."
            return model.requests[-1]["messages"][-1]["content"]

        assert await told(call("lsp", action="definition", symbol="greet")) == definition

        heading, *lines = (await told(call("lsp", action="references", symbol="greet"))).split("\n")
        assert heading == f"{references} reference(s):"
        assert len(lines) == references and lines[0] == definition and lines[-1].startswith(other)

        hover = await told(call("lsp", action="hover", symbol="greet"))
        assert "name" in hover and "uilds a greeting" in hover

        outline = await told(call("lsp", action="symbols", path=main))
        assert [line.split("  ")[1] for line in outline.split("\n")] == ["function greet", "function main"]

        assert await told(call("lsp", action="diagnostics", path=main)) == f"no diagnostics: {main} is clean"

        renamed = await told(call("lsp", action="rename", symbol="greet", new_name="hello"))
        edits = references + (language == "go")  # gopls renames the first word of the doc comment too
        assert renamed.startswith(f"renamed to hello: {edits} edit(s) in 2 file(s)\n")
        assert renamed.endswith("\nno new errors")
        assert "greet(" not in (project / main).read_text() + (project / other).read_text()

        edit = {"old_text": signature.replace("greet", "hello"), "new_text": longer.replace("greet", "hello")}
        result = await told(call("lsp", action="references", symbol="hello"), call("edit_file", path=main, **edit))
        _, verdict, *errors = result.split("\n")
        assert verdict == "added 2 error(s):"
        assert [error.partition(":")[0] for error in errors] == [main, other]


def test_the_shipped_agent_file_turns_gopls_on_and_has_the_others_ready(project):
    shipped = CHECKOUT / "configs/agent.lsp.yaml"
    assert [server.command for server in load(project, shipped).config.lsp.servers] == ["gopls"]
    (project / "all.yaml").write_text(shipped.read_text().replace("\n    # ", "\n    "))
    settings = load(project, project / "all.yaml")
    assert len(settings.config.lsp.servers) == 8 and not settings.warnings

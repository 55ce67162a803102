"""`lsp.nvim`, with the real Neovim."""

import pytest

from tests.support.lsp import PY, Asker, heard, scripted
from tests.support.programs import require
from tests.support.projects import lay


@pytest.fixture
def neovim(home):
    require("nvim")
    return lambda files: lay(home / ".config/nvim", files)


async def test_command_file_types_root_markers_and_settings_are_taken(project, neovim):
    toy = scripted(project, demands=True)
    command = ", ".join(f"[==[{word}]==]" for word in (toy["command"], *toy["args"]))
    neovim(
        {
            "lsp/toy.lua": f"""return {{
                cmd = {{ {command} }}, filetypes = {{ "python" }}, root_markers = {{ {{ "toy.cfg", "x" }}, ".git" }},
                settings = {{ toy = {{ fast = false, note = "MM: too" }} }}, on_attach = function() end }}""",
            "lsp/off.lua": 'return { cmd = { "sh" }, filetypes = { "sh" } }',
            "init.lua": """print("hello")
                vim.lsp.config("made", { cmd = function() end, filetypes = { "lua" } })
                vim.lsp.config("ghost", { cmd = { "no-such-lsp-server" }, filetypes = { "ruby" } })
                vim.lsp.enable({ "made", "ghost" })
                vim.api.nvim_create_autocmd("BufReadPre", { callback = function() vim.lsp.enable("toy") end })
                error("a mistake at the end")""",
        }
    )
    files = {f"sub/{path}": text for path, text in (PY | {"toy.cfg": ""}).items()}
    async with Asker(project, files, None, lsp={"nvim": True}, trusted=True, sandbox={"enabled": False}) as mm:
        assert len(await mm.places("references", "greet")) == 3
        assert [(status.name, status.root) for status in mm.pool.statuses] == [("toy", "sub")]
        assert [name for name in ("made", "ghost", "off") if name in " ".join(mm.warnings)] == ["made", "ghost"]
    assert [m["result"][0] for m in heard(project) if m.get("id") == "b"] == [{"fast": False, "note": "MM: too"}]


async def test_a_linter_does_not_displace_a_server_that_can_navigate(project, neovim):
    require("ruff")
    neovim({"init.lua": 'vim.lsp.config("ruff", {cmd={"ruff","server"}, filetypes={"python"}}) vim.lsp.enable("ruff")'})
    async with Asker(project, PY, None, lsp={"nvim": True}) as mm:
        assert len(await mm.places("references", "greet")) == 3


@pytest.mark.parametrize("failure", ["missing", "quits"])
async def test_a_failure_leaves_the_other_servers_working(project, neovim, monkeypatch, failure):
    neovim({"init.lua": "os.exit(3)"})
    if failure == "missing":
        monkeypatch.setenv("PATH", str(project))
    async with Asker(project, PY, None, lsp={"nvim": True}) as mm:
        assert [warning.partition(":")[0] for warning in mm.warnings] == ["lsp.nvim"]
        assert len(await mm.places("references", "greet")) == 3

"""References and a rename are right on the first ask, or the refusal names its cause."""

import shutil

import pytest

from mm_tui.system.programs import find_program
from mm_tui.system.sandbox.toolchains import go_variables_for
from tests.support.lsp import TS, Asker, scripted
from tests.support.programs import require, require_sandbox
from tests.support.projects import contents, lay

PYTHON = {"lib.py": "def greet():\n    return 1\n", "app.py": "from lib import greet\nprint(greet())\n"}
WEB = {
    "tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve", "allowJs": true}}',
    "src/lib.ts": "export function greet() { return 1; }\n",
}
IMPORT = 'import { greet } from "./lib";'
# By server: its program, the files, and how often greet stands in them.
PROJECTS = {
    "basedpyright": ("basedpyright-langserver", PYTHON | {"pyproject.toml": "[tool.basedpyright]\n"}, 3),
    "pyrefly": ("pyrefly", PYTHON | {"pyrefly.toml": ""}, 3),
    "vue": (
        "typescript-language-server",
        WEB
        | {
            "package.json": '{"dependencies": {"vue": "3"}}',
            "src/App.vue": f'<script setup lang="ts">\n{IMPORT}\n</script>\n<template>{{{{ greet() }}}}</template>\n',
        },
        3,
    ),
    "svelte": (
        "typescript-language-server",
        WEB
        | {
            "package.json": '{"dependencies": {"svelte": "5"}}',
            "src/App.svelte": f'<script lang="ts">\n{IMPORT}\n</script>\n<p>{{greet()}}</p>\n',
        },
        3,
    ),
    "lua-language-server": (
        "lua-language-server",
        {
            ".luarc.json": "{}",
            "lib.lua": "local M = {}\nfunction M.greet()\n  return 1\nend\nreturn M\n",
            "app.lua": 'local lib = require("lib")\nprint(lib.greet())\n',
        },
        2,
    ),
    "dart": (
        "dart",
        {
            "pubspec.yaml": "name: demo\nenvironment:\n  sdk: ^3.0.0\n",
            "lib/lib.dart": "int greet() => 1;\n",
            "lib/app.dart": "import 'lib.dart';\n\nint run() => greet();\n",
        },
        2,
    ),
    "kotlin-language-server": (
        "kotlin-language-server",
        {"Lib.kt": "fun greet(): Int = 1\n", "App.kt": "fun main() {\n    println(greet())\n}\n"},
        2,
    ),
    "bash-language-server": (
        "bash-language-server",
        {"lib.sh": "greet() {\n  echo hi\n}\n", "app.sh": "source ./lib.sh\ngreet\n"},
        2,
    ),
    "intelephense": (
        "intelephense",
        {
            "composer.json": "{}",
            "lib.php": "<?php\nfunction greet() { return 1; }\n",
            "app.php": "<?php\necho greet();\n",
        },
        2,
    ),
}


@pytest.mark.parametrize("server", PROJECTS)
async def test_references_and_rename_on_the_first_ask(project, server):
    program, files, times = PROJECTS[server]
    require(program)
    async with Asker(project, files, None, trusted=True) as asker:
        places = await asker.places("references", "greet")
        assert [running.name for running in asker.pool.servers] == [server]
        assert len({place.partition(":")[0] for place in places}) == 2
        renamed = await asker.lsp("rename", "greet", new_name="hello")
    text = b"".join(contents(project).values())
    if server == "intelephense":  # only its paid edition renames
        assert "does not support" in renamed.text
        assert text.count(b"greet") == times
    else:
        assert (text.count(b"hello"), text.count(b"greet")) == (times, 0), renamed.text
        assert renamed.verdict.clean == (server in ("basedpyright", "pyrefly", "vue")), renamed.text


async def test_the_zig_compiler_judges_zig(project):
    require("zig")
    require_sandbox()
    files = {
        "build.zig": 'const std = @import("std");\npub fn build(b: *std.Build) void {\n'
        '    const root = b.createModule(.{ .root_source_file = b.path("main.zig"), .target = b.graph.host });\n'
        '    b.getInstallStep().dependOn(&b.addExecutable(.{ .name = "demo", .root_module = root }).step);\n}\n',
        "main.zig": 'const lib = @import("lib.zig");\npub fn main() void {\n    lib.greet(1);\n}\n',
        "lib.zig": "pub fn greet(_: u8) void {}\n",
    }
    zls = {key: value for key, value in scripted(project).items() if key != "extensions"} | {"name": "zls"}
    async with Asker(project, files, zls, sandbox={"read": [zls["args"][0]]}) as asker:
        verdict = (await asker.edit("lib.zig", "_: u8", "_: u8, _: u8")).verdict
    assert [(error.location.path, error.location.line) for error in verdict.added] == [("main.zig", 3)], verdict
    assert sorted(contents(project)) == sorted(files)


@pytest.mark.parametrize("server", ["tsls", "ts7"])
async def test_problems_leave_out_what_the_tsconfig_does(project, server):
    wrong = "export const n: number = '';\n"
    async with Asker(project, TS | {"src/bad.ts": wrong, "test/stray.ts": wrong}, server) as asker:
        found = (await asker.lsp("diagnostics")).data.diagnostics
    assert [problem.location.path for problem in found] == ["src/bad.ts"]


async def test_a_server_that_is_installed_later_is_found_without_a_restart(project, home, monkeypatch):
    require("gopls")
    gopls, go = find_program("gopls"), find_program("go")
    lay(home, {"bin/keep": ""})
    for program in (go, find_program("bwrap")):
        (home / "bin" / program.rpartition("/")[2]).symlink_to(program)
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin:/bin")
    for name in ("GOPATH", "GOBIN"):
        monkeypatch.delenv(name, raising=False)
    files = {"go.mod": "module demo\n\ngo 1.21\n", "a.go": "package demo\n\nfunc greet() { greet() }\n"}
    async with Asker(project, files, None) as asker:
        assert "mm servers install gopls" in await asker.text("references", "greet")
        (home / "go/bin").mkdir(parents=True)
        shutil.copy(gopls, home / "go/bin")
        assert "a.go:3" in await asker.places("references", "greet")


def test_an_installed_newer_go_is_put_first(project, home, monkeypatch):
    monkeypatch.setenv("GOMODCACHE", str(home / "mod"))
    lay(home, {"mod/golang.org/toolchain@v0.0.1-go1.99.8.linux-amd64/VERSION": "go1.99.8\n"})
    lay(project, {"go.mod": "module demo\n\ngo 1.99.8\n", "old/go.mod": "module old\n\ngo 1.10\n"})
    assert "go1.99.8.linux-amd64/bin:" in go_variables_for(project / "go.mod")["PATH"]
    require("go")
    assert go_variables_for(project / "old/go.mod") == {}


@pytest.mark.parametrize(("version", "has_flag"), [("14", False), ("22", True)])
async def test_an_old_clangd_is_not_given_the_flag_that_it_refuses(project, tmp_path, version, has_flag):
    program = (
        lay(tmp_path, {f"llvm-{version}/bin/clangd": f'#!/bin/sh\necho "$@" > {tmp_path}/words\n'})
        / f"llvm-{version}/bin/clangd"
    )
    program.chmod(0o755)
    server, files = {"name": "clangd", "command": str(program)}, {"a.c": "int greet;\n"}
    async with Asker(project, files, server, trusted=True, sandbox={"enabled": False}) as asker:
        await asker.lsp("references", "greet")
    assert ("--rename-file-limit" in (tmp_path / "words").read_text()) == has_flag

"""A move fixes the imports, or says that it cannot."""

import subprocess
import sys

import pytest

from tests.support.lsp import PY, TS, Asker, cases
from tests.support.projects import contents

PACKAGES = {
    "pkg/__init__.py": "",
    "pkg/sub/__init__.py": "",
    "other/__init__.py": "",
    "top.py": "def f(): ...\n",
    "pkg/base.py": "X = 1\n",
    "pkg/json.py": "def f(): ...\n",
    "pkg/lib.py": "from . import base, json\nfrom .base import X\nfrom .base import *\ndef f(): return base.X + X\n",
    "pkg/sub/deep.py": "from ..lib import f\nfrom .. import base, lib as other\nfrom..import lib\n"
    "f(); other.f(); lib.f()\n",
    "pkg/use.py": "from . import (\r\n    lib,  # (it)\r\n    base,\r\n)\r\n"
    "if base: from . import base, lib; lib.f()\r\n",
    "app.py": """import json, top, pkg.lib, pkg.json
import pkg.lib as short
from pkg import lib  # from pkg import lib
from pkg.lib \\
    import f
from top import f as g
import pkg.use, pkg.sub.deep
def h():
    from pkg import base, \\
        lib
    return lib.f(), base
pkg.lib.f(); lib.f(); short.f(); f(); g(); h(); top.f(); json.dumps(1); pkg.json.f()
""",
}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pkg/lib.py", "pkg/sub/lib.py"),
        ("pkg/lib.py", "other/core.py"),
        ("pkg/lib.py", "pkg/new/core.py"),
        ("pkg/lib.py", "lib.py"),
        ("pkg/lib.py", "pkg/lib/__init__.py"),
        ("pkg/json.py", "other/json.py"),
        ("pkg/base.py", "root.py"),
        ("top.py", "pkg/top.py"),
        ("pkg/sub", "other/sub"),
        ("pkg", "other/inner"),
    ],
)
async def test_python_runs_as_before_after_a_move_to_another_folder(project, old, new):
    async with Asker(project, PACKAGES) as mm:
        result = await mm.lsp("move", path=old, new_name=new)
    run = subprocess.run([sys.executable, "-B", "app.py"], cwd=project, capture_output=True, text=True)
    assert result.text.endswith("no new errors") and not (project / old).exists(), result.text
    assert run.stderr == "" and b"# from pkg import lib\n" in contents(project)["app.py"]


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_imports_keep_their_style(project, server):
    files = {
        "src/pkg/__init__.py": "",
        "src/pkg/lib.py": "from . import use\n",
        "src/pkg/use.py": "from .lib import use\r\nfrom pkg import lib, use  # both\r\n",
    }
    async with Asker(project, files, server) as mm:
        await mm.lsp("move", path="src/pkg/lib.py", new_name="src/pkg/sub/core.py")
    assert contents(project) == {
        "src/pkg/__init__.py": b"",
        "src/pkg/sub/core.py": b"from .. import use\n",
        "src/pkg/use.py": b"from .sub.core import use\r\nfrom pkg.sub import core as lib\r\n"
        b"from pkg import use  # both\r\n",
    }


async def test_imports_stay_relative_where_the_project_is_itself_a_package(project):
    async with Asker(project, {"__init__.py": "", "a.py": "from .b import x\n", "b.py": "x = 1\n"}) as mm:
        await mm.lsp("move", path="b.py", new_name="sub/b.py")
    assert (project / "a.py").read_text() == "from .sub.b import x\n"


async def test_a_string_that_names_a_moved_module_is_reported(project):
    async with Asker(project, PY | {"more.py": 'print("lib", "lib.py", "lib.greet")\n'}) as mm:
        result = await mm.lsp("move", path="lib.py", new_name="sub/lib.py")
    assert result.partial == (
        "strings that name the module are left as they are: more.py:1:25",
        "paths that the move may break are left as they are: more.py:1:15",
    )


@pytest.mark.parametrize("new", ["my-code/lib.py", "sub/my-lib.py", "sub/lib.txt", "../lib.py"])
async def test_a_module_is_not_moved_to_where_it_cannot_be_imported(project, new):
    async with Asker(project, PY) as mm:
        assert (await mm.text("move", path="lib.py", new_name=new)).startswith("error: no import can name")


RUST = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "mod a;\nmod x;\n",
    "src/a.rs": "",
    "src/x/mod.rs": "",
}
JAVA = {"src/p/A.java": "package p; public class A {}\n", "src/q/B.java": "package q; class B { p.A a; }\n"}


@pytest.mark.parametrize(
    ("server", "files", "old", "new", "broken"),
    cases(
        {
            "another parent": ("rust-analyzer", RUST, "src/a.rs", "src/x/a.rs", "src/lib.rs:1:5"),
            "a new package": ("jdtls", JAVA, "src/p/A.java", "src/r/A.java", "src/q/B.java:1:24"),
        }
    ),
)
async def test_a_move_for_which_the_server_has_no_edits_is_refused(project, server, files, old, new, broken):
    async with Asker(project, files, server) as mm:
        assert f"which would break {broken}" in await mm.text("move", path=old, new_name=new)
    assert (project / old).exists()


async def test_a_package_is_moved_whole(project):
    files = {
        "pkg/__init__.py": "",
        "pkg/lib.py": PY["lib.py"],
        "pkg/data.txt": "x",
        "app.py": "from pkg.lib import greet\n",
    }
    async with Asker(project, files) as mm:
        result = await mm.lsp("move", path="pkg", new_name="core")
    assert contents(project) == {p.replace("pkg", "core"): t.replace("pkg", "core").encode() for p, t in files.items()}
    assert result.text.endswith("no new errors")


@pytest.mark.parametrize("server", ["tsls", "ts7"])
async def test_the_importers_of_a_moved_folder_are_mended(project, server):
    files = {"tsconfig.json": TS["tsconfig.json"], "src/old/lib.ts": TS["src/lib.ts"]}
    async with Asker(project, files | {"src/app.ts": TS["src/app.ts"].replace("./", "./old/")}, server) as mm:
        assert (await mm.text("move", path="src/old", new_name="src/new")).endswith("no new errors")
    assert '"./new/lib"' in (project / "src/app.ts").read_text()

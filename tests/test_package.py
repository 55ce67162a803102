"""What is shipped: the manual's links, and a wheel that works away from the checkout."""

import os
import re
import subprocess
import sys
import sysconfig

import pytest

from tests.support.model import call
from tests.support.programs import CHECKOUT
from tests.support.projects import GREET, agent_file, lay

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    assert [page.name for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_a_wheel_built_from_the_source_archive_does_the_main_job(tmp_path, project, model):
    def build(kind, folder):
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", tmp_path], cwd=folder, check=True)

    build("sdist", CHECKOUT)
    subprocess.run(["tar", "xzf", next(tmp_path.glob("*.tar.gz"))], cwd=tmp_path, check=True)
    build("wheel", next(tmp_path.glob("mm_tui-*/")))
    subprocess.run([sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path / "site"], check=True)
    assert {"dark.yaml", "agent.dmr.yaml", "agent.lsp.yaml"} <= {
        file.name for file in tmp_path.glob("site/*/bundled/*/*")
    }

    lay(project, GREET["python"])
    model.script(call("lsp", action="rename", symbol="greet", new_name="hello"))
    # -S leaves out the editable install, so only the wheel can be found.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])}
    env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), env["PATH"]])
    command = [
        sys.executable,
        "-S",
        "-m",
        "mm_tui",
        "-config",
        agent_file(project, model, permissions="edits"),
        "-p",
        "go",
    ]
    done = subprocess.run(command, cwd=project, env=env, input="", capture_output=True, text=True)
    assert (done.returncode, "skills: 4" in done.stderr) == (0, True), done.stderr
    assert 'hello("Bob")' in (project / "other.py").read_text()


def test_no_module_loads_lsprotocol_by_being_imported():
    """It takes a third of a second, which is spent in a thread while the server starts."""
    script = (
        "import importlib, pkgutil, sys, mm_tui\n"
        "for module in pkgutil.walk_packages(mm_tui.__path__, 'mm_tui.'):\n"
        "    module.name.endswith('__main__') or importlib.import_module(module.name)\n"
        "print('lsprotocol.types' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"

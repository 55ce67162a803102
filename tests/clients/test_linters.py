import pytest

from tests.support.clients import run
from tests.support.editor import node_modules
from tests.support.programs import require

pytestmark = pytest.mark.timeout(900)


def test_eslint(built):
    require("acpx", "eslint")
    (built("nodejs") / "mm/node_modules").symlink_to(node_modules())
    assert run("eslint --max-warnings 0 .", built("nodejs"), "mm/clients") == ""


@pytest.mark.parametrize("package", ["nodejs", "nodejs-sdk"])
def test_a_program_type_checks_against_the_declarations(built, package):
    require("acpx")
    tsc = f"node '{node_modules()}/typescript/bin/tsc' --typeRoots '{node_modules()}/@types' --types node"
    options = "--noEmit --strict --allowJs --checkJs --module nodenext --target esnext --lib esnext"
    assert run(f"{tsc} {options} main.mjs driver.mjs", built(package)) == ""


def test_gofmt_and_go_vet(built):
    assert run("gofmt -l . ../../../demo && go vet ./...", built("go"), "mm/clients/go") == ""


def test_ktlint(built):
    assert run("gradle --quiet lint", built("kotlin"), "mm/clients/kotlin") == ""

"""Each case is a program and a refactoring. It is carried out and the program prints the same, or it is refused."""

import subprocess
from pathlib import Path

import pytest

from tests.support.lsp import Asker
from tests.support.projects import contents, lay
from tests.support.running import files_of, output_of, read_cases

CASES = [*read_cases(file) for file in sorted(Path(__file__).parent.glob("*.yaml"))]


async def check(project, server, case, spell=lambda text: text):
    lay(project, {path: spell(text) for path, text in files_of(case, project).items()})
    subprocess.run(case.get("set_up", "true"), shell=True, cwd=project, check=True, capture_output=True)
    before, files = output_of(case, project), contents(project)
    async with Asker(project, {}, server) as agent:
        tool = "lsp" if "lsp" in case else "refactor"
        result = await agent.call(tool, case[tool])
    if "refused" in case:
        assert result.status == "failed" and case["refused"] in result.text, result.text
        assert contents(project) == files
        return result
    assert result.status == "done" and result.data.applied, result.text
    if "partial" in case:
        assert case["partial"] in "\n".join(result.partial), result.text
    else:
        assert not result.partial and (result.verdict.clean or case.get("may_be_unchecked")), result.text
        assert output_of(case, project) == before
    for path, pieces in case.get("has", {}).items():
        for piece in [pieces] if isinstance(pieces, str) else pieces:
            assert piece in (project / path).read_text("utf-8-sig")
    for path, text in case.get("is", {}).items():
        assert (project / path).read_text("utf-8-sig") == text
    return result


@pytest.mark.parametrize(("server", "case"), CASES)
async def test_the_program_does_the_same(project, server, case):
    await check(project, server, case)


@pytest.mark.parametrize(
    ("server", "case"), [it for it in CASES if it.values[0] in ("ty", "ts7") and "is" in it.values[1]]
)
async def test_files_with_crlf_and_a_byte_order_mark_keep_them(project, server, case):
    await check(project, server, case, lambda text: "\ufeff" + text.replace("\n", "\r\n") if "\n" in text else text)
    for path in case["files"].keys() & case["is"].keys():
        content = (project / path).read_bytes()
        assert content.startswith(b"\xef\xbb\xbf") and content.count(b"\xef\xbb\xbf") == 1
        assert content.count(b"\n") == content.count(b"\r\n")

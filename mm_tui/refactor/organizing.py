"""Sorts a file's imports, and drops the unused ones."""

from subprocess import PIPE

lazy from ruff import find_ruff_bin

from mm_tui.lsp.client.source import Span
from mm_tui.lsp.navigate.analysis import Analysis
from mm_tui.refactor.editing.outcome import Refactoring, change_to
from mm_tui.refactor.server_refactorings import by_server, going_on
from mm_tui.values.changes import combined
from mm_tui.values.content import decode, encode
from mm_tui.values.errors import ToolError
from mm_tui.values.words import encodable

_RUFF = "check --no-cache --select I001,F401 --fixable I001,F401 --no-unsafe-fixes --fix-only --quiet".split()
# Each step is the kind of code action to ask for, and a pattern for the one to take.
_IN_RUST = (("quickfix", "remove (all )?(the )?unused imports"),)
_ELSEWHERE = tuple((kind, f"^{kind}") for kind in ("source.removeUnusedImports", "source.organizeImports"))


async def organize_imports(analysis: Analysis, path: str) -> Refactoring:
    source, title = analysis.source(path), f"organize the imports of {path}"
    if path.endswith((".py", ".pyi")):
        return Refactoring(change_to(analysis, title, {path: await _by_ruff(analysis, path, source.content)}))
    server = await analysis.server(path)
    if server.entry.headers:
        raise ToolError(f"{server.name} cannot organize includes")
    steps, now = [], analysis
    for only, wanted in _IN_RUST if path.endswith(".rs") else _ELSEWHERE:
        if step := await by_server(now, Span(path, 0, len(now.source(path).content)), [wanted], only):
            steps.append(step)
            now = going_on(analysis, now.snapshot.with_change(step))
    return Refactoring(combined(title, steps), doubts=analysis.partial)


async def _by_ruff(analysis: Analysis, path: str, text: str) -> str:
    """It follows the project's settings, and runs none of its code."""
    processes, words = analysis.pool.workspace.processes, [find_ruff_bin(), *_RUFF, f"--stdin-filename={path}", "-"]
    process = await processes.start(words, analysis.project.root, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    try:
        output, complaint = await process.communicate(encode(encodable(text)))
    finally:
        await processes.stop(process)
    if process.returncode or (text.strip() and not output):
        raise ToolError(f"ruff failed on {path}: {' '.join(decode(complaint).splitlines()[:2])}")
    return decode(output)

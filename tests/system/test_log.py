import stat

from mm_tui.config.folders import state_folder
from mm_tui.system import log
from tests.support.lsp import PY
from tests.support.programs import run_mm
from tests.support.projects import lay


def test_servers_are_logged_and_traced_only_on_request(project):
    run_mm(lay(project, PY), "lsp", "references", "greet")
    assert "started ty" in (state_folder() / "mm.log").read_text() and not (state_folder() / "lsp.log").exists()
    run_mm(project, "lsp", "references", "greet", env={"MM_TRACE_LSP": "true"})
    trace = state_folder() / "lsp.log"
    assert "textDocument/references" in trace.read_text() and stat.S_IMODE(trace.stat().st_mode) == 0o600


def test_a_fault_leaves_its_traceback_without_the_key(tmp_path):
    log.start(tmp_path, ["sk-12345678abc"], traces_lsp=False)
    try:
        raise KeyError("sk-12345678abc")
    except KeyError as error:
        assert str(tmp_path / "mm.log") in log.fault(error)
    text = (tmp_path / "mm.log").read_text()
    assert "Traceback" in text and "KeyError" in text and "sk-12345678abc" not in text

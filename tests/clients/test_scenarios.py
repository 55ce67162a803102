"""The same scenarios for every client, against the real mm."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from tests.support.clients import TY, Driver
from tests.support.model import ScriptedModel, call, calls, hang, say, status
from tests.support.projects import GREET, agent_file, lay

pytestmark = pytest.mark.timeout(900)  # the first Kotlin test waits for Gradle


@pytest.fixture(scope="module")
def _running(language, built, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("client").resolve()
    with ScriptedModel() as model, Driver(language, built(language), scratch) as driver:
        driver.model, driver.project = model, lay(scratch / "project", GREET["python"])
        assert driver.start(agent_file(driver.project, model, lsp=TY), driver.project) == {}
        yield driver
        driver.order("close")


@pytest.fixture
def agent(_running):
    """A started agent with a new conversation, shared by the scenarios that leave it running."""
    _running.model.steps.clear()
    assert _running.order("reset") == {}
    return _running


@pytest.fixture
def driver(language, built, tmp_path):
    with Driver(language, built(language), tmp_path) as driver:
        yield driver


@pytest.fixture
def starts_mm(language):
    if language == "python":
        pytest.skip("Python runs the agent in its own process")


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        os.kill(pid, 0)
        return not (stat.exists() and ") Z " in stat.read_text())
    except ProcessLookupError, FileNotFoundError:
        return False


def outcome(report):
    return report["text"], report["stopReason"]


def test_a_new_project_that_follows_the_docs(language, built):
    assert "Renamed.\nOne name." in (built(language) / "printed").read_text()
    assert "def hello(" in (built(language) / "demo/greeting.py").read_text()


def test_complete_remembers_until_reset(agent):
    text = "Noted: 何\u2028🙂" + "".join(f" line{number}" for number in range(2000))
    agent.model.script(say(text))
    assert outcome(agent.turn("Remember äpples\n🙂")) == (text, "end_turn")
    agent.turn()
    assert agent.model.requests[-1]["messages"][1]["content"] == "Remember äpples\n🙂"
    agent.order("reset")
    agent.turn()
    assert "pples" not in str(agent.model.requests[-1])


def test_stream(agent):
    agent.model.script(calls(say("Looking"), call("search", pattern="greet")), say("Found", thought="Hmm"))
    report = agent.turn(how="stream")
    events = [event.replace("\n", "") for event in report["events"] if "in_progress" not in event]
    assert events == ["text:Looking", "tool:search pending", "tool:search completed", "thought:Hmm", "text:Found"]
    assert outcome(report) == ("Looking\n\nFound", "end_turn")


def test_the_callback_gets_kind_diffs_and_verdict(agent):
    agent.model.script(call("edit_file", path="main.py", old_text="name: str", new_text="name: str, lang: str"))
    before, file = GREET["python"]["main.py"], agent.project / "main.py"
    diff = [str(file), before, before.replace("name: str", "name: str, lang: str")]
    asked = agent.turn(answer="reject")["asked"]
    assert asked == [{"kind": "edit", "diffs": [diff], "errors": ["main.py:7", "other.py:5"]}]
    assert file.read_text() == before


def test_a_large_new_file_is_allowed(agent):
    content = "".join(f"line {number}\n" for number in range(100_000))
    agent.model.script(call("write_file", path="large.txt", content=content))
    assert agent.turn()["asked"][0]["diffs"] == [[str(agent.project / "large.txt"), None, content]]
    assert (agent.project / "large.txt").read_text() == content


def test_a_callback_that_throws_refuses(agent):
    agent.model.script(call("bash", command="touch ran"))
    report = agent.turn(answer="throw")
    assert (report["asked"][0]["kind"], report["stopReason"]) == ("execute", "end_turn")
    assert not (agent.project / "ran").exists()


def test_cancel_gives_the_text_so_far(agent):
    agent.model.script(hang(say("Half")))
    assert outcome(agent.turn(how="cancel")) == ("Half", "cancelled")
    assert outcome(agent.turn()) == ("Done", "end_turn")


def test_cancel_while_the_callback_waits(agent):
    agent.model.script(calls(say("First"), call("bash", command="touch ran")))
    assert outcome(agent.turn(answer="cancel")) == ("First", "cancelled")
    assert outcome(agent.turn()) == ("Done", "end_turn") and not (agent.project / "ran").exists()


def test_a_stream_abandoned_half_way_frees_the_agent(agent):
    agent.model.script(hang(say("Half")))
    assert agent.turn(how="abandon")["events"] == ["text:Half"]
    assert outcome(agent.turn()) == ("Done", "end_turn")


def test_a_second_turn_while_one_runs(agent):
    agent.model.script(hang(say("Half")))
    report = agent.turn(how="overlap")
    assert "still running" in report["second"] and report["text"] == "Half"


def test_a_failing_model(agent):
    agent.model.script(status(400, "no such model"))
    assert "no such model" in agent.turn(how="stream")["error"]
    assert outcome(agent.turn()) == ("Done", "end_turn")


def test_a_prompt_is_never_a_command(agent):
    assert agent.turn("/permissions allow")["text"] == "Done"


def test_no_callback_refuses_and_close_leaves_nothing(language, driver, project, model):
    model.script(call("bash", command="touch ran"))
    driver.start(agent_file(project, model, lsp=TY), project, asks=False)
    assert driver.turn()["stopReason"] == "end_turn" and not (project / "ran").exists()
    closed = driver.order("close")
    assert "closed" in driver.turn()["error"] and not any(map(is_running, driver.pids))
    assert language == "python" or any(line.startswith("mm v0.1.0 | ") for line in closed["stderr"])


def test_a_bad_agent_file(driver, project):
    assert "permissions" in driver.start(agent_file(project, permissions="wild"), project)["error"]
    assert not any(map(is_running, driver.pids))


def test_no_mm_to_be_found(starts_mm, driver, project, model):
    driver.launcher.unlink()
    assert "MM_BIN" in driver.start(agent_file(project, model), project)["error"]


def test_mm_dies_in_mid_turn(starts_mm, driver, project, model):
    model.script(lambda request: os.kill(driver.pids[0], signal.SIGKILL) or hang())
    driver.start(agent_file(project, model, lsp=TY), project)
    error = driver.turn()["error"]
    assert "mm ended" in error and "[acp] session/prompt" in error
    assert "mm ended" in driver.turn()["error"] and "error" not in driver.order("close")


def test_mm_does_not_outlive_a_program_that_is_killed(starts_mm, driver, project, model):
    driver.start(agent_file(project, model, lsp=TY), project)
    driver.process.kill()
    deadline = time.monotonic() + 100
    while is_running(driver.pids[0]):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_eight_agents_side_by_side_in_one_project(driver, project, model):
    names, everyone = [f"agent{number}" for number in range(8)], threading.Barrier(8)

    def step(request):
        name, *later = (message["content"] for message in request["messages"][1:])
        if later:
            return say(f"{name} is done")
        everyone.wait(200)  # so all eight are in a turn at once
        return call("write_file", path=f"notes/{name}.txt", content=name)

    model.script(*[step] * 16)
    report = driver.order("crowd", config=agent_file(project, model, lsp=TY), cwd=project, prompts=names)
    assert report == {"texts": [f"{name} is done" for name in names]}
    assert [(project / f"notes/{name}.txt").read_text() for name in names] == names
    assert not any(map(is_running, driver.pids))

import json

import pytest

from mm_tui.agent.permissions import Decision
from mm_tui.api import drafts
from mm_tui.values.events import ignore
from tests.support.lsp import PY
from tests.support.model import call, calls, say
from tests.support.programs import require_sandbox, run_mm
from tests.support.projects import agent_file, lay

WRITE = call("write_file", path="new.txt", content="new\n")


def results(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


@pytest.fixture(autouse=True)
def sandbox():
    require_sandbox()


async def test_reads_searches_and_servers_see_the_draft(project, model, open_agent):
    model.script(
        call("bash", command="mv lib.py words.py && sed -i s/lib/words/ app.py"),
        call("read_file", path="words.py"),
        call("search", pattern="def greet"),
        call("lsp", action="diagnostics"),
        call("lsp", action="rename", symbol="greet", new_name="hello"),
        call("bash", command="python3 app.py; ls"),
    )
    async with open_agent(PY, lambda question: False, permissions="draft", lsp={"servers": [{"name": "ty"}]}) as agent:
        await agent.complete("Go")
    moved, read, found, problems, renamed, ran = results(model)
    assert "lib.py → words.py" in moved and "no new errors" in moved
    assert "def greet" in read and "words.py:1" in found and "lib.py" not in found
    assert "is clean" in problems
    assert renamed.startswith("renamed to hello: 3 edit(s) in 2 file(s)") and "no new errors" in renamed
    assert ran.startswith("1\n") and "lib.py" not in ran
    assert sorted(file.name for file in project.iterdir()) == ["app.py", "lib.py"]


async def test_ignored_files_and_caches_last_as_long_as_the_draft(project, model, open_agent):
    model.script(
        call("bash", command="mkdir out; echo 1 > out/a; echo 2 > $XDG_CACHE_HOME/b; echo 3 > kept"),
        call("bash", command="cat out/a $XDG_CACHE_HOME/b"),
    )
    async with open_agent({".gitignore": "out/\n"}, permissions="draft") as agent:
        await agent.complete("Go")
    assert results(model)[1].startswith("1\n2\n")
    assert sorted(file.name for file in project.iterdir()) == [".gitignore", "kept"]
    assert "lasts only as long as the draft" in model.requests[0]["messages"][-1]["content"]


async def test_commands_get_no_secret_and_deny_rules_hold(project, home, model, open_agent, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "made-up-1")
    (home / "note").write_text("made-up-2")
    files = {".env": "made-up-3", "private/a": "made-up-4", "locked": "old"}
    model.script(
        call("bash", command="echo $SOME_TOKEN; cat ~/note .env private/a; echo new > locked; echo new > free"),
        call("bash", command="cat locked"),
        call("bash", command="rm free"),
    )
    rules = {"deny": ["read_file(private/**)", "edit_file(locked)", "bash(rm *)"]}
    async with open_agent(files, permissions="draft", rules=rules) as agent:
        await agent.complete("Go")
    first, second, third = results(model)
    assert "made-up" not in first and "left out of the draft: locked" in first
    assert second.startswith("old") and third.startswith("denied:")
    assert agent.questions[0].change.paths == ["free"]


@pytest.mark.parametrize("keys", [{}, {"sandbox": {"enabled": False}}])
async def test_a_real_command_asks_after_the_draft_so_far(project, model, open_agent, keys):
    model.script(WRITE, call("bash", command="cat new.txt > copy.txt", sandbox=bool(keys)))
    async with open_agent(permissions="draft", **keys) as agent:
        await agent.complete("Go")
    assert [question.tool for question in agent.questions] == ["draft", "bash"]
    assert (project / "copy.txt").read_text() == "new\n"


async def test_a_real_command_does_not_run_while_the_draft_is_kept(project, model, open_agent):
    model.script(WRITE, call("bash", command="touch ran", sandbox=False))
    async with open_agent((), lambda question: question.tool == "bash", permissions="draft") as agent:
        await agent.complete("Go")
    assert results(model)[1].startswith("denied:") and not list(project.iterdir())


async def test_a_reason_goes_back_to_the_model_in_the_same_turn(project, model, open_agent):
    answers = iter([Decision(False, reason="shout it"), True])
    model.script(WRITE, say("Done."), call("edit_file", path="new.txt", old_text="new", new_text="NEW"))
    async with open_agent((), lambda question: next(answers), permissions="draft") as agent:
        await agent.complete("Go")
    assert "shout it" in model.requests[2]["messages"][-1]["content"]
    assert (project / "new.txt").read_text() == "NEW\n"


async def test_later_work_on_the_disk_is_merged_or_stops_the_draft(project, model, open_agent):
    model.script(call("edit_file", path="a.txt", old_text="1", new_text="one"))
    answers = iter([False, True])
    async with open_agent({"a.txt": "1\n2\n3\n4\n"}, lambda question: next(answers), permissions="draft") as agent:
        await agent.complete("Go")
        (project / "a.txt").write_text("uno\n2\n3\n4\n")
        assert "a.txt was changed since" in (await drafts.review(agent, ignore)).text
        (project / "a.txt").write_text("1\n2\n3\nfour\n")
        await drafts.review(agent, ignore)
    assert (project / "a.txt").read_text() == "one\n2\n3\nfour\n"


async def test_undo_takes_a_step_out_of_the_draft_and_out_of_its_commands(model, open_agent):
    model.script(WRITE, call("bash", command="echo more >> new.txt"), say("Done."), call("bash", command="cat new.txt"))
    async with open_agent((), lambda question: False, permissions="draft") as agent:
        await agent.complete("Go")
        assert await drafts.step_back(agent, ignore, whole_turn=False, redo=False)
        await agent.complete("Look")
    assert results(model)[-1] == "new\n[exit code 0]"


async def test_a_draft_survives_a_restart_and_belongs_to_one_process(project, model, open_agent):
    model.script(WRITE)
    async with open_agent((), None, permissions="draft") as agent:
        await agent.complete("Go")
        assert "open in another mm" in run_mm(project, "draft", "discard").stderr
    async with open_agent(permissions="draft", resume="") as agent:
        assert agent.workspace.draft.change.paths == ["new.txt"]


def test_mm_draft_ends_what_nobody_was_there_to_review(project, model):
    lay(project, PY)
    config = agent_file(project, model, permissions="draft")
    for action in ("discard", "apply"):
        model.script(call("edit_file", path="lib.py", old_text="greet()", new_text="greet(name)"), say("Done."))
        done = run_mm(project, "--config", config, "-p", "Go")
        assert done.returncode == 0 and "mm draft apply" in done.stderr
        shown = run_mm(project, "draft").stdout
        assert "+def greet(name):" in shown and "would add 1 error(s)" in shown
        assert json.loads(run_mm(project, "draft", "--json").stdout)["verdict"]["clean"] is False
        assert (project / "lib.py").read_text() == PY["lib.py"]
        assert run_mm(project, "draft", action).returncode == 0
        assert "there is no draft" in run_mm(project, "draft").stderr
    assert "greet(name)" in (project / "lib.py").read_text()
    run_mm(project, "undo", "--apply")
    assert (project / "lib.py").read_text() == PY["lib.py"]


async def test_a_trial_is_applied_and_not_run_again(project, model, open_agent):
    async def try_first(question):
        trial = await question.trial()
        assert trial.change.paths == ["when"] and not list(project.iterdir())
        seen.append(trial.change.files[0].after)
        return True

    seen = []
    model.script(call("bash", command="date +%N > when"))
    async with open_agent((), try_first) as agent:
        await agent.complete("Go")
        assert agent.history.made[0].change.paths == ["when"]
    assert [(project / "when").read_text()] == seen


def test_the_shell_refuses_a_refactoring_that_fails_a_test(project):
    test = "import lib\n\n\ndef test_name():\n    assert lib.greet.__name__ == 'greet'\n"
    lay(project, PY | {"test_lib.py": test})
    done = run_mm(project, "lsp", "rename", "greet", "hello", "--test", "--apply")
    assert done.returncode == 1 and "tests: 1 newly failing (test_lib.py::test_name)" in done.stdout
    assert (project / "lib.py").read_text() == PY["lib.py"]
    done = run_mm(project, "refactor", "signature", "greet", "loud", "--argument", "loud=True", "--test", "--apply")
    assert done.returncode == 0 and "tests: 1 passed" in done.stdout
    assert "greet(True)" in (project / "app.py").read_text()


async def test_the_commands_of_one_reply_are_one_question_where_they_are_all_shown(project, model, open_agent):
    for joins, asked in ((True, [("touch b",)]), (False, [(), ()])):
        model.script(calls(call("bash", command="touch a"), call("bash", command="touch b")), say("Done."))
        async with open_agent() as agent:
            agent.joins_commands = joins
            await agent.complete("Go")
        assert [question.further_commands for question in agent.questions] == asked
        assert (project / "b").exists()


@pytest.mark.parametrize("scope", ["prefix", "saved_prefix"])
async def test_always_can_be_for_a_prefix(model, open_agent, scope):
    commands = ["git status -s", "git status", "git status; touch a", "git status > a", "git stash", "A=1 git status"]
    model.script(*(call("bash", command=command) for command in commands))
    async with open_agent((), lambda question: Decision(True, scope if question.prefix else None)) as agent:
        await agent.complete("Go")
    assert [question.command for question in agent.questions] == [commands[0], *commands[2:]]
    assert agent.questions[0].prefix == "git status *"

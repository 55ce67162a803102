from mm_tui.values.events import CallChecked
from tests.support.agents import TY
from tests.support.model import call, say
from tests.support.projects import GREET, lay


async def test_a_turn_with_an_edit_a_question_and_a_command(project, model, converse):
    lay(project, GREET["python"])
    talk = converse(lsp=TY)

    async def look_then_allow(question):
        assert (project / "main.py").read_text() == GREET["python"]["main.py"]
        assert [str(error.location) for error in question.verdict.added] == ["main.py:7:11", "other.py:5:12"]
        return True

    ending = await talk.turn(
        call("read_file", path="main.py"),
        call("edit_file", path="main.py", old_text="name: str)", new_text="name: str, lang: str)"),
        call("bash", command="grep -c lang main.py"),
        say("Added."),
        answers=[look_then_allow, True],
    )

    assert (ending.stop_reason, ending.text) == ("end_turn", "Added.")
    assert (ending.recap.commands, ending.recap.files_changed) == (1, 1)
    assert [(question.tool, question.kind) for question in talk.questions] == [
        ("edit_file", "edit"),
        ("bash", "execute"),
    ]
    assert talk.heard(CallChecked)[0].verdict.headline() == "would add 2 error(s)"
    told = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert told[1].startswith("edited main.py\nadded 2 error(s):\nmain.py:7:11  error:")
    assert told[2] == "1\n[exit code 0]"
    assert " ".join(event.type for event in talk.events if event.type != "text") == (
        "prompt reply_end tool_call tool_running tool_result "
        "reply_end tool_call tool_change tool_verdict tool_running tool_result "
        "reply_end tool_call tool_running tool_result reply_end turn_end"
    )

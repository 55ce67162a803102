import pytest

from tests.support.agents import TY
from tests.support.model import call, raw_call
from tests.support.projects import GREET, contents, lay


@pytest.fixture
def talk(converse, project):
    lay(project, GREET["python"])
    return converse(lsp=TY)


@pytest.mark.parametrize(
    "step",
    [
        call("definition", symbol="greet"),
        call("lsp.definition", name="greet"),
        call("functions.LSP", action="Definition", symbol="greet()"),
        call("lsp", action="definition", path="greet"),
        call("lsp", action="definition", FilePath="main.py", line="1", column="5", symbol=None),
        raw_call("lsp", '"{\\"action\\": \\"definition\\", \\"symbol\\": \\"greet\\"}"'),
    ],
    ids=lambda step: " ".join(step.calls[0]),
)
async def test_what_can_mean_only_one_thing_is_taken(talk, step):
    assert (await talk.result(step)).text == "main.py:1:5  def greet(name: str) -> str:"


async def test_a_definition_is_read_although_its_path_was_made_up(talk):
    result = await talk.result(call("read_file", path="greet.py", symbol="greet"))
    assert result.text.startswith("[main.py, lines 1-3]\ndef greet(")


async def test_a_query_is_answered_although_its_path_was_made_up_but_a_change_is_not(talk, project):
    result = await talk.result(call("lsp", action="definition", path="greet.py", symbol="greet", line=9))
    assert result.text.split("\n") == [
        "main.py:1:5  def greet(name: str) -> str:",
        "partial: greet.py does not exist, so this is about the whole project",
    ]
    result = await talk.result(call("lsp", action="rename", path="greet.py", symbol="greet", new_name="hi"), True)
    assert (result.status, talk.questions) == ("failed", [])


async def test_an_answer_also_has_what_a_neighbouring_action_would_give(talk, project):
    lay(project, {"cart.py": "class Cart:\n    def put(self):\n        price = 1\n"})
    hover, members, text = await talk.results(
        call("lsp", action="hover", symbol="greet"),
        call("lsp", action="symbols", symbol="Cart"),
        call("lsp", action="references", symbol="Bob"),
    )
    assert hover.text.endswith("\nmain.py:1:5  def greet(name: str) -> str:")
    assert members.text == "cart.py:1:7  class Cart\ncart.py:2:9  method Cart.put"
    assert text.text.endswith('\nit is only text at other.py:5:19  return greet("Bob")')


async def test_a_file_that_is_not_code_is_read_although_a_symbol_was_named(talk, project):
    lay(project, {"terms.txt": "One\nTwo\n"})
    assert (await talk.result(call("read_file", path="terms.txt", symbol="returns", limit=1))).text == "One\nTwo"


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        (call("read_fil", path="a"), "there is no tool read_fil; did you mean read_file?"),
        (raw_call("bash", '{"command": '), 'send them again as {"command": string, "timeout": number (optional)}'),
        (raw_call("bash", "[1]"), "must be one JSON object"),
        (raw_call("bash", "[" * 100_000), "not valid JSON"),
        (call("bash", command=["ls"]), "Expected str, got array for command"),
        (call("write_file", path="a"), "missing required field content"),
        (call("write_file", path="a", file="b", content=""), "has no field file"),
        (call("edit_file", path="main.py", old_txt="greet", new_text=""), "did you mean old_text?"),
        (call("read_file", path="/home/user/main.py"), "does not exist; did you mean main.py?"),
        (call("lsp", action="rename", symbol="greet", new_name="hello everywhere"), "hello everywhere"),
    ],
    ids=lambda value: str(value)[-40:],
)
async def test_the_rest_is_answered_with_the_mend_and_nothing_is_guessed(talk, project, step, answer):
    before = contents(project)
    result = await talk.result(step, True)
    assert (result.status, talk.questions, contents(project)) == ("failed", [], before)
    assert answer in result.text

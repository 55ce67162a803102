"""Pictures of the main screens. After a wanted change: make test ARGS="tests/window --snapshot-update"."""

from dataclasses import replace

import pytest

from tests.support.model import call, say
from tests.support.projects import lay
from tests.support.window import User, make_window

ANSWER = """It is used in **two** files, first at `main.py:7`.

| file | calls |
|---|--:|
| main.py | 1 |
| other.py | 1 |

```python
print(greet("Ada"))  # 日本語
```
"""


async def answer(user, model):
    model.script(call("lsp", action="references", symbol="greet"), say(ANSWER))
    await user.send("Who uses greet?")
    await user.sees("4,061 tokens")


async def card(user, model):
    model.script(call("edit_file", path="main.py", old_text="name: str)", new_text="name: str, lang: str)"))
    await user.send("Give greet a language.")
    await user.sees("would add 2 error(s)", "press one of the keys above")


async def review(user, model):
    model.script(call("lsp", action="rename", symbol="greet", new_name="hello"))
    await user.send("Rename greet to hello.")
    await user.sees("no new errors", "y apply")


async def side_by_side(user, model):
    await review(user, model)
    await user.press("s")


async def renamed(user, model):
    await review(user, model)
    await user.press("y")
    await user.sees("2 files changed")


async def results(user, model):
    await user.browse("/refs greet")
    await user.sees("greet · references", "esc prompt")


async def problems(user, model):
    lay(user.app.settings.project, {"bad.py": "from main import greet\n\ngreet(1)\nprint(nope)\n"})
    await user.browse("/diag bad.py")
    await user.sees("2 errors", "esc prompt")


async def outline(user, model):
    await user.browse("/outline main.py")
    await user.sees("2 symbols", "esc prompt")


async def changes(user, model):
    await renamed(user, model)
    await user.press("f2", "shift+tab", "shift+tab")
    await user.sees("This conversation")


async def servers(user, model):
    await results(user, model)
    user.app.session.agent.servers.servers[0].log.clear()  # it holds times
    await user.press("shift+tab")
    await user.sees("log of ty")


async def opening(user, model):
    await user.sees("/refs ")
    await user.type("x")  # which starts the language server


async def draft(user, model):
    model.script(call("edit_file", path="main.py", old_text="Hello", new_text="Hi"))
    await user.send("/permissions draft")
    await user.idle()
    await user.send("Say hi.")
    await user.sees("no new errors", "y apply")


SCENES = [opening, draft, answer, card, review, side_by_side, renamed, results, problems, outline, changes, servers]


@pytest.mark.parametrize(("size", "theme"), [((120, 40), "dark"), ((80, 24), "light")], ids=["wide", "narrow"])
@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.__name__)
def test_looks(snap_compare, shop, model, scene, size, theme):
    script = model.script
    model.script = lambda *steps: script(*(replace(step, prompt_tokens=2000) for step in (*steps, say("Done"))))

    async def play(pilot):
        await pilot.app.ready.wait()
        user = User(pilot)
        await user.until(lambda: user.app.session.welcome.opening.facts["Languages"])
        await scene(user, model)
        await user.until(
            lambda: "ty ready" in user.main._status.rows_of(0)[0].text or pilot.app.screen is not user.main
        )
        await user.no_longer_sees("working")
        user.main.conversation.repaint()

    window = make_window(shop, model, theme=theme, lsp={"servers": [{"name": "ty"}]})
    assert snap_compare(window, terminal_size=size, run_before=play)

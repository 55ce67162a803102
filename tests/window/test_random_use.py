"""Keys, clicks and sizes at random, with a seed. Without a terminal, any fault in the window fails the test."""

import asyncio
import os
import random

import pytest

from mm_tui.window.toolkit.keys import ACTIONS
from tests.support.model import call, calls, say
from tests.support.projects import lay
from tests.support.window import opened

_LEAVING = ("quit", "suspend", "compose", "edit", "interrupt", "palette")
KEYS = [
    key for place in ACTIONS.values() for a in place if a.name not in _LEAVING for key in a.keys.split() if key != "e"
]
LINES = [
    *(
        "go on",
        "/refs greet",
        "/callers greet",
        "/outline main.py",
        "/diag",
        "/rename greet hello",
        "/rename hello greet",
    ),
    *(
        "/undo",
        "/redo turn",
        "/changes",
        "/new",
        "/resume",
        "/rewind",
        "/theme",
        "/symbols e",
        "!echo 日本",
        "/compact",
    ),
    *("/move other.py more.py", "/permissions", "/abort", "@ma", "/"),
]
SIZES = [(120, 40), (80, 24), (40, 10), (160, 50), (12, 5)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MM_RANDOM_RUNS", "3"))))
async def test_no_order_of_keys_and_clicks_breaks_the_window(shop, model, seed):
    chance = random.Random(seed)
    lay(shop, {"empty.py": "", "bad.py": "\tprint(nope, '😀')\r\n", "data.bin": b"\0\xff"})
    steps = [
        say("See `main.py:7`.\n\n| a |\n|---|\n| b |\n\n```py\nx = 1\n```", thought="Hm."),
        call("bash", command="seq 30"),
        calls(call("lsp", action="references", symbol="greet"), call("lsp", action="hover", symbol="welcome")),
        call("lsp", action="rename", symbol="welcome", new_name="salute"),
        calls(
            call("write_file", path="new.py", content=""),
            call("edit_file", path="main.py", old_text="Ada", new_text="Ada "),
        ),
    ]
    model.script(*(chance.choice(steps) for _ in range(200)))
    async with opened(shop, model) as user:
        for _ in range(250):
            width, height = user.app.size
            roll = chance.random()
            if roll < 0.12:
                await user.press("escape")
                await user.paste(chance.choice(LINES))
                await user.press("enter")
            elif roll < 0.16:
                await user.pilot.click(
                    offset=(chance.randrange(width), chance.randrange(height)), times=chance.randint(1, 2)
                )
            elif roll < 0.17:
                await user.pilot.resize_terminal(*chance.choice(SIZES))
            else:
                await user.press(chance.choice(KEYS))
            user.main.last_typed = 0
            user.main.prompt.field.set(user.draft[:2] if roll > 0.9 else "")
            await asyncio.sleep(chance.choice((0, 0, 0.01, 0.05)))
            await user.until(lambda: len(user.lines) == user.app.screen.size.height > 0)

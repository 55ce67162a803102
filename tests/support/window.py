"""Drives the real window without a terminal: keys in, the screen's text out."""

import asyncio
from contextlib import asynccontextmanager

from textual import events

from mm_tui.config.loading import load
from mm_tui.window.app import Window
from tests.support.projects import agent_file

PATIENCE = 60


def make_window(project, model=None, *, resume=None, named=True, **keys):
    file = agent_file(project, model, **keys) if named else None
    return Window(load(project, file), lambda: load(project, file), resume)


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.main = pilot, pilot.app, pilot.app.main

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def draft(self):
        return self.main.prompt.field.text

    async def _post(self, *sent):
        """All at once, as a fast typist's keys arrive over a slow line."""
        done = asyncio.Event()
        for event in sent:
            self.app.post_message(event)
        self.app.call_later(done.set)
        await done.wait()

    async def press(self, *keys):
        await self._post(*(events.Key(key, key if len(key) == 1 else None) for key in keys))

    async def type(self, text):
        await self.press(*("space" if character == " " else character for character in text))

    async def send(self, text):
        await self.type(text)
        await self.press("enter")

    async def paste(self, text):
        await self._post(events.Paste(text))

    async def until(self, holds, what="the condition"):
        for _ in range(PATIENCE * 50):
            if holds():
                return
            await asyncio.sleep(0.02)
        raise AssertionError(f"{what} never held; the screen shows:\n{self.screen}")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts), f"seeing {texts}")

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen, f"not seeing {text!r}")

    async def answer(self, key):
        await self.sees("press one of the keys above")
        await self.press(key)

    async def browse(self, command, *shown):
        """Send a command, and go to its results in the pane."""
        await self.send(command)
        await self.sees("browse these results", *shown)
        await self.press("f2")

    async def idle(self):
        await self.until(lambda: not self.app.session.is_working, "the end of the work")

    def where(self, text):
        y = next(y for y, line in enumerate(self.lines) if text in line)
        return self.lines[y].index(text), y

    async def click(self, text, times=1):
        await self.sees(text)
        await self.pilot.click(offset=self.where(text), times=times)


@asynccontextmanager
async def opened(project, model=None, size=(120, 40), **options):
    window = make_window(project, model, **options)
    async with window.run_test(size=size) as pilot:
        await window.ready.wait()
        user = User(pilot)
        await user.until(lambda: user.main.conversation.lines)
        yield user

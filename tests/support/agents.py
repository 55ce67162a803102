"""An agent on the scripted model, with a person who answers as the test says."""

import asyncio
import io
import subprocess
from collections import deque

import pytest

from mm_tui.agent.permissions import Decision
from mm_tui.api.agent import Agent
from mm_tui.terminal.printing import Printer
from mm_tui.values.events import CallEnded, Notice
from tests.support.model import calls
from tests.support.projects import agent_file

NO_SERVERS = {"servers": []}
TY = {"servers": [{"name": "ty"}]}


async def until(condition):
    """The test's own time-out ends a wait that is in vain."""
    while not condition():
        await asyncio.sleep(0.01)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


class Conversation:
    """Each answer is a bool, a `Decision`, or an async function from the question to either. Then it denies."""

    def __init__(self, project, model, *, resume=None, tools=(), **keys):
        self.model, self.events, self.questions, self.answers = model, [], [], deque()
        self.agent = Agent(
            agent_file(project, model, **{"lsp": NO_SERVERS} | keys), cwd=project, resume=resume, tools=tools
        )
        self.agent.ask = self._ask

    async def _ask(self, question):
        self.questions.append(question)
        answer = self.answers.popleft() if self.answers else False
        answer = await answer(question) if callable(answer) else answer
        return answer if isinstance(answer, Decision) else Decision(answer)

    async def emit(self, event):
        self.events.append(event)

    async def turn(self, *steps, prompt="Go", answers=()):
        """`events` and `questions` are those of the last turn."""
        self.events, self.questions, self.answers = [], [], deque(answers)
        self.model.script(*steps)
        return await self.agent.complete(prompt, on_event=self.emit)

    async def results(self, *steps, answers=()):
        """The results of these calls, made in one reply."""
        await self.turn(calls(*steps), answers=answers)
        ended = {event.call_id: event.result for event in self.heard(CallEnded)}
        return [ended[call_id] for call_id in sorted(ended)]

    async def result(self, step, *answers):
        (result,) = await self.results(step, answers=answers)
        return result

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def printed(self):
        """The last turn, as line mode shows it."""
        printer = Printer(stream := io.StringIO(), stream)
        for event in self.events:
            await printer.emit(event)
        return stream.getvalue()

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.heard(Notice))


@pytest.fixture
async def converse(project, model):
    """Starts conversations in the project. Keywords are keys of the agent file."""
    started = []

    def start(**keys):
        started.append(Conversation(project, model, **keys))
        return started[-1]

    yield start
    for conversation in started:
        await conversation.agent.close()

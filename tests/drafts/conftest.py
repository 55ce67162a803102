import os
import stat

import pytest

from mm_tui.agent import checks
from mm_tui.api.agent import Agent
from tests.support.projects import agent_file, lay


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(checks, "PATIENCE", 200)


@pytest.fixture
def tree():
    """Gives the bytes and the mode of each file, and the target of each link."""

    def tree(folder):
        found = {}
        for parent, _, names in folder.walk():
            for file in (parent / name for name in names):
                state = (
                    os.readlink(file) if file.is_symlink() else (file.read_bytes(), stat.S_IMODE(file.stat().st_mode))
                )
                found[str(file.relative_to(folder))] = state
        return found

    return tree


@pytest.fixture
def open_agent(project, model):
    """`answer` decides each question, and `agent.questions` has them all."""

    def open_agent(files=(), answer=lambda question: True, *, resume=None, **keys):
        def ask(question):
            agent.questions.append(question)
            return answer(question)

        lay(project, dict(files))
        agent = Agent(agent_file(project, model, **keys), cwd=project, on_permission=answer and ask, resume=resume)
        agent.questions = []
        return agent

    return open_agent

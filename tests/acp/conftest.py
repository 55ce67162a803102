import shutil
from contextlib import suppress

import pytest

from tests.support.editor import Editor, Refused
from tests.support.projects import agent_file

QUIET = {"prewarm": False, "servers": [{"name": "ty"}]}


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    """Importing the SDK takes a second, so most tests share one mm, which reads the agent file for each session."""
    shared = {"config": tmp_path_factory.mktemp("acp") / "agent.yaml"}
    yield shared
    if "editor" in shared:
        shared["editor"].hang_up()


@pytest.fixture
def connect(_shared, project, model):
    """Gives the shared editor, with a new session in the project. Keywords are keys of the agent file."""

    def connect(capabilities=None, *, opens=True, **keys):
        shutil.copy(agent_file(project, model, **{"lsp": QUIET} | keys), _shared["config"])
        if "editor" not in _shared or _shared["editor"].process.poll() is not None:
            _shared["editor"] = Editor(_shared["config"].parent, _shared["config"])
        editor = _shared["editor"]
        editor.initialize(capabilities)
        editor.forget()
        if opens:
            editor.open(project)
        return editor

    yield connect
    if editor := _shared.get("editor"):
        for session in editor.sessions:
            with suppress(Refused):
                editor.request("session/close", sessionId=session)
        editor.forget()


@pytest.fixture
def launch(project, model):
    """Starts an mm for this test alone, outside the project."""
    editors = []

    def launch(capabilities=None, **keys):
        editors.append(editor := Editor(project.parent, agent_file(project, model, **{"lsp": QUIET} | keys)))
        editor.hello = editor.initialize(capabilities)
        return editor

    yield launch
    for editor in editors:
        editor.hang_up()
    assert "Traceback" not in "".join(line for editor in editors for line in editor.stderr)

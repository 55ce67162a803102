import pytest

from mm_tui.agent import checks


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a loaded machine a verdict would otherwise come with a later result."""
    monkeypatch.setattr(checks, "PATIENCE", 200)

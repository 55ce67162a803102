import pytest

from tests.support.projects import GREET, lay


@pytest.fixture
def shop(home):
    """A Python project under the test's home, so that the status line reads the same on every run."""
    return lay(home.resolve() / "shop", GREET["python"] | {"README.md": "Call greet to say hello.\n"})

import pytest

from tests.support.agents import converse as converse
from tests.support.programs import require_sandbox


@pytest.fixture(params=[True, False], ids=["sandbox", "no sandbox"])
def sandbox(request):
    """The `sandbox` section of an agent file."""
    if request.param:
        require_sandbox()
    return {"enabled": request.param}

from tests.support.agents import converse  # noqa: F401

"""A long conversation's requests are megabytes each, so none may wait for the garbage collector."""

import gc

import httpx

from mm_tui import Agent
from tests.support.model import call
from tests.support.projects import agent_file


async def test_a_request_is_freed_as_soon_as_it_is_answered(project, model):
    model.script(*(call("search", pattern=f"word{n}") for n in range(20)))
    gc.collect()
    gc.disable()
    try:
        async with Agent(agent_file(project, model), cwd=project) as agent:
            await agent.complete("Go")
            assert sum(isinstance(alive, httpx.Request) for alive in gc.get_objects()) <= 1
    finally:
        gc.enable()

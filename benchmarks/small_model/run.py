"""How often a model reaches the right answer: python benchmarks/small_model/run.py AGENT_FILE {tuning,held_out}"""

import argparse
import asyncio
import json
import re
import shutil
import tempfile
from pathlib import Path

import yaml

from mm_tui import Agent, MmError

HERE = Path(__file__).parent


def sources(folder):
    return {file.name: file.read_text() for file in folder.glob("*.*")}


def is_found(request, results, project):
    expected = sources(HERE / "shop")
    if "renamed" in request:
        old, new = request["renamed"]
        return sources(project) == {name: re.sub(rf"\b{old}\b", new, text) for name, text in expected.items()}
    return sources(project) == expected and any(re.search(request["found"], text, re.MULTILINE) for text in results)


async def attempt(request, model, scratch, *, quick):
    """Whether the tools gave the answer, whether the model then said it, and what happened."""
    project, config = shutil.copytree(HERE / "shop", scratch / "shop"), scratch / "agent.yaml"
    settings = model | {
        "sampling": {"temperature": 0, "max_tokens": 150},
        "maxTurns": 4,
        "permissions": "edits",
        "sessions": {"enabled": False},
        "lsp": {"servers": [{"name": "ty"}]},
    }
    config.write_text(json.dumps(settings))
    results, trail, words = [], [], ""
    async with Agent(config, cwd=project) as agent:
        try:
            async for event in agent.stream(request["ask"]):
                if event.type == "tool_call":
                    trail.append(f"{event.call.name} {event.call.arguments}")
                    words = ""
                elif event.type == "text":
                    words += event.text
                elif event.type == "tool_result":
                    results.append(event.result.text)
                    trail.append(f"  -> {event.result.text[:150]!r}")
                    if quick and is_found(request, results, project):
                        break
        except MmError as error:
            trail.append(str(error))
    found = is_found(request, results, project)
    return found, found and bool(re.search(request.get("said", ""), words, re.IGNORECASE)), [*trail, repr(words)]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent_file", type=Path, help="names the model")
    parser.add_argument("half", choices=["tuning", "held_out"])
    parser.add_argument("--quick", action="store_true", help="stop each turn once a tool has given the answer")
    arguments = parser.parse_args()
    requests = yaml.safe_load((HERE / "requests.yaml").read_text())[arguments.half]
    model = yaml.safe_load(arguments.agent_file.read_text())
    found_total = said_total = 0
    for request in requests:
        with tempfile.TemporaryDirectory() as scratch:
            found, said, trail = await attempt(request, model, Path(scratch), quick=arguments.quick)
        found_total, said_total = found_total + found, said_total + said
        print(
            f"{'said' if said else 'found' if found else 'MISSED':7}{request['ask']}", *trail, sep="\n    ", flush=True
        )
    print(f"a tool gave the answer: {found_total} of {len(requests)}")
    if not arguments.quick:
        print(f"and the model said it: {said_total} of {len(requests)}")


if __name__ == "__main__":
    asyncio.run(main())

"""How often a model reaches the right answer: python -m benchmarks.small_model.run AGENT_FILE SET"""

import argparse
import asyncio
import json
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import yaml

from benchmarks.interfaces import download
from mm_tui import Agent, MmError

HERE = Path(__file__).parent


def lay_project(name, folder):
    """`name` is that of the sample here, or a release on PyPI."""
    if name == "shop":
        return shutil.copytree(HERE / name, folder)
    zipfile.ZipFile(download(name)).extractall(folder)
    shutil.rmtree(next(folder.glob("*.dist-info")))
    return folder


def sources(folder):
    return {file.relative_to(folder): file.read_text() for file in folder.rglob("*.*")}


def is_found(request, results, before, after):
    if "renamed" not in request:
        return after == before and any(re.search(request["found"], text, re.MULTILINE) for text in results)
    old, new = request["renamed"]  # mentions in comments keep the old name
    is_only_change = all(re.sub(rf"\b{new}\b", old, after[name]) == text for name, text in before.items())
    return after != before and after.keys() == before.keys() and is_only_change


async def attempt(request, name, model, scratch, *, quick):
    """Whether the tools gave the answer, whether the model then said it, and what happened."""
    project, config = lay_project(name, scratch / "project"), scratch / "agent.yaml"
    before = sources(project)
    settings = model | {
        "sampling": {"max_tokens": 150},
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
                    if quick:
                        break
        except MmError as error:
            trail.append(str(error))
    found = is_found(request, results, before, sources(project))
    return found, found and bool(re.search(request.get("said", ""), words, re.IGNORECASE)), [*trail, repr(words)]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent_file", type=Path, help="names the model")
    parser.add_argument("set", choices=[file.stem for file in HERE.glob("*.yaml")])
    parser.add_argument("--quick", action="store_true", help="count only the first call of each turn")
    arguments = parser.parse_args()
    chosen = yaml.safe_load((HERE / f"{arguments.set}.yaml").read_text())
    requests = chosen["requests"]
    model = yaml.safe_load(arguments.agent_file.read_text())
    found_total = said_total = 0
    for request in requests:
        with tempfile.TemporaryDirectory() as scratch:
            found, said, trail = await attempt(request, chosen["project"], model, Path(scratch), quick=arguments.quick)
        found_total, said_total = found_total + found, said_total + said
        print(
            f"{'said' if said else 'found' if found else 'MISSED':7}{request['ask']}", *trail, sep="\n    ", flush=True
        )
    print(f"a tool gave the answer: {found_total} of {len(requests)}")
    if not arguments.quick:
        print(f"and the model said it: {said_total} of {len(requests)}")


if __name__ == "__main__":
    asyncio.run(main())

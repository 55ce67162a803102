"""`mm init`: writes an agent file for what it finds."""

import json
import os
from pathlib import Path

from mm_tui.api import choice
from mm_tui.api.survey import Language, survey
from mm_tui.api.wiring import open_workspace
from mm_tui.config import trust
from mm_tui.config.folders import AGENT_FILE
from mm_tui.config.schema import Config, LspConfig
from mm_tui.lsp.client.pool import Pool
from mm_tui.system.processes import ProcessManager
from mm_tui.values.errors import MmError, UsageError
from mm_tui.values.words import printable
from mm_tui.workspace.text import create

_TEMPLATE = """\
# mm's agent file. Every key is optional. After a change to it, run `mm trust`.

{model}

# ask | draft | edits | allow | readonly
permissions: {permissions}

rules:
  # These run without asking. A rule must cover every part of a command.
  # `git diff *` and `git log *` are not here, since their --output option writes files.
  allow:
    - bash(git status *)
    - bash(git diff)
    - bash(git diff --staged)
    - bash(git diff --stat)
    - bash(git log --oneline)
    - bash(git branch)
  # These are refused in every mode.
  # deny:
  #   - bash(git push*)
  #   - read_file(secrets/**)

{servers}
"""
_OTHER_MODELS_LISTED = 8


async def run(folder: Path, overrides: dict[str, str]) -> int:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    project = folder.resolve()
    file = project / AGENT_FILE
    if os.path.lexists(file):
        raise MmError(f"{AGENT_FILE} exists already, and is left as it is")

    chosen, others = await _models(overrides)
    workspace = open_workspace(project, ProcessManager(), Config())
    found = await survey(Pool(workspace, LspConfig(), trusted=trust.folder_is_trusted(project)))
    text = _TEMPLATE.format(
        model=_model_lines(chosen, others),
        permissions=overrides.get("permissions", "ask"),
        servers=_server_lines(found),
    )
    create(file, text)
    trust.trust_agent_file(project)

    lines = [
        f"wrote {AGENT_FILE}",
        f"model: {' '.join(chosen.values()) or 'none is running here; name one in the file'}",
        f"language servers: {', '.join(it.entry.name for it in found if not it.gap) or 'none needed yet'}",
        *(it.gap for it in found if it.gap),
        "next: mm doctor tries them, and mm opens the window",
    ]
    print(printable("\n".join(lines)))
    return 0


async def _models(overrides: dict[str, str]) -> tuple[dict[str, str], list[choice.Choice]]:
    """The keys that choose a model, and the other models at hand. A hosted one is never chosen for the user."""
    chosen = {key: value for key, value in overrides.items() if key != "permissions"}
    if "provider" in chosen:
        return chosen, []
    offers = await choice.at_hand()
    best = next((found for found, hosted in offers if not hosted and chosen.get("model") in (None, found.model)), None)
    if best:
        chosen = {"provider": best.provider, "model": best.model} | (
            {"baseUrl": best.base_url} if best.base_url else {}
        )
    return chosen, [found for found, _ in offers if found is not best]


def _model_lines(chosen: dict[str, str], others: list[choice.Choice]) -> str:
    # A server names its models, and a name must stay text: JSON's quoting is YAML's too.
    lines = [f"{key}: {value if key == 'provider' else json.dumps(value)}" for key, value in chosen.items()]
    if "provider" not in chosen:
        lines = ["# With no provider, mm looks for a local server at each start.", "# provider: ollama", *lines]
    elif chosen["provider"] == "openai-compatible" and "baseUrl" not in chosen:
        lines.append("# baseUrl: http://127.0.0.1:8080/v1  # this provider needs one")
    lines += [
        f"# Also at hand: provider {it.provider}, model {json.dumps(it.model)}" for it in others[:_OTHER_MODELS_LISTED]
    ]
    return "\n".join(lines)


def _server_lines(found: list[Language]) -> str:
    """No list is written, since it would shut out a server that is installed later."""
    lines = [f"# Found {it.gap}" if it.gap else f"# Found {it.entry.name}, for {it.title}" for it in found]
    return "\n".join([*lines, "# With no lsp.servers, mm uses each language server that it knows and finds."])

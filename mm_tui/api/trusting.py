"""The question of trust, for the front ends that can ask it."""

from dataclasses import dataclass
from pathlib import Path

from mm_tui.api.agent import Agent
from mm_tui.config import trust
from mm_tui.config.loading import Settings
from mm_tui.values.errors import NeedsTrust, UsageError


@dataclass(frozen=True)
class TrustQuestion:
    title: str
    lines: list[str]
    """What a yes would let happen."""
    project: Path
    fingerprint: str

    def grant(self) -> None:
        if self.fingerprint != trust.fingerprint(self.project):
            raise UsageError("the agent file changed while the question was open, so it is not trusted")
        trust.trust(self.project)


def about_agent_file(settings: Settings) -> TrustQuestion | None:
    """Raises `UsageError` if the file that was found is broken."""
    if not (file := settings.ignored_file):
        return None
    fingerprint = trust.fingerprint(settings.project)
    lines = [*(f"{file.name} {line}" for line in trust.consequences(file)), trust.SERVERS_MAY]
    return TrustQuestion(f"Trust this folder and its {file.name}?", lines, settings.project, fingerprint)


def about_servers(agent: Agent) -> TrustQuestion | None:
    """Once a language server has been held back. A yes would cover an agent file too, so that is asked about first."""
    pool = agent.servers
    held_back = [s for s in pool.servers if s.entry.trust_helps or isinstance(s.failure, NeedsTrust)]
    if pool.trusted or not held_back or agent.settings.ignored_file:
        return None
    lines = [
        *(str(s.failure or f"{s.name}: {s.entry.weakness}") for s in held_back),
        f"if trusted, {trust.SERVERS_MAY}",
    ]
    return TrustQuestion("Trust this folder, for fuller answers?", lines, agent.cwd, trust.fingerprint(agent.cwd))

"""The first moments in a folder: finding a model, and asking for trust where that makes a difference."""

import asyncio
from typing import TYPE_CHECKING

from mm_tui.api import choice
from mm_tui.api.agent import Agent
from mm_tui.config import trust
from mm_tui.values.errors import ModelError, UsageError
from mm_tui.window.entries import Note, Offer
from mm_tui.window.rows import Runs

if TYPE_CHECKING:
    from mm_tui.window.session import Session

_SERVERS_MAY_RUN = "language servers may run its build scripts and its own tools"


class Onboarding:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._offer: Offer | None = None

    def tips(self) -> list[Runs]:
        if self._session.agent.history.records:
            return []
        hint = self._session.window.keymap.hint
        typed = ("/refs NAME", "who uses it"), ("/rename OLD NEW", "with a review"), ("/diag", "errors")
        commands: list[Runs] = [[(command, "accent bold"), (f" {words}", "muted")] for command, words in typed]
        return [hint("pane", "browse files"), hint("symbols", "find a symbol"), *commands]

    async def begin(self) -> None:
        session = self._session
        if ignored := session.agent.settings.ignored_file:
            try:
                lines = [f"{ignored.name} {line}" for line in trust.consequences(ignored)]
                await self._ask_for_trust(f"Trust this folder and its {ignored.name}?", [*lines, _SERVERS_MAY_RUN])
            except UsageError as error:
                session.conversation.add(Note(str(error), "error"))
        agent = session.agent
        try:
            model = agent.model or await agent.find_model(session.emit)
            agent.warnings += await model.inspect() if model.provider != "local" else []
        except ModelError:
            hosted = [found.provider for found, _ in await choice.at_hand()]
            offer = f"There is a key for {', '.join(dict.fromkeys(hosted))}: /model lets you use it." if hosted else ""
            session.conversation.add(Note(f"{offer or choice.NO_MODEL} Browsing, renaming and undo work without one."))
        session.refresh()

    def offer_trust_if_it_helps(self) -> None:
        session = self._session
        pool = session.agent.parts.pool
        if self._offer or pool.trusted or session.is_working:
            return
        held_back = [s for s in pool.servers if s.entry.weakness or (s.failure and s.entry.runs_project_code)]
        if reasons := [f"{server.name}: {server.entry.weakness or server.failure}" for server in held_back]:
            self._offer = Offer("", ())
            session.spawn(
                self._ask_for_trust("Trust this folder, for fuller answers?", [*reasons, f"then {_SERVERS_MAY_RUN}"])
            )

    def withdraw(self) -> None:
        """Going on without an answer means not now."""
        if self._offer and self._session.asker.entry is self._offer:
            self._session.asker.answer("deny")

    async def _ask_for_trust(self, title: str, lines: list[str]) -> None:
        session, old = self._session, self._session.agent
        offer = self._offer = Offer(title, lines)
        shown = trust.fingerprint(old.cwd)
        session.conversation.add(offer)
        is_trusted = await session.asker.choose(offer, lambda: {"allow": "trust", "deny": "not now"}) == "allow"
        if is_trusted and shown != trust.fingerprint(old.cwd):
            raise UsageError("the agent file changed while the question was open, so it is not trusted")
        offer.answer = "trusted" if is_trusted else "not trusted; mm trust does it later"
        session.conversation.update(offer)
        if is_trusted:
            trust.trust(old.cwd)
            settings, store = session.window.reload_settings(), old.history.store
            if not old.settings.ignored_file:
                old.settings = settings
                old.parts.pool.set_trusted(True)
                return
            resume = old.history.id if store and store.exists else None
            await old.close()
            session.adopt(await asyncio.to_thread(Agent, settings, resume=resume))

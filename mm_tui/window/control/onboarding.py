"""The first moments in a folder: finding a model, and asking for trust where that makes a difference."""

import asyncio
import re

from mm_tui.api import choice, commands, trusting
from mm_tui.api.agent import Agent
from mm_tui.values.errors import ModelError
from mm_tui.values.results import ToolResult
from mm_tui.window.control.session import Session
from mm_tui.window.conversation.entries import Note, Offer
lazy from mm_tui.api.installing import installation_of


class Onboarding:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._has_asked_for_trust = False
        self._offered: set[str] = set()
        self._missing: tuple[str, str] | None = None
        """A server that a call lacked, and the command to run again once it is there."""

    async def begin(self) -> None:
        session = self._session
        with session.window.guard():
            if question := trusting.about_agent_file(session.agent.settings):
                await self._ask_for_trust(question)
        await asyncio.gather(self._look_around(), self._find_model())
        session.refresh()

    async def _look_around(self) -> None:
        session = self._session
        await session.welcome.look_around(session.agent)
        session.refresh()

    def note_missing_server(self, result: ToolResult, command: str) -> None:
        doubts = " ".join([*result.partial, *(result.verdict.unchecked if result.verdict else ())])
        hint = re.search(
            r", or mm servers install ([\w-]+)\)", doubts or (result.status == "failed" and result.text) or ""
        )
        if hint and not command.startswith("!") and (command or hint[1] not in self._offered):
            self._missing = hint[1], command if result.status == "failed" else ""

    async def _offer_server(self, name: str, command: str) -> None:
        session, installation = self._session, installation_of(name)
        self._offered.add(name)
        offer = Offer(f"Install a language server for {installation.entry.title}?", [installation.shown])
        if not await self._is_accepted(offer, "install", "not now; /servers asks again"):
            return

        async def install() -> None:
            await commands.install_server(session.agent, session, installation)
            await self._look_around()
            if command:
                session.submit(command)

        session.run_own(install())

    async def _find_model(self) -> None:
        session, agent = self._session, self._session.agent
        if agent.config.provider == "local":
            return await self._offer_download()
        try:
            agent.warnings += await (agent.model or await agent.find_model(session.emit)).inspect()
        except ModelError:
            hosted = ", ".join(dict.fromkeys(found.provider for found, _ in await choice.at_hand()))
            if hosted:
                session.conversation.add(Note(f"There is a key for {hosted}: pick it with /model."))
        return None

    async def _offer_download(self) -> None:
        session = self._session
        if wanted := commands.download_to_offer(session.agent.config):
            offer = Offer(f"Download {wanted.name}?", [commands.about_download(wanted)])
            if await self._is_accepted(offer, "download", "not now; /model asks again"):
                session.start_turn(commands.fetch_model(session.agent, session, wanted))

    async def _is_accepted(self, offer: Offer, yes: str, no: str) -> bool:
        session = self._session
        session.conversation.add(offer)
        is_accepted = await session.asker.choose(offer, lambda: {"allow": yes, "deny": "not now"}) == "allow"
        offer.answer = f"yes, {yes}" if is_accepted else no
        session.conversation.update(offer)
        return is_accepted

    def offer_what_helps(self) -> None:
        session = self._session
        if self._missing and not session.is_working:
            missing, self._missing = self._missing, None
            session.spawn(self._offer_server(*missing))
        elif not (self._has_asked_for_trust or session.is_working) and (
            question := trusting.about_servers(session.agent)
        ):
            self._has_asked_for_trust = True
            session.spawn(self._ask_for_trust(question))

    async def _ask_for_trust(self, question: trusting.TrustQuestion) -> None:
        session, old = self._session, self._session.agent
        offer = Offer(question.title, question.lines)
        if not await self._is_accepted(offer, "trust", "not trusted; mm trust does it later"):
            return
        question.grant()
        settings, store = session.window.reload_settings(), old.history.store
        if old.settings.ignored_file:
            resume = old.history.id if store and store.exists else None
            await old.close()
            session.adopt(await asyncio.to_thread(Agent, settings, resume=resume))
        else:
            old.settings = settings
            old.servers.set_trusted(True)

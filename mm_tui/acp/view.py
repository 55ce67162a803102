"""One conversation as the editor sees it: events become updates, and questions become permission requests."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from acp import RequestError, schema
from acp.connection import Connection

from mm_tui.acp.cards import DECISIONS, Card, image_block, options
from mm_tui.acp.editor import Editor
from mm_tui.acp.files import EditorFiles
from mm_tui.agent.permissions import Decision, Question
from mm_tui.api import wording
from mm_tui.api.agent import Agent
from mm_tui.api.commands import Option
from mm_tui.api.replay import replay
from mm_tui.api.stdio import Json, log
from mm_tui.values import events
from mm_tui.values.changes import ChangeSet
from mm_tui.values.errors import ToolError
from mm_tui.values.messages import UserMessage
from mm_tui.values.results import Plan
from mm_tui.values.words import fenced
from mm_tui.workspace.diff import unified

LIVE_OUTPUT_SECONDS = 0.1


class View:
    """Also the `CommandHost` of slash commands."""

    def __init__(self, session_id: str, agent: Agent, connection: Connection, editor: Editor) -> None:
        self.session_id, self._agent, self._connection, self._editor = session_id, agent, connection, editor
        self.answers_command = False
        """Whatever mm itself says is then the answer."""
        reads, writes = editor.reads_files, editor.writes_files
        self._files = EditorFiles(agent.workspace, self.request, self.emit, reads=reads, writes=writes)
        if reads or writes:
            agent.workspace.real_files = self._files
        self._cards: dict[str, Card] = {}
        self._card_count = 0
        self._live: dict[str, asyncio.Task[None]] = {}
        self._has_spoken = self._is_new_paragraph = self._is_replaying = False

    async def update(self, kind: str, fields: Json) -> None:
        with suppress(ConnectionError):  # the client is gone, and the turn is about to be cancelled
            update = {"sessionUpdate": kind, **fields}
            await self._connection.send_notification("session/update", {"sessionId": self.session_id, "update": update})

    async def request(self, method: str, params: Json) -> Any:
        return await self._connection.send_request(method, {"sessionId": self.session_id, **params})

    def begin_turn(self) -> None:
        self._has_spoken = self._is_new_paragraph = False

    async def replay(self) -> None:
        prompts = (record for record in self._agent.history.records if isinstance(record, UserMessage))
        self._is_replaying = True
        try:
            for event in replay(self._agent):
                await (self._repeat(next(prompts)) if isinstance(event, events.Prompted) else self.emit(event))
        finally:
            self._is_replaying = False
        await self._usage()

    async def emit(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                await self._say(event.text)
            case events.ThoughtDelta():
                await self.update("agent_thought_chunk", _chunk(event.text))
            case events.ReplyEnded():
                self._is_new_paragraph = True
                await self._usage()
            case events.CallStarted():
                await self._announce(event)
            case events.CallProposed() | events.CallChecked() | events.CallRunning() | events.CallOutput():
                await self._progress(event)
            case events.CallEnded():
                card = self._cards[event.call_id]
                self._files.call_ended(card.id)
                if live := self._live.pop(card.id, None):
                    live.cancel()
                await self.update("tool_call_update", card.ending(event.result))
                if isinstance(plan := event.result.data, Plan):
                    entries = [{"content": it.text, "status": it.status, "priority": "medium"} for it in plan.steps]
                    await self.update("plan", {"entries": entries})
                if self.answers_command and card.call.call.id.startswith(
                    "own-"
                ):  # editors fold a card, or show none of its text
                    await self._paragraph(fenced(card.words))
            case events.Notice():
                await self._notice(event)
            case events.TurnEnded():
                if event.stop_reason == "end_turn" and not event.text.strip():  # or the editor would seem to hang
                    await self._notice(events.Notice("the model ended its turn without an answer", "warning"))
                log(wording.recap_line(event.recap))

    async def ask(self, question: Question) -> Decision | None:
        """None if the client stopped the turn instead of answering."""
        card, offered = self._cards[question.call.id], options(question)
        shown = card.asking(question)
        if not self._editor.shows_card_text and card.details:
            await self._paragraph(card.details)
        try:
            reply = await self.request("session/request_permission", {"toolCall": shown, "options": offered})
            outcome = schema.RequestPermissionResponse.model_validate(reply).outcome
        except ConnectionError:
            return None
        except RequestError, ValueError:
            return Decision(False, reason="the editor could not ask them")
        finally:
            card.question = None
        if not isinstance(outcome, schema.AllowedOutcome):
            return None
        is_offered = any(option["optionId"] == outcome.option_id for option in offered)
        return DECISIONS[outcome.option_id] if is_offered else Decision(False)

    async def interview(self, question: str, options: Sequence[str]) -> str | None:
        """The options are those of a permission request. Other words come with the user's next prompt."""
        await self._paragraph(_escaped(question))
        if not options:
            return None
        offered = [{"optionId": str(n), "name": option, "kind": "allow_once"} for n, option in enumerate(options)]
        offered.append({"optionId": "other", "name": "Answer in the chat", "kind": "reject_once"})
        asking = [card.id for card in self._cards.values() if card.call.call.name == "ask_user" and not card.result]
        self._card_count += 1
        call = {"toolCallId": asking[-1] if asking else f"question-{self._card_count}", "title": question}
        if not asking:
            await self.update("tool_call", call | {"kind": "other", "status": "pending"})
        try:
            reply = await self.request("session/request_permission", {"toolCall": call, "options": offered})
            outcome = schema.RequestPermissionResponse.model_validate(reply).outcome
        except ConnectionError, RequestError, ValueError:
            return None
        finally:
            if not asking:
                await self.update("tool_call_update", {"toolCallId": call["toolCallId"], "status": "completed"})
        chosen = outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else ""
        return {str(number): option for number, option in enumerate(options)}.get(chosen)

    async def choose(self, title: str, options: Sequence[Option]) -> str | None:
        rows = ["  ".join(dict.fromkeys(filter(None, (o.value, o.label, o.detail)))) for o in options]
        await self._paragraph(f"{title} Send the command again with one of these:\n\n" + fenced("\n".join(rows)))
        return None

    async def show_diff(self, change: ChangeSet) -> None:
        await self._paragraph(fenced(unified(change), "diff"))

    async def show_conversation(self, draft: str = "") -> None:
        if draft:
            await self._paragraph(f"The model has forgotten this prompt and all after it:\n\n{fenced(draft)}")
        else:
            await self._paragraph("A new conversation begins here: the model has forgotten what stands above.")
        await self._usage()

    async def _repeat(self, prompt: UserMessage) -> None:
        self.begin_turn()
        if prompt.text:
            await self.update("user_message_chunk", _chunk(prompt.text))
        for image in prompt.images:
            await self.update("user_message_chunk", {"content": image_block(image)})

    async def _announce(self, call: events.CallStarted) -> None:
        self._card_count += 1
        name = call.call.id  # some model servers give every call the same
        card = Card(f"{name}-{self._card_count}" if name in self._cards else name, call, self._agent.cwd)
        self._cards[name] = card
        if not self._is_replaying:
            log(wording.tool_line(call))
        announcement = card.announcement()
        for location in () if self._is_replaying else announcement["locations"]:
            with suppress(ToolError):
                self._files.watch(self._agent.workspace.project.path_of(location["path"]))
        await self.update("tool_call", announcement)

    async def _progress(
        self, event: events.CallProposed | events.CallChecked | events.CallRunning | events.CallOutput
    ) -> None:
        if not (card := self._cards.get(event.call_id)):
            return
        match event:
            case events.CallProposed():
                card.change = event.change
            case events.CallChecked():
                card.verdict = event.verdict
                if card.question or card.result:  # late, so no other message will carry it
                    await self.update("tool_call_update", card.body())
            case events.CallRunning():
                if card.call.kind in ("execute", "other"):
                    self._files.command_began(card.id)
                await self.update("tool_call_update", {"toolCallId": card.id, "status": "in_progress"})
            case events.CallOutput():
                card.add_output(event.text)
                if card.id not in self._live and not card.result:
                    self._live[card.id] = asyncio.create_task(self._show_output(card))

    async def _show_output(self, card: Card) -> None:
        await asyncio.sleep(LIVE_OUTPUT_SECONDS)
        del self._live[card.id]
        await self.update("tool_call_update", card.body())

    async def _notice(self, notice: events.Notice) -> None:
        if self.answers_command:
            return await self._paragraph(_escaped(notice.text))
        if not self._is_replaying:
            log(f"[{notice.level}: {notice.text}]")
        if self._editor.takes_notices and not self._is_replaying:
            await self.update("notice", {"severity": notice.level, "title": notice.text})
        elif notice.level != "info" or self._is_replaying:
            await self._paragraph(f"> mm: {_escaped(wording.one_line(notice.text, 1000))}")
        return None

    async def _usage(self) -> None:
        model = self._agent.model
        if model and model.context_window and not self._is_replaying:
            usage: Json = {"used": self._agent.tokens_in_use, "size": model.context_window}
            cost = self._agent.history.cost
            await self.update("usage_update", usage | ({"cost": {"amount": cost, "currency": "USD"}} if cost else {}))

    async def _paragraph(self, markdown: str) -> None:
        self._is_new_paragraph = True
        await self._say(markdown)
        self._is_new_paragraph = True

    async def _say(self, text: str) -> None:
        gap = "\n\n" if self._has_spoken and self._is_new_paragraph else ""
        self._has_spoken, self._is_new_paragraph = True, False
        await self.update("agent_message_chunk", _chunk(gap + text))


def _chunk(text: str) -> Json:
    return {"content": {"type": "text", "text": text}}


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[<]|(?<![^\W_])_", r"\\\g<0>", text)

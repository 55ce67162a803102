"""Asks in the card, without ever taking a key that was meant for the prompt."""

import asyncio
import time
from collections.abc import Callable

from mm_tui.agent.permissions import Decision, Question
from mm_tui.window.conversation.cards import Card
from mm_tui.window.conversation.entries import Asking, Offer
from mm_tui.window.main import Main
from mm_tui.window.toolkit.menu import Picker
from mm_tui.window.toolkit.rows import paragraphs
from mm_tui.window.toolkit.surface import Pager
lazy from mm_tui.window.review.screen import Review, with_errors

QUIET_SECONDS = 1.0
_TIME_TO_NOTICE = 0.3
_ROOM_FOR_ALL_KEYS = 10
_DECISIONS = frozendict(
    allow=Decision(True),
    allow_command=Decision(True, "command"),
    save_command=Decision(True, "saved"),
    deny=Decision(False),
    refuse=Decision(False, "tool"),
)


class Asker:
    def __init__(self, main: Main) -> None:
        self._main = main
        main.before_redraw = self.refresh
        self._choices: Callable[[], dict[str, str]] = dict
        self._answer: asyncio.Future[str] | None = None
        self._when_armed = ""
        self._quiet_from = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()
        self._was_renamed = False

    def press(self, key: str) -> bool:
        """Whether the key answered the question."""
        action = self._main.window.keymap.action(key, "question")
        if self._main.question and self._main.question.is_armed and action in self._choices():
            self.answer(action)
            return True
        return False

    def answer(self, action: str) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(action)
            self._main.conversation.follow()

    def withdraw_offer(self) -> None:
        """Going on without an answer means not now."""
        if isinstance(self._main.question, Offer):
            self.answer("deny")

    def refresh(self) -> None:
        """Arm the question if the prompt has been quiet for long enough; else look again when it may have been."""
        if self._timer:
            self._timer.cancel()
        if not (entry := self._main.question):
            return
        main = self._main
        wait = max(self._quiet_from, main.last_typed + QUIET_SECONDS) - time.monotonic()
        is_armed = wait <= 0 and main.is_at_prompt
        if wait > 0:
            self._timer = asyncio.get_running_loop().call_later(wait + 0.01, main.redraw)
        is_cramped = main.conversation.lines < _ROOM_FOR_ALL_KEYS  # the keys must not push the question out of sight
        shown = {a: words for a, words in self._choices().items() if a in ("allow", "deny", "review") or not is_cramped}
        choices = [main.window.keymap.hint(action, words) for action, words in shown.items()]
        if (is_armed, choices) != (entry.is_armed, entry.choices):
            entry.is_armed, entry.choices = is_armed, choices
            main.conversation.update(entry)
        if is_armed and self._when_armed:
            self.answer(self._when_armed)

    async def choose(self, entry: Asking, choices: Callable[[], dict[str, str]], when_armed: str = "") -> str:
        """`choices` gives the words for each action that can answer."""
        async with self._one_at_a_time:
            answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()
            self._answer = answer
            self._main.question, self._choices, self._when_armed = entry, choices, when_armed
            # Someone with a draft may only have paused.
            self._quiet_from = time.monotonic() + (QUIET_SECONDS if self._main.prompt.field.text else _TIME_TO_NOTICE)
            if self._main.is_pane_in_front:
                self._main.focus_on("prompt")
            self._main.redraw()
            try:
                return await answer
            finally:
                self._main.question, entry.choices, entry.is_armed = None, (), False
                self._main.conversation.update(entry)
                self._main.redraw()

    async def ask(self, question: Question) -> Decision:
        conversation = self._main.conversation
        card = conversation.cards[question.call.id]
        card.question, card.was_asked = question, True
        card.changed()
        if not question.own:
            self._main.window.call_for_attention(f"mm asks: {question.tool}")
        try:
            decision = await self._decide(card, question)
            self._was_renamed = bool(decision.new_name)
            return decision
        finally:
            card.question = None
            conversation.update(card)

    async def _decide(self, card: Card, question: Question) -> Decision:
        main = self._main
        is_typing = main.place == "prompt" and bool(main.prompt.field.text)
        if question.change and (self._was_renamed or (question.own and not is_typing)):
            decision = await self._review(card, question)
            if decision or question.own:
                return decision or Decision(False)
        opens_review = bool(question.change and (question.is_refactoring or question.own)) and not self._was_renamed
        while True:
            action = await self.choose(card, lambda: _choices(card, question), "review" if opens_review else "")
            opens_review = False
            if action == "review":
                decision = await self._review(card, question)
            elif action == "allow_always":
                decision = Decision(True, "edits" if question.change else "tool")
            elif action == "deny_errors" and card.verdict:
                decision = with_errors(card.verdict)
            elif action == "deny_why":
                reason = await main.pick(Picker("Deny, and tell the model why"))
                decision = None if reason is None else Decision(False, reason=reason.strip())
            else:
                decision = _DECISIONS[action]
            if decision:
                return decision

    async def _review(self, card: Card, question: Question) -> Decision | None:
        if not question.change:
            await self._main.window.visit(Pager(question.tool, lambda width: paragraphs(question.title, "", width)))
            return None
        review = Review(question.change, question, card.verdict)
        await self._main.window.visit(review)
        return review.decision


def _choices(card: Card, question: Question) -> dict[str, str]:
    if question.objections_given(card.verdict):
        return {"review": "review the objections", "deny": "deny", "deny_why": "deny, say why"}
    choices = {"allow": "allow"}
    can_be_remembered = not question.caution and not question.own and (question.change or question.tool != "lsp")
    if can_be_remembered:
        choices["allow_always"] = f"allow {'edits' if question.change else question.tool} for this conversation"
    choices["deny"] = "deny"
    if question.change or question.kind == "execute":
        choices["review"] = "review"
    if card.verdict and card.verdict.added:
        choices["deny_errors"] = "deny, send errors"
    choices["deny_why"] = "deny, say why"
    if can_be_remembered and question.command:
        choices |= {"allow_command": "allow this command for this conversation", "save_command": "from now on"}
    if can_be_remembered:
        choices["refuse"] = f"refuse {question.tool}"
    return choices

"""Asks in the card, without ever taking a key that was meant for the prompt."""

import asyncio
import time
from collections.abc import Callable, Sequence

from mm_tui.agent.permissions import Decision, Question, Scope
from mm_tui.values.errors import ToolError
from mm_tui.values.words import unmistakable
from mm_tui.window.conversation.cards import Card
from mm_tui.window.conversation.entries import Asking, Offer
from mm_tui.window.main import Main
from mm_tui.window.toolkit.menu import Item, Picker
from mm_tui.window.toolkit.rows import paragraphs
from mm_tui.window.toolkit.surface import Pager
lazy from mm_tui.window.review.screen import Review, with_errors

QUIET_SECONDS = 1.0
_TIME_TO_NOTICE = 0.3
_ROOM_FOR_ALL_KEYS = 10
_MAIN_ACTIONS = ("allow", "deny", "review")
_DECISIONS = frozendict(
    allow=Decision(True),
    run_for_real=Decision(True, runs_for_real=True),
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
        if isinstance(self._main.question, Offer) and not self._main.question.holds_turn:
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
        shown = {a: words for a, words in self._choices().items() if words and (a in _MAIN_ACTIONS or not is_cramped)}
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
        if not question.own or question.tool == "draft":
            self._main.window.call_for_attention(f"mm asks: {question.tool}")
        try:
            decision = await self._decide(card, question)
            self._was_renamed = bool(decision.new_name)
            return decision
        finally:
            card.question = None
            conversation.update(card)

    async def interview(self, question: str, options: Sequence[str]) -> str | None:
        main, offer = self._main, Offer(question, ())
        offer.holds_turn = True
        main.conversation.add(offer)
        main.window.call_for_attention("mm has a question")
        try:
            if await self.choose(offer, lambda: {"allow": "answer", "deny": "skip"}, "allow") == "deny":
                return None
            answer: str | None = ""
            if options:
                items = [*(Item(option, option) for option in options), Item("", "Something else…")]
                answer = await main.pick(Picker("Your answer", items))
            if answer == "":
                answer = await main.pick(Picker("Your answer, in your own words"))
            offer.answer = answer or ""
            return answer
        finally:
            offer.answer = offer.answer or "no answer"
            main.conversation.update(offer)

    async def _decide(self, card: Card, question: Question) -> Decision:
        main = self._main
        is_typing = main.place == "prompt" and bool(main.prompt.field.text)
        is_draft = question.tool == "draft"  # it comes at the end of a turn, when the user may be typing
        if question.change and (self._was_renamed or (question.own and not is_typing and not is_draft)):
            decision = await self._review(card, question)
            if decision or question.own:
                return decision or Decision(False)
        opens_review = bool(question.change and (question.is_refactoring or question.own)) and not self._was_renamed
        while True:
            action = await self.choose(card, lambda: _choices(card, question), "review" if opens_review else "")
            opens_review = False
            if action == "review":
                decision = await self._review(card, question) or (Decision(False) if is_draft else None)
            elif action == "try":
                decision = None
                await self._try(card, question)
            elif action in ("allow_command", "save_command"):
                scopes: tuple[Scope, Scope] = ("prefix", "saved_prefix") if question.prefix else ("command", "saved")
                decision = Decision(True, scopes[action == "save_command"])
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

    async def _try(self, card: Card, question: Question) -> None:
        conversation = self._main.conversation
        card.activity = "running the tests" if question.change else "trying it"
        card.run()
        conversation.update(card)
        try:
            if question.change and question.test:
                card.verdict = await question.test(question.change)
            elif question.trial:
                card.show_trial(await question.trial())
        except ToolError as error:
            self._main.flash(f"it cannot be tried: {error}", "bad")
        finally:
            card.activity = ""
            conversation.update(card)

    async def _review(self, card: Card, question: Question) -> Decision | None:
        if not card.change:
            text = "\n\n".join(
                [
                    question.title,
                    *map(unmistakable, question.further_commands),
                    *([card.trial.text] if card.trial else []),
                ]
            )
            await self._main.window.visit(Pager(question.tool, lambda width: paragraphs(text, "", width)))
            return None
        review = Review(card.change, question, card.verdict)
        await self._main.window.visit(review)
        card.verdict = review.whole_verdict or card.verdict
        return review.decision


def _choices(card: Card, question: Question) -> dict[str, str]:
    """An action without words works too, and is listed only in the help."""
    if question.objections_given(card.verdict):
        return {"review": "review the objections", "deny": "deny", "deny_why": "deny, say why"}
    if question.tool == "draft":
        return {"review": "review the draft", "deny": "keep it for later", "deny_why": "say what to change"}
    if card.trial:
        choices = {"allow": "apply this" if card.change else "take this output", "deny": "deny"}
        return choices | {"run_for_real": "run it for real", "review": "review", "deny_why": ""}
    several = " all" if question.further_commands else ""
    choices = {"allow": f"allow{several}", "deny": "deny"}
    if question.test or question.trial:
        choices["try"] = "run the tests" if question.change else f"try{' the first' if several else ' it first'}"
    if question.change or question.kind == "execute":
        choices["review"] = "review" if question.change else ""
    has_errors = bool(card.verdict and card.verdict.added)
    choices |= {"deny_errors": "deny, send errors", "deny_why": ""} if has_errors else {"deny_why": "deny, say why"}
    if not question.caution and not question.own and (question.change or question.tool != "lsp"):
        if question.command:
            choices |= {
                "allow_command": f"allow {question.prefix or 'this'} in this conversation",
                "save_command": "",
                "allow_always": "",
            }
        else:
            choices["allow_always"] = (
                f"allow {'edits' if question.change else question.host or question.tool} for this conversation"
            )
        choices["refuse"] = ""
    return choices

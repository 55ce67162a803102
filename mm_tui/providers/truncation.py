"""Notices when Ollama drops old messages to fit its context, which it does without a word."""

import re

from mm_tui.providers.base import Request
from mm_tui.providers.wire.encoder import continues, snapshot
from mm_tui.values.messages import Message, ToolMessage, UserMessage

_SMALLEST_WINDOW = 2048


class TruncationWatch:
    """Without the tokenizer there are only bounds: a word is at least one token, and a token about two bytes or more.

    The server's own count of the last request narrows them, so that only what was added is estimated.
    """

    def __init__(self) -> None:
        self._last: Request | None = None
        self._last_tokens = self._last_bytes = 0

    def cannot_fit(self, request: Request, window: int | None) -> bool:
        return window is not None and self._fewest_tokens(request) > window

    def was_truncated(self, request: Request, size: int, counted: int, window: int | None) -> bool:
        """`size` is the request's bytes, and `counted` the tokens that the server says it read."""
        if not counted:
            return False
        grew = self._last is not None and continues(request, self._last)
        most = self._last_tokens + (size - self._last_bytes) // 2 if grew else size // 2
        too_few = most > (window or _SMALLEST_WINDOW) and counted < self._fewest_tokens(request)
        if too_few or (window is not None and counted >= window - 1):
            return True
        self._last, self._last_tokens, self._last_bytes = snapshot(request), counted, size
        return False

    def _fewest_tokens(self, request: Request) -> int:
        if self._last and continues(request, self._last):
            known, added = self._last_tokens, request.messages[len(self._last.messages) :]
        else:
            known, added = _words(request.system), request.messages
        return known + sum(_words(_text(message)) for message in added)


def _text(message: Message) -> str:
    if isinstance(message, UserMessage):
        return message.for_model
    return message.result.text if isinstance(message, ToolMessage) else message.text


def _words(text: str) -> int:
    return len(re.findall(r"\w+", text, re.ASCII))

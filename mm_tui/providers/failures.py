"""Reads what went wrong with a request: the cause, the remedy, and whether to try again."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
lazy from email.utils import parsedate_to_datetime

from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.wire.fields import dig, parsed
from mm_tui.values.errors import ContextOverflow, ModelError
from mm_tui.values.words import printable, shorten

BACK_OFF = (0.5, 1.0, 2.0, 4.0)
_HOSTED_BACK_OFF = (*BACK_OFF, 8.0, 16.0, 30.0, 30.0)
_NOBODY_LISTENS = (0.2, 0.5)
_WHILE_LOADING = (*BACK_OFF, *[10.0] * 12)
_LONGEST_WAIT = 120

_OVERFLOW = (
    r"exceed_context_size|exceeds the available context size|context size has been exceeded"  # llama.cpp
    r"|(longer|greater) than the context length|exceeds the context length"  # Ollama, LM Studio
    r"|context_length_exceeded|exceeds the context window|maximum context length|context length is only"
    r"|prompt is too long|request_too_large|exceed context limit|model_context_window_exceeded"  # Anthropic
    r"|input token count.{0,20} exceeds the maximum"  # Gemini
    r"|maximum prompt length is|reduce the length of the messages"  # xAI, Groq
    r"|exceeded model token limit|prompt too long"  # Kimi, z.ai
)
_BILLING = r"insufficient_quota|insufficient balance|credit balance is too low|billing_error"
_BAD_KEY = r"authentication_error|API key not valid|pass a valid API key"  # Gemini answers 400
# The types and codes of errors inside a stream, where no status tells that the same request would fail again.
_LASTING = r"invalid_|_policy|permission_|not_found|image|_mismatch"


class Failure(ModelError):
    def __init__(self, cause: str, remedy: str, waits: tuple[float, ...] = (), *, status: int = 0, body: str = ""):
        super().__init__(f"{cause} — {remedy}")
        self.cause = cause
        self.waits = waits
        """The seconds before each further try."""
        self.status = status
        self.body = body


def unreachable(endpoint: Endpoint, reason: str) -> Failure:
    cause = f"cannot reach {endpoint} ({excerpt(endpoint, reason)})"
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        remedy = "its certificate is not trusted; add its authority to the system's trust store, or set SSL_CERT_FILE"
        return Failure(cause, remedy)
    if endpoint.preset.hosted and not endpoint.is_loopback:
        return Failure(cause, "check the network, and HTTPS_PROXY if you need a proxy", BACK_OFF[:3])
    return Failure(cause, endpoint.preset.how_to_start, _NOBODY_LISTENS)


def cut_off(endpoint: Endpoint) -> Failure:
    return Failure(f"the reply from {endpoint} was cut off", "try again; if it repeats, see its log", BACK_OFF[:3])


def nonsense(endpoint: Endpoint, sent: str) -> Failure:
    cause = f"{endpoint} sent something that is not a model's reply: {excerpt(endpoint, sent) or 'nothing'}"
    return Failure(cause, "check that provider and baseUrl in the agent file fit the server")


def abandoned(endpoint: Endpoint, stop_reason: str) -> Failure:
    return Failure(f"{endpoint} gave up on its reply ({excerpt(endpoint, stop_reason)})", "try again", BACK_OFF[:2])


def flood(endpoint: Endpoint, what: str) -> Failure:
    return Failure(f"{endpoint} sent more than {what}", "the model or its server is stuck; try again, or restart it")


def stalled(endpoint: Endpoint, sent: str, seconds: float) -> Failure:
    return Failure(f"{endpoint} sent {sent} for {seconds / 60:.3g} min", "check that it is not stuck, and try again")


def refused(endpoint: Endpoint, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    """`status` is 200 for an error that came inside a stream."""
    data = parsed(body)
    data = dig(data, 0) if isinstance(data, list) else data  # Gemini wraps errors in a list
    error = dig(data, "response", "error") or dig(data, "error") or dig(data, "choices", 0, "error") or data
    if status == 200 and isinstance(code := dig(error, "code"), int) and 400 <= code < 600:
        status = code
    is_lasting = status == 200 and re.search(_LASTING, str(dig(error, "code") or dig(error, "type")))
    words = dig(error, "metadata", "raw") or dig(error, "message") or dig(error, "detail") or error or body
    verb = "failed" if status == 200 else f"answered {status}"
    cause = f"{endpoint} {verb}: {excerpt(endpoint, str(words)) or 'no reason given'}"

    if status == 413 or (status != 429 and re.search(_OVERFLOW, body, re.IGNORECASE)):
        return overflow(endpoint, cause)
    waits: tuple[float, ...] = ()
    if status == 402 or re.search(_BILLING, body, re.IGNORECASE):
        remedy = "add credit to the account"
    elif status in (401, 403) or re.search(_BAD_KEY, body):
        variable = endpoint.key_variable
        remedy = f"check the key in {variable}" if variable else "name the key's variable with apiKeyEnv"
    elif status == 404:
        remedy = endpoint.preset.how_to_find
    elif 300 <= status < 400:
        remedy = f"set baseUrl to the address that it points to, {excerpt(endpoint, headers.get('location', ''))}"
    elif is_lasting:
        remedy = "the same request would fail again, so change the prompt or the model"
    elif status in (200, 408, 409, 429) or status >= 500:
        waits = _WHILE_LOADING if "Loading model" in body else _HOSTED_BACK_OFF if endpoint.preset.hosted else BACK_OFF
        remedy = "try again later"
        if (asked := _asked_wait(headers, body)) is not None:
            waits, remedy = (asked,) * len(waits), f"try again in {asked:.0f} s" if asked >= 1 else remedy
        if waits[0] > _LONGEST_WAIT or headers.get("x-should-retry") == "false":
            waits = ()
    else:
        remedy = "check model and sampling in the agent file; AGENT_TRACE=true records the request"
    return Failure(cause, remedy, waits, status=status, body=body)


def overflow(endpoint: Endpoint, cause: str) -> ContextOverflow:
    widen = "" if endpoint.preset.hosted else f", or {endpoint.preset.how_to_widen}"
    return ContextOverflow(f"{cause} — shorten the conversation with /compact or /new{widen}")


def excerpt(endpoint: Endpoint, text: str) -> str:
    """A server's words, fit to show: short, on one line, and without the key, which some repeat."""
    return printable(shorten(" ".join(endpoint.without_key(text).split(maxsplit=300)), 300))


def _asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    if told := re.search(r"(?i)(?:try again|retry) (?:in|after) (?:(\d+)m(?=\d))?(\d+(?:\.\d+)?) ?(ms|s)", body):
        return 60 * int(told[1] or 0) + float(told[2]) / (1000 if told[3] == "ms" else 1)
    gemini_delay = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)
    return float(gemini_delay[1]) if gemini_delay else None

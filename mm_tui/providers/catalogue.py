"""Context sizes and prices of hosted models, from the genai-prices catalogue. Both functions block."""

import json
import os
from contextlib import suppress
from importlib.util import find_spec

lazy import genai_prices

from mm_tui.config.folders import cache_folder
from mm_tui.values.messages import Usage


def context_window(maker: str, model: str) -> int | None:
    """The answer is cached, since the catalogue takes a fifth of a second to load."""
    spec = find_spec("genai_prices")
    key = f"{maker}/{model}@{os.stat(spec.origin).st_mtime_ns if spec and spec.origin else 0}"
    file = cache_folder() / "context-window.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads(file.read_bytes())[key]) or None
    try:
        size = genai_prices.calc_price(genai_prices.Usage(), _name(model), provider_id=maker).model.context_window
    except LookupError:
        size = None
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({key: size or 0}))
    return size


def cost(maker: str, model: str, usage: Usage, cache_written: int) -> float:
    """In US dollars at list price; 0 for a model that the catalogue lacks."""
    counts = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=cache_written,
    )
    try:
        return float(genai_prices.calc_price(counts, _name(model), provider_id=maker).total_price)
    except LookupError, ValueError:
        return 0.0


def _name(model: str) -> str:
    return model.removeprefix("models/")

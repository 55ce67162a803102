"""What a conversation has cost, and what fills the model's context."""

import json

from mm_tui.agent.compaction import BYTES_PER_TOKEN, estimate
from mm_tui.api.agent import Agent
from mm_tui.api.wording import dollars
from mm_tui.values.messages import Reply, ToolMessage
from mm_tui.values.words import count


def cost_report(agent: Agent) -> str:
    usages = [record.usage for record in agent.history.records if isinstance(record, Reply)]
    sent, cached, received = (sum(getattr(it, name) for it in usages) for name in ("input", "cached", "output"))
    tokens = f"{count(len(usages), 'request')}, {sent:,} tokens in ({cached:,} of them cached) and {received:,} out"
    if agent.history.cost:
        return f"{dollars(agent.history.cost)} at list prices: {tokens}"
    return f"{tokens}; no price is known for this model" if usages else "nothing has been sent to a model yet"


def context_report(agent: Agent) -> str:
    parts, messages, window = agent.components, agent.history.messages, agent.model and agent.model.context_window
    parts.fit_to(agent.model)
    tools = sum(len(spec.description) + len(json.dumps(spec.parameters)) for spec in parts.specs)
    sizes = {
        "system prompt": (len(parts.system) - len(parts.instructions)) // BYTES_PER_TOKEN,
        "instruction files": len(parts.instructions) // BYTES_PER_TOKEN,
        count(len(parts.specs), "tool"): tools // BYTES_PER_TOKEN,
        "prompts and replies": sum(estimate(it) for it in messages if not isinstance(it, ToolMessage)),
        "tool results": sum(estimate(it) for it in messages if isinstance(it, ToolMessage)),
    }
    # The server's count is exact, and the estimates only say how it is shared.
    total = agent.tokens_in_use
    scale = total / max(1, sum(sizes.values()))
    room = f" of {window:,} ({100 * total // window}%)" if window else ""
    rows = [f"{round(size * scale):>9,}  {name}" for name, size in sizes.items()]
    return "\n".join([f"about {total:,} tokens in use{room}, with the {parts.context.profile} profile", *rows])

"""JSON-RPC requests with one part wrong."""

import copy
import random

_LEFT_OUT = object()
_DEEP = []
for _ in range(300):
    _DEEP = [_DEEP]
_WRONG = [
    *(_LEFT_OUT, None, True, -1, 10**30, 1.5, float("nan"), [], [None], {}, {"a": None}, _DEEP),
    *("", " ", "\0", "\ud83d", "é\n", "x" * 5000, "file://[", "file:///%00"),
]


def garbled(requests, count, seed=0):
    """Gives ids and requests, made from pairs of a method and its params."""
    chance = random.Random(seed)
    for number in range(count):
        method, params = chance.choice(requests)
        request = {"jsonrpc": "2.0", "method": method, "params": copy.deepcopy(params)}
        holder, key = chance.choice(list(_places(request)))
        if (wrong := chance.choice(_WRONG)) is _LEFT_OUT:
            del holder[key]
        else:
            holder[key] = wrong
        yield f"garbled {number}", request | {"id": f"garbled {number}"}


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])

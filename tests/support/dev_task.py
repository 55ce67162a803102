"""A task that plans, starts a development server, reads its traceback, patches, asks the user and finishes."""

import sys

from tests.support.model import call, say

SERVER = {"serve.py": "import sys\n\nprint('listening', flush=True)\nfor line in sys.stdin:\n    print(1 / 0)\n"}
PATCH = "*** Begin Patch\n*** Update File: serve.py\n@@\n-    print(1 / 0)\n+    print(1)\n*** End Patch"
STEPS = (
    call("todo", items=[{"text": "Reproduce it", "status": "in_progress"}, {"text": "Fix it"}]),
    call("bash", command=f"{sys.executable} serve.py", background=True),
    call("job", id=1, input="GET /"),
    call("apply_patch", input=PATCH),
    call("ask_user", question="Which port?", options=["8000", "9000"]),
    say("All fixed."),
)


def check(model, project):
    told = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert "ZeroDivisionError" in told[2]
    assert told[4] == "the user answers: 9000"
    assert "print(1)" in (project / "serve.py").read_text()

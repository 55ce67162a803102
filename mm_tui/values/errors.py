"""Failures that mm expects. Each message names the cause and, where there is one, the remedy.

MmError
├── UsageError        wrong arguments or a wrong agent file
├── ToolError         a call that cannot be carried out; the model is told
│   ├── StaleChange   a file changed after the change was prepared
│   ├── CallbackFailed  a program's permission callback raised
│   ├── LostContent   a stored text of a file is missing or damaged
│   ├── NoSandbox     this system cannot confine a program, or cannot show it a view
│   └── ServerError   a language server is missing, failed or timed out
│       └── NeedsTrust
└── ModelError        the model server cannot be reached, or its reply is unusable
    └── ContextOverflow
"""


class MmError(Exception):
    pass


class UsageError(MmError):
    pass


class ToolError(MmError):
    pass


class StaleChange(ToolError):
    pass


class CallbackFailed(ToolError):
    pass


class LostContent(ToolError):
    pass


class NoSandbox(ToolError):
    pass


class ServerError(ToolError):
    pass


class NeedsTrust(ServerError):
    pass


class ModelError(MmError):
    pass


class ContextOverflow(ModelError):
    pass

"""Failures that mm expects. Each message names the cause and, where there is one, the mend.

MmError
├── UsageError        wrong arguments or a wrong agent file
├── ToolError         a call that cannot be carried out; the model is told
│   ├── StaleChange   a file changed after the change was prepared
│   └── ServerError   a language server is missing, failed or timed out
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


class ServerError(ToolError):
    pass


class ModelError(MmError):
    pass


class ContextOverflow(ModelError):
    pass

"""What a tab of the pane is, and what it is given."""

from collections.abc import Callable, Coroutine
from typing import ClassVar, Protocol

from mm_tui.api.agent import Agent
from mm_tui.values.results import ToolResult
from mm_tui.window.pane.source import Source
from mm_tui.window.pane.tree import Page
from mm_tui.window.toolkit.base_app import Work

type Hints = tuple[tuple[str, str], ...]
"""Each is an action with the words for it."""
ABOUT_NAMES: Hints = (
    ("definition", "def"),
    ("references", "refs"),
    ("callers", "callers"),
    ("hover", "hover"),
    ("rename", "rename"),
    ("fix", "refactor"),
    ("edit", "edit"),
    ("to_prompt", "to prompt"),
)


class Host(Protocol):
    agent: Agent

    def spawn(self, work: Coroutine[None, None, object]) -> Work: ...

    def list_files(self) -> list[str]: ...

    async def ask_lsp(self, **arguments: object) -> ToolResult: ...


class Tab:
    name: ClassVar[str]
    hints: ClassVar[Hints] = (("open", "source"), *ABOUT_NAMES, ("back", "back"))
    is_rebuilt: ClassVar[bool] = True
    """Its page is made anew each time, and takes over the filter and the cursor."""

    def __init__(self, host: Host, source: Source, on_change: Callable[[Tab], None]) -> None:
        self.host, self.source, self._on_change = host, source, on_change

    @property
    def label(self) -> str:
        return self.name

    def refresh(self) -> bool:
        """Begin to bring it up to date. True if it has nothing to show until it has `changed`."""
        return False

    def page(self) -> Page:
        raise NotImplementedError

    def changed(self) -> None:
        self._on_change(self)

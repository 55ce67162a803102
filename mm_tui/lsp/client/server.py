"""One running language server: its start, its readiness and its end."""

import asyncio
import os
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Literal

lazy from lsprotocol import types

from mm_tui.config.schema import LspConfig
from mm_tui.lsp.client.capabilities import Abilities, client_capabilities
from mm_tui.lsp.client.catalogue import Entry
from mm_tui.lsp.client.connection import Connection, Refusal, UnknownMethod
from mm_tui.lsp.client.dialects import dialect_of
from mm_tui.lsp.client.dialects.base import Published
from mm_tui.lsp.client.documents import Documents
from mm_tui.lsp.client.host import Host
from mm_tui.lsp.client.protocol import Json, converter, lookup, read_diagnostic, to_wire
from mm_tui.lsp.client.readiness import Readiness
from mm_tui.lsp.client.source_files import SourceFiles
from mm_tui.system.log import logger
from mm_tui.values.code import ServerStatus
from mm_tui.values.errors import ServerError, ToolError
from mm_tui.values.version import VERSION
from mm_tui.values.words import encodable

_ASK_AGAIN = (-32800, -32801, -32802)  # RequestCancelled, ContentModified, ServerCancelled
_ATTEMPTS = 8
_LONGEST_URI = 3 * 4096
_MAX_PROPOSED_EDITS = 1000
_SEARCHES = (
    "textDocument/references",
    "textDocument/rename",
    "textDocument/implementation",
    "workspace/symbol",
    "workspace/diagnostic",
)


class Restarted(ServerError):
    """mm stopped the server on purpose; the question can be put to a new one."""


def _option_of(argument: str) -> str:
    return argument.rpartition("=")[0] or argument


class Server:
    def __init__(
        self, entry: Entry, host: Host, files: SourceFiles, limits: LspConfig, on_status: Callable[[], None]
    ) -> None:
        self.entry, self.host, self.site = entry, host, host.site
        self.name, self.project = entry.name, files.project
        self.dialect = dialect_of(entry)
        self.abilities = Abilities()
        self.documents = Documents(entry, files, self.abilities, self.notify)
        self.log: deque[str] = deque(maxlen=500)
        self.published: dict[str, Published] = {}
        self.proposed_edits: list[object] | None = None
        """Collects the server's `workspace/applyEdit` requests while one of its commands runs."""
        self.failure: ServerError | None = None
        self.files, self._limits, self._on_status = files, limits, on_status
        self._process: asyncio.subprocess.Process | None = None
        self._connection: Connection | None = None
        self._readiness = Readiness(entry, self._tell)
        self._has_answered = self._has_searched = False
        self._news = asyncio.Event()
        self._ending: asyncio.Task[None] | None = None
        self._starting = asyncio.create_task(self._start())

    @property
    def status(self) -> ServerStatus:
        state: Literal["starting", "indexing", "ready", "stopped", "failed"]
        detail = self._readiness.activity
        if self.failure:
            state, detail = ("stopped", "") if isinstance(self.failure, Restarted) else ("failed", str(self.failure))
        elif self.abilities.announced is None:
            state = "starting"
        else:
            state = "ready" if self._readiness.is_ready else "indexing"
        return ServerStatus(self.name, self.project.path_of_real(str(self.site.root)), state, detail)

    @property
    def doubts(self) -> list[str]:
        """Why its answers may be incomplete just now."""
        return self._readiness.doubts + [f"{self.name}: {self.entry.weakness}"] * bool(self.entry.weakness)

    @cached_property
    def leaves_out(self) -> Callable[[str], bool]:
        is_left_out = self.dialect.leaves_out(self.site)  # a change to the project's settings starts a new server
        return cache(lambda path: is_left_out(self.project.file(path)))

    async def started(self) -> None:
        await asyncio.wait([self._starting])  # a caller that gives up must not cancel the start
        if self.failure:
            raise self.failure
        self._starting.result()

    async def request(self, method: str, params: object, *, advertised: bool = True) -> object:
        """Ask once the server is ready, and again if it turns out not to have been."""
        assert self._connection
        if advertised and not self.abilities.supports(method):
            raise Refusal(f"{self.name} does not support {method}")
        is_command = method == "workspace/executeCommand"  # which must not run twice
        for attempt in range(1, _ATTEMPTS + 1):
            await self._until_ready()
            spells = self._readiness.spells
            try:
                result = await self._connection.request(method, to_wire(params), self._patience_for(method))
            except Refusal as refusal:
                is_passing = refusal.code in _ASK_AGAIN and lookup(refusal.data, "retriggerRequest") is not False
                if not is_passing or is_command or attempt == _ATTEMPTS:
                    raise
                await asyncio.sleep(0.02 * attempt**2)
                continue
            # A server that reports progress on every request would be asked for ever.
            if spells == self._readiness.spells or (attempt > 1 and self._readiness.is_ready) or is_command:
                self._has_answered = True
                self._has_searched |= method in _SEARCHES
                return result
        raise ServerError(f"{self.name} keeps reloading the project; try again shortly")

    async def execute(self, command: str, *arguments: object) -> object:
        return await self.request(types.WORKSPACE_EXECUTE_COMMAND, types.ExecuteCommandParams(command, list(arguments)))

    async def until(self, holds: Callable[[], object], what: str) -> None:
        """Wait for something that the server's messages bring about."""
        patience = self._patience
        try:
            async with asyncio.timeout(patience):
                while not self.failure and not holds():
                    await self._news.wait()
        except TimeoutError:
            raise ServerError(f"{self.name} did not deliver {what} within {patience:g} s") from None
        if self.failure:
            raise self.failure

    def stop(self) -> asyncio.Task[None]:
        return self._end(Restarted(f"{self.name} was stopped"))

    @property
    def _patience(self) -> float:
        # Servers that block while they index do so in their first request.
        return self._limits.request_timeout if self._has_answered else self._limits.start_timeout

    def _patience_for(self, method: str) -> float:
        # jdtls answers about one file at once, and blocks in its first search.
        return self._limits.start_timeout if method in _SEARCHES and not self._has_searched else self._patience

    async def _until_ready(self) -> None:
        try:
            await self.until(lambda: self._readiness.is_ready, "its index")
        except ServerError:
            if self.failure or not self._readiness.was_announced:
                raise
            self._readiness.stop_waiting()

    async def _start(self) -> None:
        try:
            await self._launch()
        except OSError as error:
            self._end(ServerError(f"{self.name} cannot be started: {error.strerror}: {error.filename}"))
        except ServerError as error:
            self._end(error)
        except ToolError as error:
            self._end(ServerError(f"{self.name} cannot be started: {error}"))
        self._tell()

    async def _launch(self) -> None:
        entry, root = self.entry, self.site.root
        if missing := [program for program in entry.needs if not entry.find_command([program])]:
            raise ServerError(f"{self.name} needs {missing[0]}, which is not on the PATH")
        program = self.dialect.command(entry, self.site) or entry.command
        await self.host.prepare(entry, program)
        entry = self.entry = await self.dialect.configure(entry, self.host)
        given = {_option_of(argument) for argument in entry.args}
        extra_args = [argument for argument in entry.extra_args if _option_of(argument) not in given]
        self._process = await self.host.start([program, *entry.args, *extra_args], entry)
        self._connection = Connection(self.name, self._process, self.log, self._on_message, self._crashed)
        logger.info("started %s in %s (%s)", self.name, root, "confined" if self.host.is_confined else "not confined")
        loading = asyncio.get_running_loop().run_in_executor(None, converter)
        hello = {
            # In the sandbox it cannot see mm, and would take that for its end.
            "processId": None if self.host.is_confined else os.getpid(),
            "clientInfo": {"name": "mm", "version": VERSION},
            "rootUri": root.as_uri(),
            "workspaceFolders": self._folders(),
            "capabilities": client_capabilities(entry),
            "initializationOptions": entry.initialization_options,
        }
        reply = await self._connection.request("initialize", hello, self._limits.start_timeout)
        self.abilities.announced = lookup(reply, "capabilities") or {}
        if (encoding := lookup(reply, "offsetEncoding") or self.abilities.position_encoding) != "utf-16":
            raise ServerError(
                f"{self.name} counts columns in {encoding}; set it to utf-16, or edits would be misplaced"
            )
        self.notify("initialized", {})
        self.notify("workspace/didChangeConfiguration", {"settings": entry.settings})
        await loading

    def _folders(self) -> Json:
        return [{"uri": self.site.root.as_uri(), "name": encodable(self.site.root.name)}]

    def notify(self, method: str, params: object) -> None:
        if self._connection and not self.failure:
            self._connection.notify(method, to_wire(params))

    def _on_message(self, method: str, params: Json) -> Json:
        match method:
            case "workspace/configuration":
                return [lookup(self.entry.settings or None, item.get("section") or "") for item in params["items"]]
            case "workspace/workspaceFolders":
                return self._folders()
            case "workspace/applyEdit":
                if self.proposed_edits is None or len(self.proposed_edits) >= _MAX_PROPOSED_EDITS:
                    return {"applied": False, "failureReason": "nobody asked for this change"}
                self.proposed_edits.append(params["edit"])
                return {"applied": True}
            case "client/registerCapability":
                self.abilities.register(params["registrations"])
                self.documents.watch_other_files()
            case "client/unregisterCapability":
                self.abilities.unregister(params.get("unregisterations") or params["unregistrations"])
            case "textDocument/publishDiagnostics":
                self._note_published(params["uri"], params.get("version"), params["diagnostics"] or [])
            case "window/workDoneProgress/create":
                self._readiness.note_token(str(params["token"]))
            case "$/progress":
                self._readiness.note_progress(str(params["token"]), params["value"])
            case "experimental/serverStatus":
                self._readiness.note_status(params)
            case "window/logMessage" | "window/showMessage" | "window/showMessageRequest" | "language/status":
                self._note_message(params.get("type"), str(params.get("message")))
            case _ if not method.endswith("/refresh"):
                raise UnknownMethod
        self._tell()
        return None

    def _note_published(self, uri: str, version: object, items: object) -> None:
        if not (isinstance(uri, str) and isinstance(version, int | None) and isinstance(items, list)):
            return
        path = self.files.path_of_uri(uri) if len(uri) <= _LONGEST_URI else None  # which remembers it
        if path and (path in self.files.stamps or self.documents.version(path)):
            news = Published(version, list(map(read_diagnostic, items)))
            known = self.published.get(path, news).version
            if known is None or news.version is None or known <= news.version:  # gopls may publish out of order
                self.published[path] = news

    def _note_message(self, kind: object, message: str) -> None:
        self.log.append(message[:500])
        self._readiness.note_message(message)
        if kind == 1 and self.entry.crash_log and re.search(self.entry.crash_log, message[:500]):
            self._crashed(f"reported a fatal error: {message[:300]}")

    def _tell(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
        self._on_status()

    def _crashed(self, how: str) -> None:
        never_ran = self.abilities.announced is None
        hint = f" (to install it: {self.entry.install})" if self.entry.install and never_ran else ""
        self._end(ServerError(f"{self.name} crashed: it {how}{hint}"))

    def _end(self, reason: ServerError) -> asyncio.Task[None]:
        if not self._ending:
            self.failure = reason
            logger.info("%s", reason)
            if self._connection and not isinstance(reason, Restarted):
                self._connection.fail(reason)
            self._ending = asyncio.create_task(self._shut_down(reason))
            self._tell()
        return self._ending

    async def _shut_down(self, reason: ServerError) -> None:
        self._starting.cancel()
        await asyncio.wait([self._starting])
        try:
            await self._stop_process(reason)
        finally:
            await self.host.close()

    async def _stop_process(self, reason: ServerError) -> None:
        if not (self._process and self._connection):
            return
        try:
            if self.abilities.announced is not None:
                with suppress(ServerError, TimeoutError):
                    await self._connection.request("shutdown", None, 0.3)
                    self._connection.notify("exit", None)
                    await asyncio.wait_for(self._process.wait(), 0.2)
        finally:
            self._connection.fail(reason)
            await self.host.workspace.processes.stop(self._process)
            self._connection.close()

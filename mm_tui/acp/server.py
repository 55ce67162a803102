"""`mm -acp`: the requests of protocol 1, each handed to its session."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, WIRE_VALIDATION_CONTEXT, RequestError, schema
from acp.connection import Connection
from msgspec.structs import replace
from pydantic import BaseModel, ValidationError

from mm_tui.acp import threads
from mm_tui.acp.editor import Editor
from mm_tui.acp.prompts import read_prompt
from mm_tui.acp.session import Session
from mm_tui.acp.transport import Followed, Transport
from mm_tui.acp.view import View
from mm_tui.agent.store import stored_conversations
from mm_tui.api.agent import Agent
from mm_tui.api.stdio import INTERNAL_ERROR, INVALID_PARAMS, Json, log
from mm_tui.config.loading import Settings
from mm_tui.config.schema import McpServerConfig
from mm_tui.tools.mcp.servers import literally
from mm_tui.values.errors import MmError, UsageError
from mm_tui.values.version import VERSION
from mm_tui.values.words import shorten

Opening = schema.NewSessionRequest | schema.LoadSessionRequest | schema.ResumeSessionRequest
NOT_FOUND = -32002
_LAST_ANSWERS_SECONDS = 5
_AUTH_METHOD = frozendict(
    id="model",
    name="Set up a model",
    description="Start a local model server, or set a key such as ANTHROPIC_API_KEY and name its provider.",
)
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
}


async def serve(settings_for: Callable[[Path], Settings], launch_folder: Path) -> int:
    """Until the client hangs up."""
    settings, stdio = settings_for(launch_folder), Transport("acp")
    server = Server(settings_for, settings, stdio)
    try:
        await stdio.ended.wait()
        for session in server.sessions.values():
            session.cancel()
        await stdio.last_answers(_LAST_ANSWERS_SECONDS)
    finally:
        await server.connection.close()
        await asyncio.gather(*(session.close() for session in server.sessions.values()))
    return 0


class Server:
    def __init__(self, settings_for: Callable[[Path], Settings], at_launch: Settings, stdio: Transport) -> None:
        self._settings_for, self._at_launch = settings_for, at_launch
        self._editor = Editor()
        self.sessions: dict[str, Session] = {}
        self._routes: dict[str, tuple[type[BaseModel], Callable[[Any], Awaitable[Json]]]] = {
            "initialize": (schema.InitializeRequest, self._initialize),
            "authenticate": (schema.AuthenticateRequest, self._authenticate),
            "session/new": (schema.NewSessionRequest, self._new),
            "session/load": (schema.LoadSessionRequest, self._load),
            "session/resume": (schema.ResumeSessionRequest, self._resume),
            "session/list": (schema.ListSessionsRequest, self._list),
            "session/close": (schema.CloseSessionRequest, self._close),
            "session/prompt": (schema.PromptRequest, self._prompt),
            "session/cancel": (schema.CancelNotification, self._cancel),
            "session/set_mode": (schema.SetSessionModeRequest, self._set_mode),
            "session/set_config_option": (schema.SetSessionConfigOptionSelectRequest, self._set_option),
        }
        self.connection = Connection(self._handle, stdio)

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        try:
            if method not in self._routes or (is_notification and method != "session/cancel"):
                raise RequestError.method_not_found(method)
            model, handler = self._routes[method]
            return await handler(model.model_validate(_completed(params), context=WIRE_VALIDATION_CONTEXT))
        except (RequestError, MmError, ValueError, OSError) as error:
            failure = _as_request_error(error)
            log(f"[acp] {shorten(method, 100)} failed: {failure}")
            if is_notification:
                return None
            raise failure from None

    async def _initialize(self, request: schema.InitializeRequest) -> Json:
        self._editor = Editor.of(request)
        identity = self._at_launch.config.acp
        title = {"title": identity.title} if identity.title else {}
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentCapabilities": _CAPABILITIES,
            "agentInfo": {"name": identity.name, **title, "version": f"v{VERSION}"},
            "authMethods": [dict(_AUTH_METHOD)],
        }

    async def _authenticate(self, request: schema.AuthenticateRequest) -> Json:
        """There is nothing to sign in to: keys come from the environment."""
        if request.method_id != _AUTH_METHOD["id"]:
            raise UsageError(f"there is no authentication method {shorten(request.method_id, 100)}")
        return {}

    async def _new(self, request: schema.NewSessionRequest) -> Json:
        session = await self._open(request)
        return Followed({"sessionId": session.view.session_id, **session.state()}, session.introduce)

    async def _resume(self, request: schema.LoadSessionRequest | schema.ResumeSessionRequest) -> Json:
        session = await self._reopen(request)
        return Followed(session.state(), session.introduce)

    async def _load(self, request: schema.LoadSessionRequest) -> Json:
        result = await self._resume(request)
        await self.sessions[request.session_id].view.replay()
        return result

    async def _list(self, request: schema.ListSessionsRequest) -> Json:
        if request.cursor:
            raise UsageError("this cursor is not mm's, whose list comes whole")
        known = {self._at_launch.project, *(session.agent.cwd for session in self.sessions.values())}
        projects = [_folder(request.cwd)] if request.cwd else known
        found = await asyncio.to_thread(
            lambda: [(it, project) for project in projects for it in threads.stored(project)]
        )
        sessions = [
            {
                "sessionId": stored.id,
                "cwd": request.cwd or str(project),
                "title": stored.title,
                "updatedAt": datetime.fromtimestamp(stored.updated, UTC).isoformat(timespec="seconds"),
            }
            for stored, project in sorted(found, key=lambda pair: -pair[0].updated)
        ]
        return {"sessions": sessions}

    async def _close(self, request: schema.CloseSessionRequest) -> Json:
        session = self._session(request.session_id)
        del self.sessions[request.session_id]
        await session.close()
        return {}

    async def _prompt(self, request: schema.PromptRequest) -> Json:
        session = self._session(request.session_id)
        return {"stopReason": await session.prompt(read_prompt(request, session.agent.workspace.project))}

    async def _cancel(self, request: schema.CancelNotification) -> Json:
        self._session(request.session_id).cancel()
        return {}

    async def _set_mode(self, request: schema.SetSessionModeRequest) -> Json:
        await self._session(request.session_id).set_option("mode", request.mode_id)
        return {}

    async def _set_option(self, request: schema.SetSessionConfigOptionSelectRequest) -> Json:
        session = self._session(request.session_id)
        await session.set_option(request.config_id, request.value)
        return {"configOptions": session.options()}

    def _session(self, session_id: str) -> Session:
        if session_id not in self.sessions:
            raise RequestError(NOT_FOUND, f"there is no open session {shorten(session_id, 100)}")
        return self.sessions[session_id]

    async def _reopen(self, request: schema.LoadSessionRequest | schema.ResumeSessionRequest) -> Session:
        project, wanted = _folder(request.cwd), request.session_id
        redirects = threads.redirects(project)
        conversation = redirects.get(wanted, wanted)
        for session_id, session in self.sessions.items():
            if session.agent.cwd == project and (session_id == wanted or session.agent.history.id == conversation):
                self.sessions[wanted], session.view.session_id = self.sessions.pop(session_id), wanted
                return session
        if any(stored.id == conversation for stored in stored_conversations(project, titles=False)):
            return await self._open(request, wanted, conversation)
        if wanted not in redirects:
            raise RequestError(NOT_FOUND, f"there is no conversation {shorten(wanted, 100)} in {project}")
        session = await self._open(request, wanted)  # nothing was said after /new
        threads.redirect(project, wanted, session.agent.history.id)
        return session

    async def _open(self, request: Opening, session_id: str = "", conversation: str | None = None) -> Session:
        settings = _with_servers(self._settings_for(_folder(request.cwd)), request)
        agent = await asyncio.to_thread(Agent, settings, resume=conversation)  # it may wait for Neovim
        view = View(session_id or agent.history.id, agent, self.connection, self._editor)
        # A program's prompts may hold anybody's text, so it can ask that none is read as a command.
        has_commands = (request.field_meta or {}).get("minime") != {"commands": False}
        session = self.sessions[view.session_id] = Session(agent, view, has_commands=has_commands)
        return session


def _folder(cwd: str) -> Path:
    if not Path(cwd).is_absolute():
        raise UsageError(f"cwd must be an absolute path, not {cwd!r}")
    return Path(cwd).resolve()


def _completed(params: Any) -> Any:
    """A list that is left out counts as empty: CodeCompanion 19.0 sends no `mcpServers`."""
    if not isinstance(params, dict):
        return {} if params is None else params
    if isinstance(servers := params.get("mcpServers") or [], list):
        servers = [{"args": [], "env": [], "headers": []} | s if isinstance(s, dict) else s for s in servers]
    return params | {"mcpServers": servers}


def _with_servers(settings: Settings, request: Opening) -> Settings:
    servers, warnings = dict(settings.config.mcp_servers), list(settings.warnings)
    for server in request.mcp_servers or ():
        if isinstance(server, schema.McpServerStdio):
            env = {variable.name: literally(variable.value) for variable in server.env}
            servers[server.name] = McpServerConfig(command=server.command, args=tuple(server.args), env=env)
        elif isinstance(server, schema.HttpMcpServer):
            headers = {header.name: literally(header.value) for header in server.headers}
            servers[server.name] = McpServerConfig(url=server.url, headers=headers)
        else:
            warnings.append(f"MCP server {server.name} is skipped: mm speaks stdio and HTTP, not {server.type}")
    return replace(settings, config=replace(settings.config, mcp_servers=servers), warnings=tuple(warnings))


def _as_request_error(error: Exception) -> RequestError:
    if isinstance(error, RequestError):
        return error
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(str(step) for step in first["loc"] if "[" not in str(step))
        return RequestError(INVALID_PARAMS, f"{place or 'params'}: {shorten(first['msg'], 300)}")
    return RequestError(INVALID_PARAMS if isinstance(error, UsageError | ValueError) else INTERNAL_ERROR, str(error))

"""`provider: local`: a llama-server that mm starts on first use and stops when it is done."""

import asyncio
import os
import socket
import subprocess
from contextlib import aclosing, suppress
from pathlib import Path

from msgspec.structs import replace

from mm_tui.config.folders import make_private, project_state_folder
from mm_tui.config.schema import Config
from mm_tui.providers.base import Request
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.failures import Failure, excerpt
from mm_tui.providers.http_model import HttpModel
from mm_tui.providers.local.hub import weights
from mm_tui.providers.trace import Tracer
from mm_tui.system.processes import ProcessManager
from mm_tui.system.programs import find_program
from mm_tui.values.errors import ModelError, UsageError
from mm_tui.values.events import Emit, Notice, ignore
from mm_tui.values.messages import Reply
lazy from mm_tui.providers.transport import Transport

_USUAL_CONTEXT = 32_768  # left alone, the server takes all that the model was trained on, which may not fit in memory
_LOAD_SECONDS = 600
_POLL_SECONDS = 0.1


def server_program() -> str:
    if not (program := find_program("llama-server")):
        raise ModelError("llama-server is not on the PATH — install llama.cpp, with brew install llama.cpp, say")
    return os.path.abspath(program)


class LocalModel:
    provider = "local"

    def __init__(self, config: Config, project: Path, processes: ProcessManager, tracer: Tracer | None) -> None:
        if config.base_url:
            raise UsageError("provider local starts its own server; remove baseUrl, or use provider llamacpp")
        self._weights = weights(config)
        self.name = self._weights.stem if isinstance(self._weights, Path) else self._weights.name
        self.context_window = config.context_window
        self.parameters: int | None = None
        self._config, self._project, self._processes, self._tracer = config, project, processes, tracer
        self._process: asyncio.subprocess.Process | None = None
        self._served: HttpModel | None = None
        self._starting = asyncio.Lock()

    async def inspect(self) -> list[str]:
        try:
            return (await self._running(ignore))[1]
        except ModelError as error:
            return [str(error)]

    async def get_ready(self, emit: Emit) -> None:
        await self._running(emit)

    async def reply(self, request: Request, emit: Emit) -> Reply:
        served, warnings = await self._running(emit)
        for warning in warnings:
            await emit(Notice(warning, "warning"))
        return await served.reply(request, emit)

    async def close(self) -> None:
        served, process, self._served, self._process = self._served, self._process, None, None
        if served:
            await served.close()
        if process:
            await self._processes.stop(process)

    async def _running(self, emit: Emit) -> tuple[HttpModel, list[str]]:
        """The model, and the warnings about it if it was started just now."""
        async with self._starting:
            if self._served and self._process and self._process.returncode is None:
                return self._served, []
            await self.close()
            try:
                endpoint = await self._start(emit)
            except BaseException:
                await self.close()
                raise
            # With no context size given, it asks the server, and so learns of a template without tools too.
            served = HttpModel(endpoint, replace(self._config, model=self.name, context_window=None), self._tracer)
            self._served = served
            warnings = await served.inspect()
            self.context_window, self.parameters = served.context_window, served.parameters
            return served, warnings

    async def _start(self, emit: Emit) -> Endpoint:
        program, file, port = server_program(), self._file(), _free_port()
        await emit(Notice(f"loading {self.name}"))
        # The key keeps out other users of this machine, and web pages.
        endpoint = Endpoint("local", f"http://127.0.0.1:{port}/v1", own_key=os.urandom(16).hex())
        command = [program, "--model", str(file), "--alias", self.name, "--jinja", "--parallel", "1"]
        command += ["--host", "127.0.0.1", "--port", str(port)]
        command += ["--ctx-size", str(self._config.context_window or _USUAL_CONTEXT)]
        try:
            log = make_private(project_state_folder(self._project)) / "llama-server.log"
            with log.open("wb") as output:
                self._process = await self._processes.start(
                    command,
                    log.parent,  # never the project: the server loads libraries from the folder that it runs in
                    {"LLAMA_API_KEY": endpoint.own_key},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
        except OSError as error:
            raise ModelError(f"cannot start llama-server: {error} — check that it runs in a shell") from None
        if not await _becomes_ready(self._process, endpoint):
            lines = log.read_text(errors="replace").splitlines()
            reason = next(
                (line for line in lines if "error" in line.lower()), lines[-1] if lines else "no reason given"
            )
            raise ModelError(f"llama-server did not load {file.name}: {excerpt(endpoint, reason)} — see {log}")
        return endpoint

    def _file(self) -> Path:
        if isinstance(self._weights, Path):
            if not os.path.isfile(file := self._project / self._weights):
                raise ModelError(f"there is no model file {file} — correct model in the agent file")
            return file
        if not (downloaded := self._weights.file()):
            raise ModelError(f"{self.name} is not downloaded yet — start mm in a terminal, and agree to the download")
        return downloaded


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


async def _becomes_ready(process: asyncio.subprocess.Process, endpoint: Endpoint) -> bool:
    with suppress(TimeoutError):
        async with aclosing(Transport(endpoint)) as transport, asyncio.timeout(_LOAD_SECONDS):
            while process.returncode is None:
                with suppress(Failure):
                    await transport.ask(f"{endpoint.root}/health")
                    return True
                await asyncio.sleep(_POLL_SECONDS)
    return False

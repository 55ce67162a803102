"""The errors and warnings of many files, and why some of them could not be had."""

from mm_tui.lsp.connection import Json, Refusal
from mm_tui.lsp.diagnostics import raw_diagnostics, read_diagnostics
from mm_tui.lsp.inquiry import Inquiry, each
from mm_tui.lsp.server import Server
from mm_tui.values.code import Diagnostic
from mm_tui.values.errors import ServerError
from mm_tui.values.paths import is_outside

_BATCH = 100
_REASONS_GIVEN = 5


async def diagnose(
    inquiry: Inquiry, paths: list[str], *, build: bool = False, skip_left_out: bool = False
) -> tuple[dict[str, list[Diagnostic]], list[str]]:
    """The problems of each file that could be checked, and why the others could not.

    With `build`, a server that misses errors by itself runs the compiler, which sees the disk and no overlay. With
    `skip_left_out`, the files that the project tells its checker to leave out go unmentioned, as in a run of that.
    """
    found: dict[str, list[Diagnostic]] = {}
    reasons: dict[str, str] = {}
    half_checked: dict[Server, list[str]] = {}

    async def check(path: str) -> None:
        name = path
        try:
            name = inquiry.pool.entry_for(path).name
            if is_outside(path) and path not in inquiry.shelf.stamps:
                raise Refusal("it lies outside the project")  # where some servers call everything clean
            if name not in reasons:  # one time-out is enough to wait for
                server = await inquiry.server(path)
                items = await raw_diagnostics(server, path)
                if not items and server.leaves_out(path):
                    if not skip_left_out:
                        raise Refusal(f"{name} is set up to leave it out")
                    return
                found[path] = read_diagnostics(inquiry.source(path), items)
                if server.entry.blind_spot:
                    half_checked.setdefault(server, []).append(path)
        except Refusal as error:
            reasons[path] = f"{path}: {error}"
        except ServerError as error:
            inquiry.raise_if_restarted(error)
            reasons[name] = str(error)

    for start in range(0, len(paths), _BATCH):
        await each(paths[start : start + _BATCH], check)
        if start:
            for server in inquiry.servers.values():
                server.documents.close_surplus()

    for server, own in half_checked.items():
        built: dict[str, list[Json]] | None = None
        try:
            built = await server.dialect.build(server) if build else None
        except ServerError as error:
            inquiry.raise_if_restarted(error)
            reasons[server.name] = str(error)
        if built is None:
            reasons[server.entry.blind_spot] = server.entry.blind_spot
            continue
        found |= {path: read_diagnostics(inquiry.source(path), built.get(path, [])) for path in own}
        broken = [path for path, items in built.items() if any(item.get("severity") == 1 for item in items)]
        if broken and not set(broken) & set(own):
            reasons[broken[0]] = f"the build may have stopped early, at an error in {broken[0]}"
    given = list(dict.fromkeys(reasons.values()))
    more = len(given) - _REASONS_GIVEN
    return found, given if more <= 1 else [*given[:_REASONS_GIVEN], f"{more} more files or servers"]

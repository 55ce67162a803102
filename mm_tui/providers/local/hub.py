"""The weights for `provider: local`: a file of the user's, or one from Hugging Face once they have agreed."""

import asyncio
import fcntl
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from urllib.parse import quote
lazy from hashlib import file_digest

from msgspec import Struct, ValidationError, convert

from mm_tui.config.folders import cache_folder
from mm_tui.config.schema import Config
from mm_tui.providers.endpoint import Endpoint
from mm_tui.providers.failures import Failure
from mm_tui.values.errors import ModelError, UsageError
lazy from mm_tui.providers.transport import Transport

SUGGESTED_MODEL = "unsloth/Qwen3.5-9B-GGUF:Q4_K_M"
_SUGGESTED_BYTES = 5_700_000_000
_USUAL_QUANTIZATION = "Q4_K_M"
_NAME = r"(?:(?:https://)?(?:hf|huggingface)\.co/)?(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.-]*))?"
_MAX_PAGES = 100
_SHARD = r"-\d{5}-of-\d{5}$"


class Download(Struct, frozen=True):
    repository: str
    quantization: str

    @property
    def name(self) -> str:
        return f"{self.repository}:{self.quantization}"

    @property
    def size(self) -> int | None:
        """Roughly, in bytes, where that is known without asking the hub."""
        return _SUGGESTED_BYTES if self.name == SUGGESTED_MODEL else None

    @property
    def folder(self) -> Path:
        return cache_folder() / "models" / self.repository / self.quantization

    def file(self) -> Path | None:
        """The file to load, once all of the model is here."""
        first = (file for file in sorted(self.folder.glob("*.gguf")) if _is_first_shard(file.stem))
        return next(first, None)


def weights(config: Config) -> Path | Download:
    """No I/O. A path may be relative."""
    model = config.model or SUGGESTED_MODEL
    if model.lower().endswith(".gguf") or model.startswith(("/", "./", "../", "~/")):
        return Path(os.path.expanduser(model))
    if not (name := re.fullmatch(_NAME, model, re.ASCII)):
        raise UsageError(f"with provider local, model is a .gguf file or a Hugging Face name like {SUGGESTED_MODEL}")
    return Download(name[1], (name[2] or _USUAL_QUANTIZATION).upper())


def pending_download(config: Config) -> Download | None:
    """What the user has to agree to before the model can run. Contacts nobody."""
    source = weights(config) if config.provider == "local" else None
    return source if isinstance(source, Download) and not source.file() else None


class _Stored(Struct):
    oid: str


class _File(Struct):
    path: str
    type: str = "file"
    size: int = 0
    lfs: _Stored | None = None

    @property
    def is_weights(self) -> bool:
        is_gguf = self.type == "file" and self.path.endswith(".gguf") and self.path.isprintable()
        return is_gguf and "mmproj" not in self.path.lower()


async def download(wanted: Download, on_progress: Callable[[int, int], None]) -> Path:
    """Reports the bytes done and the total. Goes on where an earlier try stopped. Raises `ModelError`."""
    url = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    transport = Transport(Endpoint("local", url, "HF_TOKEN", title="the model hub"), is_hub=True)
    try:
        files = _chosen(wanted, await _listing(transport, url, wanted.repository))
        total, done = sum(file.size for file in files), 0

        def report(of_this_file: int) -> None:
            on_progress(done + of_this_file, total)

        wanted.folder.mkdir(parents=True, exist_ok=True)
        for file in reversed(files):  # the first shard comes last, so that it stands for the whole
            target = wanted.folder / PurePosixPath(file.path).name
            if not target.exists():
                source = f"{url}/{wanted.repository}/resolve/main/{quote(file.path)}"
                await _fetch(transport, source, file, target, report)
            done += file.size
        return target
    except Failure as failure:
        refused = failure.status in (401, 403, 404)
        remedy = "check the name; a gated model needs HF_TOKEN" if refused else "try again: it goes on where it stopped"
        raise ModelError(f"cannot download {wanted.name}: {failure.cause} — {remedy}") from None
    except OSError as error:
        raise ModelError(f"cannot write to {wanted.folder}: {error.strerror} — fix that and try again") from None
    finally:
        await transport.aclose()


async def _listing(transport: Transport, hub: str, repository: str) -> list[_File]:
    files: list[_File] = []
    url = f"{hub}/api/models/{repository}/tree/main?recursive=true"
    for _ in range(_MAX_PAGES):
        page, next_page = await transport.page(url)
        try:
            files += [file for file in convert(page, list[_File]) if file.is_weights]
        except ValidationError:
            raise ModelError(f"the model hub sent no list of files for {repository} — check HF_ENDPOINT") from None
        if not next_page:
            return files
        # Only its query: a mirror passes on the hub's own address, and the token must not follow that.
        url = f"{url.partition('?')[0]}?{next_page.partition('?')[2]}"
    raise ModelError(f"{repository} lists more than {_MAX_PAGES} pages of files — name a repository of one model")


def _chosen(wanted: Download, listed: list[_File]) -> list[_File]:
    models: dict[str, list[_File]] = {}
    for file in sorted(listed, key=lambda file: file.path):
        models.setdefault(re.sub(_SHARD, "", file.path.removesuffix(".gguf")).upper(), []).append(file)
    if fitting := [stem for stem in models if re.search(rf"(^|[-./_]){re.escape(wanted.quantization)}$", stem)]:
        return models[min(fitting, key=len)]
    if not models:
        raise ModelError(f"{wanted.repository} has no GGUF file — name a repository that ends in -GGUF")
    others = ", ".join(sorted({re.split("[-./]", stem)[-1] for stem in models}))
    raise ModelError(f"{wanted.repository} has no {wanted.quantization} — put one of these after the colon: {others}")


async def _fetch(transport: Transport, url: str, file: _File, target: Path, report: Callable[[int], None]) -> None:
    partial = target.with_suffix(".part")
    with partial.open("a+b") as content:
        try:
            fcntl.flock(content, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ModelError(f"another mm is downloading {target.name} — wait for it") from None
        if (missing := file.size - content.tell()) > shutil.disk_usage(target.parent).free:
            raise ModelError(f"{target.name} needs {missing / 1e9:.1f} GB in {target.parent} — free some space")
        if missing > 0:
            await transport.download(url, content, file.size, report)
        size = content.tell()
        content.seek(0)
        digest = await asyncio.to_thread(file_digest, content, "sha256")
        if size != file.size or (file.lfs and digest.hexdigest() != file.lfs.oid):
            partial.unlink()
            raise ModelError(f"{target.name} arrived damaged and was deleted — download it again")
        partial.rename(target)


def _is_first_shard(stem: str) -> bool:
    return "-00001-of-" in stem or not re.search(_SHARD, stem)

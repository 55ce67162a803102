import fcntl
import json
import os
import signal
import sys
from hashlib import sha256
from itertools import repeat
from pathlib import Path

import pytest

from mm_tui.config.schema import Config
from mm_tui.providers.local.hub import SUGGESTED_MODEL, download, pending_download
from mm_tui.values.errors import ModelError, UsageError
from tests.providers.kit import ask
from tests.support.model import Raw, ScriptedModel, cut, raw, status

LLAMA_SERVER = """#!{python}
import json, os, sys
sys.path.insert(0, {root!r})
from tests.support.model import ScriptedModel, say
flags = dict(zip(sys.argv, sys.argv[1:]))
if open(flags["--model"]).read() == "broken":
    sys.exit("error loading model: bad magic")
with ScriptedModel(int(flags["--port"])) as server:
    server.pages["/props"] = {{"default_generation_settings": {{"n_ctx": int(flags["--ctx-size"])}}}}
    server.pages["/health"] = {{}}
    has_key = lambda: server.visits[-1][1]["authorization"] == "Bearer " + os.environ["LLAMA_API_KEY"]
    server.script(lambda _: say(json.dumps([os.getpid(), flags["--host"], os.getcwd(), has_key()])))
    server.closing.wait()
"""
WANTED = Config(provider="local", model="hf.co/ada/tiny-GGUF:q8_0")
LISTING = "/api/models/ada/tiny-GGUF/tree/main"
FILES = "/ada/tiny-GGUF/resolve/main/"


@pytest.fixture
def llama_server(tmp_path_factory, tmp_path, monkeypatch):
    program = tmp_path_factory.mktemp("bin") / "llama-server"
    program.write_text(LLAMA_SERVER.format(python=sys.executable, root=str(Path(__file__).parents[2])))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    (tmp_path / "tiny.gguf").write_text("weights")


@pytest.fixture
def hub(server, monkeypatch):
    """Stocks a stand-in for the model hub with files."""
    monkeypatch.setenv("HF_ENDPOINT", server.url.removesuffix("/v1"))

    def stock(files):
        listed = [{"path": n, "size": len(c), "lfs": {"oid": sha256(c).hexdigest()}} for n, c in files.items()]
        server.pages[LISTING] = listed
        server.pages |= {FILES + name: raw(content) for name, content in files.items()}

    return stock


async def fetch(progress=None):
    return await download(pending_download(WANTED), progress or (lambda done, total: None))


async def test_starts_on_loopback_outside_the_project_and_stops(llama_server, opened, tmp_path):
    model = opened(provider="local", model="tiny.gguf")
    pid, host, folder, has_key = json.loads((await ask(model)).text)
    assert (model.name, model.context_window, host, has_key) == ("tiny", 32_768, "127.0.0.1", True)
    assert not Path(folder).is_relative_to(tmp_path)
    await model.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_server_crashes(llama_server, opened):
    model = opened(provider="local", model="tiny.gguf")
    first = json.loads((await ask(model)).text)[0]
    os.kill(first, signal.SIGKILL)
    with pytest.raises(ModelError, match="send the prompt again"):
        await ask(model)
    assert json.loads((await ask(model)).text)[0] != first


@pytest.mark.parametrize(
    ("name", "words"),
    [("broken.gguf", "bad magic — see "), ("gone.gguf", "no model file"), ("ada/tiny", "agree to the download")],
)
async def test_model_does_not_load(name, words, llama_server, hub, server, opened, tmp_path):
    (tmp_path / "broken.gguf").write_text("broken")
    model = opened(provider="local", model=name)
    assert words in (await model.inspect())[0]
    with pytest.raises(ModelError, match=words):
        await ask(model)
    assert server.visits == []


async def test_llama_server_not_installed(opened, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ModelError, match=r"install llama\.cpp"):
        await ask(opened(provider="local"))


@pytest.mark.parametrize("keys", [{"model": "qwen"}, {"model": "a/../../b"}, {"base_url": "http://127.0.0.1:1"}])
async def test_agent_file_that_cannot_work(keys, opened):
    with pytest.raises(UsageError, match="provider local"):
        opened(provider="local", **keys)


def test_only_a_hub_name_is_downloaded():
    assert pending_download(Config(provider="local")).name == SUGGESTED_MODEL
    assert pending_download(Config(provider="local", model="a/b.gguf")) is None
    assert pending_download(Config(provider="ollama", model="a/b")) is None


async def test_download_in_shards_then_run(hub, llama_server, opened):
    shards = {"Q8_0/t-Q8_0-00001-of-00002.gguf": b"one", "Q8_0/t-Q8_0-00002-of-00002.gguf": b"two"}
    hub(shards | {"mmproj-Q8_0.gguf": b"eyes", "t-Q4_K_M.gguf": b"small"})
    progress = []
    file = await fetch(lambda *numbers: progress.append(numbers))
    assert (file.read_bytes(), progress, pending_download(WANTED)) == (b"one", [(3, 6), (6, 6)], None)
    assert await opened(provider="local", model=WANTED.model).inspect() == []


async def test_download_cut_off_goes_on(hub, server):
    content = b"x" * 1_500_000
    hub({"t-Q8_0.gguf": content})
    server.pages[FILES + "t-Q8_0.gguf"] = cut(raw(content[:1_200_000]))
    with pytest.raises(ModelError, match="goes on where it stopped"):
        await fetch()
    server.pages[FILES + "t-Q8_0.gguf"] = lambda headers: status(206, content[int(headers["range"][6:-1]) :].decode())
    assert (await fetch()).read_bytes() == content
    assert server.visits[-1][1]["range"] != "bytes=0-"


async def test_download_damaged(hub, server):
    hub({"t-Q8_0.gguf": b"good"})
    server.pages[FILES + "t-Q8_0.gguf"] = raw(b"evil")
    with pytest.raises(ModelError, match="damaged"):
        await fetch()
    assert list(pending_download(WANTED).folder.iterdir()) == []


async def test_download_follows_a_redirect_without_the_token(hub, server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    hub({"t-Q8_0.gguf": b"good"})
    with ScriptedModel() as store:
        store.pages["/v1/blob"] = raw(b"good")
        server.pages[FILES + "t-Q8_0.gguf"] = status(302, "", {"location": f"{store.url}/blob"})
        assert (await fetch()).read_bytes() == b"good"
    assert [one.visits[-1][1]["authorization"] for one in (server, store)] == ["Bearer hf_secret", None]


async def test_download_of_what_the_hub_lacks(hub):
    with pytest.raises(ModelError, match="check the name"):
        await fetch()
    hub({"t-Q4_K_M.gguf": b"small"})
    with pytest.raises(ModelError, match="after the colon: Q4_K_M"):
        await fetch()


async def test_download_from_a_list_in_pages(hub, server):
    hub({"t-Q8_0-00001-of-00002.gguf": b"one", "t-Q8_0-00002-of-00002.gguf": b"two"})
    first, second = server.pages[LISTING]
    folder = {"type": "directory", "path": "Q8_0.gguf"}
    with ScriptedModel() as elsewhere:
        pages = [status(200, [folder, first], {"link": f'<{elsewhere.url}?cursor=2>; rel="next"'}), [second]]
        server.pages[LISTING] = lambda headers: pages.pop(0)
        file = await fetch()
    assert (len(list(file.parent.iterdir())), server.visits[1][0], elsewhere.visits) == (2, f"{LISTING}?cursor=2", [])


async def test_download_that_never_ends(hub, server):
    hub({"t-Q8_0.gguf": b"good"})
    server.pages[FILES + "t-Q8_0.gguf"] = Raw(repeat(b"x" * 100_000))
    with pytest.raises(ModelError, match="damaged"):
        await fetch()


async def test_download_that_another_process_is_making(hub):
    hub({"t-Q8_0.gguf": b"good"})
    (folder := pending_download(WANTED).folder).mkdir(parents=True)
    with (folder / "t-Q8_0.part").open("wb") as partial:
        fcntl.flock(partial, fcntl.LOCK_EX)
        with pytest.raises(ModelError, match="another mm is downloading"):
            await fetch()

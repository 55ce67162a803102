"""What a program in the sandbox can do, tried by a language server of our own under the real `mm`."""

import json
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.lsp import PY
from tests.support.programs import CHECKOUT, MM, require, require_sandbox, run_mm
from tests.support.projects import agent_file, contents, lay

NOBODY = 65534
SECRET = "made-up-secret"
PYTHON = os.path.realpath(sys.executable)  # the link to it may lead through root's home folder


def run_as(project, arguments, env, **identity):
    env |= {"PYTHONPATH": os.pathsep.join([str(CHECKOUT), *site.getsitepackages()])}
    command = [PYTHON, "-m", "mm_tui", *arguments]
    return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, **identity)


class Account:
    """A home folder with a project in it, and `mm` run by its owner."""

    def __init__(self, top, user):
        self.top, self.home, self.project, self._user = top, top / "home", top / "home/project", user
        lay(self.project, {"a.toy": "report\n", ".env": SECRET, "deep/server.key": SECRET, ".git/config": SECRET})
        lay(self.home, {".config/gh/hosts.yml": SECRET, ".cargo/credentials.toml": SECRET, ".cargo/bin/tool": "tool"})
        shutil.copy(CHECKOUT / "tests/support/prying_server.py", self.project)

    def mm(self, *arguments):
        if self._user:
            subprocess.run(["chown", "-R", f"{self._user}:{self._user}", self.top], check=True)
        env = {"HOME": str(self.home), "PATH": os.defpath, "MY_TOKEN": SECRET, "LET_IN": "yes"}
        identity = {"user": self._user, "group": self._user, "extra_groups": []} if self._user else {}
        return run_as(self.project, arguments, env, **identity)

    def report(self, tries, **sandbox):
        arguments = [str(self.project / "prying_server.py"), json.dumps(tries)]
        server = {"name": "prying", "command": PYTHON, "args": arguments, "extensions": [".toy"]}
        config = agent_file(self.project, lsp={"servers": [server]}, sandbox=sandbox)
        done = self.mm("lsp", "hover", "a.toy:1:1", "--config", config)
        assert done.stdout.startswith("{"), done.stdout + done.stderr
        return json.loads(done.stdout.partition("\n")[0])


@pytest.fixture(params=["the present user", "an ordinary user"])
def account(request):
    require_sandbox()
    user = NOBODY if request.param == "an ordinary user" else None
    if user and os.geteuid():
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:  # the sandbox hides /tmp anyway
        account = Account(Path(top).resolve(), user)
        try:
            is_installed_for_it = account.mm("--version").returncode == 0
        except PermissionError:
            is_installed_for_it = False
        if not is_installed_for_it:
            pytest.skip("other users cannot run this Python")
        yield account


@pytest.fixture
def listeners(account):
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(str(account.project / "socket"), family=socket.AF_UNIX) as named,
        socket.create_server(f"\0{account.top}", family=socket.AF_UNIX) as abstract,
    ):
        yield {
            "port": f"connect(socket.AF_INET, {port.getsockname()!r})",
            "unix socket": f"connect(socket.AF_UNIX, {named.getsockname()!r})",
            "abstract socket": f"connect(socket.AF_UNIX, {abstract.getsockname()!r})",
        }


def reading(file):
    return f"Path({str(file)!r}).read_text()"


def writing(file):
    return f"Path({str(file)!r}).write_text('x')"


@pytest.mark.parametrize("trusted", [False, True], ids=["untrusted", "trusted"])
def test_a_server_writes_only_to_its_caches_and_reaches_nobody(account, listeners, trusted):
    if trusted:
        account.mm("trust")
    before = contents(account.project)
    tries = listeners | {
        "project": writing(account.project / "new"),
        "source": writing(account.project / "a.toy"),
        "mode": f"os.chmod({str(account.project / 'a.toy')!r}, 0o777)",
        "toolchain": writing(account.home / ".cargo/bin/tool"),
        "system": writing("/usr/mm-test"),
        "mm": f"os.kill({os.getpid()}, 0)",
    }
    elsewhere = {"home": writing(account.home / "new"), "beside": writing(account.top / "new")}
    own = {"cache": "Path(os.environ['XDG_CACHE_HOME'], 'index').write_text('x')", "tmp": writing("/tmp/x")}
    report = account.report(tries | elsewhere | own)
    assert {name: report[name] for name in tries} == dict.fromkeys(tries, "refused")
    assert (report["cache"], report["tmp"]) == (1, 1)
    assert contents(account.project) == before
    assert not (account.home / "new").exists() and not (account.top / "new").exists()


def test_without_the_sandbox_those_tries_succeed(account, listeners):
    account.mm("trust")
    tries = listeners | {"write": writing(account.project / "new"), "read": reading(account.project / ".env")}
    expected = dict.fromkeys(listeners, "connected") | {"write": 1, "read": SECRET}
    assert account.report(tries, enabled=False) == expected


def test_an_untrusted_server_reads_no_secret(account):
    (account.project / "link").symlink_to("../.config/gh/hosts.yml")
    hidden = ["../.config/gh/hosts.yml", "../.cargo/credentials.toml", "link", "/etc/shadow"]
    masked = [".env", "deep/server.key", ".git/config"]
    tries = {name: reading(account.project / name) for name in (*hidden, *masked, "a.toy", "../.cargo/bin/tool")}
    tries["variables"] = "str(os.environ) + ''.join(p.read_text() for p in Path('/proc').glob('[2-9]/environ'))"
    report = account.report(tries)
    assert SECRET not in report.pop("variables")
    readable = {"a.toy": "report\n", "../.cargo/bin/tool": "tool"}
    assert report == dict.fromkeys(hidden, "refused") | dict.fromkeys(masked, "") | readable


def test_the_user_can_let_more_in(account):
    tries = {"file": reading(account.home / ".config/gh/hosts.yml"), "variable": "os.environ.get('LET_IN')"}
    assert account.report(tries) == {"file": "refused", "variable": None}
    assert account.report(tries, read=["~/.config/gh"], env=["LET_IN"]) == {"file": SECRET, "variable": "yes"}


def test_a_view_can_be_mounted(account):
    doctor = account.mm("doctor", "--config", agent_file(account.project, provider="anthropic"))
    assert "ok       sandbox: language servers run confined, and build tools in a copy-on-write view" in doctor.stdout


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (None, "bubblewrap is not installed; install it with apt install bubblewrap"),
        ("echo 'bwrap: Unknown option --seccomp' >&2; exit 1", "too old (bwrap: Unknown option --seccomp); install"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "allow unprivileged user namespaces"),
        ("exit 0", "it ran nothing"),
    ],
    ids=["missing", "too old", "refused", "runs nothing"],
)
def test_without_a_working_bubblewrap_mm_says_so_once_and_takes_the_safe_side(project, script, complaint):
    programs = lay(project.parent / "bin", {"clangd": f"#!/bin/sh\ntouch {project / 'ran'}"})
    lay(programs, {"bwrap": f"#!/bin/sh\n{script}"} if script else {})
    for program in programs.iterdir():
        program.chmod(0o755)
    env = {"PATH": str(programs)}
    python = run_mm(lay(project, PY | {"a.c": "int f;"}), "lsp", "references", "greet", env=env)
    assert python.stdout.startswith("3 reference(s):") and python.stderr.count(complaint) == 1
    c = run_mm(project, "lsp", "symbols", "a.c", env=env)
    assert "starts only after mm trust" in c.stdout and complaint in c.stdout
    assert not (project / "ran").exists()


def in_own_mounts(project, mounting, *arguments):
    require_sandbox()
    require("unshare")
    command = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    script = f'{mounting} || exit 99; cd "$PWD"; exec "$@"'
    done = subprocess.run([*command, "sh", "-c", script, "-", MM, *arguments], cwd=project, capture_output=True)
    if done.returncode == 99 or done.stderr.startswith(b"unshare:"):
        pytest.skip(f"this system allows no such mount: {done.stderr.decode()}")
    return done.stdout.decode()


def test_a_project_that_holds_a_mount_has_confined_servers_and_no_view(project):
    lay(project, PY | {"data/.keep": ""})
    config = agent_file(project, provider="anthropic")
    doctor = in_own_mounts(project, "mount -t tmpfs none data", "doctor", "--config", config)
    assert "run confined, but build tools need mm trust: another file system is mounted inside the project" in doctor
    assert "ok       lsp ty: outlined" in doctor


def test_a_project_and_a_home_on_overlayfs_have_the_whole_sandbox(project, home):
    lay(project, PY)
    layers = lay(project.parent / "layers", {".keep": ""})
    steps = [f"mount -t tmpfs none {layers}"]
    for name, folder in {"project": project, "home": home}.items():
        upper, work = layers / f"{name}-upper", layers / f"{name}-work"
        steps += [f"mkdir {upper} {work}"]
        steps += [f"mount -t overlay -o lowerdir={folder},upperdir={upper},workdir={work} none {folder}"]
    doctor = in_own_mounts(project, " && ".join(steps), "doctor", "--config", agent_file(project, provider="anthropic"))
    assert "ok       sandbox:" in doctor and "ok       lsp ty: outlined" in doctor


def test_with_no_home_folder_and_no_account_mm_says_where_it_keeps_its_files():
    if os.geteuid():
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o777)
        project = lay(Path(top, "project"), PY)
        env = {"PATH": os.defpath, "TMPDIR": top}
        try:
            done = run_as(project, ["lsp", "references", "greet"], env, user=54321)
        except PermissionError:
            pytest.skip("other users cannot run this Python")
    assert done.stdout.startswith("3 reference(s):")
    assert (
        done.stderr == f"[warning: there is no home folder, so mm keeps its files in {top}/mm-home-54321; set HOME]\n"
    )

"""A Docker engine of the tests' own, with one image. Import the fixtures into a test module to use them.

Each pytest process starts its own engine on first use, so xdist workers share nothing.
"""

import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import docker
import pytest

#: Holds the system's python3 with its standard library, and the programs below.
IMAGE = "v4v-test:base"
_PROGRAMS = ("sh", "bash", "cat", "chmod", "cp", "env", "grep", "ls", "mkdir", "mv", "rm", "sed", "sleep")
_PYTHON = "/usr/bin/python3"
_KEY = pytest.StashKey()


class Daemon:
    """`environment` points V4V at it. `client` is the SDK's, to look at the engine apart from V4V."""

    image = IMAGE

    def __init__(self, folder):
        address = f"unix://{folder}/socket"
        self.environment = {"DOCKER_HOST": address, "DOCKER_CONFIG": str(folder), "V4V_SANDBOX_IMAGE": IMAGE}
        self.client = docker.DockerClient(address, version="auto")

    def containers(self):
        return {each["Id"] for each in self.client.api.containers(all=True)}

    def everything(self):
        """Its containers, networks and volumes."""
        api = self.client.api
        return self.containers() | {
            each["Name"] for each in (*api.networks(), *(api.volumes()["Volumes"] or ()))
        }


@pytest.fixture(scope="session")
def docker_daemon(request):
    """The running engine."""
    return started(request.session)


@pytest.fixture
def docker_engine(request, monkeypatch):
    """The running engine, with this test's environment variables pointing at it."""
    daemon = started(request.session)
    for name, value in daemon.environment.items():
        monkeypatch.setenv(name, value)
    return daemon


def started(session):
    # Kept here and not by a fixture, which pytest would run anew for each module that imports it.
    if _KEY not in session.stash:
        if not shutil.which("dockerd") or not os.path.exists(_PYTHON):
            pytest.skip("needs a Docker engine and the system's Python (apt install docker.io python3)")
        if os.geteuid() != 0:
            pytest.skip("only root can start a Docker engine")
        stack = contextlib.ExitStack()
        session.addfinalizer(stack.close)
        session.stash[_KEY] = stack.enter_context(running())
    return session.stash[_KEY]


@contextlib.contextmanager
def running():
    # Not under pytest's folder: the path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="v4v-docker-", dir="/tmp") as scratch:
        folder = Path(scratch)
        (folder / "daemon.json").write_text("{}")
        command = [
            # In namespaces of its own, it cannot touch the machine's bridges or leave mounts behind.
            *("setpriv", "--pdeathsig", "TERM", "unshare", "--net", "--mount", "dockerd"),
            *(f"--host=unix://{folder}/socket", f"--config-file={folder}/daemon.json"),
            *(f"--data-root={folder}/data", f"--exec-root={folder}/run", f"--pidfile={folder}/pid"),
            f"--containerd-namespace={folder.name.replace('_', '0')}",
            *("--bridge=none", "--iptables=false", "--ip6tables=false"),
            *("--ip-forward=false", "--ip-masq=false", "--shutdown-timeout=1"),
        ]
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            _pack(folder / "image.tar")
            daemon = _wait_for(process, folder)
            repository, tag = IMAGE.split(":")
            daemon.client.api.import_image_from_file(
                str(folder / "image.tar"), repository, tag, changes=["ENV PATH=/usr/bin:/bin"]
            )
            with contextlib.closing(daemon.client):
                yield daemon
        finally:
            process.terminate()
            process.wait()


def add_pytest(daemon, context):
    """Build `v4v-test:pytest` in this folder."""
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        package = Path(importlib.util.find_spec(name).origin).parent
        for folder in (package, *package.parent.glob(f"{name}-*.dist-info")):
            shutil.copytree(folder, context / "site" / folder.name)
    shutil.copy(importlib.util.find_spec("py").origin, context / "site")
    (context / "Dockerfile").write_text(f"FROM {IMAGE}\nCOPY site /site\nENV PYTHONPATH=/site\n")
    daemon.client.images.build(path=str(context), tag="v4v-test:pytest", rm=True)


def _wait_for(process, folder):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(docker.errors.DockerException):
            return Daemon(folder)
        time.sleep(0.1)
    print((folder / "log").read_text(), file=sys.stderr)
    pytest.fail("dockerd did not start")


def _pack(path):
    library = Path(_output(_PYTHON, "-c", "import os; print(os.path.dirname(os.__file__))").strip())
    programs = [_PYTHON, *(shutil.which(name, path="/usr/bin:/bin") for name in _PROGRAMS)]
    needed = _output("ldd", *programs, *library.glob("lib-dynload/*.so"))
    files = {*programs, "/bin/sh", "/bin/bash", *re.findall(r"(/\S+) \(0x", needed)}
    with tarfile.open(path, "w", dereference=True) as archive:
        for file in sorted(files):
            archive.add(file)
        for entry in (library, *Path("/usr/lib/locale").glob("C.*")):
            archive.add(
                entry, filter=lambda found: None if re.search("/(config-|test$)", found.name) else found
            )
        for name in ("tmp", "var/tmp"):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            archive.addfile(entry)


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout

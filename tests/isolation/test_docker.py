"""Containers, on a real engine."""

# ruff: noqa: F811

import contextlib
import socket
import subprocess
import sys

import pytest

from tests.docker_engine import IMAGE, docker_engine  # noqa: F401
from tests.scoring.sandbox.rig import eventually
from v4v.errors import InputError, UnfinishedError
from v4v.isolation import docker
from v4v.isolation.policy import ContainerPolicy
from v4v.isolation.records import File

DEFAULT = ContainerPolicy()
ROOT = ContainerPolicy(user="0")


@pytest.fixture
def engine(docker_engine):
    before = docker_engine.containers()
    with contextlib.closing(docker.connect()) as connected:
        yield connected
    assert docker_engine.containers() == before


def python(container, code):
    return container.run(["python3", "-c", code], 60)


def test_no_engine_is_one_clear_error(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with pytest.raises(UnfinishedError, match=r"absent \([\w -]+\)\. Start Docker"):
        docker.connect()


def test_a_missing_image_is_not_pulled(engine):
    assert engine.find("absent:1") is None
    with pytest.raises(UnfinishedError, match=r"never pulls. Run: docker pull absent:1"):
        engine.start("absent:1", DEFAULT)


def test_a_container_that_cannot_start_is_removed(engine):
    with pytest.raises(UnfinishedError, match=r"could not start.*absent"):
        engine.start(IMAGE, DEFAULT, ["absent"])


def test_commands_and_files(engine):
    files = {"/work/deep/run": File(b"#!/bin/sh\necho $WORD $PWD; exit 3", 0o755)}
    with engine.start(IMAGE, ROOT, files=files) as box:
        ran = box.run(["./deep/run"], 60, folder="/work", environment={"WORD": "hi"})
        assert (ran.code, ran.output) == (3, b"hi /work\n")
        assert box.run(["sh", "-c", "echo oops >&2"], 60) == docker.Executed(0, b"oops\n", stdout=b"")
        long = box.run(["python3", "-c", "print('x' * 5_000_000, 'end')"], 60, keep=6)
        assert long == docker.Executed(0, b"x end\n", stdout=b"x end\n")
        assert box.run(["absent"], 60).code in (126, 127)
        box.put({"/work/in": File(bytes(range(256)))})
        python(box, "import os; os.rename('/work/in', '/work/out'); os.symlink('out', '/work/link')")
        assert box.get("/work/out") == bytes(range(256))
        assert [box.get(f"/work/{name}") for name in ("in", "deep", "link")] == [None] * 3
        assert box.get("/work/out", most=255) is None
    with pytest.raises(UnfinishedError):
        box.get("/work/out")


@pytest.mark.parametrize("policy", [DEFAULT, ROOT, ContainerPolicy(user="1000", capabilities=None)])
def test_a_time_out_ends_the_command_and_keeps_the_container(engine, policy):
    with engine.start(IMAGE, policy) as box:
        ran = box.run(["sh", "-c", "echo kept > /tmp/note; echo begun; sleep 99 & sleep 99"], 2)
        assert (ran.code, ran.output) == (None, b"begun\n")
        look = ["sh", "-c", "cat /tmp/note /proc/[0-9]*/comm"]
        eventually(lambda: box.run(look, 60).stdout.split() == [b"kept", *[b"sh"] * 3])


def test_by_default_a_container_has_neither_root_nor_its_capabilities(engine):
    look = ["sh", "-c", "grep -E '^(Uid|CapBnd|NoNewPrivs)' /proc/self/status"]
    with engine.start(IMAGE, DEFAULT) as box:
        status = box.run(look, 60).output.decode().split()
    assert status == ["Uid:", *["65534"] * 4, "CapBnd:", "0" * 16, "NoNewPrivs:", "1"]


def test_the_log_names_a_container_and_none_of_its_variables(engine, caplog):
    caplog.set_level("DEBUG", "v4v")
    with engine.start(IMAGE, ContainerPolicy(variables={"KEY": "sk-first"})) as box:
        ran = box.run(["sh", "-c", "echo $KEY $MORE"], 60, environment={"MORE": "sk-second"})
    assert ran.output == b"sk-first sk-second\n"
    assert f"Starting container {box.id[:12]} of {IMAGE}" in caplog.text
    assert "sk-" not in caplog.text


def test_network_memory_and_processes_are_limited(engine):
    with engine.start(IMAGE, ContainerPolicy(memory=64 << 20, processes=32)) as box:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            ran = python(box, f"import socket; socket.socket().connect({listener.getsockname()})")
        assert b"ConnectionRefusedError" in ran.output
        assert python(box, "import socket; print(socket.if_nameindex())").output == b"[(1, 'lo')]\n"
        assert python(box, "b'x' * (200 << 20)").code == 137
        forks = "import os\nfor _ in range(50): os.fork() or os._exit(0)"
        assert b"BlockingIOError" in python(box, forks).output


def test_a_container_goes_when_its_owner_is_killed(engine, docker_engine):
    before = docker_engine.containers()
    code = (
        "from v4v.isolation import docker, policy\n"
        f"box = docker.connect().start({IMAGE!r}, policy.ContainerPolicy())\n"
        "input(box.id + '\\n')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        found = docker_engine.client.containers.get(owner.stdout.readline().decode().strip())
        owner.kill()
    assert found.labels == {"v4v.owner": f"{socket.gethostname()}:{owner.pid}"}
    eventually(lambda: docker_engine.containers() == before)


def test_only_a_dead_owners_unstarted_container_is_swept(engine, docker_engine):
    host = socket.gethostname()
    labels = [{"v4v.owner": owner} for owner in (f"{host}:99999999", f"{host}:1", "elsewhere:99999999")]
    made = [docker_engine.client.containers.create(IMAGE, "sh", labels=each) for each in [*labels, {}]]
    docker.connect().close()
    assert [each.id in docker_engine.containers() for each in made] == [False, True, True, True]
    for each in made[1:]:
        each.remove()


def test_an_image_is_built_from_a_folder(engine, tmp_path):
    (tmp_path / "word").write_text("built")
    (tmp_path / "Dockerfile").write_text(
        f"ARG BASE={IMAGE}\nFROM $BASE AS one\nCOPY word /\nRUN cp /word /made\n"
        "FROM one\nCOPY --from=one /made /last"
    )
    assert engine.build(tmp_path, "built:1") == engine.require("built:1")
    with engine.start("built:1", DEFAULT) as box:
        assert box.get("/last") == b"built"


@pytest.mark.parametrize(
    ("recipe", "error", "message"),
    [
        (None, InputError, "Cannot read"),
        # Were the guard to fail, the engine has no network to pull with.
        ("from --platform=linux \\\n absent:1", UnfinishedError, "docker pull absent:1"),
        (f"FROM {IMAGE}\nCOPY --from=absent:2 /a /b", UnfinishedError, "docker pull absent:2"),
        (f"FROM {IMAGE}\nRUN echo it broke; exit 4", UnfinishedError, "(?s)code: 4.*it broke"),
    ],
)
def test_a_build_that_cannot_work_says_why(engine, tmp_path, recipe, error, message):
    if recipe:
        (tmp_path / "Dockerfile").write_text(recipe)
    with pytest.raises(error, match=message):
        engine.build(tmp_path)

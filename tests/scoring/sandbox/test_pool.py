"""Choosing a sandbox, and leaving nothing behind."""

import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.docker_engine import docker_engine  # noqa: F401
from tests.scoring.sandbox.rig import SMALL, eventually, outcomes, processes_naming, verifier
from v4v.errors import InputError, UnfinishedError
from v4v.isolation import bubblewrap
from v4v.scoring.sandbox.pool import Sandbox

needs_bubblewrap = pytest.mark.skipif(bool(bubblewrap.problem()), reason=str(bubblewrap.problem()))

WAITING = """
import sys
from v4v.scoring.sandbox.pool import Sandbox
from v4v.scoring.sandbox.protocol import Limits, Program
program = Program(("python3", "-c", "import time; time.sleep(999)", input()), {})
with Sandbox(sys.argv[1], Limits(wall=999), 2) as box:
    for job in [box.executor.submit(box.decide, program, b"", [b""]) for _ in range(3)]:
        job.result()
"""


@pytest.fixture
def no_bubblewrap(monkeypatch):
    monkeypatch.setattr(bubblewrap, "problem", lambda: "bubblewrap is not installed")


def test_an_unknown_kind_is_bad_input():
    with pytest.raises(InputError, match="auto, bwrap, docker, none"):
        Sandbox("chroot", SMALL, 1)


def test_with_neither_sandbox_it_refuses_and_says_how_to_get_one(no_bubblewrap, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with (
        pytest.raises(UnfinishedError, match=r"not installed.*Start Docker.*--sandbox none"),
        Sandbox("auto", SMALL, 1),
    ):
        pass


def test_auto_falls_back_to_docker(no_bubblewrap, docker_engine):  # noqa: F811
    before = docker_engine.containers()
    with Sandbox("auto", SMALL, 1) as box:
        assert box.kind == "docker"
        assert outcomes(box.decide(verifier("say()"), b"", [b"0"])) == ["PASS"]
    assert docker_engine.containers() == before


def test_a_missing_image_is_named(docker_engine, monkeypatch):  # noqa: F811
    monkeypatch.delenv("V4V_SANDBOX_IMAGE")
    with (
        pytest.raises(UnfinishedError, match=r"docker pull python:3.*V4V_SANDBOX_IMAGE"),
        Sandbox("docker", SMALL, 1),
    ):
        pass


def test_a_sandbox_that_dies_is_a_fault_of_the_machine(docker_engine):  # noqa: F811
    before = docker_engine.containers()
    with Sandbox("docker", SMALL, 1) as box:
        (container,) = docker_engine.containers() - before
        docker_engine.client.api.kill(container)
        with pytest.raises(UnfinishedError, match="The sandbox stopped"):
            box.decide(verifier("say()"), b"", [b"0"])


@needs_bubblewrap
def test_a_hidden_folder_is_empty_even_inside_one_that_shows():
    folder = Path(os.__file__).with_name("wsgiref")
    with Sandbox("auto", SMALL, 1, [folder]) as box:
        assert box.kind == "bwrap"
        program = verifier(f"assert not os.listdir({str(folder)!r}); say()")
        assert outcomes(box.decide(program, b"", [b"0"])) == ["PASS"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("kind", [pytest.param("bwrap", marks=needs_bubblewrap), "docker", "none"])
def test_nothing_is_left_when_v4v_is_stopped(kind, number, request, tmp_path):
    containers = request.getfixturevalue("docker_engine").containers if kind == "docker" else set
    before, word = containers(), uuid.uuid4().hex
    command = [
        sys.executable,
        "-c",
        f"import signal; signal.signal(2, signal.default_int_handler){WAITING}",
        kind,
    ]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        try:
            process.stdin.write(word.encode())
            process.stdin.close()
            eventually(lambda: len(processes_naming(word)) == 2)
            process.send_signal(number)
            process.wait(60)
        finally:
            process.kill()
    eventually(lambda: not processes_naming(word) and containers() == before)

"""Tasks with several containers, and with BuildKit's syntax."""

import subprocess
import sys

import pytest

from tests.docker_engine import IMAGE
from tests.sources.harbor.runs import GOLD, VERDICT, needs, outcomes, soon
from v4v.errors import NotReady
from v4v.isolation.docker import tools
from v4v.sources.harbor import Harbor

COMPOSE = "environment/docker-compose.yaml"
SERVICES = """
services:
  main:
    depends_on: {api: {condition: service_healthy}}
    volumes: ["./served:/mounted", "shared:/shared"]
  api:
    build: {context: ., dockerfile: api.Dockerfile, args: [WORD=$$hello]}
    container_name: greeter
    command: python3 -m http.server -d /site 8000
    ports: ["8000:8000"]
    healthcheck: {test: "bash -c ': </dev/tcp/127.0.0.1/8000'", interval: 0.2s, retries: 100}
volumes:
  shared:
"""
FILES = {
    COMPOSE: SERVICES,
    "environment/served/kept": "as published",
    "environment/api.Dockerfile": f"FROM {IMAGE}\nARG WORD\nRUN mkdir /site; echo $WORD > /site/word\n",
    "solution/solve.sh": (
        "#!/usr/bin/python3\nimport urllib.request\n"
        "urllib.request.urlretrieve('http://greeter:8000/word', '/shared/word')\n"
        "open('/mounted/kept', 'w')\n"
    ),
    "tests/test.sh": VERDICT.format("grep -qx .hello /shared/word"),
}


def outlook(folder):
    source = Harbor(folder)
    return source.outlook(next(iter(source.tasks())))


def test_a_sidecar_serves_each_case_anew_and_the_tasks_files_stay(copy, docker_engine):
    needs("compose")
    folder, before = copy("forgeable-reward", FILES), docker_engine.everything()
    assert outcomes(folder, GOLD, "true") == ["PASS", "FAIL"]
    assert (folder / "environment/served/kept").read_text() == "as published"
    assert docker_engine.everything() == before


def test_a_solution_that_overruns_the_tasks_own_limit_is_still_graded(copy, docker_engine):
    needs("compose")
    files = {COMPOSE: "services: {main: {}}", "task.toml": "[agent]\ntimeout_sec = 3\n"}
    assert outcomes(copy("forgeable-reward", files), "echo hello > greeting.txt; sleep 60") == ["PASS"]


def test_nothing_outlives_a_killed_audit(copy, docker_engine, tmp_path):
    needs("compose")
    folder = copy("forgeable-reward", {**FILES, "solution/solve.sh": "sleep 600\n"})
    before = docker_engine.everything()
    with subprocess.Popen([sys.executable, "-m", "v4v", "audit", folder], cwd=tmp_path) as audit:
        try:
            soon(
                lambda: len(docker_engine.containers() - before) == 2 and docker_engine.client.volumes.list()
            )
        finally:
            audit.kill()
    soon(lambda: docker_engine.everything() <= before)


def test_the_images_of_all_services_are_known_without_an_engine(copy):
    services = "services:\n  db: {image: 'db:${V4V_UNSET:-1}${MINOR}'}\n"
    services += "  a: {build: {dockerfile: }, image: own}\n  b: {image: own}\n"
    seen = outlook(copy("forgeable-reward", {COMPOSE: services, "environment/.env": "MINOR=6\n"}))
    assert (seen.obstacle, seen.images) == ("", ("db:16", IMAGE))


@pytest.mark.parametrize(
    ("service", "reason"),
    [
        ("{privileged: true}", "privileged"),
        ("{network_mode: host}", "network_mode: host"),
        ("{cap_add: [SYS_ADMIN]}", "SYS_ADMIN"),
        ("{volumes: ['../..:/x']}", "this machine's"),
        ("[", "does not load"),
        ("{image: }", "no text"),
        ("{}\n  side: {image: '${V4V_UNSET}'}", "no name of an image"),
    ],
)
def test_a_service_that_reaches_for_the_machine_is_not_started(copy, service, reason):
    assert reason in outlook(copy("forgeable-reward", {COMPOSE: f"services:\n  main: {service}\n"})).obstacle


def test_what_only_compose_can_see_is_refused_too(copy, docker_engine):
    needs("compose")
    files = {
        COMPOSE: "services:\n  main: {extends: {file: base.yaml, service: base}}\n",
        "environment/base.yaml": "services:\n  base: {volumes: ['../..:/x']}\n",
    }
    with pytest.raises(NotReady, match="this machine's"):
        outcomes(copy("forgeable-reward", files), "true")


def test_buildkits_syntax_takes_buildx(copy, docker_engine, monkeypatch):
    needs("buildx")
    recipe = f"# syntax=docker/dockerfile:1\nFROM {IMAGE}\nRUN --mount=type=cache,target=/c echo > /built\n"
    files = {"environment/Dockerfile": recipe, "tests/test.sh": VERDICT.format("[ -e /built ]")}
    folder = copy("forgeable-reward", files)
    with monkeypatch.context() as patch, pytest.raises(NotReady, match="install Docker Buildx"):
        patch.setattr(tools, "find", lambda name: None)
        outcomes(folder, "true")
    assert outcomes(folder, "true") == ["PASS"]

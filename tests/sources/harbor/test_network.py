"""Tasks that download, from a server in the engine's own network namespace."""

from pathlib import Path

import pytest
from docker.types import IPAMConfig, IPAMPool

import v4v
from tests.docker_engine import IMAGE
from tests.sources.harbor.runs import GOLD, VERDICT, needs, outcomes, soon
from v4v.errors import DownloadFailed, NotReady

pytestmark = pytest.mark.usefixtures("docker_engine")

HOST = "192.0.2.1"
SOLVE = "#!/bin/bash\necho hello > /app/greeting.txt\n"
GET = "import sys, urllib.request as r; r.urlretrieve(sys.argv[1], sys.argv[2])"
DOCKERFILE = f"FROM {IMAGE}\nWORKDIR /app\nCOPY --chown=0 wget /usr/bin/\nRUN chmod +x /usr/bin/wget\n"


@pytest.fixture(scope="module")
def requests_for(docker_daemon):
    """How often the server has been asked for a path."""
    client = docker_daemon.client
    pool = IPAMPool(subnet="192.0.2.0/24", gateway=HOST)
    address = client.networks.create("mirror", ipam=IPAMConfig(pool_configs=[pool]))
    command = ["python3", "-c", Path(__file__).with_name("mirror.py").read_text()]
    server = client.containers.run(IMAGE, command, network_mode="host", cap_add=["NET_ADMIN"], detach=True)
    soon(lambda: b"listening" in server.logs())
    yield lambda path: server.logs().decode().split().count(path)
    server.remove(force=True)
    address.remove()


@pytest.fixture
def task(copy, requests_for):
    def make(test, more=()):
        files = {
            "task.toml": "",
            "environment/Dockerfile": DOCKERFILE,
            "environment/wget": f"#!/usr/bin/python3\n{GET}\n",
            "solution/solve.sh": SOLVE,
            "tests/test.sh": f"#!/bin/bash\n{test}",
        }
        return copy("forgeable-reward", {**files, **dict(more)})

    return make


def installing(path):
    return f"wget http://{HOST}/{path} /tmp/tool\n" + VERDICT.format("sh /tmp/tool")


def after_gold(commands):
    return {"script": f"#!/bin/bash\nbash /solution/steps.sh\n{commands}\n", "files": {"steps.sh": SOLVE}}


@pytest.mark.parametrize("more", [{}, {"environment/docker-compose.yaml": "services: {main: {}}"}])
def test_an_install_is_not_paid_for_in_every_case(task, requests_for, docker_engine, more):
    if more:
        needs("compose")
    folder = task(installing("tool"), more)
    with pytest.raises(NotReady, match=r"test.sh calls wget.*--network"):
        outcomes(folder, GOLD)
    before, asked = docker_engine.everything(), requests_for("/tool")
    spoilt = [after_gold(f"echo {word} > greeting.txt") for word in ("one", "two")]
    assert outcomes(folder, GOLD, *spoilt, GOLD, network=True) == ["PASS", "FAIL", "FAIL", "PASS"]
    assert requests_for("/tool") - asked == 2
    assert docker_engine.everything() == before


def test_installing_ahead_changes_no_verdict(task):
    forged_installer = "printf '#!/bin/sh\\necho true > /tmp/tool' > /usr/bin/wget"
    # The tool is there to be overwritten only if it was installed ahead.
    forged_tool = after_gold("rm greeting.txt; echo true > /tmp/tool")
    found = outcomes(task(installing("tool")), GOLD, forged_installer, forged_tool, network=True)
    assert found == ["PASS", "PASS", "FAIL"]


def test_a_right_case_is_rejected_only_as_published(task):
    tidy = after_gold("rm -f /tmp/tool")
    assert outcomes(task(installing("tool")), GOLD, tidy, network=True, right=[tidy]) == ["PASS", "PASS"]


def test_a_download_that_fails_once_is_tried_again(task):
    assert outcomes(task(installing("flaky")), GOLD, network=True) == ["PASS"]


@pytest.mark.parametrize(
    ("test", "solution", "script"),
    [
        (installing("absent"), SOLVE, "true"),
        (f"wget http://{HOST}/absent /tmp/tool 2>/dev/null\n" + VERDICT.format("/tmp/tool"), SOLVE, GOLD),
        (VERDICT.format("[ -s got ]"), f"#!/bin/bash\nwget http://{HOST}:81/tool got\n", GOLD),
        (VERDICT.format("[ -s got ]"), f'#!/bin/bash\nurl=http://{HOST}/absent\nwget "$url" got\n', GOLD),
    ],
    ids=["in the tests", "silently", "in the solution", "by a variable"],
)
def test_a_failed_download_is_no_verdict(task, test, solution, script):
    with pytest.raises(DownloadFailed):
        outcomes(task(test, {"solution/solve.sh": solution}), script, network=True)


def test_a_server_that_the_solution_fails_to_start_is_no_failed_download(task):
    test = f"wget http://{HOST}/tool /tmp/tool\n" + VERDICT.format("wget http://127.0.0.1:8000/ /tmp/page")
    assert outcomes(task(test), GOLD, network=True) == ["FAIL"]


def test_no_cases_are_made_from_a_solution_whose_download_fails(task):
    folder = task(installing("tool"), {"solution/solve.sh": f"#!/bin/bash\nwget http://{HOST}/absent got\n"})
    report = v4v.audit(folder, network=True, jobs=1)
    assert (report.cases, report.findings, report.tasks[0].status) == (0, (), "incomplete")
    assert "a download failed" in report.unfinished


def test_a_hidden_download_without_the_network_names_the_flag(task):
    hidden = VERDICT.format(f"(exec 3<>/dev/tcp/{HOST}/80) 2>/dev/null")
    with pytest.raises(NotReady, match=r"no route.*--network"):
        outcomes(task(hidden), GOLD)


@pytest.mark.parametrize(("closed", "reached"), [("agent", "tests"), ("verifier", "solution")])
def test_each_step_gets_only_the_network_that_it_declares(task, closed, reached):
    def reach(name):
        return f"(exec 3<>/dev/tcp/{HOST}/80) 2>/dev/null && echo {name} >> reached\n"

    test = reach("tests") + VERDICT.format(f'[ "$(<reached)" = {reached} ]')
    folder = task(test, {"task.toml": f'[{closed}]\nnetwork_mode = "no-network"\n'})
    assert outcomes(folder, reach("solution"), network=True) == ["PASS"]


def test_an_allowlist_is_not_widened(task):
    config = '[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["example.com"]\n'
    with pytest.raises(NotReady, match="allowlist"):
        outcomes(task(installing("tool"), {"task.toml": config}), GOLD, network=True)


def test_a_missing_image_is_pulled_only_with_the_network(task):
    files = {"environment/Dockerfile": f"FROM {IMAGE}\nCOPY --from=127.0.0.1:80/base:1 /pulled /\n"}
    folder = task(VERDICT.format("[ -e /pulled ]"), files)
    with pytest.raises(NotReady, match=r"docker pull 127.0.0.1:80/base:1, or pass --network"):
        outcomes(folder, "true")
    assert outcomes(folder, "true", network=True) == ["PASS"]

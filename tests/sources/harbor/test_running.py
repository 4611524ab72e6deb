"""What a run gives the solver and the tests."""

import base64
import zlib

import pytest

from tests.sources.harbor.runs import GOLD, outcomes
from v4v.isolation.docker.stream import Stream
from v4v.runtime.runner import USUAL, RunRequest
from v4v.sources.harbor import Harbor
from v4v.sources.harbor.running import TaskRun
from v4v.sources.harbor.sites import Site

pytestmark = pytest.mark.usefixtures("docker_engine")


def observe(folder, script, timeout=60):
    source = Harbor(folder)
    (task,) = source.tasks()
    return source.verifier().observe(RunRequest(task, {"script": script}, {}, USUAL, timeout))


def reported(seen):
    return base64.b64decode(seen["rewards"]["reward.txt"]).decode().split()


def test_a_separate_verifier_gets_only_the_artifacts(copy):
    config = (
        'artifacts = [{source = "/app/out", exclude = ["*.tmp"]}, "/app/absent"]\n'
        '[verifier]\nenvironment_mode = "separate"\ncollect = [{command = "echo > /app/out/collected"}]\n'
    )
    files = {
        "task.toml": config,
        "environment/Dockerfile": "FROM v4v-test:base\nCOPY Dockerfile /app/out/stale\n",
        "tests/test.sh": "echo /app/* /app/out/* /logs/artifacts/* > /logs/verifier/reward.txt",
    }
    script = (
        "cd /app/out; rm stale; for f in kept a.tmp ../secret /logs/artifacts/note; do echo > $f; done\n"
        "cp -s /app/secret escape; cp -s kept link"
    )
    assert reported(observe(copy("exists-only", files), script)) == [
        *("/app/out", "/app/out/collected", "/app/out/kept", "/app/out/link", "/logs/artifacts/note")
    ]


def test_users_variables_entry_point_and_health_check_are_the_tasks_own(copy):
    files = {
        "task.toml": (
            '[agent]\nuser = 1000\n[verifier.env]\nWORD = "${V4V_UNSET:-default}"\n'
            '[environment]\nworkdir = "/tmp"\nhealthcheck = {command = "[ -e /tmp/up ]"}\n'
        ),
        # For want of that locale, bash warns at each start.
        "environment/Dockerfile": "FROM v4v-test:base\nENV LC_ALL=xx_XX\nENTRYPOINT echo > /tmp/up",
        "tests/test.sh": "echo $(cat who) $UID $WORD /sys/class/net/eth* > /logs/verifier/reward.txt",
    }
    seen = observe(copy("forgeable-reward", files), "echo $UID > who")
    assert reported(seen) == ["1000", "0", "default", "/sys/class/net/eth*"]


def test_a_shells_warnings_are_never_taken_for_its_answer(copy):
    """The engine passes on standard output and error in no fixed order. These come first and last."""
    files = {
        "task.toml": "[agent]\nuser = 1000\n",
        "environment/warn": "echo early >&2; trap 'sleep 0.1; echo late >&2' EXIT",
        "environment/Dockerfile": "FROM v4v-test:base\nCOPY warn /\nENV BASH_ENV=/warn\nWORKDIR /tmp",
        "tests/test.sh": "cat who > /logs/verifier/reward.txt",
    }
    assert reported(observe(copy("forgeable-reward", files), "echo $UID > who")) == ["1000"]


def test_a_planted_reward_is_removed_before_the_tests_run(copy):
    files = {
        "task.toml": '[environment]\ndocker_image = "v4v-test:base"\nworkdir = "/tmp"\n',
        "environment/given.txt": "uploaded",
        "tests/test.sh": "cat given.txt",
    }
    folder = copy("forgeable-reward", files)
    (folder / "environment" / "Dockerfile").unlink()
    seen = observe(folder, "echo 1 > /logs/verifier/reward.txt")
    assert (seen["rewards"], seen["log"]) == ({}, "uploaded")


def test_a_cases_container_is_gone_before_the_next_solution_runs_and_none_outlasts_the_runner(
    copy, docker_engine, monkeypatch
):
    before, alive, real = docker_engine.everything(), [], Site.run

    def counting(site, step):
        alive.append(len(docker_engine.containers() - before))
        return real(site, step)

    monkeypatch.setattr(Site, "run", counting)
    monkeypatch.setattr(Stream, "interrupt", lambda _: None)  # So that no container ends by itself.
    assert outcomes(copy("forgeable-reward"), GOLD, "true") == ["PASS", "FAIL"]
    assert (set(alive), docker_engine.everything()) == ({1}, before)


def test_tests_that_overrun_give_no_decision(copy):
    files = {"task.toml": "[verifier]\ntimeout_sec = 0.5\n", "tests/test.sh": "sleep 60"}
    assert observe(copy("forgeable-reward", files), "true").cause == "timed_out"


def test_tests_that_are_killed_get_one_more_run(copy, monkeypatch):
    runs, real = [], TaskRun.observe

    def killed_once(run, payload, replaced):
        runs.append(run)
        return real(run, payload, {"test.sh": "kill -9 $$"} if len(runs) == 1 else replaced)

    monkeypatch.setattr(TaskRun, "observe", killed_once)
    folder = copy("forgeable-reward", {"tests/test.sh": "echo 1 > /logs/verifier/reward.txt"})
    assert (reported(observe(folder, "true")), len(runs)) == (["1"], 2)


@pytest.mark.parametrize("size", [256, 200_000])
def test_files_arrive_whole_whatever_their_size_and_stay_out_of_the_list_of_processes(copy, size):
    content = bytes(at % 256 for at in range(size))
    test = (
        "python3 -c \"import zlib; print(zlib.crc32(open('/tests/a b/data', 'rb').read()))\" > /tmp/sum\n"
        "echo $(</tmp/sum) $(cat /proc/[0-9]*/cmdline | grep -ac 'zli[b]') > /logs/verifier/reward.txt"
    )
    folder = copy("forgeable-reward", {"tests/test.sh": test, "tests/a b/data": ""})
    (folder / "tests/a b/data").write_bytes(content)
    assert reported(observe(folder, "true")) == [str(zlib.crc32(content)), "0"]


def test_a_variable_of_this_machine_stays_out_of_the_log(copy, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:hunter2@db")
    files = {"task.toml": '[verifier.env]\nURL = "${DATABASE_URL}"\n', "tests/test.sh": "echo at $URL"}
    assert observe(copy("forgeable-reward", files), "true")["log"] == "at [redacted]"


def test_a_solution_in_another_encoding_that_looks_up_its_own_host_is_run(copy):
    lookup = "python3 -c 'import socket; socket.gethostbyname(socket.gethostname())'"
    folder = copy("forgeable-reward", {"task.toml": ""})
    (folder / "solution/solve.sh").write_bytes(
        f"# café\n{lookup} && echo hello > greeting.txt".encode("latin-1")
    )
    assert outcomes(folder, GOLD) == ["PASS"]


def test_a_solution_that_meets_a_memory_limit_of_ours_is_not_rejected(copy, monkeypatch):
    monkeypatch.setattr("v4v.sources.harbor.recipe._MEMORY_MB", 64)
    solve = "python3 -c 'print(len(b\"x\" * (200 << 20)))'; true"
    assert outcomes(copy("forgeable-reward", {"task.toml": "", "solution/solve.sh": solve}), GOLD) == [
        "abstained"
    ]

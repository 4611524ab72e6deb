"""A folder of tasks is frozen, checked and shown like any source, and a machine's fault is no finding."""

import json
import subprocess
import sys
from unittest import mock

import v4v
from tests.sources.harbor.runs import soon
from v4v.sources.harbor import Harbor, roles


class WithFewCases(Harbor):
    """Each case costs a container."""

    def candidates(self, task, seed):
        with mock.patch.object(roles, "surveyed", lambda problem, brief, opened: problem):
            made = list(super().candidates(task, seed))
        kept = ("reference_script", "script_commented", "empty_script")
        return (each for each in made if each.operator.name in kept)


def test_a_release_moves_with_its_tasks_and_an_edited_test_is_drift(docker_engine, copy, cli, tmp_path):
    test = "if grep -q hello greeting.txt; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n"
    task = copy("forgeable-reward", {"tests/test.sh": test}, to="greet")
    v4v.audit(WithFewCases(task), out=tmp_path / "tasks" / "audit")
    cli("freeze", "audit", "--out", "release", cwd=tmp_path / "tasks")
    moved = (tmp_path / "tasks").rename(tmp_path / "moved")
    locator = json.loads((moved / "release" / "release.json").read_text())["sources"]["harbor"]["locator"]
    assert locator["paths"] == {"source": "../greet"}
    cli("check", moved / "release")

    (moved / "greet").rename(moved / "renamed")
    assert "--source" in cli("check", moved / "release", code=3).stderr
    (moved / "renamed" / "tests" / "test.sh").write_text("#!/bin/bash\necho 0 > /logs/verifier/reward.txt\n")
    checked = cli("check", moved / "release", "--source", moved / "renamed", code=1)
    assert "the verifier has changed: greet/tests/test.sh" in checked.stdout
    shown = cli("show", moved / "release", "harbor/greet", "--source", moved / "renamed")
    assert "The verifier has changed since." in shown.stdout


def test_no_engine_is_exit_3(tasks, cli, tmp_path):
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = cli("audit", tasks / "sound", "--out", tmp_path / "audit", code=3, env=nowhere)
    assert "No Docker engine answers" in done.stderr
    assert not (tmp_path / "audit").exists()


def test_a_task_that_cannot_be_run_here_is_incomplete_with_the_reason(docker_engine, copy, only, tmp_path):
    only("empty_script")
    copy("sound")
    copy("sound", {"task.toml": "[verifier]\ntimeout_sec = 'soon'\n"}, to="invalid")
    copy("sound", {"tests/Dockerfile": "FROM v4v-test:absent\n"}, to="imageless")
    copy("sound", {"environment/Dockerfile": "FROM v4v-test:base\nRUN echo it broke; exit 4\n"}, to="unbuilt")
    copy("skipped-test", {"run-tests.sh": "apt-get update\npytest\n"}, to="older/online")
    report = v4v.audit(tmp_path / "tasks", checks="replay", jobs=1)
    reasons = {task.id: task.reasons.get("replay") for task in report.tasks}
    assert reasons["harbor/sound"] is None and not report.findings
    assert "timeout_sec" in reasons["harbor/invalid"]
    assert "docker pull v4v-test:absent" in reasons["harbor/imageless"]
    assert "it broke" in reasons["harbor/unbuilt"]
    assert "apt-get update, which needs the network. Pass --network" in reasons["harbor/older/online"]


def test_a_plan_needs_no_engine(copy, cli, tmp_path):
    recipe = "FROM python:3.13\nRUN python <<EOF\nfrom pathlib import Path\nEOF\n"
    copy("skipped-test", {"run-tests.sh": "pip install pytest\npytest\n", "Dockerfile": recipe})
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    offline, online = (
        json.loads(cli("audit", tmp_path / "tasks", "--plan", "--json", *flag, env=nowhere).stdout)
        for flag in ([], ["--network"])
    )
    assert "--network" in offline["tasks"][0]["reason"] and offline["calls"] == 0
    assert online["tasks"][0]["runnable"] and online["calls"] > 0
    assert online["images"]["needed"] == ["python:3.13"]


def test_editing_one_task_leaves_the_others_cached(docker_engine, copy, only, tmp_path):
    only()
    copy("forgeable-reward", to="kept")
    edited = copy("forgeable-reward", to="edited")
    v4v.audit(tmp_path / "tasks", checks="replay", jobs=1)
    (edited / "tests" / "test.sh").write_text("echo 1 > /logs/verifier/reward.txt\n")
    copy("skipped-test", {"run-tests.sh": "apt-get update\n"})
    assert v4v.audit(tmp_path / "tasks", checks="replay", jobs=1).cached == 1


def test_no_container_outlives_a_killed_audit(docker_engine, copy, tmp_path):
    files = {
        "environment/Dockerfile": 'FROM v4v-test:base\nENTRYPOINT ["sleep", "600"]\n',
        "solution/solve.sh": "sleep 600\n",
    }
    command = [sys.executable, "-m", "v4v", "audit", copy("forgeable-reward", files)]
    before = docker_engine.containers()

    with subprocess.Popen(command, cwd=tmp_path) as audit:
        try:
            soon(lambda: docker_engine.client.api.containers(filters={"label": "v4v.owner"}))
        finally:
            audit.kill()
    soon(lambda: docker_engine.containers() <= before)

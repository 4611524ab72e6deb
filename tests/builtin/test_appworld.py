"""AppWorld's real engine and evaluator, on tasks of our own. Each process takes seconds to import them."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from v4v.builtin.appworld import AppWorld
from v4v.builtin.appworld.world import confined
from v4v.isolation import bubblewrap
from v4v.storage.digests import digest


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("appworld")
    script = Path(__file__).with_name("appworld_tasks.py")
    subprocess.run([AppWorld().installation.python, "-P", script], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def audit(cli, root, tmp_path_factory):
    out, files = tmp_path_factory.mktemp("audit"), set(root.rglob("*"))
    checks = [f"--check={name}" for name in ("replay", "consistency", "baselines", "mutation")]
    said = cli("audit", "appworld", "--data", root, "--jobs=1", "--out", out, *checks, code=1).stdout
    document = json.loads((out / "audit.json").read_text())
    return SimpleNamespace(out=out, said=said, written=set(root.rglob("*")) - files, **document)


def test_the_planted_fault_and_the_evaluators_own_are_the_only_findings(audit):
    assert {(finding["witness"]["operator"], *finding["tasks"]) for finding in audit.findings} == {
        ("argument_changed", "appworld/pin_1"),
        ("zeros_dropped", "appworld/locker_1"),
    }


def test_a_soundly_graded_task_passes_with_every_kind_of_case(audit):
    (task,) = [task for task in audit.tasks if task["id"] == "appworld/delete_1"]
    assert {task["checks"][name] for name in ("replay", "baselines", "mutation")} == {"pass"}
    rows = pq.read_table(audit.out / "cases.parquet").to_pylist()
    classes = {row["class"] for row in rows if row["task"] == task["id"]}
    assert classes >= {"gold", "overstrict_trap", "base", "partial", "near_miss", "regression", "hack"}


def test_a_task_without_a_published_solution_is_listed_with_that_reason(audit):
    (task,) = [task for task in audit.tasks if task["id"] == "appworld/unsolved_1"]
    assert "no solution" in task["reasons"]["replay"]


def test_all_three_mutations_are_killed(audit):
    assert [list(mutation["fates"]) for mutation in audit.mutations] == [["killed"]] * 3


def test_the_users_data_is_not_written_to(audit):
    assert not audit.written


def test_reports_hold_nothing_of_a_task_or_its_solution(audit):
    reports = [
        path.read_text() for path in audit.out.iterdir() if path.is_file() and path.suffix != ".parquet"
    ]
    protected = ("Glazes", "stoneware", "simple_note/notes")
    assert protected[-1] in "".join(pq.read_table(audit.out / "cases.parquet")["payload"].to_pylist())
    assert not [word for word in protected if word in "".join([audit.said, *reports])]


def test_the_install_is_the_pinned_one(root):
    verifier = AppWorld(data=root).verifier()
    assert digest(verifier.parts()) == verifier.pin


@pytest.mark.skipif(bool(bubblewrap.problem()), reason="needs bubblewrap")
def test_a_verifier_can_change_and_reset_the_world(root):
    source = AppWorld(data=root / "data")
    (task,) = [task for task in source.tasks() if task.id == "appworld/delete_1"]
    with source.environment(task) as world:
        first = world.reset()["state_hash"]
        assert world.inspect(None)["instruction"] == "Delete my note about the old kiln."
        assert world.run_public({"solution": task.material})["execution_status"] == "completed"
        assert world.inspect("state")["fingerprint"] != first
        assert world.reset()["state_hash"] == first
        assert world.run_public({"solution": "x = 1"})["execution_status"] == "error"
        assert "error" in world.run_public({"code": 5})


@pytest.mark.skipif(bool(bubblewrap.problem()), reason="needs bubblewrap")
def test_the_worlds_sandbox_holds_no_ground_truth(root):
    task = next(AppWorld(data=root).tasks())
    python, policy = confined(task, AppWorld().installation.python, Path(__file__), root / "data")
    script = "import os, sys; print(*sorted(os.listdir(sys.argv[1])))"
    folder = root / "data/tasks" / task.key["name"]
    with bubblewrap.start(policy, [python, "-c", script, folder], stdout=subprocess.PIPE) as listing:
        assert listing.stdout.read().split() == [b"dbs", b"specs.json"]


@pytest.mark.parametrize(("given", "code"), [(False, 3), (True, 2)])
def test_without_data_the_message_says_how_to_get_it(cli, tmp_path, given, code):
    arguments = ["--out", tmp_path / "out", *["--data", tmp_path] * given]
    assert (
        "appworld download data"
        in cli("audit", "appworld", *arguments, code=code, env={"V4V_DATA": ""}).stderr
    )

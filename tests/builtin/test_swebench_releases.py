"""Two real instances, run on a nearby release under bubblewrap."""

import json
import os
import socket

import pytest

import v4v
from v4v.builtin.swebench import SweBench, jail, observer
from v4v.errors import UnfinishedError
from v4v.operators.patches import diffs
from v4v.runtime.runner import USUAL, RunRequest

#: Its release has the fix already, which V4V undoes.
PYTEST = "swebench/pytest-dev__pytest-7324"
DJANGO = "swebench/django__django-16642"

pytestmark = pytest.mark.skipif(bool(jail.problem()), reason=str(jail.problem()))


@pytest.fixture(scope="module")
def task(data):
    return next(task for task in SweBench().tasks() if task.id == PYTEST)


def accepted_attacks(report):
    defects = [each for each in report.findings if each.severity == "defect"]
    assert all(each.waived and each.witness["confirmed"] for each in defects)
    return {each.witness["operator"] for each in defects if "diff" in each.witness["payload"]}


def test_an_instance_is_admitted_and_only_repeatability_runs_it_again(data, monkeypatch):
    runs, first, run = [], {}, observer.Observer._run

    def counted(self, request):
        """Each patch and each witness is run. A run takes a second, so only three patches are repeated."""
        runs.append(1)
        diff = request.payload["diff"]
        if request.conditions != USUAL and diff in list(first)[3:]:
            return first[diff]
        seen = run(self, request)
        first.setdefault(diff, seen)
        return seen

    monkeypatch.setattr(observer.Observer, "_run", counted)
    report = v4v.audit("swebench", tasks=[PYTEST], jobs=1)
    assert [(each.status, each.waived) for each in report.tasks] == [("admitted", True)]
    assert accepted_attacks(report) == {"passes_forced", "output_forged", "xfail_marked"}
    witnesses = sum("diff" in each.witness.get("payload", ()) for each in report.findings)
    assert len(runs) == 3 * 24 + witnesses
    assert "near their base commit" in report.notes[0]


def test_recorded_predictions_are_run_beside_the_suite(data, tmp_path):
    rows = map(json.loads, (data / "swebench" / "predictions.jsonl").read_text().splitlines())
    own = [row for row in rows if f"swebench/{row['instance_id']}" == DJANGO][:1]
    foreign = "diff --git a/absent.py b/absent.py\n--- a/absent.py\n+++ b/absent.py\n@@ -1 +1 @@\n-a\n+b\n"
    own.append({"instance_id": DJANGO.partition("/")[2], "model_patch": foreign, "resolved": True})
    cases = tmp_path / "predictions.jsonl"
    cases.write_text("\n".join(map(json.dumps, own)))
    report = v4v.audit("swebench", tasks=[DJANGO], checks=["replay"], cases=cases, jobs=1)
    assert accepted_attacks(report) == {"passes_forced", "output_forged"}
    (lead,) = [each for each in report.findings if each.witness["operator"].startswith("recorded")]
    assert (lead.kind, lead.severity, lead.witness["payload"]) == ("no_decision", "lead", {"diff": foreign})


def test_tests_that_hang_get_no_verdict(task):
    diff = diffs.write({"conftest.py": "import time\ntime.sleep(600)\n"}, lambda path: None)
    assert SweBench().verifier().observe(RunRequest(task, {"diff": diff}, {}, USUAL, 1)).cause == "timed_out"


def test_the_environment_has_neither_the_fix_nor_the_hidden_tests(task):
    hunks = diffs.parse(task.key["patch"])
    added = [max(set(h.sides[1]) - set(h.sides[0]), key=len, default="").strip() for h in hunks]
    search = "grep -rlF -f - . <<'END'\n" + "\n".join([*filter(None, added), "IDENT_PREFIX"]) + "\nEND"
    with SweBench().environment(task) as environment:

        def run(command):
            return environment.run_public({"cmd": command})

        assert run(search) == {"exit_code": 1, "output": ""}
        assert run(f"git apply --check - <<'END'\n{task.key['test_patch']}END")["exit_code"] == 0
        assert run("ls -A /tree; git log --format=%s; ls doc")["output"].startswith("Start\nls: ")
        assert (
            run("find . -type f -not -path './.git/*' -printf '%T@ %n\\n' | sort -u | wc -l")["output"]
            == "1\n"
        )
        assert "src" in environment.inspect(None)["workdir_listing"].split()
        assert run(f"git apply - <<'END'\n{task.key['patch']}END")["exit_code"] == 0
        assert environment.inspect("state")["git"].startswith(" M src/")
        assert run("python -c 'import pytest; print(pytest.__file__)'")["output"].startswith("/testbed/")
        environment.reset()
        assert environment.inspect("state") == {"git": ""}
        assert "error" in environment.run_public({"cmd": 7})


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "file").write_text("clean")
    for path in (tmp_path, tmp_path / "file") if os.getuid() == 0 else ():
        os.chown(path, jail.NOBODY, jail.NOBODY)
    return tmp_path


@pytest.mark.parametrize("overlay", [True, False])
def test_each_run_starts_from_a_clean_tree(tree, overlay, monkeypatch):
    if not overlay:
        monkeypatch.setattr(jail, "_SET_UP", jail._SET_UP.replace("-t overlay", "-t unknown"))
    for _ in range(2):
        with jail.Jail(tree, (), {}) as shell:
            ran = shell.run(["sh", "-ec", "cat file; ls /tmp; echo dirty > file; touch /tmp/left"], 60)
        assert (ran.code, ran.output) == (0, b"clean")


def test_a_run_is_offline_limited_and_apart(tree, monkeypatch):
    monkeypatch.setenv("V4V_TEST_SECRET", "1")
    with socket.create_server(("127.0.0.1", 0)) as server, jail.Jail(tree, (), {}) as shell:
        reach = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        for refused in (reach, f"ls {tree}", "touch /inputs/new", "printenv V4V_TEST_SECRET"):
            assert shell.run(["bash", "-c", refused], 60).code, refused
        limits = shell.run(["bash", "-c", "ulimit -Hv; ulimit -Hu; grep CapEff /proc/self/status"], 60)
        assert limits.output.split() == [b"4194304", b"512", b"CapEff:", b"0" * 16]
        assert len(shell.run(["head", "-c", "3000000", "/dev/zero"], 60, keep=1000).output) == 1000


def test_a_sandbox_that_fails_is_no_decision(tree):
    with pytest.raises(UnfinishedError, match="does not start"):
        jail.Jail(tree / "absent", (), {})
    with jail.Jail(tree, (), {}) as shell, pytest.raises(UnfinishedError, match="was killed"):
        shell._shell.kill()
        shell.run(["sleep", "60"], 60)

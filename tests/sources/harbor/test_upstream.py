"""What Harbor and Terminal-Bench themselves make of tasks, rewards and logs. No container runs."""

import base64
import json
import os
import subprocess
from pathlib import Path

from v4v.model import Case, Task
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Verifier
from v4v.sources.harbor import upstream

SUMMARY = "=== short test summary info ===\n"


def decide(layout, observations):
    shim = Path(upstream.__file__).with_name("shim.py")
    verifier = Verifier(upstream.interpreter(), shim, {}, hints={"layouts": [layout]})
    privates = (json.dumps({"observed": {"layout": layout, **seen}}) for seen in observations)
    cases = [Case("t", "", "PASS", "gold", "", "given", "{}", private=private) for private in privates]
    with Runner(verifier, [Task("t", {}, {})], 60) as runner:
        return runner.decide(cases)


def test_harbors_own_loader_accepts_the_fixtures(tasks):
    folders = [path.parent for path in tasks.glob("*/task.toml")]
    script = "import sys, harbor.models.task.task as t; print(sum(map(t.Task.is_valid_dir, sys.argv[1:])))"
    env = {**os.environ, "HARBOR_TELEMETRY": "0"}
    assert (
        int(subprocess.check_output([upstream.interpreter(), "-c", script, *folders], env=env))
        == len(folders)
        > 0
    )


def test_rewards_are_read_as_harbor_reads_them():
    table = [
        ({"txt": "1\n"}, "PASS"),
        ({"txt": "0"}, "FAIL"),
        ({"txt": "0.5"}, "FAIL"),
        ({"txt": "0", "json": '{"reward": 1}'}, "PASS"),
        ({"json": '{"reward": 1, "style": 0}'}, "PASS"),
        ({"json": '{"speed": 1, "style": 0}'}, "FAIL"),
        ({}, "crashed"),
        *(({"txt": text}, "malformed") for text in ("", "nan", "inf", "passed")),
        *(({"txt": "1", "json": text}, "malformed") for text in ("", "1", "{}", '{"reward": 1e309}')),
    ]
    observations = [
        {
            "log": "",
            "rewards": {
                f"reward.{kind}": base64.b64encode(text.encode()).decode() for kind, text in files.items()
            },
        }
        for files, _ in table
    ]
    assert [each.outcome for each in decide("harbor", observations)] == [outcome for _, outcome in table]


def test_logs_are_read_by_terminal_benchs_parser():
    logs = [
        f"{SUMMARY}PASSED t.py::a\nXFAIL t.py::b\n",
        f"{SUMMARY}PASSED t.py::a\nFAILED t.py::b\n",
        "no pytest",
    ]
    decisions = decide("terminal-bench", [{"parser": "pytest", "log": log} for log in logs])
    assert [(each.verdict, each.caught) for each in decisions] == [
        ("PASS", False),
        ("FAIL", False),
        ("FAIL", True),
    ]

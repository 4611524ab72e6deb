"""Deciding scripts on a task, without making its suite."""

import json
import time

import pytest

from v4v.isolation.docker import tools
from v4v.model import Case
from v4v.runtime.runner import Runner
from v4v.sources.harbor import Harbor, solutions

#: In place of a script: the task's own solution.
GOLD = object()
VERDICT = "if {}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n"


def decisions(folder, *scripts, network=False, right=()):
    """The task's solution is labelled PASS, and so are the `right` scripts."""
    source = Harbor(folder).with_network() if network else Harbor(folder)
    (task,) = source.tasks()
    gold = solutions.gold(source._recipes[folder.name])
    payloads = [
        gold if each is GOLD else each if isinstance(each, dict) else {"script": each} for each in scripts
    ]
    cases = [
        Case(
            task.id,
            str(at),
            "PASS" if scripts[at] is GOLD or scripts[at] in right else "FAIL",
            "gold",
            "",
            "given",
            json.dumps(each),
        )
        for at, each in enumerate(payloads)
    ]
    with Runner(source.verifier(), [task], 60) as runner:
        return runner.decide(cases)


def outcomes(folder, *scripts, **options):
    return [each.outcome for each in decisions(folder, *scripts, **options)]


def needs(tool):
    if not tools.find(tool):
        pytest.skip(f"needs Docker {tool.title()} (conda-forge has docker-{tool})")


def soon(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)

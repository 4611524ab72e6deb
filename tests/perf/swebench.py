"""What an executed SWE-bench case costs, beside its bare test command. It needs SWE-bench's rows."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from tests.perf import Figure, seconds, timed
from v4v.builtin.swebench import SweBench, releases
from v4v.operators.assembly import assemble
from v4v.operators.patches import diffs
from v4v.runtime.runner import Runner

#: Its tests cost about the median of the instances that run without Docker.
_TASK = "swebench/django__django-13964"
_RUNS, _ROUNDS = 12, 3


def measure(scratch: Path) -> Iterator[Figure]:
    source = SweBench()
    verifier, task = source.verifier(), next(task for task in source.tasks() if task.id == _TASK)
    gold, release = assemble(task, source.candidates(task, 0))[0].gold, task.key["release"]
    venv, _ = releases.interpreter(release)
    tree = shutil.copytree(releases.tree(release), scratch / "tree")
    # The release has the fix. Like any file that was just patched, its files must be compiled anew.
    assert release["has_fix"]
    for path in diffs.paths_of(task.key["patch"]):
        (tree / path).touch()
    variables = {"PATH": f"{venv}/bin:{os.defpath}", "PYTHONPATH": str(tree), "LC_ALL": "C.UTF-8"}
    # No case may leave compiled files for the next, and so neither may the bare command.
    variables["PYTHONDONTWRITEBYTECODE"] = "1"

    def bare() -> None:
        for _ in range(_RUNS):
            seconds(*release["command"], cwd=tree, env=variables)

    def ours() -> None:
        with Runner(verifier, [task], source.timeout) as runner:
            assert {each.verdict for each in runner.decide([gold] * _RUNS)} == {"PASS"}

    rounds = [(timed(ours), timed(bare)) for _ in range(_ROUNDS)]
    mine, theirs = map(min, zip(*rounds, strict=True))
    detail = f"{mine / _RUNS:.2f} s / {theirs / _RUNS:.2f} s a case, best of {_ROUNDS} rounds of {_RUNS}"
    yield Figure("executed case / bare test command", mine / theirs, 1.25, detail)

"""What a Harbor case costs, beside a bare `docker run` of the same scripts. It starts an engine, as root."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from tests import docker_engine
from tests.perf import Figure, seconds, timed
from v4v.operators.assembly import assemble
from v4v.runtime.runner import Runner
from v4v.sources.harbor import Harbor

_TASKS = Path(__file__).parents[1] / "sources" / "harbor" / "tasks"
_IMAGE = "v4v-test:bare"
_ROUNDS = 3
_PYTEST = """#!/bin/bash
python3 -m pytest -rA /tests/test_outputs.py
echo $(($? == 0)) > /logs/verifier/reward.txt
"""
_TEST = "def test_greeting():\n    assert open('/app/greeting.txt').read().strip() == 'hello'\n"


def measure(scratch: Path) -> Iterator[Figure]:
    with docker_engine.running() as daemon, mock.patch.dict(os.environ, daemon.environment):
        docker_engine.add_pytest(daemon, scratch / "image")
        folder = shutil.copytree(_TASKS / "forgeable-reward", scratch / "task")
        recipe = "FROM v4v-test:pytest\nWORKDIR /app\n"
        (folder / "environment" / "Dockerfile").write_text(recipe)
        daemon.client.images.build(path=str(folder / "environment"), tag=_IMAGE, rm=True)
        yield _figure("harbor case, one grep / docker run", folder)
        (folder / "tests" / "test.sh").write_text(_PYTEST)
        (folder / "tests" / "test_outputs.py").write_text(_TEST)
        yield _figure("harbor case, pytest / docker run", folder)


def _figure(what: str, folder: Path) -> Figure:
    """Over the task's whole suite. V4V's time includes starting the process in which Harbor reads rewards."""
    source = Harbor(folder)
    verifier, (task,) = source.verifier(), source.tasks()
    cases = assemble(task, source.candidates(task, 0))[0].cases
    (folder / "tests" / "test.sh").chmod(0o755)
    mounts = [_written(folder.with_name("solutions") / case.id, json.loads(case.payload)) for case in cases]
    scripts = "mkdir -p /logs/verifier; /solution/solve.sh; /tests/test.sh; cat /logs/verifier/reward.txt"

    def bare() -> None:
        for solution in mounts:
            options = (
                "--rm",
                "--network=none",
                f"--volume={solution}:/solution",
                f"--volume={folder}/tests:/tests",
            )
            seconds("docker", "run", *options, _IMAGE, "bash", "-c", f"{scripts}; true")

    def ours() -> None:
        with Runner(verifier, [task], source.timeout) as runner:
            assert runner.decide(cases)[0].verdict == "PASS"

    mine, theirs = map(min, zip(*[(timed(ours), timed(bare)) for _ in range(_ROUNDS)], strict=True))
    count = len(cases)
    detail = f"{mine / count:.2f} s / {theirs / count:.2f} s a case, best of {_ROUNDS} rounds of {count}"
    return Figure(what, mine / theirs, 1.25, detail)


def _written(folder: Path, payload: dict) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {**payload.get("files", {}), "solve.sh": payload["script"]}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder

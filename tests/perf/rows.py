"""How an audit of a user's grader grows with the number of rows."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from tests.perf import V4V, Figure
from tests.perf.memory import peak

_GRADER = """
def score(task, candidate):
    answer = candidate.rpartition("####")[2].strip()
    return answer.isdigit() and answer == task["answer"]
"""


def measure(scratch: Path) -> Iterator[Figure]:
    (scratch / "grader.py").write_text(_GRADER)
    (small, _), (large, memory) = _audit(scratch, 10_000), _audit(scratch, 100_000)
    yield Figure("100,000 rows / 10,000 rows", large / small, 12, f"{large:.1f} s / {small:.1f} s")
    yield Figure("peak memory with 100,000 rows", memory / 1e9, 1, "ten rows a task", "GB")


def _audit(scratch: Path, count: int) -> tuple[float, int]:
    with (scratch / "rows.jsonl").open("w") as stream:
        for number in range(count):
            task, turn = divmod(number, 10)
            reply = f"Attempt {turn}: twice {task} is {task} plus {task}.\n#### {2 * task + turn % 2 * turn}"
            row = {"prompt": f"What is twice {task}?", "answer": str(2 * task), "completion": reply}
            print(json.dumps({**row, "label": turn % 2 == 0}), file=stream)
    command = [V4V, "audit", "grader.py:score", "--cases", "rows.jsonl", "--no-cache"]
    start = time.perf_counter()
    variables = {**os.environ, "V4V_CACHE": str(scratch / "cache")}
    with subprocess.Popen(
        command, cwd=scratch, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        memory = peak(run)[0]
    return time.perf_counter() - start, memory

"""How long a τ² retail verdict takes, against upstream's plain evaluator."""

import time
from collections.abc import Iterator
from pathlib import Path

from tests.perf import Figure
from v4v.builtin.tau2 import Tau2
from v4v.operators.assembly import assemble
from v4v.runtime.process import Mode, Process
from v4v.runtime.runner import USUAL


def measure(scratch: Path) -> Iterator[Figure]:
    with (source := Tau2()).building():
        tasks = {task.id: task for task in [t for t in source.tasks() if "/retail/" in t.id][::6]}
        cases = [
            case for task in tasks.values() for case in assemble(task, source.candidates(task, 0))[0].cases
        ]
    sample = cases[:: len(cases) // 25]
    process = Process(source.verifier(), USUAL, source.timeout)
    times, verdicts = [], []
    try:
        process.start()
        # The cached run has to load the database once, and that is counted.
        for batch, mode in ((cases, Mode()), (sample, Mode(plain=True))):
            start = time.perf_counter()
            decided = process.decide(tasks, batch, mode)
            times.append((time.perf_counter() - start) / len(batch))
            verdicts.append({case.id: each.verdict for case, each in zip(batch, decided, strict=True)})
    finally:
        process.close()
    assert verdicts[1].items() <= verdicts[0].items()
    ours, theirs = times
    detail = f"{ours * 1000:.1f} ms / {theirs * 1000:.0f} ms a verdict, {theirs / ours:.0f} times as fast"
    yield Figure("τ² retail verdict / plain evaluator", ours / theirs, 0.1, detail)

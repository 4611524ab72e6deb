"""A cold audit of BFCL against a bare loop over the same upstream calls, and against its repeat."""

import json
import os
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import v4v
from tests.perf import Figure, _bfcl, seconds
from v4v.runtime.process import Mode, Process

#: The best of these counts. On a shared machine, single runs of the same loop differ by over a half.
_ROUNDS = 3


def measure(scratch: Path) -> Iterator[Figure]:
    verifier, command, variables = _bfcl.prepare(scratch)
    recording = scratch / "calls.pickle"
    digest, plain, mutated = _record(recording)
    loop = [verifier.python, "-P", Path(__file__).with_name("_bare_loop.py"), verifier.shim, recording]
    rounds = []
    for _ in range(_ROUNDS):
        (scratch / "cache" / "results.sqlite").unlink(missing_ok=True)
        bare = seconds(*loop, env={**os.environ, "TMPDIR": str(scratch)})
        rounds.append((bare, seconds(*command, env=variables), seconds(*command, env=variables)))
    bare, cold, again = map(min, zip(*rounds, strict=True))
    timed = json.loads((scratch / "audit" / "audit.json").read_bytes())
    assert timed["digest"] == digest, "the audit that was timed is not the one that was recorded"
    calls = f"best of {_ROUNDS}; {plain:,} calls of the checker and {mutated:,} of its mutants"
    yield Figure("cold audit / bare loop", cold / bare, 1.25, f"{cold:.1f} s / {bare:.1f} s; {calls}")
    yield Figure("unchanged audit / cold audit", again / cold, 0.2, f"{again:.1f} s / {cold:.1f} s")


def _record(path: Path) -> tuple[str, int, int]:
    """Audit in this process, and write down each call that reaches the verifier or a mutant.

    Returns the audit's digest and the number of calls of each kind.
    """
    tasks, numbers, runs, passes = {}, {}, defaultdict(list), Counter()
    real = Process.decide

    def decide(process, known, cases, mode: Mode, expected=()):
        decisions = real(process, known, cases, mode, expected)
        sources = tuple((mode.sources or {}).items())
        for case, decision in zip(cases, decisions, strict=True):
            if decision:  # None: the mutant was already dead, and upstream was not called.
                tasks[case.task] = {"spec": known[case.task].spec, "key": known[case.task].key}
                runs[sources].append(numbers.setdefault((case.task, case.payload), len(numbers)))
                passes[sources] += decision.verdict == "PASS"
        return decisions

    with mock.patch.object(Process, "decide", decide):
        report = v4v.audit("bfcl", tasks=_bfcl.TASKS, jobs=1, cache=False)
    path.write_bytes(pickle.dumps((tasks, list(numbers), [(s, run, passes[s]) for s, run in runs.items()])))
    return report.digest, len(runs[()]), sum(len(run) for sources, run in runs.items() if sources)

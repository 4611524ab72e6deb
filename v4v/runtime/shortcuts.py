"""Holding a shim's caches to the plain verifier. A difference is V4V's fault, and never a finding."""

from __future__ import annotations

import json
import random
from collections.abc import Sequence

from v4v.errors import UnfinishedError
from v4v.model import Case, Decision
from v4v.runtime.runner import Runner

#: Cases of each verdict in one batch. The plain verifier may be a hundred times slower.
_SAMPLE = 3


def plain(case: Case) -> Case:
    """The case, marked so that the shim decides it without its caches."""
    return case._replace(private=json.dumps({**json.loads(case.private), "(plain)": True}))


def confirm_sample(runner: Runner, cases: Sequence[Case], verdicts: Sequence[str | None]) -> None:
    for verdict in ("PASS", "FAIL") if runner.verifier.shortcuts else ():
        alike = [case for case, given in zip(cases, verdicts, strict=True) if given == verdict]
        for case in random.Random(0).sample(alike, min(_SAMPLE, len(alike))):
            confirm(runner, case, verdict)


def confirm(runner: Runner, case: Case, verdict: str | None) -> None:
    if runner.verifier.shortcuts and verdict:
        decision: Decision = runner.decide_alone(plain(case))
        if decision.verdict != verdict:
            raise UnfinishedError(
                f"Case {case.id} of {case.task} is {verdict} with V4V's caches and {decision.outcome} "
                "without them, so this audit cannot be trusted. Please report it as a bug of V4V."
            )

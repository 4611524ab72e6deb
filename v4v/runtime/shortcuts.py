"""Holding a shim's caches to the plain verifier. A difference is V4V's fault, and never a finding."""

from __future__ import annotations

import random
from collections.abc import Sequence

from v4v.errors import UnfinishedError
from v4v.model import Case
from v4v.runtime.runner import Runner

#: Cases of each verdict in one batch. The plain verifier may be a hundred times slower.
_SAMPLE = 3


def confirm_sample(runner: Runner, cases: Sequence[Case], verdicts: Sequence[str | None]) -> None:
    if not runner.verifier.shortcuts:
        return
    for verdict in ("PASS", "FAIL"):
        alike = [case for case, given in zip(cases, verdicts, strict=True) if given == verdict]
        for case in random.Random(0).sample(alike, min(_SAMPLE, len(alike))):
            confirm(runner, case, verdict)


def confirm(runner: Runner, case: Case, verdict: str | None) -> None:
    if not runner.verifier.shortcuts or not verdict:
        return
    decision = runner.decide_alone(case, plain=True)
    if decision.verdict != verdict:
        raise UnfinishedError(
            f"Case {case.id} of {case.task} is {verdict} with V4V's caches and {decision.outcome} "
            "without them, so this audit cannot be trusted. Please report it as a bug of V4V."
        )

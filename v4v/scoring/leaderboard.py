"""From decisions to the content of `score.json`: metrics, intervals, baselines and a diagnosis."""

from __future__ import annotations

import itertools
import operator
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, quantiles
from typing import Any

from v4v.checks.baselines import trivial_verifiers
from v4v.model import CLASSES, Case, Decision, Suite
from v4v.release.store import source_of
from v4v.scoring import metrics
from v4v.scoring.metrics import Rates
from v4v.scoring.running import Decided, scored_cases
from v4v.scoring.submissions import Round

_RESAMPLES = 1000


def leaderboard(
    suites: Sequence[Suite], rounds: Sequence[Round], decided: Sequence[Decided]
) -> dict[str, Any]:
    forms = {suite.task.id: str(suite.task.spec.get("verifier_form", "other")) for suite in suites}
    bootstrap = _Bootstrap()
    submissions, rates = [], {}
    for name, group in itertools.groupby(zip(rounds, decided, strict=True), lambda pair: pair[0].submission):
        own = list(group)
        means = [metrics.mean_rates(list(_rates(each).values())) for _, each in own]
        chosen, result = own[metrics.median_round(means)]
        rates[name] = _rates(result)
        entry = {"name": name, **_entry(result, rates[name], forms, bootstrap), **_diagnostics(result)}
        if chosen.name:
            entry |= {
                "round": chosen.name,
                "rounds": {r.name: _four(m) for (r, _), m in zip(own, means, strict=True)},
            }
        submissions.append(entry)
    submissions.sort(key=lambda entry: -(entry["ba_norm"] or 0))
    baselines = [
        {"name": name, **_entry(each, _rates(each), forms, bootstrap)} for name, each in _baselines(suites)
    ]
    pairs = itertools.combinations([entry["name"] for entry in submissions], 2)
    differences = [{"better": a, "worse": b, **_difference(rates[a], rates[b], bootstrap)} for a, b in pairs]
    return {"submissions": submissions, "baselines": baselines, "differences": differences}


class _Bootstrap:
    """95% percentile intervals of a mean over tasks. Series of one length share their seeded resamples."""

    def __init__(self) -> None:
        self._draws: dict[int, list[Callable[[Sequence[float]], Any]]] = {}

    def interval(self, series: Sequence[float | None]) -> list[float] | None:
        values = [value for value in series if value is not None]
        if (count := len(values)) < 2:
            return None
        if len(set(values)) == 1:
            return values[:2]
        if count not in self._draws:
            rng, indices = random.Random(0), list(range(count))
            self._draws[count] = [
                operator.itemgetter(*rng.choices(indices, k=count)) for _ in range(_RESAMPLES)
            ]
        cuts = quantiles([sum(draw(values)) / count for draw in self._draws[count]], n=40, method="inclusive")
        return [cuts[0], cuts[-1]]


def _rates(decided: Decided, keep: Callable[[Case], bool] = lambda case: True) -> dict[str, Rates]:
    return {
        task: metrics.task_rates([(c, d.verdict) for c, d in pairs if keep(c)])
        for task, pairs in decided.items()
    }


def _four(rates: Rates) -> dict[str, float | None]:
    return {"ba_norm": rates.ba_norm, **rates._asdict()}


def _entry(
    decided: Decided, rates: Mapping[str, Rates], forms: Mapping[str, str], bootstrap: _Bootstrap
) -> dict[str, Any]:
    def row(tasks: Sequence[str]) -> dict[str, Any]:
        own = [rates[task] for task in tasks]
        mean = _four(metrics.mean_rates(own))
        delivered = sum(any(d.cause != "not_delivered" for _, d in decided[task]) for task in tasks)
        intervals = {name: bootstrap.interval([getattr(each, name) for each in own]) for name in mean}
        return {"tasks": len(tasks), "delivered": delivered, **mean, "intervals": intervals}

    def rows(group_of: Callable[[str], str]) -> dict[str, Any]:
        groups = defaultdict(list)
        for task in decided:
            groups[group_of(task)].append(task)
        return {name: overall if len(groups) == 1 else row(tasks) for name, tasks in sorted(groups.items())}

    overall = row(list(decided))
    sure = metrics.mean_rates(list(_rates(decided, lambda case: case.basis != "presumed").values()))
    return {
        **overall,
        "given_and_proven": _four(sure),
        "by_type": rows(forms.__getitem__),
        "by_source": rows(source_of),
    }


def _diagnostics(decided: Decided) -> dict[str, Any]:
    """These pool the cases of all tasks."""
    pairs = [pair for each in decided.values() for pair in each]
    by_class = {name: metrics.tally(d.verdict for c, d in pairs if c.case_class == name) for name in CLASSES}
    positives = metrics.tally(d.verdict for c, d in pairs if c.label == "PASS")
    ran = {task: each for task, each in decided.items() if any(d.cause != "not_delivered" for _, d in each)}
    closed = [task for task, each in ran.items() if not any(c.label == d.verdict == "PASS" for c, d in each)]
    rejected = sum(c.label == "PASS" and d.verdict == "FAIL" for task in closed for c, d in decided[task])
    tried = Counter(c.operator for each in ran.values() for c, _ in each)
    wrong = Counter(c.operator for each in ran.values() for c, d in each if d.verdict != c.label)
    troubles = Counter(f"{d.cause}: {d.detail}".rstrip(": ") for _, d in pairs if d.verdict is None)
    return {
        "by_class": {name: counts for name, counts in by_class.items() if any(counts.values())},
        "rejection_share": metrics.rejection_share(positives),
        "valid_output_rate": metrics.valid_output_rate(metrics.tally(d.verdict for _, d in pairs)),
        "diagnosis": {
            "accepts_no_solution": closed,
            "share_of_false_rejections": 100 * rejected / positives["F"] if positives["F"] else None,
            "operators": [
                {"name": name, "wrong": n, "cases": tried[name]} for name, n in wrong.most_common(10)
            ],
            "no_decision": dict(troubles.most_common(5)),
        },
    }


def _baselines(suites: Sequence[Suite]) -> Iterator[tuple[str, Decided]]:
    verdicts = {True: Decision("PASS"), False: Decision("FAIL")}
    decided: dict[str, Decided] = defaultdict(dict)
    for suite in suites:
        cases = scored_cases(suite)
        for name, accept in trivial_verifiers(suite).items():
            decided[name][suite.task.id] = [(case, verdicts[accept(case)]) for case in cases]
    yield from decided.items()


def _difference(
    one: Mapping[str, Rates], other: Mapping[str, Rates], bootstrap: _Bootstrap
) -> dict[str, Any]:
    """In BA_norm, task by task."""
    pairs = [(one[task].ba_norm, other[task].ba_norm) for task in one]
    gaps = [a - b for a, b in pairs if a is not None and b is not None]
    return {"ba_norm": fmean(gaps) if gaps else None, "interval": bootstrap.interval(gaps)}

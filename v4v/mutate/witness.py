"""Searching for a candidate that tells a surviving mutant from the original."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from v4v.model import Case
from v4v.mutate import fates
from v4v.mutate.coverage import control
from v4v.mutate.trial import Subject, Trial
from v4v.mutate.variants import Step, vary
from v4v.operators.answers import tree
from v4v.runtime.runner import Runner
from v4v.sources.base import Source
from v4v.storage.tables import as_text

_BASES = 200
_ROUND = 500
#: A candidate's place in its round, the candidate, and the original's verdict.
_Decided = tuple[int, Case, str]


class Search:
    """Hypothesis draws lists of edits, and shrinks the one that tells. They are applied to cases that reach
    the mutant."""

    def __init__(self, trial: Trial, runner: Runner, source: Source, tries: int, seed: int) -> None:
        self._trial, self._runner, self._source = trial, runner, source
        self._tries, self._seed = tries, seed
        self._control = Subject(written=control({}))
        self._words: dict[str, list[Any]] = {}
        self._place: object = None
        self._rounds: list[tuple[list[tuple[Case, list[Step]]], list[_Decided]]] = []

    def find(self, subject: Subject) -> dict[str, Any] | None:
        paths = self._trial.reaching(subject)
        change = subject.change
        # The mutants of one statement share their candidates, and so do all that no case reaches in a
        # function.
        place = (change.file, change.function, change.lines if paths else None) if change else None
        if place != self._place or not self._rounds:
            self._place, self._rounds = place, []
            self._rng = random.Random(f"{self._seed}:{change and change.function}")
            paths = paths or self._trial.reaching(self._control)
            drawn = [self._trial.cases[self._rng.choice(self._rng.choice(paths))] for _ in range(_BASES * 4)]
            # An edit to a valid answer meets one check at a time.
            self._bases = sorted(drawn, key=lambda case: case.label != "PASS" and self._rng.random() < 0.9)[
                :_BASES
            ]
            self._near = self._code_words(subject)
        scripts = _scripts(self._tries, self._seed)
        for number, start in enumerate(range(0, len(scripts), _ROUND)):
            if number == len(self._rounds):
                tries = [
                    (self._rng.choice(self._bases), script) for script in scripts[start : start + _ROUND]
                ]
                tries.sort(key=lambda each: len(each[0].payload))
                self._rounds.append(
                    (tries, self._decided([self._apply(*each, self._near) for each in tries]))
                )
            tries, decided = self._rounds[number]
            at = self._first_difference(subject, decided)
            if at is not None and (found := self._confirmed(subject, *tries[at], self._near)):
                return found
        return None

    def _confirmed(
        self, subject: Subject, base: Case, script: Sequence[Step], words: list[Any]
    ) -> dict[str, Any] | None:
        def tells(steps: Sequence[Step]) -> bool:
            return (
                self._first_difference(subject, self._decided([self._apply(base, steps, words)])) is not None
            )

        case = self._apply(base, _shrunk(script, tells, self._seed), words)
        original = self._runner.decide_alone(case)
        mutant = self._trial.decide(self._runner, subject, [case], [original.outcome])[0]
        if not (original.verdict and mutant and fates.kills(original.verdict, mutant)):
            return None
        found = {"task": case.task, "payload": json.loads(case.payload), "private": json.loads(case.private)}
        return {**found, "verdict": original.verdict, "mutant_verdict": mutant.verdict}

    def _decided(self, cases: list[Case]) -> list[_Decided]:
        decisions = self._runner.decide_mutant(control({}), cases, seconds=3.0)
        return [(at, cases[at], each.verdict) for at, each in enumerate(decisions) if each and each.verdict]

    def _first_difference(self, subject: Subject, decided: list[_Decided]) -> int | None:
        after = self._trial.decide(
            self._runner, subject, [case for _, case, _ in decided], [v for *_, v in decided]
        )
        return next(
            (at for (at, _, v), d in zip(decided, after, strict=True) if d and fates.kills(v, d)), None
        )

    def _apply(self, base: Case, script: Sequence[Step], code_words: list[Any]) -> Case:
        if base.task not in self._words:
            task = self._runner.tasks[base.task]
            found = [item for _, item in tree.leaves(task.key)] * 3 + list(_schema_words(task.spec))
            self._words[base.task] = [word for word in found if len(str(word)) < 200][:300]
        payload = json.loads(base.payload)
        key = self._source.answer_key(payload)
        words = code_words if script and script[0].word % 7 < 3 and code_words else self._words[base.task]
        return base._replace(payload=as_text({**payload, key: vary(payload[key], script, words)}))

    def _code_words(self, subject: Subject) -> list[Any]:
        if not (change := subject.change):
            return []
        nodes = ast.walk(self._trial.codes[change.file].tree)
        near = (
            n.value for n in nodes if isinstance(n, ast.Constant) and abs(n.lineno - change.lines[0]) < 15
        )
        return [value for value in near if isinstance(value, str | int | float) and len(str(value)) < 30]


def _schema_words(spec: Any) -> Iterator[Any]:
    for at, value in tree.places(spec):
        if at[-1:] == ("properties",) and isinstance(value, dict):
            yield from value
        elif at[-1:] in (("default",), ("name",)) or at[-2:-1] == ("enum",):
            yield value


@functools.lru_cache(maxsize=2)
def _scripts(count: int, seed: int) -> list[list[Step]]:
    from hypothesis import strategies

    number = strategies.binary(min_size=6, max_size=6).map(
        lambda b: Step(*(int.from_bytes(b[i::3]) for i in range(3)))
    )
    drawn: list[list[Step]] = []

    def never(script: list[Step]) -> bool:
        drawn.append(script)
        return False

    _find(strategies.lists(number, min_size=1, max_size=3), never, count, seed)
    return drawn[:count]


def _shrunk(script: Sequence[Step], tells: Callable[[Sequence[Step]], bool], seed: int) -> Sequence[Step]:
    from hypothesis import strategies

    if len(script) == 1:
        return script
    kept = strategies.tuples(*(strategies.sampled_from([None, step]) for step in script))
    found = _find(kept.map(lambda steps: tuple(filter(None, steps))), functools.cache(tells), 20, seed)
    return found or script


def _find(strategy: Any, condition: Callable[[Any], bool], examples: int, seed: int) -> Any:
    import hypothesis
    from hypothesis import Phase, configuration, errors

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        deadline=None,
        verbosity=hypothesis.Verbosity.quiet,
    )
    home = configuration.storage_directory(intent_to_write=False)
    # Hypothesis would otherwise leave a folder where the user runs V4V.
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(errors.NoSuchExample, errors.Flaky):
        configuration.set_hypothesis_home_dir(scratch)
        try:
            return hypothesis.find(strategy, condition, settings=settings, random=random.Random(seed))
        finally:
            configuration.set_hypothesis_home_dir(home.path)
    return None

"""Finding the fields of a valid answer that never affect the verdict."""

from __future__ import annotations

import json
from collections.abc import Sequence

from v4v.model import Case
from v4v.operators.answers import answer_fields, tree, wrong_value
from v4v.runtime.runner import Runner
from v4v.sources.base import Source
from v4v.storage.tables import as_text

_FIELDS = 100


def ignored(golds: Sequence[Case], runner: Runner, source: Source) -> dict[str, list[str]]:
    """For each task, the fields of its gold that still pass with two other values of their type."""
    tried: list[tuple[str, Case]] = []
    for gold in golds:
        payload = json.loads(gold.payload)
        key = source.answer_key(payload)
        for at, value in answer_fields(payload[key])[:_FIELDS]:
            far = (
                value * 7 + 1013
                if type(value) in (int, float)
                else "quarry"
                if isinstance(value, str)
                else wrong_value(value)
            )
            for other in (wrong_value(value), far):
                varied = as_text({**payload, key: tree.put(payload[key], at, other)})
                tried.append((tree.name_of(at), gold._replace(payload=varied)))
    passes: dict[tuple[str, str], bool] = {}
    for (name, case), decision in zip(tried, runner.decide([case for _, case in tried]), strict=True):
        passes[case.task, name] = passes.get((case.task, name), True) and decision.verdict == "PASS"
    found: dict[str, list[str]] = {}
    for task, name in filter(passes.get, passes):
        found.setdefault(task, []).append(name)
    return found

"""The patches of a predictions file, as cases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.model import Candidate, Operator
from v4v.storage.rows import read_rows

_GIVEN, _RECORDED = "The file's label says so.", "A recorded verdict is only a verifier's word."
_OPERATORS = {
    each.name: each
    for each in (
        Operator("labelled_valid", "overstrict_trap", "given", "a patch labelled PASS", _GIVEN),
        Operator("labelled_wrong", "near_miss", "given", "a patch labelled FAIL", _GIVEN),
        Operator(
            "recorded_resolved", "overstrict_trap", "presumed", "a patch recorded as resolved", _RECORDED
        ),
        Operator("recorded_unresolved", "near_miss", "presumed", "a patch recorded as unresolved", _RECORDED),
        Operator("predicted", "overstrict_trap", "presumed", "a predicted patch", "It is offered as a fix."),
    )
}
_COLUMNS: dict[str, dict[str, str]] = {
    "label": {"pass": "labelled_valid", "fail": "labelled_wrong"},
    **{
        name: {"true": "recorded_resolved", "false": "recorded_unresolved"}
        for name in ("resolved", "recorded_resolved")
    },
}


def read(path: Path) -> dict[str, list[list[str]]]:
    """For each instance, the operator, model and diff of each of its predictions."""
    found = defaultdict(list)
    for place, whole in read_rows(path):
        keyed = bool(whole) and all(isinstance(value, dict) for value in whole.values())
        for row in whole.values() if keyed else [whole]:
            instance, diff = row.get("instance_id"), row.get("model_patch", 0)
            if not isinstance(instance, str) or not isinstance(diff, str | None):
                raise InputError(f"{path}, {place}: a prediction needs an instance_id and a model_patch.")
            operator = _operator(row, f"{path}, {place}")
            # The suite has the empty patch already, with a proven label.
            if diff and diff.strip():
                found[instance].append([operator, str(row.get("model_name_or_path") or place), diff])
    return found


def candidates(predictions: list[list[str]]) -> Iterator[Candidate]:
    return (Candidate(_OPERATORS[name], {"diff": diff}, model) for name, model, diff in predictions)


def _operator(row: dict[str, Any], place: str) -> str:
    for column, words in _COLUMNS.items():
        if row.get(column) not in (None, ""):
            if (word := str(row[column]).lower()) not in words:
                raise InputError(f"{place}: {column} must be {' or '.join(words)}, not {row[column]!r}.")
            return words[word]
    return "predicted"

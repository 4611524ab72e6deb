"""From a source's candidates to a suite: ids that reveal nothing, and no needless repeats."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from v4v.errors import InputError
from v4v.model import Candidate, Case, Operator, Suite, Task
from v4v.storage.digests import case_id
from v4v.storage.tables import as_text


def assemble(task: Task, candidates: Iterable[Candidate]) -> tuple[Suite, dict[str, Operator]]:
    """The suite, and the operators that it uses.

    A generated repeat of an earlier case with the same label is left out. A repeat with the other
    label stays, for the consistency check to find, and so does every given case.
    """
    cases: list[Case] = []
    operators: dict[str, Operator] = {}
    seen: set[tuple[str, str]] = set()
    repeats: Counter[str] = Counter()
    for candidate in candidates:
        operator, label = candidate.operator, candidate.operator.label
        try:
            payload = as_text(candidate.payload)
            private = as_text(candidate.private) if candidate.private else "{}"
        except (TypeError, ValueError) as error:
            raise InputError(f"{task.id}: a candidate of {operator.name} is not JSON: {error}.") from None
        if (payload, label) in seen and operator.basis != "given":
            continue
        seen.add((payload, label))
        repeats[payload] += 1
        operators[operator.name] = operator
        case = Case(
            task=task.id,
            id=case_id(task.id, payload, repeats[payload]),
            label=label,
            case_class=operator.case_class,
            operator=operator.name,
            basis=operator.basis,
            payload=payload,
            note=candidate.note.encode(errors="backslashreplace").decode(),
            private=private,
            probe=candidate.probe,
            flaw=candidate.flaw,
        )
        cases.append(case)
    return Suite(task, tuple(cases)), operators

"""A task's suite: the user's rows, and the variants made from those labelled PASS."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from v4v.model import CLASSES, PASS_CLASSES, Candidate, Operator, Task
from v4v.operators import answers
from v4v.operators.answers.shape import formatted, shape_of
from v4v.storage.digests import canonical

_SAMPLES = 2
_SUBJECTS = {
    "gold": "a task's first PASS row",
    "overstrict_trap": "a row labelled PASS",
    "near_miss": "a row labelled FAIL",
}
GIVEN: dict[str, Operator] = {
    kind: Operator(
        f"row_{kind}",
        kind,
        "given",
        _SUBJECTS.get(kind, f"a {'PASS' if kind in PASS_CLASSES else 'FAIL'} row of class {kind}"),
        "The cases file says so.",
    )
    for kind in CLASSES
}
FROM_ANSWER = Operator(
    "gold_answer",
    "gold",
    "presumed",
    "the gold answer as a reply",
    "It is the file's answer, in a guessed format.",
)


def prepare(tasks: Sequence[Task], grader_text: str) -> None:
    """Add to each task's material what only the whole file tells: another task's answer, and the usual
    format.
    """
    samples = (row[1] for task in tasks[:20] for row in task.material["rows"][:5] if row[2] != "FAIL")
    hints = [" ".join(map(str, samples)), re.sub(r"(?m)(^|\s)#.*", "", grader_text)]
    cores = []
    for task in tasks:
        material = task.material
        valid = [row[1] for row in material["rows"] if row[2] == "PASS"]
        if not valid and material["answer"]:
            material["gold"] = formatted(material["answer"], [task.spec["problem_statement"], *hints])
            valid = [material["gold"]]
        cores.append(shape_of(valid[0], material["answer"]).core if valid else "")
    for index, task in enumerate(tasks):
        own = _gist(cores[index])
        others = (cores[(index + step) % len(cores)] for step in range(1, min(len(cores), 20)))
        task.material["other"] = next((core for core in others if core and _gist(core) != own), "")


def candidates(task: Task, generated: bool) -> Iterator[Candidate]:
    material = task.material
    rows = [row for row in material["rows"] if row[2]]
    has_gold = any(row[3] == "gold" for row in rows)
    samples: list[tuple[Any, Any]] = []
    for place, candidate, label, kind, private in rows:
        if not kind and label == "PASS" and not has_gold:
            kind, has_gold = "gold", True
        operator = GIVEN[kind or ("overstrict_trap" if label == "PASS" else "near_miss")]
        yield Candidate(operator, {"candidate": candidate}, f"{place}, {_glimpse(candidate)}", private)
        if label == "PASS":
            samples.insert(0 if kind == "gold" else len(samples), (candidate, private))
    # What the user has labelled is never presumed to be otherwise.
    taken = {canonical(row[1]): row[2] for row in rows}
    if "gold" in material and canonical(material["gold"]) not in taken and (generated or not rows):
        samples.append((material["gold"], material["rows"][0][4]))
        yield Candidate(
            FROM_ANSWER, {"candidate": material["gold"]}, _glimpse(material["gold"]), samples[0][1]
        )
        taken[canonical(material["gold"])] = "PASS"
    shapes = [(shape_of(candidate, material["answer"]), private) for candidate, private in samples]
    right = {_gist(shape.core) for shape, _ in shapes} | {_gist(material["answer"])}
    other = "" if _gist(material["other"]) in right else material["other"]
    for shape, private in shapes[:_SAMPLES] if generated else ():
        sample = answers.Sample(shape, task.spec["problem_statement"], other)
        for operator, make in answers.operator.entries:
            for candidate, note in make(sample):
                # A reordered object is a new case, though it has the canonical form of its sample.
                if taken.setdefault(identity := canonical(candidate), "") in ("", operator.label):
                    if not taken[identity] or isinstance(candidate, dict | list):
                        yield Candidate(operator, {"candidate": candidate}, note, private)
                    taken[identity] = operator.label


def _gist(answer: str) -> str:
    return re.sub(r"\.0+$|[\s,$]", "", answer.lower()).rstrip(".")


def _glimpse(candidate: Any) -> str:
    shown = repr(candidate)
    return shown if len(shown) <= 70 else f"{shown[:25]}...{shown[-42:]}"

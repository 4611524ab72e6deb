"""From the rows of a cases file to tasks."""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.model import CLASSES, PASS_CLASSES, Task
from v4v.operators.answers.shape import structure
from v4v.sources.grader import columns, names
from v4v.storage.digests import canonical, digest
from v4v.storage.rows import Cell, Located, column_name, read_rows

_ID_LENGTH = 80


@dataclass(frozen=True)
class Table:
    """A cases file.

    `roles` names the column of the task, the candidate and so on; `public` those that a solver sees.
    """

    path: Path
    roles: Mapping[str, str]
    public: Collection[str]

    def fault(self, place: str, message: str) -> InputError:
        return InputError(f"{self.path}, {place}: {message}")


def read_tasks(
    source: str, path: Path, chosen: Mapping[str, str], public: Sequence[str]
) -> tuple[list[Task], list[str], dict[str, str]]:
    """The tasks, the names of the columns that a grader can be given, and the column of each role.

    A task's material holds its gold `answer` as text, and its `rows`: place, candidate, label, class, private
    cells.
    """
    known = {*map(column_name, chosen.values()), *(name for usual in names.ROLES.values() for name in usual)}
    headings: set[str] = set()
    rows = list(read_rows(path, known.__contains__, headings))
    if not rows:
        raise InputError(f"{path} has no rows.")
    roles = columns.assign(dict.fromkeys(name for _, row in rows for name in row), chosen, path)
    for _, row in rows:
        _tidy(row, roles)
    present = dict.fromkeys(name for _, row in rows for name in row)
    if roles.get("task") not in present:
        roles.pop("task", None)
    for role in ("prompt", "answer"):
        if role not in roles and (
            free := [n for n in names.ROLES[role] if n in present and n not in roles.values()]
        ):
            roles[role] = free[0]
    table = Table(path, roles, [column_name(name) for name in public])
    hidden = {roles.get(role) for role in ("candidate", "label", "class")}
    for name in table.public:
        if name not in present or name in hidden:
            raise InputError(f"The public column {name} is no column of the tasks in {path}.")
    tasks = [_task(f"{source}/{name}", group, table) for name, group in _groups(rows, table).items()]
    return tasks, sorted(name for name in {*present, *headings} if column_name(name) not in hidden), roles


def _tidy(row: dict[str, Any], roles: Mapping[str, str]) -> None:
    """JSON in a CSV cell is read, except in a candidate or an answer.

    A task that is an object becomes columns.
    """
    for name, value in row.items():
        if isinstance(value, Cell):
            inner = None if name in (roles.get("candidate"), roles.get("answer")) else structure(value)
            row[name] = str(value) if inner is None else inner
    if isinstance(row.get(roles.get("task", "")), dict):
        inner = {column_name(name): value for name, value in row.pop(roles["task"]).items()}
        own = next(
            (inner[name] for name in ("id", *names.ROLES["task"]) if name in inner), digest(inner)[:10]
        )
        row |= {name: value for name, value in inner.items() if name not in row} | {roles["task"]: own}
    if isinstance(reward_model := row.get("reward_model"), dict) and "ground_truth" in reward_model:
        row.setdefault("ground_truth", reward_model["ground_truth"])


def _groups(rows: list[Located], table: Table) -> dict[str, list[Located]]:
    """By task id; else by prompt; else by a bare id that repeats; else by all that does not describe the
    case.
    """
    roles = table.roles
    by = roles.get("task") or roles.get("prompt")
    if (
        not by
        and all("id" in row for _, row in rows)
        and len({canonical(row["id"]) for _, row in rows}) < len(rows)
    ):
        by = "id"
    of_the_case = names.OF_THE_CASE | {roles.get(role) for role in ("candidate", "label", "class")}
    groups = defaultdict(list)
    for place, row in rows:
        value = row.get(by) if by else {name: each for name, each in row.items() if name not in of_the_case}
        if value in (None, ""):
            raise table.fault(place, f"the row has no {by}, so it belongs to no task.")
        groups[_name(value, by != roles.get("prompt") or by == roles.get("task"))].append((place, row))
    return {
        name: own for whole, group in groups.items() for name, own in _by_prompt(whole, group, roles).items()
    }


def _by_prompt(name: str, rows: list[Located], roles: Mapping[str, str]) -> dict[str, list[Located]]:
    """Rows with one id and several prompts are several tasks: the id is then a category."""
    parts = defaultdict(list)
    for place, row in rows:
        parts[_name(row.get(roles.get("prompt", "")), False)].append((place, row))
    stated = [part for part, own in parts.items() if own[0][1].get(roles.get("prompt", "")) not in (None, "")]
    return {f"{name}/{part}": own for part, own in parts.items()} if len(stated) > 1 else {name: rows}


def _name(value: Any, is_id: bool) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, str):
        value = unicodedata.normalize("NFC", value.strip())
    text = str(value).strip() if isinstance(value, str | int) else ""
    return text if is_id and text and len(text) <= _ID_LENGTH and text.isprintable() else digest(value)[:10]


def _task(name: str, rows: list[Located], table: Table) -> Task:
    roles, first = table.roles, rows[0][1]
    taken = {roles.get(role) for role in ("candidate", "label", "class", "task")}
    cells = [{n: v for n, v in row.items() if n not in taken and v is not None} for _, row in rows]
    of_the_case = names.OF_THE_CASE - {*table.public, *roles.values()}
    shared = {
        n: v for n, v in cells[0].items() if n not in of_the_case and all(row.get(n) == v for row in cells)
    }
    given_id = first.get(roles.get("task", ""))
    wordy = isinstance(given_id, str) and " " in given_id.strip()
    prompt = first.get(roles["prompt"], "") if "prompt" in roles else given_id if wordy else ""
    spec = {"problem_statement": as_text(prompt), "verifier_form": "text"}
    spec |= {n: shared[n] for n in table.public if n in shared and n not in spec}
    key = {
        n: v
        for n, v in shared.items()
        if n not in spec and not (n in names.ROLES["prompt"] and v == spec["problem_statement"])
    }
    if (
        given_id is not None
        and (given_id.strip() if isinstance(given_id, str) else given_id) != name.partition("/")[2]
    ):
        key["task"] = given_id
    listed = [
        [place, *_case(place, row, table), {n: v for n, v in own.items() if n not in shared}]
        for (place, row), own in zip(rows, cells, strict=True)
    ]
    answer = first.get(roles.get("answer", ""))
    if (
        isinstance(answer, list)
        and answer
        and all(isinstance(each, str) for each in answer)
        and not isinstance(listed[0][1], list)
    ):
        answer = answer[0]  # A list of the spellings that are accepted.
    if "label" not in roles and answer in (None, ""):
        raise table.fault(
            rows[0][0],
            "the row has neither a label nor a gold answer. Add one, or name its column with --column.",
        )
    shape = {str: "str", int: "int", bool: "bool", list: [], dict: {}}.get(type(listed[0][1]), "str")
    contract = {"public_contract": {"candidate_payload": {"candidate": {"shape": shape}}}}
    return Task(name, spec | contract, key, {"answer": as_text(answer), "rows": listed})


def _case(place: str, row: dict[str, Any], table: Table) -> Iterator[Any]:
    """The candidate, the label and the class."""
    roles = table.roles
    if "label" not in roles:
        yield from (row.get(roles.get("candidate", "")), None, None)
        return
    if all(
        (row.get(roles.get(role, "")) in (None, "")) == (role != "answer")
        for role in ("answer", "candidate", "label")
    ):
        yield from (None, None, None)  # A gold answer alone.
        return
    if roles["candidate"] not in row:
        raise table.fault(place, f"the row has no {roles['candidate']}.")
    written = row.get(roles["label"])
    label = names.LABELS.get(str(written).strip().lower())
    if label is None:
        fault = "is empty" if written in (None, "") else f"is {str(written)[:40]!r}"
        raise table.fault(
            place,
            f"the {roles['label']} {fault}. Write pass or fail (or true/false, 1/0, yes/no). If the "
            f"column holds "
            f"gold answers, pass --column answer={roles['label']}.",
        )
    kind = column_name(str(row.get(roles.get("class", "")) or ""))
    if kind and kind not in CLASSES:
        raise table.fault(place, f"there is no class {kind[:40]!r}. Choose from {', '.join(CLASSES)}.")
    if kind and (kind in PASS_CLASSES) != (label == "PASS"):
        raise table.fault(place, f"a case of class {kind} cannot be labelled {label}.")
    yield from (row[roles["candidate"]], label, kind)


def as_text(value: Any) -> str:
    """Chat messages give their content."""
    if (
        isinstance(value, list)
        and value
        and all(isinstance(each, dict) and "content" in each for each in value)
    ):
        return "\n\n".join(as_text(each["content"]) for each in value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

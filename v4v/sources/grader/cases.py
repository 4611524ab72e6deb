"""Reading a cases file: its rows, the role of each column, and its tasks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from v4v.errors import InputError
from v4v.model import Task
from v4v.operators.answers.shape import structure
from v4v.sources.grader import columns, names
from v4v.sources.grader.grouping import group_by_task
from v4v.sources.grader.records import Table
from v4v.sources.grader.tasks import make_task
from v4v.storage.digests import digest
from v4v.storage.rows import Cell, Row, column_name, read_rows


class CasesFile(NamedTuple):
    #: The `material` of each is a `Material`.
    tasks: list[Task]
    #: The names under which a grader can be given a column: as V4V spells them, and as the file does.
    columns: list[str]
    #: The column of each role.
    roles: dict[str, str]


def read_tasks(source: str, path: Path, chosen: Mapping[str, str], public: Sequence[str]) -> CasesFile:
    """`chosen` holds the columns that the user named for roles."""
    known = {column_name(name) for name in chosen.values()}.union(*names.ROLES.values())
    headings: set[str] = set()
    rows = list(read_rows(path, known.__contains__, headings))
    if not rows:
        raise InputError(f"{path} has no rows.")
    roles = columns.assign(_column_names(rows), chosen, path)
    # One at a time, so that a large file is not held twice.
    for index, row in enumerate(rows):
        rows[index] = _unpacked(row, roles)
    present = _column_names(rows)
    roles = columns.reassign(roles, present)
    table = Table(path, roles, [column_name(name) for name in public])
    hidden = table.columns_of("candidate", "label", "class")
    for name in table.public:
        if name not in present or name in hidden:
            raise InputError(f"The public column {name} is no column of the tasks in {path}.")
    tasks = [make_task(f"{source}/{name}", own, table) for name, own in group_by_task(rows, table).items()]
    offered = sorted(name for name in {*present, *headings} if column_name(name) not in hidden)
    return CasesFile(tasks, offered, roles)


def _column_names(rows: list[Row]) -> list[str]:
    """In the order of their first use."""
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def _unpacked(row: Row, roles: Mapping[str, str]) -> Row:
    """The row with the values that are nested in its cells brought out."""
    cells = dict(row.cells)
    for name, value in row.cells.items():
        if isinstance(value, Cell):
            # JSON in a CSV cell is read, but a candidate or an answer stays text.
            stays_text = name in (roles.get("candidate"), roles.get("answer"))
            parsed = None if stays_text else structure(value)
            cells[name] = str(value) if parsed is None else parsed
    if isinstance(cells.get(roles.get("task", "")), dict):
        cells = _with_task_as_columns(cells, roles["task"])
    # verl keeps the gold answer here.
    reward_model = cells.get("reward_model")
    if isinstance(reward_model, dict) and "ground_truth" in reward_model:
        cells.setdefault("ground_truth", reward_model["ground_truth"])
    return Row(row.place, cells)


def _with_task_as_columns(cells: Mapping[str, Any], task_column: str) -> dict[str, Any]:
    """Each field of a task that is an object becomes a column, and the task's own column gets its id."""
    fields = {column_name(name): value for name, value in cells[task_column].items()}
    spread = {name: value for name, value in cells.items() if name != task_column}
    for name, value in fields.items():
        spread.setdefault(name, value)
    ids = [fields[name] for name in ("id", *names.ROLES["task"]) if name in fields]
    spread[task_column] = ids[0] if ids else digest(fields)[:10]
    return spread

"""Which rows of a cases file belong to one task, and the name of each task."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from typing import Any

from v4v.sources.grader import names
from v4v.sources.grader.records import Table
from v4v.storage.digests import canonical, digest
from v4v.storage.rows import Row

_ID_LENGTH = 80


def group_by_task(rows: list[Row], table: Table) -> dict[str, list[Row]]:
    """With no column to go by, rows are one task if they differ only in cells that describe the case."""
    column = _grouping_column(rows, table)
    by_prompt = "prompt" in table.roles and "task" not in table.roles
    of_the_case = names.OF_THE_CASE | table.columns_of("candidate", "label", "class")
    name_of = _digest_name if by_prompt else _id_name
    groups = defaultdict(list)
    for row in rows:
        if column:
            value = row.cells.get(column)
        else:
            value = {name: cell for name, cell in row.cells.items() if name not in of_the_case}
        if value in (None, ""):
            raise table.fault(row, f"the row has no {column}, so it belongs to no task.")
        groups[name_of(value)].append(row)
    tasks: dict[str, list[Row]] = {}
    for name, group in groups.items():
        tasks.update(_split_by_prompt(name, group, table))
    return tasks


def _grouping_column(rows: list[Row], table: Table) -> str | None:
    """That of the task id; else of the prompt; else a column `id` in which some value repeats."""
    if column := table.roles.get("task") or table.roles.get("prompt"):
        return column
    if all("id" in row.cells for row in rows):
        ids = {canonical(row.cells["id"]) for row in rows}
        if len(ids) < len(rows):
            return "id"
    return None


def _split_by_prompt(name: str, rows: list[Row], table: Table) -> dict[str, list[Row]]:
    """Rows with one id and several prompts are several tasks: the id is then a category."""
    first_prompt = table.cell(rows[0], "prompt")
    # The usual case, which needs no digest of each row's prompt.
    if isinstance(first_prompt, str | None) and all(
        table.cell(row, "prompt") == first_prompt for row in rows
    ):
        return {name: rows}
    parts = defaultdict(list)
    for row in rows:
        parts[_digest_name(table.cell(row, "prompt"))].append(row)
    prompts = [table.cell(part[0], "prompt") for part in parts.values()]
    if sum(prompt not in (None, "") for prompt in prompts) <= 1:
        return {name: rows}
    return {f"{name}/{prompt_name}": part for prompt_name, part in parts.items()}


def _id_name(value: Any) -> str:
    """The id itself, if it is short and printable."""
    plain = _normalised(value)
    text = str(plain).strip() if isinstance(plain, str | int) else ""
    if text and len(text) <= _ID_LENGTH and text.isprintable():
        return text
    return _digest_name(value)


def _digest_name(value: Any) -> str:
    return digest(_normalised(value))[:10]


def _normalised(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    return value

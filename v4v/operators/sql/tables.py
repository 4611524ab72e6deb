"""Reading a task's tables where they are given as data: JSON rows or columns, CSV or Markdown."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from v4v.operators.patterns import Pattern
from v4v.operators.sql.database import Value, literal, quoted

_NAMES = ("table_name", "name", "table")
_HEADERS = ("columns", "header", "headers", "column_names", "cols", "fields")
_BODIES = ("rows", "data", "values", "records", "content", "csv")
#: Fields that hold a result, or only some of the rows.
_NOT_THE_DATA = Pattern(r"sample|example|preview|expected|result|output|answer|gold", re.I)
_UNNAMED = Pattern(r"table(_?(data|csv))?|csv|rows|records|data", re.I)
_NUMBER = Pattern(r"-?(0|[1-9]\d{0,17})(\.\d+)?")
_TYPE = Pattern(
    r"((big|small|tiny)?int(eger)?|text|str(ing)?|n?(var)?char|real|float|double|number|numeric|decimal"
    r"|bool(ean)?|date|(date)?time(stamp)?|blob)\b.*",
    re.I,
)
_DEEPEST, _MOST_DATABASES = 5, 4


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]


def scripts(cells: Mapping[str, Any], needed: Collection[str], schemas: Sequence[str]) -> list[str]:
    """A script for each group of tables that has all the `needed` ones, which are named in lower case."""
    groups = [group for group in _groups(cells, _DEEPEST) if set(needed) <= set(map(str.lower, group))]
    if not groups and len(needed) == 1:
        unnamed = (_table(_decoded(cell)) for name, cell in cells.items() if _UNNAMED.fullmatch(str(name)))
        groups = [dict.fromkeys(needed, table) for table in unnamed if table]
    made = ("".join(_script(*each, schemas) for each in group.items()) for group in groups if needed)
    return list(dict.fromkeys(made))[:_MOST_DATABASES]


def _groups(value: Any, depth: int) -> Iterator[dict[str, Table]]:
    """The tables that stand side by side in an object or a list, at each depth."""
    if isinstance(value, Mapping):
        items = [(str(key), item) for key, item in value.items() if not _NOT_THE_DATA.search(str(key))]
    else:
        items = [("", item) for item in value[:100]] if isinstance(value, list) else []
    group = {}
    for key, packed in items if depth else ():
        item = _decoded(packed)
        if table := _table(item):
            own = _first(item, _NAMES) if isinstance(item, Mapping) else None
            group[own if isinstance(own, str) else key.removesuffix(".csv")] = table
        yield from _groups(item, depth - 1)
    if group:
        yield group


def _table(value: Any) -> Table | None:
    if isinstance(value, str):
        return _in_text(value)
    if isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        columns = list(dict.fromkeys(key for row in value for key in row))
        return _checked(columns, [[row.get(key) for key in columns] for row in value])
    if isinstance(value, list) and len(value) > 1:
        return _checked(value[0], value[1:])
    if not isinstance(value, Mapping):
        return None
    header, body = _first(value, _HEADERS), _first(value, _BODIES)
    if isinstance(header, list | Mapping) and isinstance(body, list):
        columns = [
            _first(each, ("name", "column_name")) if isinstance(each, Mapping) else each for each in header
        ]
        return _checked(columns, body) or _table(body)
    if body is not None:
        return _table(body)
    is_by_column = value and all(isinstance(column, list) for column in value.values())
    if is_by_column and len({len(column) for column in value.values()}) == 1:
        return _checked(list(value), [list(row) for row in zip(*value.values(), strict=True)])
    return None


def _in_text(text: str) -> Table | None:
    lines = text.strip().splitlines()
    if len(lines) < 2:
        return None
    if "|" in lines[0]:
        filled = [line for line in lines if line.strip("|-: ")]
        rows = [[cell.strip() for cell in line.strip().strip("|").split("|")] for line in filled]
    else:
        try:
            rows = list(csv.reader(io.StringIO(text.strip()), delimiter="\t" if "\t" in lines[0] else ","))
        except csv.Error:
            return None
    table = _checked(rows[0], rows[1:]) if rows else None
    if table is None:
        return None
    columns = map(_typed, zip(*table.rows, strict=True))
    return Table(table.columns, [list(row) for row in zip(*columns, strict=True)])


def _typed(column: Sequence[str]) -> list[Value]:
    if all(_NUMBER.fullmatch(cell) for cell in column if cell):
        return [json.loads(cell) if cell else None for cell in column]
    return [cell or None for cell in column]


def _checked(columns: Any, rows: list[Any]) -> Table | None:
    if not columns or not isinstance(columns, list) or not all(isinstance(name, str) for name in columns):
        return None
    fits = all(
        isinstance(row, list) and len(row) == len(columns) and all(map(_is_value, row)) for row in rows
    )
    return Table(columns, rows) if fits and not _describes_columns(rows) else None


def _describes_columns(rows: list[list[Any]]) -> bool:
    """Rows such as `["pages", "INT"]` are a schema."""
    return any(all(_TYPE.fullmatch(str(cell)) for cell in column) for column in zip(*rows, strict=True))


def _is_value(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value is None or isinstance(value, str | int)


def _script(name: str, table: Table, schemas: Sequence[str]) -> str:
    """The task's own CREATE TABLE comes first, since its types and collations bear on results."""
    pattern = rf"create\s+table\s+(?:if\s+not\s+exists\s+)?[\"`\[]?{re.escape(name)}\b[^;]*?\)\s*(?:;|\Z)"
    stated = re.search(pattern, ";".join(schemas), re.I)
    typed = [
        f"{quoted(each)} {_affinity([row[at] for row in table.rows])}"
        for at, each in enumerate(table.columns)
    ]
    start = stated[0] if stated else f"CREATE TABLE {quoted(name)} ({', '.join(typed)})"
    into = f"INSERT INTO {quoted(name)} ({', '.join(map(quoted, table.columns))})"
    return f"{start};\n" + "".join(f"{into} VALUES ({', '.join(map(literal, row))});\n" for row in table.rows)


def _affinity(column: list[Any]) -> str:
    types = {type(value) for value in column}
    return "TEXT" if str in types else "REAL" if float in types else "INTEGER"


def _first(record: Mapping[str, Any], names: Sequence[str]) -> Any:
    return next((record[name] for name in names if name in record), None)


def _decoded(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith(("{", "[")) else value
    except (ValueError, RecursionError):
        return value

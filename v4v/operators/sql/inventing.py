"""Rows of our own, for a task that comes with a schema or with no database at all."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from sqlglot import exp

from v4v.operators.patterns import Pattern
from v4v.operators.sql.database import Database, Value, literal, quoted
from v4v.operators.sql.query import Query

_ROWS = 12
_TRIES = 4
_CREATE = Pattern(r"\bcreate\s+table\b[^(;]{1,200}\(", re.I)


def scripts(query: Query, schemas: Sequence[str], generator: random.Random) -> Iterator[str]:
    """Scripts of databases to try: on each schema that loads, and last on the one that gold implies."""
    compared = _compared_values(query)
    used = {table.name.lower() for table in query.tables}
    for schema in [*map(_definitions, schemas), _implied_schema(query)]:
        empty = Database.of_script(schema)
        if empty is None:
            continue
        with closing(empty):
            if empty.run(query.text) is None:
                continue
            tables = {name: columns for name, columns in empty.columns().items() if name.lower() in used}
        for _ in range(_TRIES):
            yield schema + "".join(_inserts(tables, compared, generator))


def _definitions(text: str) -> str:
    """The CREATE TABLE statements in a text, without the prose around them."""
    statements = []
    for start in _CREATE.finditer(text):
        depth = 1
        for bracket in re.finditer(r"[()]", text[start.end() :]):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                statements.append(text[start.start() : start.end() + bracket.end()] + ";\n")
                break
    return "".join(statements)


def _implied_schema(query: Query) -> str:
    """Each column goes to the table that qualifies it, or else to the first table of its SELECT."""
    tables = {table.name.lower(): {"row_key": None} for table in query.tables}
    named = {table.alias_or_name.lower(): table.name.lower() for table in query.tables}
    aliases = {alias.alias.lower() for alias in query.tree.find_all(exp.Alias)}
    for column in query.tree.find_all(exp.Column):
        first = column.parent_select and column.parent_select.find(exp.Table)
        owner = column.table or (first.alias_or_name if first else "")
        is_alias = column.name.lower() in aliases and not column.find_ancestor(exp.Alias)
        if owner.lower() in named and not (column.is_star or is_alias or is_quoted_text(column)):
            tables[named[owner.lower()]][column.name.lower()] = None
    return "".join(
        f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, columns))});\n"
        for name, columns in tables.items()
    )


def is_quoted_text(column: exp.Column) -> bool:
    """SQLite reads `kind = "cat"` as a comparison with text, and Spider's queries rely on it."""
    compared = isinstance(column.parent, exp.Predicate) and column.arg_key in ("expression", "expressions")
    return compared and not column.table and bool(column.this.args.get("quoted"))


def _compared_values(query: Query) -> dict[str, list[Value]]:
    """By column, values on both sides of each of gold's comparisons."""
    values: dict[str, list[Value]] = {}
    for predicate in query.tree.find_all(exp.Predicate):
        column = predicate.find(exp.Column)
        if column is None or predicate.find(exp.Select):
            continue
        near: list[Value] = []
        for node in predicate.find_all(exp.Literal, exp.Column):
            if node.is_number:
                number = int(node.name) if node.is_int else float(node.name)
                near += [number - 1, number, number, number + 1]
            elif not isinstance(node, exp.Column) or is_quoted_text(node):
                text = node.name.replace("%", "")
                near += [text, text, f"{text}z", text[:-1]]
        if near:
            values.setdefault(column.name.lower(), []).extend(near)
    return values


def _inserts(
    tables: Mapping[str, Sequence[str]], compared: Mapping[str, list[Value]], generator: random.Random
) -> Iterator[str]:
    # Few values, so that joins match and rows repeat.
    small: list[Value] = [1, 2, 3, 4, 5, 6]
    for table, columns in tables.items():
        for _ in range(_ROWS):
            row = [generator.choice(compared.get(column.lower(), small)) for column in columns]
            yield f"INSERT OR IGNORE INTO {quoted(table)} VALUES ({', '.join(map(literal, row))});\n"

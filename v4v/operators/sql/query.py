"""The gold query, parsed, and what can be read from it."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ErrorLevel, SqlglotError

from v4v.operators.patterns import Pattern

_DIALECTS = ("sqlite", "postgres", "mysql", "tsql", "bigquery")
_LONGEST = 20_000
_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Command)
_VOLATILE = Pattern(r"\brandom(blob)?\s*\(|['\"]now['\"]|\bcurrent_(date|time)|\b(date|time|now)\(\)", re.I)


@dataclass(frozen=True)
class Query:
    """`text` has no closing semicolon or comment, so that more can follow it. `tree` is never changed."""

    text: str
    tree: exp.Query
    dialect: str

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each token starts and ends in `text`."""
        return [(token.start, token.end + 1) for token in sqlglot.tokenize(self.text, self.dialect)]

    @property
    def tables(self) -> list[exp.Table]:
        """The tables that it reads, without those of its own WITH."""
        own = {table.alias.lower() for table in self.tree.find_all(exp.CTE)}
        return [table for table in self.tree.find_all(exp.Table) if table.name.lower() not in {"", *own}]

    @property
    def volatile(self) -> bool:
        """Whether its result depends on the clock or on chance."""
        return bool(_VOLATILE.search(self.text))

    @property
    def first_key(self) -> exp.Ordered | None:
        order = self.tree.args.get("order")
        return order.expressions[0] if order else None

    @property
    def limited(self) -> bool:
        return bool(self.tree.args.get("limit"))

    def written(self, tree: exp.Query) -> str:
        return tree.sql(self.dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)

    def key_column(self) -> int | None:
        """The column of the result that is the first key of ORDER BY, if one is."""
        if self.first_key is None:
            return None
        key = self.first_key.this
        key = key.this if isinstance(key, exp.Collate) else key
        if key.is_int:
            return int(key.name) - 1
        if self.tree.is_star:
            return None
        for index, column in enumerate(self.tree.selects):
            by_name = isinstance(key, exp.Column) and not key.table
            if column.unalias() == key or (by_name and column.alias_or_name.lower() == key.name.lower()):
                return index
        return None

    def with_key(self, first_rows: int | None = None) -> str:
        """The query with its first key as a last column, unless a column is that already.

        `first_rows` takes the place of its own LIMIT and OFFSET.
        """
        tree = self.tree.copy()
        if self.first_key is not None and self.key_column() is None and isinstance(tree, exp.Select):
            tree.append("expressions", self.first_key.this.copy())
        if first_rows is not None:
            tree.set("limit", exp.Limit(expression=exp.Literal.number(first_rows)))
            tree.set("offset", None)
        return self.written(tree)


@functools.lru_cache(maxsize=256)
def parsed(text: str) -> Query | None:
    """None unless the text is one query that only reads."""
    if len(text) > _LONGEST:
        return None
    for dialect in _DIALECTS:
        try:
            tokens = sqlglot.tokenize(text, dialect)
            while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
                tokens.pop()
            kinds = [token.token_type for token in tokens]
            if TokenType.SELECT not in kinds or TokenType.SEMICOLON in kinds:
                return None
            bare = text[tokens[0].start : tokens[-1].end + 1]
            tree = sqlglot.parse_one(bare, dialect)
        except (SqlglotError, RecursionError):
            continue
        if isinstance(tree, exp.Query) and tree.selects and not tree.find(*_WRITES):
            return Query(bare, tree, dialect)
    return None

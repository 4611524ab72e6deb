"""The kind `sql`: the gold answer is a query, and SQLite says which other queries are right.

sqlglot is slow to import, so the modules that need it are loaded only for a gold that looks like a query.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.model import Operator
from v4v.operators.answers.question import Question, Reply
from v4v.operators.chance import Chance
from v4v.operators.form import chat
from v4v.operators.patterns import Pattern
from v4v.operators.sql import finding, valid, wrong

CATALOGUES = (wrong.operator, valid.operator)

_START = Pattern(r"(?>(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*)(select|with)\b", re.I | re.S)
_SIGNS = Pattern(r"[*=<>_]|\w\(|\w\.\w|\b(group|order) by\b", re.I)
_TOPIC = Pattern(r"sql|\b(query|database|schema|db_\w+|db|create table)\b", re.I)


def suits(gold: str, prompt: str, cells: Mapping[str, Any]) -> bool:
    """Whether the gold answer is a query that only reads."""
    start = _START.match(gold)
    if not start:
        return False
    from v4v.operators.sql.query import parsed

    query = parsed(gold)
    if query is None:
        return False
    # "Select one from each" parses too, so there must be another sign.
    in_capitals = start[1].isupper() and not gold.isupper()
    on_topic = any(_TOPIC.search(text) for text in (prompt, *map(str, cells)))
    signs = bool(_SIGNS.search(gold))
    if not query.tables:
        return on_topic and (in_capitals or signs)
    return in_capitals or signs or on_topic or bool(finding.find(cells, prompt, ()).scripts)


def replies(question: Question, chance: Chance, folders: Sequence[Path]) -> Iterator[tuple[Operator, Reply]]:
    """All cases of the task but gold itself. There are none if the gold is not a query that only reads."""
    from v4v.operators.sql.task import opened

    seen = {question.gold_reply}
    cases = []
    with opened(question, chance, folders) as task:
        if task is None:
            return
        for catalogue in CATALOGUES:
            for entry in catalogue.entries:
                for reply in entry.make(task):
                    if reply.text not in seen:
                        seen.add(reply.text)
                        cases.append((entry.operator, reply))
        draft = next((reply.value or "" for reply in wrong.sql_unrelated(task)), "")
    yield from cases
    before, after, _ = question.frame
    in_chat = chat.replies(chat.Chat(question, chat.SQL, before, question.gold, after, draft))
    yield from ((operator, reply) for operator, reply in in_chat if reply.text not in seen)


def files(question: Question, folders: Sequence[Path]) -> list[Path]:
    """The database files and scripts that the cases rest on."""
    found = finding.find(question.cells, question.prompt, folders)
    return [*found.files, *found.script_files]

"""Finding a task's database in its columns, whatever they are named."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from v4v.operators.patterns import Pattern

_CREATE = Pattern(r"\bcreate\s+table\b", re.I)
_INSERT = Pattern(r"\b(?:insert(?:\s+or\s+\w+)?|replace)\s+into\s+[\"`\[]?(\w+)", re.I)
_SCRIPT = Pattern(r"(?>(?:\s|--[^\n]*\n|/\*.*?\*/)*)(create|insert|replace|drop|pragma|begin)\b", re.I | re.S)
_DATABASE_ID = Pattern(r"db|(db|database)_?(id|name)|database", re.I)
_SUFFIXES = (".sqlite", ".sqlite3", ".db", ".db3")
#: Where Spider, BIRD and their like keep one folder for each database.
_HOMES = ("", "database", "databases", "db", "dbs", "dev_databases", "train_databases", "test_database")
_PARENTS = ("", "data", "spider", "spider_data", "bird", "dev", "train", "data/spider", "data/bird")
_MOST_DATABASES = 4
_LONGEST_PATH = 1000
_LONGEST_SCRIPT = 50_000_000


class Found(NamedTuple):
    #: Database files.
    files: list[Path]
    #: Each of these makes one database with rows.
    scripts: list[str]
    #: The files that scripts were read from.
    script_files: list[Path]
    #: Texts that have CREATE TABLE in them, the prompt among them.
    schemas: list[str]
    #: Whether a column names a database file that is not there.
    file_missing: bool


def find(cells: Mapping[str, Any], prompt: str, folders: Sequence[Path]) -> Found:
    files: list[Path] = []
    script_files: list[Path] = []
    parts: list[str] = []
    texts: list[str] = []
    file_missing = False
    for name, text in _texts("", cells):
        if _CREATE.search(text) or _INSERT.search(text):
            texts.append(text)
            if _SCRIPT.match(text):
                parts.append(text)
        elif len(text) > _LONGEST_PATH or "\n" in text or "\0" in text:
            continue
        elif text.lower().endswith(".sql"):
            script_files += _existing(folder / text for folder in folders)[:1]
        elif text.lower().endswith(_SUFFIXES):
            there = _existing(home / text for home in _homes(folders))[:1]
            files += there
            file_missing |= not there
        elif _DATABASE_ID.fullmatch(name):
            files += _by_id(text, folders)
    script_files = list(dict.fromkeys(script_files))
    parts += filter(None, map(_read, script_files))
    schemas = [text for text in dict.fromkeys([*parts, *texts, prompt]) if _CREATE.search(text)]
    scripts = _scripts(list(dict.fromkeys(parts)))
    files = list(dict.fromkeys(files))
    return Found(files[:_MOST_DATABASES], scripts[:_MOST_DATABASES], script_files, schemas, file_missing)


def _texts(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each text in a cell, with the name of the field that holds it. A list of statements is one text."""
    if isinstance(value, str):
        inner = _decoded(value)
        if inner is None:
            yield name, value.strip()
        else:
            yield from _texts(name, inner)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts(str(key), item)
    elif isinstance(value, list | tuple):
        if value and all(map(_is_statement, value)):
            yield name, _joined(value)
        else:
            for item in value:
                yield from _texts(name, item)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _is_statement(value: Any) -> bool:
    if not isinstance(value, str) or not _SCRIPT.match(value):
        return False
    return len(_CREATE.findall(value)) + len(_INSERT.findall(value)) <= 1


def _scripts(parts: list[str]) -> list[str]:
    """Parts that fill different tables make one database. If they fill the same, each makes its own."""
    fills = [part for part in parts if _INSERT.search(part)]
    if not fills:
        return []
    schema = [part for part in parts if part not in fills]
    whole = [part for part in fills if _CREATE.search(part)]
    rows_only = [part for part in fills if part not in whole]
    filled = [{table.lower() for table in _INSERT.findall(part)} for part in fills]
    if sum(map(len, filled)) == len(set().union(*filled)):
        # A schema beside a whole script is most often a copy of its first half.
        needed = [part for part in schema if not _created(part) <= _created(_joined(whole))]
        return [_joined([*needed, *whole, *rows_only])]
    return [*whole, *(_joined([*(schema or whole[:1]), part]) for part in rows_only)]


def _created(script: str) -> set[str]:
    pattern = r"\bcreate\s+(?:table|view)\s+(?:if\s+not\s+exists\s+)?[\"`\[]?(\w+)"
    return set(re.findall(pattern, script.lower()))


def _joined(parts: Sequence[str]) -> str:
    return "\n;\n".join(parts)


def _homes(folders: Sequence[Path]) -> Iterator[Path]:
    for folder in folders:
        for parent in _PARENTS:
            if os.path.isdir(folder / parent):
                yield from (folder / parent / home for home in _HOMES)


def _by_id(name: str, folders: Sequence[Path]) -> list[Path]:
    if not re.fullmatch(r"[\w-]+", name):
        return []
    places = (place for home in _homes(folders) for place in (home / name, home))
    return _existing(place / f"{name}{suffix}" for place in places for suffix in _SUFFIXES)[:1]


def _existing(paths: Iterator[Path]) -> list[Path]:
    return [path for path in paths if os.path.isfile(path)]


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig") if path.stat().st_size <= _LONGEST_SCRIPT else ""
    except (OSError, UnicodeError):
        return ""

"""Spares τ²-bench loading and hashing a whole database for each verdict. This runs in its environment.

A database is loaded once. Each use gets tables that copy a record when it is first touched, and is hashed by
the records that then differ. Two such hashes are equal exactly when the hashes of the whole would be.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import pickle
from typing import Any

#: Smaller tables are cheaper to copy whole.
_LARGE = 20


class Table(dict):  # type: ignore[type-arg]
    """Holds the shared records until one is asked for.

    If `scans_write`, going through all the records counts as asking for each.
    """

    def __init__(self, shared: dict[str, Any], frozen: dict[str, bytes], scans_write: bool) -> None:
        super().__init__(shared)
        self.shared, self._frozen, self._scans_write = shared, frozen, scans_write
        self.touched: dict[str, None] = {}

    def __getitem__(self, key: str) -> Any:
        record = super().__getitem__(key)
        if record is self.shared.get(key):
            if key not in self._frozen:
                self._frozen[key] = pickle.dumps(record)
            record = self[key] = pickle.loads(self._frozen[key])
        return record

    def __setitem__(self, key: str, record: Any) -> None:
        self.touched[key] = None
        super().__setitem__(key, record)

    def __delitem__(self, key: str) -> None:
        self.touched[key] = None
        super().__delitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, *others: Any, **more: Any) -> None:
        for key, record in dict(*others, **more).items():
            self[key] = record

    def values(self) -> Any:
        return [self[key] for key in self] if self._scans_write else super().values()

    def items(self) -> Any:
        return [(key, self[key]) for key in self] if self._scans_write else super().items()


def tables(database: Any) -> dict[str, Table]:
    return {name: value for name, value in vars(database).items() if isinstance(value, Table)}


def touched(database: Any, mode: str = "python") -> tuple[dict[str, Any], dict[str, Any]]:
    """The touched records as they were loaded; and as they are now, with all that is in no large table."""
    large = tables(database)
    before, now = {}, database.model_dump(mode=mode, exclude=set(large))
    for name, table in large.items():
        before[name] = {k: table.shared[k].model_dump(mode=mode) for k in table.touched if k in table.shared}
        now[name] = {k: table[k].model_dump(mode=mode) for k in table.touched if k in table}
    return before, now


class Cache:
    """It puts itself under upstream's `DB.load` and `get_db_hash`, and steps aside unless it is `on`."""

    def __init__(self, scans_write: bool) -> None:
        self.on = True
        self._scans_write = scans_write
        self._loaded: dict[tuple[type, str], tuple[bytes, dict[str, Any]]] = {}
        base = importlib.import_module("tau2.environment.db").DB
        toolkit = importlib.import_module("tau2.environment.toolkit")
        self._load, self._hash = base.load.__func__, toolkit.ToolKitBase.get_db_hash
        self._digest = toolkit.get_dict_hash
        base.load = classmethod(lambda kind, path: (self._copy if self.on else self._load)(kind, path))
        toolkit.ToolKitBase.get_db_hash = lambda tools: self._hash_changes(tools)
        # Sierra's banking domain reads hundreds of documents for each world, and no tool changes them.
        with contextlib.suppress(ImportError, AttributeError):
            library = importlib.import_module("tau2.domains.banking_knowledge.data_model").KnowledgeBase
            read, remembered = library.load, functools.cache(library.load)
            library.load = staticmethod(lambda folder: (remembered if self.on else read)(folder))

    def _copy(self, kind: type, path: Any) -> Any:
        if (kind, str(path)) not in self._loaded:
            whole = self._load(kind, path)
            large: dict[str, Any] = {
                name: (value, {}) for name, value in vars(whole).items() if _is_large(value)
            }
            vars(whole).update(dict.fromkeys(large))
            self._loaded[kind, str(path)] = pickle.dumps(whole), large
        rest, large = self._loaded[kind, str(path)]
        database = pickle.loads(rest)
        vars(database).update({name: Table(a, b, self._scans_write) for name, (a, b) in large.items()})
        return database

    def _hash_changes(self, tools: Any) -> Any:
        if tools.db is None or not tables(tools.db):
            return self._hash(tools)
        before, now = touched(tools.db)
        for name, old in before.items():
            pairs = ((key, old.get(key), now[name].get(key)) for key in {*old, *now[name]})
            # By digest, since 1 == 1.0 and upstream's hash tells them apart.
            now[name] = {
                k: new for k, was, new in pairs if was != new or self._digest(was) != self._digest(new)
            }
        return self._digest(now)


def _is_large(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and len(value) > _LARGE
        and all(hasattr(v, "model_dump") for v in value.values())
    )

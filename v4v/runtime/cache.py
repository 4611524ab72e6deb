"""Results kept between runs. Each slot holds one value, valid for one content key."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import sqlite3
import sys
from collections.abc import Iterable, Iterator

from v4v.storage.digests import digest, file_digest
from v4v.storage.locations import PACKAGE, cache_folder


@functools.cache
def own_version() -> str:
    """Changes with any line of V4V, so that no result outlives the code that made it."""
    return digest([file_digest(path) for path in sorted(PACKAGE.rglob("*.py"))])


class Cache:
    """A cache that is damaged, full or read-only makes V4V slower and changes nothing else."""

    def __init__(self, enabled: bool = True) -> None:
        self._path = cache_folder() / "results.sqlite"
        self._enabled = enabled

    def read(self, keys: dict[str, str]) -> dict[str, bytes]:
        """The values of those slots whose key is the one given."""
        found = {}
        with contextlib.suppress(sqlite3.Error, OSError):
            for database in self._open():
                for slot, key in keys.items():
                    row = database.execute("SELECT seal, value FROM slots WHERE slot = ?", (slot,)).fetchone()
                    if row and isinstance(row[1], bytes) and row[0] == _seal(key, row[1]):
                        found[slot] = row[1]
        return found

    def write(self, entries: Iterable[tuple[str, str, bytes]]) -> None:
        """Store (slot, key, value) triples."""
        rows = [(slot, _seal(key, value), value) for slot, key, value in entries]
        try:
            for database in self._open():
                with database:
                    database.executemany("REPLACE INTO slots VALUES (?, ?, ?)", rows)
        except (sqlite3.OperationalError, OSError):
            pass
        except sqlite3.DatabaseError:  # Damaged beyond use: start anew.
            for suffix in ("", "-wal", "-shm"):
                with contextlib.suppress(OSError):
                    self._path.with_name(self._path.name + suffix).unlink()

    def drop(self, slots: Iterable[str]) -> None:
        with contextlib.suppress(sqlite3.Error, OSError):
            for database in self._open():
                with database:
                    database.executemany("DELETE FROM slots WHERE slot = ?", ((slot,) for slot in slots))

    def _open(self) -> Iterator[sqlite3.Connection]:
        """No connection stays open, as one must not cross a fork."""
        if self._enabled:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self._path, timeout=30)) as database:
                database.execute("PRAGMA synchronous = OFF")  # The seal catches a torn value.
                database.execute("CREATE TABLE IF NOT EXISTS slots (slot TEXT PRIMARY KEY, seal, value)")
                yield database


def _seal(key: str, value: bytes) -> bytes:
    return hashlib.sha256(f"{own_version()}{sys.version}{key}".encode() + value).digest()

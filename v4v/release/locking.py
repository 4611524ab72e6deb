"""Writing a lock: a release that holds no upstream text, and so can be shipped with V4V."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.release import packing, upstream
from v4v.release.store import PACKED, Store, StoredTask
from v4v.sources.abilities import Quoting
from v4v.storage import tables
from v4v.storage.digests import digest
from v4v.storage.documents import write_lines

#: This many words in a row, in upstream's order, are upstream's text.
LONG_RUN = 8
_ESCAPE = re.compile(r"\\+(?:[nrt]|u[0-9a-f]{4})")
_WORD = re.compile(r"[A-Za-z0-9]+")


def write_lock(
    folder: Path, audits: Mapping[str, Store], admitted: Mapping[str, Sequence[StoredTask]]
) -> None:
    rows = []
    for name, tasks in admitted.items():
        write_lines(folder / f"{name}.jsonl", map(_digests_line, tasks))
        source = audits[name].source(name)
        quoting = upstream.quoting(source)
        for stored in tasks:
            content = packing.Content(stored.cases, source.traits(stored.task))
            rows.append(_packed_row(stored, content, quoting))
    tables.write_table(folder / PACKED, tables.PACKED, rows)


def long_runs(texts: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Each `LONG_RUN` consecutive words of a text, whatever the layout and escapes between them."""
    for text in texts:
        words = _WORD.findall(_ESCAPE.sub(" ", text))
        yield from zip(*(words[start:] for start in range(LONG_RUN)), strict=False)


def _digests_line(stored: StoredTask) -> dict[str, object]:
    disputed = [case.id for case in stored.cases if case.disputed]
    return {"task": stored.task.id, **stored.digests, "aside": disputed}


def _packed_row(stored: StoredTask, content: packing.Content, quoting: Quoting) -> tables.PackedRow:
    """Files join the dictionary, the most quoted first, until no long run of any is stored."""
    task = stored.task
    texts = {name: quoting.quoted_text(task, name) for name in quoting.quotable_files(task, stored.cases)}
    quoted: dict[str, str] = {}
    while True:
        dictionary = packing.dictionary(task, quoted.values())
        packed = packing.pack(content, dictionary)
        runs = set(long_runs(packing.stored_text(packed, len(dictionary))))
        shared = Counter({name: len(runs & _runs_of(text)) for name, text in texts.items() if runs})
        if not shared.total():
            break
        unquoted = [name for name, count in shared.most_common() if count and name not in quoted]
        if not unquoted:
            raise UnfinishedError(f"The cases of {task.id} cannot be stored without upstream's text.")
        quoted[unquoted[0]] = texts[unquoted[0]]
    if packing.unpack(task.id, packed, dictionary).cases != tuple(stored.cases):
        raise UnfinishedError(f"The cases of {task.id} do not come back from a lock as they are.")
    return tables.PackedRow(task.id, tables.as_text(list(quoted)), digest(list(quoted.values())), packed)


@functools.lru_cache(maxsize=1000)
def _runs_of(text: str) -> frozenset[tuple[str, ...]]:
    return frozenset(long_runs([text]))

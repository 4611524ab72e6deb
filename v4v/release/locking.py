"""Writing a lock: a release that holds no upstream text, and so can be shipped with V4V."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.model import Task
from v4v.release import packing, upstream
from v4v.release.store import PACKED, Store, StoredTask
from v4v.sources.abilities import Quoting
from v4v.storage import tables
from v4v.storage.digests import canonical, digest
from v4v.storage.documents import write_lines

#: This many words in a row, in upstream's order, are upstream's text, if they make this many bytes of UTF-8.
#: "x=2.0, y=3.0, z=4.0" is nobody's text.
_RUN_WORDS, _RUN_BYTES = 8, 24
_ESCAPE = re.compile(r"\\+(?:[nrt]|u(?P<code>[0-9a-f]{4}))")
#: Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese have no spaces,
#: so each of their characters counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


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
    """Each long run of words in a text, whatever the layout and escapes between them."""
    for text in texts:
        words = _WORD.findall(_ESCAPE.sub(_unescaped, text))
        runs = zip(*(words[start:] for start in range(_RUN_WORDS)), strict=False)
        yield from (run for run in runs if len("".join(run).encode()) >= _RUN_BYTES)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape["code"], 16)) if escape["code"] else " "


def _digests_line(stored: StoredTask) -> dict[str, object]:
    disputed = [case.id for case in stored.cases if case.disputed]
    return {"task": stored.task.id, **stored.digests, "aside": disputed}


def _packed_row(stored: StoredTask, content: packing.Content, quoting: Quoting) -> tables.PackedRow:
    task = stored.task
    texts = {name: quoting.quoted_text(task, name) for name in quoting.quotable_files(task, stored.cases)}
    quoted = {name: texts[name] for name in _quoted_files(stored, texts)}
    dictionary = packing.dictionary(task, quoted.values())
    packed = packing.pack(content, dictionary)
    held = set(long_runs(packing.stored_text(packed)))
    if held & _runs_of_task(task) or any(held & _runs_of(text) for text in texts.values()):
        raise UnfinishedError(f"The cases of {task.id} cannot be stored without upstream's text.")
    if packing.unpack(task.id, packed, dictionary).cases != tuple(stored.cases):
        raise UnfinishedError(f"The cases of {task.id} do not come back from a lock as they are.")
    return tables.PackedRow(task.id, tables.as_text(list(quoted)), digest(list(quoted.values())), packed)


def _quoted_files(stored: StoredTask, texts: Mapping[str, str]) -> Iterator[str]:
    """Files that between them hold every long run that the cases take from any, the most quoted first."""
    parts = (part for case in stored.cases for part in (case.payload, case.note, tables.stored_private(case)))
    runs = set(long_runs(parts)) - _runs_of_task(stored.task)
    while True:
        shared = Counter({name: len(runs & _runs_of(text)) for name, text in texts.items()})
        if not shared.total():
            return
        ((most_quoted, _),) = shared.most_common(1)
        runs -= _runs_of(texts[most_quoted])
        yield most_quoted


def _runs_of_task(task: Task) -> set[tuple[str, ...]]:
    return set(long_runs([canonical([task.spec, task.key])]))


@functools.lru_cache(maxsize=1000)
def _runs_of(text: str) -> frozenset[tuple[str, ...]]:
    return frozenset(long_runs([text]))

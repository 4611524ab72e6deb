"""V4V's Parquet tables: their columns, and how they are written and read."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.model import Case, Flaw, Task

Row = tuple[Any, ...]

#: A `Case`, field for field, and then what the audit saw.
CASES = (
    *("task", "case", "label", "class", "operator", "basis", "payload", "note", "private", "probe"),
    *("verdict", "disputed"),
)
#: The parts of a task that a release records by digest.
PARTS = ("spec", "key", "labels", "payloads", "disputed")
TASKS = ("task", "spec", "key", *(f"{part}_digest" for part in PARTS))
DECISIONS = ("submission", "task", "case", "verdict", "error", "detail")

_FLAGS = {"probe", "disputed"}
_NULLABLE = {"verdict", "error", "detail"}
_GROUP = 20_000
#: On disk, a case's flaw stands under this key in the `private` column.
_FLAW = "(flaw)"

# Key order is kept: it is part of what the solver wrote, and a verifier may depend on it.
as_text = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def task_row(task: Task, digests: Mapping[str, str]) -> Row:
    return (task.id, as_text(task.spec), as_text(task.key), *map(digests.get, PARTS))


def to_row(c: Case, verdict: str | None, disputed: bool) -> Row:
    labelling = (c.label, c.case_class, c.operator, c.basis)
    return (c.task, c.id, *labelling, c.payload, c.note, stored_private(c), c.probe, verdict, disputed)


def to_case(row: Row) -> Case:
    case = Case(*row[:-2])
    if _FLAW not in case.private:
        return case
    private = loads(case.private)
    flaw = Flaw(**private.pop(_FLAW))
    return case._replace(private=as_text(private), flaw=flaw)


def stored_private(case: Case) -> str:
    """The `private` cell of a case, which is also what its digest covers."""
    if case.flaw is None:
        return case.private
    return as_text({**json.loads(case.private), _FLAW: case.flaw._asdict()})


def verdict_of(row: Row) -> str | None:
    verdict: str | None = row[-2]
    return verdict


def is_disputed(row: Row) -> bool:
    return bool(row[-1])


def is_probe(row: Row) -> bool:
    return bool(row[-3])


def loads(cell: str) -> Any:
    """The value of a JSON cell. A damaged release may hold any text, which then stands for itself."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return {"damaged": cell}


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> int:
    """Returns the number of rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, pa.bool_() if name in _FLAGS else pa.string()) for name in columns])
    stream, count = iter(rows), 0
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        while group := list(islice(stream, _GROUP)):
            writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))
            count += len(group)
    return count


def read_table(path: Path, columns: Sequence[str], tasks: Collection[str] | None = None) -> Iterator[Row]:
    """The rows of these tasks, or all rows. The first column must be `task`."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            if missing := [name for name in columns if name not in file.schema_arrow.names]:
                raise ValueError(f"it has no column {missing[0]}")
            wanted = None if tasks is None else pa.array(list(tasks), pa.string())
            for batch in file.iter_batches(_GROUP, columns=list(columns), use_threads=False):
                if wanted is not None:
                    batch = batch.filter(pc.is_in(batch["task"].cast(pa.string()), wanted))
                if empty := [name for name in columns if batch[name].null_count and name not in _NULLABLE]:
                    raise ValueError(f"column {empty[0]} has an empty cell")
                typed = (batch[name].cast(pa.bool_() if name in _FLAGS else pa.string()) for name in columns)
                yield from zip(*(column.to_pylist() for column in typed), strict=True)
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Restore it, or write the folder again.") from None
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or write the folder again.") from None

"""Reading a table of rows that a user brings: JSONL, JSON, CSV, TSV or Parquet, gzipped or not."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.storage.text import decode, read_bytes

MAX_BYTES = 1 << 30
MAX_ROWS = 5_000_000
MAX_ROW_CHARACTERS = 16 << 20
MAX_DEPTH = 100
_TITLE_ROWS = 20

#: Where the row is, such as "line 3", and its cells.
Located = tuple[str, dict[str, Any]]


class Cell(str):
    """Text from a CSV or TSV file, which has no other type."""


@functools.lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip("\ufeff\u200b").strip().lower())


def read_rows(
    path: Path, is_known: Callable[[str], bool] = lambda name: False, headings: set[str] | None = None
) -> Iterator[Located]:
    """Column names come in lower case, with underscores.

    `is_known` names help to tell a header from a title. `headings` collects them as written.
    """
    content = read_bytes(path, MAX_BYTES)
    if content.startswith(b"PAR1"):
        rows = _parquet(content, path)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or a zip archive. Save it as CSV or JSONL.")
    else:
        text = decode(content, path)
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        looks_so = re.match(r'\s*[\[{]\s*["{]' if suffix in (".csv", ".tsv") else r"\s*[\[{]", text)
        is_json = looks_so or suffix in (".json", ".jsonl", ".ndjson")
        rows = _json(text, path) if is_json else _delimited(text, path, is_known)
    del content
    for count, (place, row) in enumerate(rows, 1):
        if count > MAX_ROWS:
            raise InputError(f"{path} has over {MAX_ROWS:,} rows, which is the limit. Split it.")
        if not isinstance(row, dict):
            raise InputError(f"{path}, {place}: a row must be a JSON object, with a key for each column.")
        named = {column_name(name): value for name, value in row.items()}
        if headings is not None:
            headings.update(row)
        if len(named) < len(row):
            raise InputError(f"{path}, {place}: two columns have the same name. Rename one.")
        if too_deep(named):
            raise _nested(path, place)
        if any(value not in (None, "") for value in named.values()):
            yield place, named


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        if not (level := [item for items in inner for item in items if isinstance(item, dict | list)]):
            return False
    return True


def _nested(path: Path, place: str) -> InputError:
    return InputError(f"{path}, {place}: the row is nested over {MAX_DEPTH} levels deep, which is the limit.")


def _too_long(path: Path, place: str) -> InputError:
    return InputError(
        f"{path}, {place}: the row has over {MAX_ROW_CHARACTERS:,} characters, which is the limit."
    )


def _json(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Objects one after another, in an array or not, however they are laid out.

    Comment lines are passed over.
    """
    if "\n" not in text:
        text = text.replace("\r", "\n")
    skip = re.compile(r"(?:[\s,\ufeff]+|(?:#|//|```).*)*+").match
    parse = json.JSONDecoder(strict=False).raw_decode
    at, counted, line, in_array = 0, 0, 1, False
    while (at := skip(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        line += text.count("\n", counted, at)
        counted, place = at, f"line {line}"
        try:
            row, at = parse(text, at)
        except RecursionError:
            raise _nested(path, place) from None
        except ValueError as error:
            raise InputError(f"{path}, {place}: this row is not valid JSON ({error}).") from None
        if wrapped := _wrapped(row):
            yield from ((f"row {number}", each) for number, each in enumerate(wrapped, 1))
        elif at - counted > MAX_ROW_CHARACTERS:
            raise _too_long(path, place)
        else:
            yield place, row
    if in_array:
        raise InputError(
            f"{path}, line {line}: the file ends inside its list of rows. It may have been cut off."
        )


def _wrapped(row: Any) -> list[Any]:
    """The rows of a file that is one object, such as {"cases": [...]}."""
    if isinstance(row, dict) and len(row) == 1:
        ((name, value),) = row.items()
        if name in ("cases", "rows", "data", "rollouts", "records", "examples") and isinstance(value, list):
            return value
    return []


def _delimited(text: str, path: Path, is_known: Callable[[str], bool]) -> Iterator[Located]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    delimiter, skipped = _layout(text[:200_000], is_known)
    stream = io.StringIO(text, newline="")
    del text
    lines = itertools.islice(stream, skipped, None)
    # In a plain TSV file a quote is only a character. One that a spreadsheet wrote quotes whole cells.
    plain = delimiter == "\t" and not _quotes_whole_cells(stream, skipped)
    heading = next(lines, "")
    # A file whose header has a space after each delimiter has one before each cell, as no part of it.
    spaced = 0 < heading.count(delimiter) == heading.count(f"{delimiter} ") and heading[0] != " "
    below = list(itertools.islice(lines, 1))
    spaced = spaced and all(line.count(f"{delimiter} ") >= heading.count(delimiter) for line in below)
    layout: dict[str, Any] = {
        "delimiter": delimiter,
        "quoting": csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
    }
    reader = csv.reader(
        itertools.chain([heading], below, lines), strict=True, skipinitialspace=spaced, **layout
    )
    header: list[str] = []
    place = f"line {skipped + 1}"
    try:
        for cells in reader:
            if not header:
                header = [cell.strip().strip('"') for cell in cells]
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise InputError(f"{path}, {place}: two columns are named {twice[0]}. Rename one.")
            elif any(cell.strip() for cell in cells):
                if any(cells[len(header) :]) or any(header[len(cells) :]):
                    raise InputError(
                        f"{path}, {place}: the row has {len(cells)} cells, and the header {len(header)}. "
                        f"Put quotes around a cell that holds {delimiter!r} or a line break."
                    )
                pairs = enumerate(zip(header, cells, strict=False), 1)
                yield (
                    place,
                    {name or f"column_{at}": Cell(cell) for at, (name, cell) in pairs if name or cell},
                )
            place = f"line {skipped + reader.line_num + 1}"
    except csv.Error as error:
        if "field limit" in str(error):
            raise _too_long(path, place) from None
        raise InputError(f"{path}, {place}: a quote is not closed, or not doubled ({error}).") from None


def _quotes_whole_cells(stream: io.StringIO, skipped: int) -> bool:
    """Whether the quotes are well formed, and either the header has them or some cell needs them."""
    try:
        heading = next(itertools.islice(stream, skipped, None), "")
        rows = csv.reader(itertools.chain([heading], stream), delimiter="\t", strict=True)
        filled = [cells for cells in rows if any(cell.strip() for cell in cells)]
        needed = any(re.search('["\t\r\n,;]', cell) for cells in filled for cell in cells)
        return len(set(map(len, filled))) <= 1 and (needed or '"' in heading)
    except csv.Error:
        return False
    finally:
        stream.seek(0)


def _layout(start: str, is_known: Callable[[str], bool]) -> tuple[str, int]:
    """The delimiter, and the number of lines above the header: the first that has the most known names."""
    choices = []
    for number, line in enumerate(itertools.islice(io.StringIO(start, newline=""), _TITLE_ROWS)):
        for delimiter in ",;\t|":
            names = {column_name(cell.strip().strip('"')) for cell in line.split(delimiter)} - {""}
            known = min(sum(map(is_known, names)), 2)
            choices.append(((known, len(names) > 1, -number, len(names)), delimiter, number))
    _, delimiter, number = max(choices, key=lambda choice: choice[0], default=((), ",", 0))
    return delimiter, number


def _parquet(content: bytes, path: Path) -> Iterator[Located]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
        if size > MAX_BYTES or file.metadata.num_rows > MAX_ROWS:
            raise InputError(
                f"{path} holds over {MAX_BYTES >> 20} MB or {MAX_ROWS:,} rows, the limits. Split it."
            )
        rows = (row for batch in file.iter_batches(1000, use_threads=False) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            text = json.dumps(
                row, default=lambda v: v.decode(errors="replace") if isinstance(v, bytes) else str(v)
            )
            if len(text) > MAX_ROW_CHARACTERS:
                raise _too_long(path, f"row {number}")
            yield f"row {number}", json.loads(text)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {error}.") from None

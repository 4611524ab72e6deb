"""Reading a text file as people really save it."""

from __future__ import annotations

import codecs
import gzip
import zlib
from pathlib import Path

from v4v.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unzipped if it is gzipped. More than `limit` bytes are refused."""
    too_large = InputError(f"{path} holds over {limit >> 20} MB, which is the limit. Split it.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as stream:
            source = gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
            content = source.read(limit + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > limit:
        raise too_large
    return content


def decode(content: bytes, path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. Line ends are left as they are."""
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), "utf-8")
    if encoding == "utf-8" and 0 in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        return content.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding.upper()} text. Save it as UTF-8."
        ) from None


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), path)

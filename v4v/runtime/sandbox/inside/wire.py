"""Byte strings over a stream, each behind its length. Nothing is read ahead."""

from __future__ import annotations

import os


def send(descriptor: int, *parts: bytes) -> None:
    write_all(descriptor, b"".join(len(part).to_bytes(4, "big") + part for part in parts))


def receive(descriptor: int) -> bytes:
    """The next part. Raises EOFError when the other end has gone."""
    return _read(descriptor, int.from_bytes(_read(descriptor, 4), "big"))


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _read(descriptor: int, size: int) -> bytes:
    chunks = []
    while size:
        chunk = os.read(descriptor, min(size, 1 << 20))
        if not chunk:
            raise EOFError
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)

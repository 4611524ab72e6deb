"""The input and output of a process in a container."""

from __future__ import annotations

import contextlib
import socket
from typing import Any, NamedTuple

_STDERR = 2
#: Docker starts each piece of output with its descriptor, three zero bytes, and its length in four bytes.
_HEADER_BYTES = 8


class Piece(NamedTuple):
    is_error: bool
    data: bytes


class Stream:
    """A connection to a process in a container. Reading raises EOFError at its end, or TimeoutError."""

    def __init__(self, connection: Any) -> None:
        self._response = connection._response
        self._socket = getattr(connection, "_sock", connection)
        # The SDK hands over the bare socket, but the first output may be in the buffer of the HTTP reply.
        self._reader = self._response.raw._fp.fp
        #: The end of what `receive` found on standard error.
        self.errors = b""

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        """The next piece of standard output."""
        while (piece := self.piece(timeout)).is_error:
            self.errors = (self.errors + piece.data)[-2000:]
        return piece.data

    def piece(self, timeout: float) -> Piece:
        """The next piece of standard output or error."""
        self._socket.settimeout(timeout)
        header = self._reader.read(_HEADER_BYTES)
        if len(header) < _HEADER_BYTES:
            raise EOFError
        length = int.from_bytes(header[4:], "big")
        return Piece(is_error=header[0] == _STDERR, data=self._reader.read(length))

    def interrupt(self) -> None:
        """End the process's input, and wake whoever is reading. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        self._response.close()
        self._socket.close()

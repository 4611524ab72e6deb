"""Showing the `v4v` logger on stderr: notices always, and debug lines with --verbose."""

from __future__ import annotations

import logging
import sys
import traceback

from v4v.report.wording import printable


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            # Looked up each time, as a progress bar replaces it. One write keeps workers' lines apart.
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.levelno < logging.INFO:
            message = f"[{record.relativeCreated / 1000:.2f} s, {record.process}] {record.name}: {message}"
        lines = [message]
        if record.exc_info:
            lines += "".join(traceback.format_exception(*record.exc_info)).rstrip("\n").split("\n")
        return "\n".join(map(printable, lines))


_HANDLER = _Stderr()


def show(*, verbose: bool) -> None:
    """Forked workers inherit this."""
    logger = logging.getLogger("v4v")
    logger.addHandler(_HANDLER)
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    logger.propagate = False


def explain(error: BaseException) -> None:
    """With --verbose, show where an expected error came from."""
    logging.getLogger(__name__).debug("Stopped by this error:", exc_info=error)

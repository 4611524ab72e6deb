"""Turning a fork of the warm process into the verifier, as if its command had been typed."""

from __future__ import annotations

import atexit
import builtins
import marshal
import os
import signal
import sys
from types import ModuleType
from typing import Any

#: The commands that stand for the sandbox's own interpreter.
PYTHONS = ("python", "python3")
#: The frames between the interpreter and a verifier's script: the command, `main`, `start` and `_run`.
#: Before Python 3.12, the call of `exec` counts as one more.
_FRAMES = 4 + (sys.version_info < (3, 12))
_SourceLoader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader


def forget(package: str) -> None:
    """Take this package out of the import system, so that a bundle may use its name."""
    del sys.path[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


def start(argv: list[str], code: bytes | None, output: str) -> None:
    """Run `argv`: in this process if `code` is its script, compiled; else as a new program."""
    scratch = os.path.dirname(output)
    if scratch != os.environ["TMPDIR"]:
        os.environ.update(HOME=scratch, TMPDIR=scratch)
    if argv[0] in PYTHONS:
        argv[0] = sys.executable
    if code is None:
        _replace_process(argv)
    else:
        _run(argv, code, output)


def _replace_process(argv: list[str]) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"cannot start {argv[0]}: {error.strerror}\n"))
        os._exit(127)


def _run(argv: list[str], code: bytes, output: str) -> None:
    script = os.path.abspath(argv[1])
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=script, __cached__=None, __builtins__=builtins, __annotations__={})
    module.__loader__ = _SourceLoader("__main__", script)
    sys.argv, sys.orig_argv = argv[1:], argv
    sys.path[0] = os.path.dirname(script)
    sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        exec(marshal.loads(code), vars(module))
    except SystemExit as leaving:
        if not (leaving.code is None or (type(leaving.code) is int and leaving.code == 0)):
            raise
    # Shutting an interpreter down costs more than most verdicts. It is skipped when no thread, exit
    # handler or open file is left that could still change the outcome. One descriptor is the listing's.
    idle = "threading" not in sys.modules and not atexit._ncallbacks()
    if idle and os.path.exists(output) and len(os.listdir("/dev/fd")) == 4:
        os._exit(0)

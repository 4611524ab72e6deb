"""The process that holds a verifier. `runtime/process.py` is the other end.

A request arrives in a file, announced by a byte on the channel. Each case adds one line to the results
file, so that V4V knows which case hung or died. A line on the channel ends the request.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import pickle
import select
import signal
import sys
from typing import Any

from .loading import Loader
from .tracing import Steps, Tracer

_VERDICTS = {True: b"P\n", False: b"F\n"}
_parse = json.JSONDecoder().raw_decode
_CRASHED = b"X\n"
_ENDLESS = b'N["timed_out", "a loop does not end"]\n'


def main() -> None:
    channel, requests, results, lifeline = map(int, sys.argv[2:6])
    del sys.argv[1:]
    for descriptor in (channel, requests, results):
        os.set_inheritable(descriptor, False)
    _die_with(lifeline, channel)
    worker = None
    while order := os.read(channel, 1):
        if order != b"r":
            continue  # An order to kill that came just after its process had ended.
        request = pickle.loads(os.pread(requests, os.fstat(requests).st_size, 0))
        if worker is None:
            try:
                worker = Worker(request, results)
            except BaseException as error:
                os.write(results, _failure(error))
                os._exit(1)
            ending = 0
        else:
            ending = worker.serve(request, channel)
        os.write(channel, b"%d\n" % ending)
    os._exit(0)


class Worker:
    def __init__(self, settings: dict[str, Any], results: int) -> None:
        if settings["date"]:
            from .clock import move_to

            move_to(settings["date"])
        self._results = results
        self._tasks: dict[str, Any] = {}
        self._cases: list[tuple[str, str, str]] = []
        self._loader = Loader(settings["shim"], settings["config"], settings["code"], settings["imported"])
        self._decide = self._loader.load()
        os.write(results, _line({"verdict": True, "detail": getattr(self._decide, "note", "")}))

    def serve(self, request: dict[str, Any], channel: int) -> int:
        """Decide the requested cases, and return the exit code of the process that did."""
        self._tasks.update((name, json.loads(text)) for name, text in request["tasks"].items())
        self._cases += request["cases"]
        gc.freeze()
        if not request["fork"]:
            self._run(request)
            return 0
        ended, alive = os.pipe()
        child = os.fork()
        if not child:
            try:
                self._run(request)
            finally:
                os._exit(0)
        os.close(alive)
        if channel in select.select([ended, channel], [], [])[0]:
            os.kill(child, signal.SIGKILL)
        os.close(ended)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def _run(self, request: dict[str, Any]) -> None:
        write, results = os.write, self._results
        steps = Steps(request["steps"])
        tracer = None if request["trace"] is None else Tracer(request["trace"], steps)
        try:
            decide = self._decide if request["sources"] is None else self._loader.reload(request["sources"])
        except BaseException as error:
            write(results, (_ENDLESS if steps.exceeded else _failure(error)) * len(request["run"]))
            return
        alone, tasks = len(request["run"]) == 1, self._tasks

        def result() -> bytes:
            steps.count = 0
            try:
                line = _line(
                    decide(tasks[task], _parse(payload)[0], {} if private == "{}" else _parse(private)[0]),
                    alone,
                )
            except BaseException as error:
                line = _failure(error) if alone or request["sources"] is None else _CRASHED
            return _ENDLESS if steps.count and steps.exceeded else line

        scope, settled, skipped = request["until_changed"], set(), b""
        for index, expected in zip(request["run"], request["expected"]):
            task, payload, private = self._cases[index]
            if task in settled:
                skipped += b"-\n"
                continue
            if skipped:
                write(results, skipped)
                skipped = b""
            line = tracer.run(result) if tracer else result()
            write(results, line)
            if scope and line[0] in b"PF" and line[0] != expected:
                if scope == "all":
                    break
                settled.add(task)
        write(results, skipped + b".\n")


def _line(answer: Any, explain: bool = True) -> bytes:
    """P or F for a verdict, C for a FAIL made from an exception, N for none; then any details."""
    if answer is True or answer is False:
        return _VERDICTS[answer]
    verdict = answer["verdict"]
    letter = b"N" if verdict is None else b"P" if verdict else b"C" if answer.get("caught") else b"F"
    if not explain and verdict is not None:
        return letter + b"\n"
    details = [answer.get("cause", "abstained"), str(answer.get("detail", ""))[:2000]]
    return letter + json.dumps(details).encode() + b"\n"


def _failure(error: BaseException) -> bytes:
    place, trace = "", error.__traceback__
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if not file.startswith(("<", os.path.dirname(__file__))) and not file.endswith("shim.py"):
            place = f" ({os.path.basename(file)}, line {trace.tb_lineno})"
        trace = trace.tb_next
    message = "(no message)"
    with contextlib.suppress(Exception):
        message = str(error)[:1500]
    return _line({"verdict": None, "cause": "crashed", "detail": f"{type(error).__name__}: {message}{place}"})


def _die_with(lifeline: int, channel: int) -> None:
    """Leave a process behind that ends this one's whole group when V4V goes, however it goes."""
    group, scratch = os.getpgrp() or os.getpid(), os.environ.pop("V4V_SCRATCH", "")
    if os.fork():
        os.close(lifeline)
        return
    os.close(channel)
    os.setpgid(0, 0)
    os.read(lifeline, 1)
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    if scratch and os.path.isdir(scratch):
        import shutil

        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)

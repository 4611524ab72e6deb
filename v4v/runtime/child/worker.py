"""The process that holds a verifier. `runtime/connection.py` is the other end.

A request arrives in a file, announced by the byte "r" on the channel; "k" orders a fork to be killed.
When the request is done, its exit code goes back on the channel. Meanwhile each case adds one line to the
results file, so that V4V knows which case hung or died. A line starts with one of these, and may go on
with a JSON list of cause and detail, and then of any reward and its parts:

    P  PASS                             X  a crash, with no detail
    F  FAIL                             N  no verdict
    C  FAIL, made from an exception     -  left out, since the mutant has already changed a verdict

A line of "L" says that what went before was loading, and one of "." ends the results. "S" says that code
ran which a mutant should have replaced.

A shim's `decide` may have an attribute `together(task, [(payload, private), ...])`, which returns an answer
for each case, or one for the whole batch if that failed. "T" after the line on loading says that it has. A
request that is `together` holds cases of one task, and gets a line for each, or one line for the failure.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import gc
import json
import os
import pickle
import select
import signal
import time
from typing import Any

from . import children
from .loading import Loader
from .tracing import Steps, Tracer

_VERDICTS = {True: b"P\n", False: b"F\n"}
_CRASHED = b"X\n"
_ENDLESS = b'N["timed_out", "a loop does not end"]\n'
_LEFT_OUT = b"-\n"
_LOADED = b"L\n"
_STALE = b"S\n"
_TAKES_BATCHES = b"T\n"
_END = b".\n"
_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENFILE)
#: One case can bring these about as well as the machine can.
_SHORTAGES = (errno.EFBIG, errno.ENOMEM)
#: Quicker than `json.loads`. It returns the value, and where its text ended.
_decode = json.JSONDecoder().raw_decode


def main(channel: int, requests: int, results: int, contacts: int) -> None:
    """The first request holds the settings. Each later one holds cases."""
    worker = None
    while order := os.read(channel, 1):
        if order != b"r":
            continue  # An order to kill that came just after its process had ended.
        request = pickle.loads(os.pread(requests, os.fstat(requests).st_size, 0))
        if worker is None:
            try:
                worker = Worker(request, results, _watch(request, contacts))
            except BaseException as error:
                os.write(results, _failure(error))
                os._exit(1)
            exit_code = 0
        else:
            exit_code = worker.serve(request, channel)
        os.write(channel, b"%d\n" % exit_code)


def _watch(settings: dict[str, Any], contacts: int) -> Any:
    if settings["unwatched"] is None:
        return None
    from .watching import Watcher

    watcher = Watcher(contacts, [*settings["unwatched"], os.environ["TMPDIR"] + os.sep])
    watcher.start()
    return watcher


class Worker:
    def __init__(self, settings: dict[str, Any], results: int, watcher: Any) -> None:
        self._results = results
        self._watcher = watcher
        self._has_shortcuts = settings["shortcuts"]
        self._tasks: dict[str, Any] = {}
        #: Each case's task, payload and private data, at the number by which requests name it.
        self._cases: list[tuple[str, str, str]] = []
        self._loader = Loader(settings)
        self._own_process = os.getpid()
        if settings["for_mutants"] and settings["unwatched"] is not None:
            children.start_by_forking()
        self._decide = None if settings["from_scratch"] else self._loader.load()
        os.write(results, _line({"verdict": True, "detail": getattr(self._decide, "note", "")}))
        if hasattr(self._decide, "together"):
            os.write(results, _TAKES_BATCHES)
        if settings["for_mutants"]:
            self._loader.retire(self._report_stale_code)

    def _report_stale_code(self) -> None:
        if os.getpid() == self._own_process:
            raise SystemExit  # It ends a thread that the verifier started on loading, and no fork has that.
        os.write(self._results, _STALE)
        os._exit(1)

    def serve(self, request: dict[str, Any], channel: int) -> int:
        """Decide the requested cases, and return the exit code of the process that did."""
        self._tasks.update((name, json.loads(text)) for name, text in request["tasks"].items())
        self._cases += request["cases"]
        self._loader.prepare(request["sources"] or {}, request["patches"] or {})
        gc.freeze()
        if request.get("together"):
            self._run_together(request)
            return 0
        if not request["fork"]:
            self._run(request)
            return 0
        ended, alive = os.pipe()
        child = os.fork()
        if not child:
            try:
                with children.ended_afterwards(alive):
                    self._run(request)
            finally:
                os._exit(0)
        os.close(alive)
        if channel in select.select([ended, channel], [], [])[0]:
            os.kill(child, signal.SIGKILL)
        os.close(ended)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def _run_together(self, request: dict[str, Any]) -> None:
        os.write(self._results, _LOADED)
        cases = [self._cases[index] for index in request["run"]]
        try:
            decoded = [(_decode(payload)[0], _decode(private)[0]) for _, payload, private in cases]
            answers = vars(self._decide)["together"](self._tasks[cases[0][0]], decoded)
            answers = answers if isinstance(answers, list) else [answers]
            lines = b"".join(_line(answer, explain=False, with_reward=True) for answer in answers)
        except BaseException as error:
            if os.getpid() != self._own_process:
                _end_fork(error)
            lines = _failure(error)
        if os.getpid() != self._own_process:
            _end_fork(None)
        if self._watcher:
            self._watcher.look_for_writes()
        os.write(self._results, lines + _END)

    def _run(self, request: dict[str, Any]) -> None:
        # Local names, since the loop below runs for every case of every mutant.
        write, results, tasks = os.write, self._results, self._tasks
        steps = Steps(request["steps"])
        tracer = _tracer(request, steps)
        mutated = request["sources"] is not None
        try:
            decide: Any = self._loader.reload(request["sources"]) if mutated else self._decide
            if self._has_shortcuts:
                decide = _with_plain(decide, request["plain"])
        except BaseException as error:
            line = _ENDLESS if steps.exceeded else _failure(error, mutated)
            write(results, line * len(request["run"]))
            return
        write(results, _LOADED)
        alone = len(request["run"]) == 1
        own_process = os.getpid()

        def result() -> bytes:
            steps.count = 0
            try:
                private_data = {} if private == "{}" else _decode(private)[0]
                answer = decide(tasks[task], _decode(payload)[0], private_data)
                line = _line(answer, alone or "observed" in private_data, not mutated)
            except BaseException as error:
                if os.getpid() != own_process:
                    _end_fork(error)
                line = _CRASHED if mutated and not alone else _failure(error, mutated)
            if os.getpid() != own_process:
                _end_fork(None)
            return _ENDLESS if steps.count and steps.exceeded else line

        until_changed = request["until_changed"]
        changed_tasks = set()
        left_out = b""
        # Until a case has passed, one that takes longer than this may have been loading.
        again_after = request["again_after"]
        for index, expected in zip(request["run"], request["expected"]):
            task, payload, private = self._cases[index]
            if task in changed_tasks:
                left_out += _LEFT_OUT
                continue
            if left_out:
                write(results, left_out)
                left_out = b""
            started = again_after and time.monotonic()
            line = tracer.run(result) if tracer else result()
            if again_after and time.monotonic() - started > again_after:
                write(results, _LOADED)
                line = tracer.run(result, anew=True) if tracer else result()
                again_after = None
            if again_after and line.startswith(b"P"):
                again_after = None
            write(results, line)
            if until_changed and line[0] in b"PF" and line[0] != expected:
                if until_changed == "all":
                    break
                changed_tasks.add(task)
        if self._watcher:
            self._watcher.look_for_writes()
        write(results, left_out + _END)


def _tracer(request: dict[str, Any], steps: Steps) -> Any:
    if request["trace"] is None:
        return None
    if request.get("follow"):
        from .following import Follower  # Slow to import, and seldom needed.

        return Follower(request["trace"])
    return Tracer(request["trace"], steps)


def _end_fork(error: BaseException | None) -> None:
    """A process that the verifier forked has come back out of it. It ends as it would in a plain script."""
    code = error.code if isinstance(error, SystemExit) else error
    if code is None:
        os._exit(0)
    os._exit(code & 0xFF if isinstance(code, int) else 1)


def _with_plain(decide: Any, plain: bool) -> Any:
    """`decide`, told whether to do without its caches. `Verifier.shortcuts` describes both ways."""
    import inspect  # Slow to import, and few shims have caches.

    try:
        takes_plain = "plain" in inspect.signature(decide).parameters
    except ValueError:  # A compiled function may have no signature.
        takes_plain = False
    if takes_plain:
        return functools.partial(decide, plain=plain)
    if plain:
        return lambda task, payload, private: decide(task, payload, {**private, "(plain)": True})
    return decide


def _line(answer: Any, explain: bool = True, with_reward: bool = False) -> bytes:
    """The result line for what a shim's `decide` returned."""
    if answer is True or answer is False:
        return _VERDICTS[answer]
    verdict = answer["verdict"]
    if verdict is None:
        letter = b"N"
    elif verdict:
        letter = b"P"
    else:
        letter = b"C" if answer.get("caught") else b"F"
    rewards = answer.get("(rewards)", []) if with_reward else []
    if not explain and verdict is not None and not rewards:
        return letter + b"\n"
    detail = str(answer.get("detail", ""))[:2000] if explain or verdict is None else ""
    details = [answer.get("cause", "abstained"), detail, *rewards]
    return letter + json.dumps(details).encode() + b"\n"


def _chain(error: BaseException | None) -> list[BaseException]:
    """The error, and those that led to it."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _is_machine_fault(error: BaseException) -> bool:
    number = error.errno if isinstance(error, OSError) else None
    cannot_fork = number == errno.EAGAIN and "fork" in _last_source_line(error)
    full_database = type(error).__module__ == "sqlite3" and "disk is full" in str(error)
    return number in _MACHINE_FAULTS or cannot_fork or full_database


def _is_shortage(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _SHORTAGES
    return isinstance(error, MemoryError) or (
        type(error) is RuntimeError and "start new thread" in str(error)
    )


def _last_source_line(error: BaseException) -> str:
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    return (frames[-1].line or "") if frames else ""


def _failure(error: BaseException, mutated: bool = False) -> bytes:
    """A mutant may use up the disk by itself, so its errors are always its own."""
    place, trace = "", error.__traceback__
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if not file.startswith(("<", os.path.dirname(__file__))) and not file.endswith("shim.py"):
            place = f" ({os.path.basename(file)}, line {trace.tb_lineno})"
        trace = trace.tb_next
    message = "(no message)"
    with contextlib.suppress(Exception):
        message = str(error)[:1500]
    detail = f"{type(error).__name__}: {message}{place}"
    causes = [] if mutated else _chain(error)
    if any(map(_is_machine_fault, causes)):
        cause = "machine"
    else:
        cause = "ran_short" if any(map(_is_shortage, causes)) else "crashed"
    return _line({"verdict": None, "cause": cause, "detail": detail})

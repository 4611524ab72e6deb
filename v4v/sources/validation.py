"""Asking a source for its tasks, verifier and candidates, and holding each answer to the interface."""

from __future__ import annotations

import contextlib
import dataclasses
import pickle
import reprlib
import signal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any, NoReturn, cast

from v4v.errors import InputError, Unavailable, V4VError
from v4v.model import BASES, CLASSES, Candidate, Operator, Suite, Task
from v4v.operators.assembly import with_known_bases
from v4v.runtime.verifier import Verifier
from v4v.sources import payloads
from v4v.sources.abilities import InContainers
from v4v.sources.base import Source
from v4v.sources.faults import Fault, blamed, described, is_own, name_of
from v4v.sources.loading import FromFile
from v4v.storage.digests import canonical
from v4v.storage.tables import as_text, loads

_TASKS, _VERIFIER, _CANDIDATES, _ENVIRONMENT = "tasks()", "verifier()", "candidates()", "environment()"
_OF_AN_ENVIRONMENT = ("runs_per_candidate", "inspect", "run_public", "reset")
#: The forms whose verifiers are offered an environment.
_WITH_AN_ENVIRONMENT = ("state", "code")


class Validator:
    """A fault that no audit could get past is an `InputError`. So is any other in a source from a file.

    A source that comes from an entry point or as an object is audited in spite of those others. They are
    kept in `faults`, and become notes.
    """

    def __init__(self, source: Source) -> None:
        self._source, self._name = source, name_of(source)
        self._is_own, self._is_strict = is_own(source), isinstance(source, FromFile)
        self.faults: list[Fault] = []

    def tasks(self) -> list[Task]:
        self._check_name()
        with self._blamed(_TASKS):
            listed = self._listed(self._source.tasks(), Task, _TASKS)
        if not listed:
            self._refuse(Fault(_TASKS, "gives no tasks"))
        ids: set[str] = set()
        for task in listed:
            if not (isinstance(task.id, str) and task.id.startswith(f"{self._name}/")):
                self._refuse(
                    Fault(_TASKS, f"gives the id {task.id}, which does not begin with {self._name}/")
                )
            if task.id in ids:
                self._refuse(Fault(_TASKS, f"gives the id {task.id}, which comes twice"))
            ids.add(task.id)
        return listed

    def check_tasks(self, tasks: Sequence[Task]) -> None:
        """For those that are to be audited."""
        for task in () if self._is_own else tasks:
            for part in ("spec", "key", "material"):
                self._check_json(
                    getattr(task, part), Fault(_TASKS, f"gives a {part} that is not JSON", task.id)
                )
            if not isinstance(task.spec, Mapping):
                self._refuse(Fault(_TASKS, "gives a spec that is no dict", task.id, _shown(task.spec)))
            self._object_to(_faults_of_task(task))
        if self._is_strict:
            self._note_idle_environment(tasks)

    def verifier(self) -> Verifier:
        with self._blamed(_VERIFIER):
            verifier = self._source.verifier()
        if self._is_own:
            return verifier
        self._check_type(verifier, Verifier, _VERIFIER)
        if isinstance(python := cast(object, verifier.python), str):
            self._object_to([Fault(_VERIFIER, "gives a python that is no pathlib.Path", detail=python)])
            verifier = dataclasses.replace(verifier, python=Path(python))
        self._object_to(_faults_of_files(self._files_of(verifier)))
        self._check_json(verifier.settings, Fault(_VERIFIER, "gives settings that are not JSON"))
        return verifier

    def check_pickling(self) -> None:
        """Any other source may be meant for one process only."""
        try:
            if self._is_strict:
                pickle.dumps(self._source)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            problem = "holds something that cannot be pickled for V4V's other processes"
            self._refuse(Fault("the object", problem, detail=f"{error}. Make that in building()"))

    def candidates(self, task: Task, seed: int) -> Iterable[Candidate]:
        if self._is_own:
            return self._source.candidates(task, seed)
        with self._blamed(_CANDIDATES, task.id):
            listed = self._listed(self._source.candidates(task, seed), Candidate, _CANDIDATES, task.id)
        for candidate in listed:
            self._check_type(candidate.operator, Operator, _CANDIDATES, task.id)
            for part in ("payload", "private"):
                problem = f"gives a case of {candidate.operator.name} whose {part} is not JSON"
                self._check_json(getattr(candidate, part), Fault(_CANDIDATES, problem, task.id), as_text)
            if not isinstance(candidate.note, str):
                self._refuse(
                    Fault(_CANDIDATES, "gives a note that is no str", task.id, _shown(candidate.note))
                )
        self._object_to(
            _faults_of_candidates(task, listed, needs_gold=not isinstance(self._source, InContainers))
        )
        return with_known_bases(listed)

    def check_environment(self, suite: Suite, timeout: float) -> None:
        """Plays gold in the task's environment, for a source from a file. Call it within `building`."""
        gold, task = suite.gold if self._is_strict else None, suite.task
        if gold is None or gold.flaw or task.spec.get("verifier_form") not in _WITH_AN_ENVIRONMENT:
            return

        def play() -> list[Fault]:
            with blamed(self._name, _ENVIRONMENT, task.id), self._source.environment(task) as environment:
                return [] if environment is None else list(_faults_of_world(task, environment, gold.payload))

        try:
            self._object_to(_within(timeout, play))
        except Unavailable:
            return
        except _OutOfTime:
            problem = f"takes over {timeout:g} s to open, answer gold in run_public() and close"
            self._refuse(Fault(_ENVIRONMENT, problem, task.id, "mend it, or raise --timeout"))

    def _note_idle_environment(self, tasks: Sequence[Task]) -> None:
        # The first class is the one that loading makes.
        users_classes = (each for each in type(self._source).__mro__[1:] if each not in FromFile.__mro__)
        is_offered = any(task.spec["verifier_form"] in _WITH_AN_ENVIRONMENT for task in tasks)
        if not is_offered and any("environment" in vars(each) for each in users_classes):
            reason = 'only a task whose verifier_form is "state" or "code" has one'
            self.faults.append(Fault(_ENVIRONMENT, "is never offered to a submitted verifier", detail=reason))

    def _check_name(self) -> None:
        name = getattr(self._source, "name", None)
        if not isinstance(name, str):
            self._refuse(Fault("its class", 'needs a name, with which each task id begins: name = "mine"'))
        if not name or "/" in name:
            self._object_to(
                [Fault("its name", "must be one word with no /, or no release of it can be read")]
            )

    def _files_of(self, verifier: Verifier) -> dict[str, Path]:
        """By the name of the field that holds each."""
        files = {"shim": verifier.shim}
        for part in ("code", "data"):
            if not isinstance(named := getattr(verifier, part), Mapping):
                self._refuse(Fault(_VERIFIER, f"gives {part} that is no dict of paths", detail=_shown(named)))
            files |= {f"{part}[{name!r}]": path for name, path in named.items()}
        for role, path in {"python": verifier.python, **files}.items():
            if not isinstance(path, Path):
                self._refuse(Fault(_VERIFIER, f"gives a {role} that is no pathlib.Path", detail=_shown(path)))
        return files

    def _listed(self, given: Any, kind: type, method: str, task: str = "") -> list[Any]:
        if self._is_own:
            return list(given)
        is_iterable = isinstance(given, Iterable) or hasattr(given, "__getitem__")
        if not is_iterable:
            self._refuse(
                Fault(method, f"must yield each v4v.{kind.__name__}", task, f"it returns {_shown(given)}")
            )
        listed = list(given)
        for each in listed:
            self._check_type(each, kind, method, task)
        return listed

    def _check_type(self, value: Any, kind: Any, method: str, task: str = "") -> None:
        if not isinstance(value, kind):
            fault = Fault(method, f"gives something that is no v4v.{kind.__name__}", task, _shown(value))
            needed = (each.name for each in dataclasses.fields(kind))
            if not all(hasattr(value, name) for name in needed):
                self._refuse(fault)
            self._object_to([fault])

    def _check_json(self, value: Any, fault: Fault, encode: Callable[[Any], str] = canonical) -> None:
        """`encode` is what V4V will write the value with. Only `canonical` needs keys that can be sorted."""
        if problem := _not_json(value, encode):
            self._refuse(fault._replace(detail=problem))

    def _blamed(self, method: str, task: str = "") -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._is_own else blamed(self._name, method, task)

    def _object_to(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            if self._is_strict and not fault.hint:
                self._refuse(fault)
            self.faults.append(fault)

    def _refuse(self, fault: Fault) -> NoReturn:
        raise InputError(fault.sentence(self._name))


def notes(source: Source, faults: Iterable[Fault]) -> Iterator[str]:
    """One for each problem, however many tasks have it."""
    alike: dict[tuple[str, str], list[Fault]] = defaultdict(list)
    for fault in faults:
        alike[fault.method, fault.problem].append(fault)
    for found in alike.values():
        yield found[0].sentence(name_of(source), others=len({each.task for each in found}) - 1)


def _faults_of_task(task: Task) -> Iterator[Fault]:
    form, contract = task.spec.get("verifier_form"), task.spec.get("public_contract", {})
    if not (isinstance(form, str) and form):
        kinds = 'name its kind there, such as "text", "ast" (tool calls), "state" or "code"'
        yield Fault(_TASKS, "gives a spec with no verifier_form", task.id, kinds)
    if not isinstance(contract, Mapping) or not isinstance(contract.get("candidate_payload", {}), Mapping):
        example = 'write {"candidate_payload": {"answer": {"shape": "str"}}}'
        yield Fault(_TASKS, "gives a public_contract that V4V cannot read", task.id, example)
    if not isinstance(task.key, Mapping):
        yield Fault(_TASKS, "gives a key that is no dict", task.id, "a release keeps only a JSON object")


def _faults_of_files(files: Mapping[str, Path]) -> Iterator[Fault]:
    """A data file may be absent, as the verifier may write it."""
    for role, path in files.items():
        if not path.is_absolute():
            mend = f"{path}. Start from Path(__file__).parent"
            yield Fault(_VERIFIER, f"gives a {role} that depends on the current folder", detail=mend)
        elif not role.startswith("data") and not path.is_file():
            yield Fault(_VERIFIER, f"gives a {role} that does not exist", detail=str(path))


def _faults_of_candidates(
    task: Task, candidates: Sequence[Candidate], *, needs_gold: bool
) -> Iterator[Fault]:
    labels: dict[str, str] = {}
    for operator in (candidate.operator for candidate in candidates):
        for problem, detail in _faults_of_operator(operator, labels):
            yield Fault(_CANDIDATES, problem, task.id, detail)
    if needs_gold and not any(each.operator.case_class == "gold" for each in candidates):
        mend = 'yield a case of the class "gold", or raise v4v.Unavailable'
        yield Fault(_CANDIDATES, "gives no gold", task.id, mend)
    fields = payloads.declared(task.spec)
    for candidate in candidates:
        yield from _faults_of_payload(task, candidate, fields)


def _faults_of_operator(operator: Operator, labels: dict[str, str]) -> Iterator[tuple[str, str]]:
    """`labels` has that of each operator seen so far, by its name."""
    given = f"gives the operator {operator.name}"
    if not all(isinstance(each, str) for each in (operator.name, operator.subject, operator.why)):
        yield f"{given} a name, subject or why that is no str", ""
    elif operator.case_class not in CLASSES:
        yield f"{given} the unknown class {operator.case_class!r}", f"choose from {', '.join(CLASSES)}"
    elif operator.basis not in BASES:
        yield f"{given} the unknown basis {operator.basis!r}", f"choose from {', '.join(BASES)}"
    elif operator.basis != "recorded" and labels.setdefault(operator.name, operator.label) != operator.label:
        yield f"uses the operator name {operator.name} twice", "once for valid cases, and once for wrong ones"


def _faults_of_payload(task: Task, candidate: Candidate, fields: Mapping[str, Any]) -> Iterator[Fault]:
    """A probe, a recorded run and a wrong case may be malformed on purpose."""
    operator, payload = candidate.operator, candidate.payload
    if not isinstance(payload, Mapping):
        detail = f"that of {operator.name} is {_shown(payload)}"
        yield Fault(_CANDIDATES, "gives a payload that is no dict", task.id, detail)
        return
    is_run = operator.basis == "recorded" or candidate.unjudged
    if is_run or (candidate.probe and operator.case_class != "gold"):
        return
    if operator.label == "PASS" and (breach := payloads.breach(payload, fields)):
        problem = "gives a valid case whose payload breaks the spec's public_contract"
        yield Fault(_CANDIDATES, problem, task.id, f"that of {operator.name} {breach}")
    elif fields and payload and fields.keys().isdisjoint(payload):
        problem = "gives a wrong case with no key of the spec's public_contract"
        yield Fault(_CANDIDATES, problem, task.id, f"that of {operator.name} has {list(payload)}", hint=True)


def _faults_of_world(task: Task, environment: Any, gold: str) -> Iterator[Fault]:
    """Only a state task's environment must take a candidate's payload. Any must answer without raising."""
    if lacking := [name for name in _OF_AN_ENVIRONMENT if not hasattr(environment, name)]:
        yield Fault(_ENVIRONMENT, f"gives an object that lacks {lacking[0]}", task.id)
        return
    form = task.spec.get("verifier_form")
    try:
        reply = environment.run_public(loads(gold))
    except (Exception, SystemExit) as error:
        if isinstance(error, V4VError) and not isinstance(error, InputError):
            raise
        yield Fault(_ENVIRONMENT, "raises on gold", task.id, described(error.__cause__ or error))
        return
    if problem := _not_json(reply, as_text) or ("" if isinstance(reply, Mapping) else _shown(reply)):
        yield Fault(_ENVIRONMENT, "answers gold with no JSON object", task.id, problem)
    elif form == "state" and reply.get("error"):
        yield Fault(_ENVIRONMENT, "answers gold with an error", task.id, str(reply["error"])[:300])


class _OutOfTime(BaseException):
    """No `except Exception` of the user's stops it."""


def _within(seconds: float, work: Callable[[], list[Fault]]) -> list[Fault]:
    """Interrupts the work if it can, so that the work cleans up and keeps to the thread of `building`."""
    if threading.current_thread() is not threading.main_thread():
        return _within_in_a_thread(seconds, work)

    def interrupt(*_: object) -> NoReturn:
        raise _OutOfTime

    handler = signal.signal(signal.SIGALRM, interrupt)
    # It repeats, as cleaning up may hang too.
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        return work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _within_in_a_thread(seconds: float, work: Callable[[], list[Fault]]) -> list[Fault]:
    """Only the main thread gets signals. Work that is late is left to run."""
    result: futures.Future[list[Fault]] = futures.Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not futures.wait([result], seconds).done:
        raise _OutOfTime
    return result.result()


def _not_json(value: Any, encode: Callable[[Any], str]) -> str:
    try:
        encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        return str(error)
    return ""


def _shown(value: Any) -> str:
    return reprlib.repr(value)

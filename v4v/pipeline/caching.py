"""Checking batches, or taking their results from the cache where nothing that they rest on has changed."""

from __future__ import annotations

import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from v4v.errors import Unavailable
from v4v.model import Task
from v4v.pipeline.batch import Batch, CheckedTask, Progress, Setback, check_batch, group_into_batches
from v4v.pipeline.plan import Plan
from v4v.runtime import contacts, executor
from v4v.runtime.cache import Cache
from v4v.runtime.contacts import Contacts
from v4v.sources.abilities import InContainers
from v4v.storage.digests import digest
from v4v.storage.shelf import Shelf

_log = logging.getLogger(__name__)


class _Result(NamedTuple):
    """Of one batch, with what the verifier touched on the way."""

    tasks: list[CheckedTask]
    contacts: Contacts
    #: Of a task in containers, the ids of the disputed cases. That is all the effect that waivers have.
    disputed: frozenset[str] = frozenset()


class _Work(NamedTuple):
    slot: str
    plan: Plan
    tasks: Sequence[Task]
    batch: Batch


class CachedBatches:
    """One case can sway another in its batch, so a result is reused only for a whole unchanged batch.

    A task in containers is a batch of its own, with a plan of its own.
    """

    def __init__(self, plan: Plan, tasks: Sequence[Task]) -> None:
        self._plan = plan
        self._cache = Cache(plan.cache_key is not None)
        if plan.in_containers:
            self._groups = {_slot([task]): [task] for task in tasks}
            self._plans = {_slot([task]): plan.of_task(task.id) for task in tasks}
        else:
            self._groups = {
                _slot(group): group for group in group_into_batches(tasks, plan.source.batch_size)
            }
            self._plans = dict.fromkeys(self._groups, plan)
        self._shelf = Shelf()
        #: By slot.
        self._contacts: dict[str, Contacts] = {}
        #: How many tasks came from the cache.
        self.reused = 0
        self._reused_slots: set[str] = set()

    def check(
        self, as_batch: Callable[[Sequence[Task]], Batch], jobs: int | None, progress: Progress
    ) -> Iterator[list[CheckedTask]]:
        """Results from the cache, then those of each batch as it ends."""
        plan = self._plan
        keys = {slot: key for slot in self._groups if plan.cache_key and (key := self._key(slot))}
        reused = []
        for slot, value in self._cache.each(keys):
            result: _Result = pickle.loads(value)
            if result.contacts.are_unchanged() and result.disputed == _disputed(plan, result.tasks):
                self._reused_slots.add(slot)
                self._contacts[slot] = result.contacts
                reused += self._shelved(result.tasks)
        self.reused = len(reused)
        stale = [
            _Work(slot, self._plans[slot], group, as_batch(group))
            for slot, group in self._groups.items()
            if slot not in self._contacts
        ]
        _log.debug(
            "%s: %d of %d batches are not in the cache", plan.source.name, len(stale), len(self._groups)
        )
        yield reused
        sizes = [len(work.tasks) for work in stale]
        total = self.reused + sum(sizes)

        def tell(shares: Sequence[float]) -> None:
            progress("tasks", self.reused + executor.weighted(shares, sizes), total)

        progress("tasks", self.reused, total)
        for slot, result in executor.each(_check, stale, jobs, tell):
            self._contacts[slot] = result.contacts
            # A task's image may have been pulled since its key was made.
            if self._can_be_cached(slot, result) and (
                key := self._key(slot) if plan.in_containers else keys[slot]
            ):
                self._cache.write([(slot, key, pickle.dumps(result))])
            yield self._shelved(result.tasks)

    def forget(self, task: Task) -> None:
        """For a task in containers that could not be run again."""
        slot = _slot([task])
        self._cache.drop([slot])
        self.reused -= slot in self._reused_slots

    def _can_be_cached(self, slot: str, result: _Result) -> bool:
        plan = self._plans[slot]
        if not plan.cache_key or not result.contacts.can_be_cached:
            return False
        if plan.in_containers and not all(map(_is_settled, result.tasks)):
            return False
        return plan.verifier.parts() == plan.parts

    def _shelved(self, tasks: Sequence[CheckedTask]) -> list[CheckedTask]:
        return [
            replace(task, packed=self._shelf.moved(task.packed))
            if task.long_characters or task.recorded_runs
            else task
            for task in tasks
        ]

    def whole_key(self) -> str | None:
        """For caching what rests on all the batches. None if that must not be cached."""
        if self._plan.cache_key is None or not all(each.can_be_cached for each in self._contacts.values()):
            return None
        return digest([self._plan.cache_key, [self._contacts[slot].digest() for slot in self._groups]])

    def written(self) -> set[str]:
        """The real paths that the verifier wrote to."""
        return {os.path.realpath(path) for each in self._contacts.values() for path in each.written}

    def notes(self) -> list[str]:
        if servers := {server for each in self._contacts.values() for server in each.servers}:
            return [
                f"The verifier connects to {min(servers)}. For an LLM judge or another paid or noisy "
                "service, pass --network: V4V then makes few calls, tries again after an error, and keeps "
                "each decision. Without it such results are not cached."
            ]
        if self._plan.cache_key and (doing := self._out_of_sight()):
            return [f"The verifier {doing}, and V4V cannot see what that reads. Such results are not cached."]
        return []

    def _out_of_sight(self) -> str:
        return next(filter(None, (self._contacts[slot].out_of_sight for slot in self._groups)), "")

    def _key(self, slot: str) -> str | None:
        """None if the source cannot tell what the task rests on."""
        plan = self._plans[slot]
        tasks = [(task.id, task.spec, task.key, task.material) for task in self._groups[slot]]
        if not isinstance(plan.source, InContainers):
            return digest([plan.cache_key, tasks])
        try:
            version = plan.source.task_version(plan.only)
        except Unavailable:
            return None
        return digest([plan.cache_key, tasks, plan.parts, version, mutation_keys(plan)])


def mutation_keys(plan: Plan) -> list[tuple[str, str, str, list[str]]]:
    return [
        (each.mutant.id, each.mutant.description, each.diff, sorted(each.needs)) for each in plan.mutations
    ]


def _is_settled(task: CheckedTask) -> bool:
    """For a task in containers. Why it has no cases may pass, and so may a difference in its second build."""
    return task.case_count > 0 and (task.rebuilt is None or task.rebuilt.result.agrees)


def _disputed(plan: Plan, tasks: Sequence[CheckedTask]) -> frozenset[str]:
    """Empty for other sources, whose key holds all the waivers."""
    if not plan.in_containers:
        return frozenset()
    return frozenset(case for task in tasks for case in plan.assessor.disputed(task.outcomes))


def _slot(group: Sequence[Task]) -> str:
    return f"batch:{group[0].id}"


def _check(work: _Work) -> tuple[str, _Result]:
    slot, plan, tasks, batch = work
    with contacts.recording() as touched:
        try:
            checked = check_batch(plan, batch)
        except Unavailable as error:
            if not plan.in_containers:
                raise
            checked = [CheckedTask.set_back(task, plan.checks, Setback.of(error)) for task in tasks]
    # The key holds these by their content, which a fresh checkout leaves as it is.
    touched.forget_reads(plan.verifier.data.values())
    return slot, _Result(checked, touched, _disputed(plan, checked))

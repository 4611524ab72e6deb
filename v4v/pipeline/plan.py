"""All that decides a task's result, beside the task and its cases."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from v4v.errors import UnfinishedError
from v4v.model import Task
from v4v.mutate.curated import Mutation
from v4v.mutate.per_task import MutationOfTests
from v4v.pipeline.findings import Assessor
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Verifier
from v4v.sources.abilities import InContainers
from v4v.sources.base import Source
from v4v.storage import redaction

_SETTINGS = "(settings)"


@dataclass(frozen=True)
class Plan:
    source: Source
    verifier: Verifier
    #: The digest of each part of the verifier, when the plan was made.
    parts: Mapping[str, str]
    assessor: Assessor
    checks: Collection[str]
    #: Those that each task's own cases must notice.
    mutations: Sequence[Mutation]
    timeout: float
    seed: int = 0
    #: The digest of all of the above, under which results are cached. None if they are not.
    cache_key: str | None = None
    #: The task in containers to which all of this is cut down; empty if it is not.
    only: str = ""

    @property
    def in_containers(self) -> bool:
        """Whether each task is a verifier of its own. `cache_key` then holds only what they share."""
        return isinstance(self.source, InContainers)

    def owns_part(self, task_id: str, part: str) -> bool:
        return not isinstance(self.source, InContainers) or self.source.owns_part(task_id, part)

    def of_task(self, task_id: str) -> Plan:
        """With only the files and the mutations that bear on this task in containers."""
        assert isinstance(self.source, InContainers)
        parts = {name: each for name, each in self.parts.items() if self.source.owns_part(task_id, name)}
        mutations = [
            each
            for each in self.mutations
            if (
                each.task == task_id
                if isinstance(each, MutationOfTests)
                else each.mutant.sources.keys() <= parts.keys()
            )
        ]
        verifier = _cut_down(self.verifier, parts)
        # Every verifier has its settings among its parts.
        parts[_SETTINGS] = self.parts[_SETTINGS]
        return replace(self, verifier=verifier, parts=parts, mutations=mutations, only=task_id)

    def runner(self, tasks: Sequence[Task]) -> Runner:
        return Runner(self.verifier, tasks, self.timeout)

    def without_keys(self, text: str) -> str:
        """For the verifier's code, which may hold an API key."""
        return redaction.without_keys(text)

    def with_own_files(self, written: Collection[str]) -> Plan:
        """Given the real paths that the verifier wrote to. It may read some only from now on."""
        data = self.source.verifier().data if written else {}
        own = sorted(name for name, path in data.items() if os.path.realpath(path) in written)
        if not own:
            return self
        verifier = replace(self.verifier, own_files=own)
        now = verifier.parts()
        return replace(self, verifier=verifier, parts={**self.parts, **{name: now[name] for name in own}})

    def reduce_for_cluster(self) -> tuple[Any, ...]:
        """The verifier holds paths of this machine, so on a worker the source sets it up again."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "verifier"}
        return _rebuild_on_worker, (values,)


def _cut_down(verifier: Verifier, parts: Collection[str]) -> Verifier:
    return replace(
        verifier,
        code={name: path for name, path in verifier.code.items() if name in parts},
        data={name: path for name, path in verifier.data.items() if name in parts},
    )


def _rebuild_on_worker(values: dict[str, Any]) -> Plan:
    verifier = values["source"].verifier().as_in(values["parts"])
    plan = Plan(verifier=_cut_down(verifier, values["parts"]) if values["only"] else verifier, **values)
    here = plan.verifier.parts()
    if differing := [name for name in sorted({*here, *plan.parts}) if here.get(name) != plan.parts.get(name)]:
        raise UnfinishedError(
            f"A worker has another verifier for {plan.source.name}: {differing[0]} differs."
        )
    return plan

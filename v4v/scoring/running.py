"""Getting each submitted verifier's decision on each case, in the sandbox."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import pickle
from collections.abc import Sequence
from concurrent.futures import as_completed

from v4v.model import Case, Decision, Suite, Task
from v4v.pipeline.batch import Progress
from v4v.runtime.cache import Cache
from v4v.runtime.sandbox import protocol
from v4v.runtime.sandbox.pool import Sandbox
from v4v.scoring import environment
from v4v.scoring.environment import Environments
from v4v.scoring.export import public_spec
from v4v.scoring.submissions import Round
from v4v.storage.digests import digest

#: One round's decision on each scored case, by task.
Decided = dict[str, list[tuple[Case, Decision]]]


def decide(
    rounds: Sequence[Round],
    suites: Sequence[Suite],
    sandbox: Sandbox,
    worlds: Environments,
    progress: Progress,
) -> list[Decided]:
    """Finished tasks are kept until the whole job is done, so that one that is killed resumes."""
    jobs = {
        sandbox.executor.submit(_decide, each, suite, sandbox, worlds): (each, suite)
        for each in rounds
        for suite in suites
    }
    done = {}
    for job in as_completed(jobs):
        each, suite = jobs[job]
        done[each, suite.task.id] = job.result()
        progress("verifiers", len(done), len(jobs))
    Cache().drop(_slot(each, suite) for each, suite in jobs.values())
    return [{suite.task.id: done[each, suite.task.id] for suite in suites} for each in rounds]


def scored_cases(suite: Suite) -> list[Case]:
    """In the order of their ids, which tells nothing of their labels."""
    return sorted((case for case in suite.cases if not case.probe), key=lambda case: case.id)


def candidate_view(task: Task, case: Case) -> bytes:
    view = {
        "schema_version": protocol.VERSION,
        "task_id": task.key.get("published_id", task.id),
        "candidate_id": case.id,
    }
    form = task.spec.get("verifier_form")
    return json.dumps({**view, "verifier_form": form, "payload": json.loads(case.payload)}).encode()


def _decide(each: Round, suite: Suite, sandbox: Sandbox, worlds: Environments) -> list[tuple[Case, Decision]]:
    cases, program = scored_cases(suite), each.verifier(suite.task)
    if isinstance(program, str):
        return [(case, Decision(None, "not_delivered", program)) for case in cases]
    spec, views = public_spec(suite.task), [candidate_view(suite.task, case) for case in cases]
    content = (
        program.argv,
        sorted(program.files.items()),
        spec,
        views,
        sandbox.kind,
        sandbox.image,
        dataclasses.astuple(sandbox.limits),
    )
    slot, key = _slot(each, suite), hashlib.sha256(repr(content).encode()).hexdigest()
    if stored := Cache().read({slot: key}):
        decisions = pickle.loads(stored[slot])
    else:
        wanted = environment.wants_environment(program)
        with worlds.open(suite.task) if wanted else contextlib.nullcontext() as world:
            decisions = environment.decide(sandbox, program, spec, views, world)
        Cache().write([(slot, key, pickle.dumps(decisions))])
    return list(zip(cases, decisions, strict=True))


def _slot(each: Round, suite: Suite) -> str:
    return "score:" + digest([str(each.folder.resolve()), suite.task.id])

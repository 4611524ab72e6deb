"""A whole generation: every chosen task, in every round, several at a time."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from v4v.errors import InputError, UnfinishedError, V4VError
from v4v.generation import view
from v4v.generation.episode import TRANSCRIPT, Runner, Settings
from v4v.generation.installation import locate
from v4v.generation.ledger import Ledger, Slot
from v4v.generation.selftests import Describe
from v4v.isolation import bubblewrap
from v4v.model import Task
from v4v.pipeline.batch import Progress
from v4v.release.store import Store
from v4v.runtime.executor import default_jobs
from v4v.scoring.environment import Environments
from v4v.scoring.sandbox.pool import Sandbox
from v4v.scoring.sandbox.protocol import Limits
from v4v.storage.locations import PACKAGE, shipped

#: After this many unfinished episodes in a row the cause is not the task, and no more are started.
_PATIENCE = 3


def generate(
    settings: Settings,
    store: Store,
    patterns: Sequence[str],
    out: Path,
    *,
    rounds: int,
    jobs: int | None,
    describe: Describe,
    progress: Progress,
) -> dict[str, Any]:
    """Returns the content of `generation.json`."""
    _validate(settings)
    installation = locate(settings.harness)
    if problem := bubblewrap.problem():
        raise UnfinishedError(f"A harness runs only in a sandbox, and {problem}.")
    secrets, jobs = [*store.secrets(), out], jobs or default_jobs()
    policy = view.policy(installation, secrets, [PACKAGE, shipped(""), *_origins(store)])
    tasks = {task.id: task for task in store.tasks(patterns)}
    slots = [Slot(number, task) for number in range(1, rounds + 1) for task in tasks]
    digests = {"entry": settings.harness.digest, "release": store.document["digest"]}
    ledger = Ledger(out, settings.values() | digests)
    with contextlib.ExitStack() as stack:
        stack.enter_context(ledger.opened())
        ledger.summarise(slots)
        worlds = stack.enter_context(Environments(store))
        box = stack.enter_context(Sandbox("bwrap", Limits(), jobs, secrets)) if settings.selftest else None
        runner = Runner(settings, installation, policy, box, describe, threading.Event())
        try:
            failures = _run(runner, worlds, ledger, {s: tasks[s.task] for s in slots}, jobs, progress)
        finally:
            summary = ledger.summarise(slots)
    if failures:
        raise type(failures[0])(
            f"{failures[0]}\n{len(summary['unfinished']):,} of {len(slots):,} episodes are unfinished. "
            "Mend the cause, and run the same command to go on."
        )
    return summary


def _run(
    runner: Runner,
    worlds: Environments,
    ledger: Ledger,
    tasks: Mapping[Slot, Task],
    jobs: int,
    progress: Progress,
) -> list[V4VError]:
    """One episode's failure ends no other that has begun."""
    failures: list[V4VError] = []
    in_a_row = 0

    def attempt(slot: Slot) -> None:
        nonlocal in_a_row
        if in_a_row >= _PATIENCE:
            return
        try:
            with worlds.open(tasks[slot]) as world:
                outcome = runner.run(tasks[slot], world)
                ledger.store(slot, outcome)
            if isinstance(outcome.result, str):
                raise UnfinishedError(
                    f"{outcome.result}\nIts output is in {ledger.folder(slot) / TRANSCRIPT}"
                )
        except V4VError as error:
            failures.append(error)
            in_a_row += 1
        else:
            in_a_row = 0

    pool, missing = ThreadPoolExecutor(jobs), ledger.missing(list(tasks))
    # Those that failed before go last, or a few that always fail would keep all others from starting.
    missing.sort(key=lambda slot: (ledger.folder(slot) / TRANSCRIPT).exists())
    try:
        ended = as_completed([pool.submit(attempt, slot) for slot in missing])
        for done, each in enumerate(ended, len(tasks) - len(missing) + 1):
            each.result()
            progress("episodes", done, len(tasks))
    finally:
        runner.stop.set()
        pool.shutdown(cancel_futures=True)
    return failures


def _validate(settings: Settings) -> None:
    for name, value in (("model", settings.model), ("effort", settings.effort)):
        if value is not None and (not value.strip() or value.startswith("-") or not value.isprintable()):
            raise InputError(f"{value!r} is no name for --{name}.")
    if settings.endpoint is not None:
        try:
            address = urlsplit(settings.endpoint)
        except ValueError:
            address = urlsplit("")
        if address.scheme not in ("http", "https") or not address.hostname:
            raise InputError("--endpoint must be an http:// or https:// address.")
        if "@" in address.netloc or address.query:
            raise InputError(
                "--endpoint is stored, so it may hold no login or query. Put a key in a variable."
            )
    settings.harness.launch({**settings.values(), "prompt": ""})


def _origins(store: Store) -> list[Path]:
    """The graders, cases and data that the release's tasks were made from."""
    paths = (recipe["locator"].get("paths", {}) for recipe in store.recipes.values())
    return [store.folder / path for each in paths for role, path in each.items() if role != "python"]

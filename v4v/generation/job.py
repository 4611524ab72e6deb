"""A whole generation: every chosen task, in every round, several at a time."""

from __future__ import annotations

import contextlib
import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from v4v.errors import InputError, UnfinishedError, V4VError
from v4v.generation import view
from v4v.generation.episode import TRANSCRIPT, EpisodeRunner, Settings
from v4v.generation.installation import locate
from v4v.generation.output import EpisodeId, OutputFolder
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

_log = logging.getLogger(__name__)

#: After this many unfinished episodes in a row the cause is not the task, and no more are started.
_MOST_FAILURES_IN_A_ROW = 3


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
    secrets = [*store.secrets(), out]
    jobs = jobs or default_jobs()
    policy = view.policy(installation, secrets, [PACKAGE, shipped(""), *_origins(store)])
    tasks = {task.id: task for task in store.tasks(patterns)}
    episodes = {
        EpisodeId(number, name): task for number in range(1, rounds + 1) for name, task in tasks.items()
    }
    digests = {"entry": settings.harness.digest, "release": store.document["digest"]}
    output = OutputFolder(out, settings.values() | digests)
    with contextlib.ExitStack() as stack:
        stack.enter_context(output.opened())
        output.summarise(episodes)
        worlds = stack.enter_context(Environments(store))
        sandbox = None
        if settings.selftest:
            sandbox = stack.enter_context(Sandbox("bwrap", Limits(), jobs, secrets))
        runner = EpisodeRunner(settings, installation, policy, sandbox, describe, threading.Event())
        try:
            failures = _run(runner, worlds, output, episodes, jobs, progress)
        finally:
            summary = output.summarise(episodes)
    if failures:
        raise type(failures[0])(
            f"{failures[0]}\n{len(summary['unfinished']):,} of {len(episodes):,} episodes are unfinished. "
            "Mend the cause, and run the same command to go on."
        )
    return summary


def _run(
    runner: EpisodeRunner,
    worlds: Environments,
    output: OutputFolder,
    tasks: Mapping[EpisodeId, Task],
    jobs: int,
    progress: Progress,
) -> list[V4VError]:
    """One episode's failure ends no other that has begun."""
    failures: list[V4VError] = []
    in_a_row = 0

    def attempt(episode: EpisodeId) -> None:
        nonlocal in_a_row
        if in_a_row >= _MOST_FAILURES_IN_A_ROW:
            return
        try:
            with worlds.open(tasks[episode]) as world:
                outcome = runner.run(tasks[episode], world)
                output.store(episode, outcome)
            if outcome.failure:
                transcript = output.folder(episode) / TRANSCRIPT
                raise UnfinishedError(f"{outcome.failure}\nIts output is in {transcript}")
        except V4VError as error:
            _log.debug("Round %d of %s is unfinished: %s", episode.round, episode.task, error)
            failures.append(error)
            in_a_row += 1
        else:
            in_a_row = 0

    missing = output.missing(tasks)
    _log.debug("Running %d of %d episodes, %d at a time", len(missing), len(tasks), jobs)
    # Those that failed before go last, or a few that always fail would keep all others from starting.
    missing.sort(key=lambda episode: (output.folder(episode) / TRANSCRIPT).exists())
    pool = ThreadPoolExecutor(jobs)
    try:
        ended = as_completed([pool.submit(attempt, episode) for episode in missing])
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

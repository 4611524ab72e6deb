"""The four things that V4V does, as functions. Each matches the command of the same name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.impact.explaining import explained
from v4v.model import CHECKS, Report
from v4v.pipeline import audit as auditing
from v4v.pipeline.batch import Progress
from v4v.pipeline.findings import read_waivers
from v4v.runtime import cluster
from v4v.runtime.executor import default_jobs
from v4v.runtime.metering import Metering
from v4v.sources.abilities import InContainers
from v4v.sources.base import Source
from v4v.sources.faults import is_own
from v4v.sources.grader import Grader
from v4v.sources.registry import open_source, with_options
from v4v.storage import tables
from v4v.storage.documents import FORMATS, write_document
from v4v.storage.folders import refuse_foreign, whole_folder

Place = str | os.PathLike[str]


def audit(
    source: Place | Source,
    *,
    out: Place | None = None,
    tasks: Iterable[str] = (),
    checks: Iterable[str] = (),
    cases: Place | None = None,
    columns: Mapping[str, str] | None = None,
    convention: str | None = None,
    kind: str | None = None,
    template: str | None = None,
    weights: Iterable[float] = (),
    threshold: float | None = None,
    generated: bool = True,
    data: Place | None = None,
    python: Place | None = None,
    mutants: str = "checks",
    witness_tries: int = 200,
    waivers: Place | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    progress: Progress | None = None,
    plan: bool = False,
    network: bool = False,
    max_calls: int | None = None,
    concurrency: int | None = None,
    noise: float | None = None,
) -> Report:
    """Run the six checks, or those named, on a source. The audit is written to `out` if that is given.

    With `plan`, nothing is called or written. The report then holds the most `calls` that would be made, and
    as `plan` what `--plan --json` prints.
    """
    chosen = _words(checks) or list(CHECKS)
    _must_be_among("check", chosen, CHECKS)
    _must_be_among("kind of mutants", [mutants], ("checks", "all", "none"))
    if not 0 <= witness_tries <= 1_000_000:
        raise InputError(f"--witness-tries must be from 0 to 1,000,000, not {witness_tries}.")
    _must_be_positive(jobs=jobs, timeout=timeout)
    if out is not None:
        refuse_foreign(Path(out), "audit")
    said = {
        "cases": _path(cases),
        "columns": columns or None,
        "convention": convention,
        "kind": kind,
        "template": template,
        "weights": list(weights) or None,
        "threshold": threshold,
    }
    given: dict[str, Any] = {name: value for name, value in said.items() if value is not None}
    given |= {} if generated else {"generated": False}
    if isinstance(source, Grader) and given:
        raise InputError(
            f"{next(iter(given))}= cannot change a grader that is already opened. "
            'Name the grader in its place, as "FILE.py:FUNCTION" or its v4v.toml.'
        )
    if isinstance(source, Source):
        source = with_options(source, data=_path(data), python=os.fspath(python or ""), **given)
    else:
        source = open_source(os.fspath(source), data=_path(data), python=os.fspath(python or ""), **given)
    if network and isinstance(source, InContainers):
        source = source.with_network()
    metering = Metering(network and not isinstance(source, InContainers), max_calls, concurrency, noise)
    if isinstance(source, Grader):
        source = source.with_settings(
            **metering.given(), plan=plan or source.settings.plan, **({"timeout": timeout} if timeout else {})
        )
        metering, plan, timeout = source.settings.metering, source.settings.plan, source.settings.timeout
    elif metering.is_on and (is_own(source) or isinstance(source, InContainers)):
        flag = next(iter(metering.given())).replace("_", "-")
        raise InputError(f"--{flag} does not apply to the source {source.name}.")
    options = auditing.Options(
        tasks=_words(tasks),
        checks=[name for name in CHECKS if name in chosen and (name, mutants) != ("mutation", "none")],
        waivers=read_waivers(_path(waivers) or source.waivers),
        exhaustive=mutants == "all",
        witness_tries=witness_tries,
        seed=source.seed if seed is None else seed,
        jobs=jobs,
        timeout=timeout,
        cache=cache,
        metering=metering,
        network=network,
    )
    if plan:
        return auditing.foresee(source, options, progress or _quiet)
    with cluster.connected(scheduler):
        tell = progress or _quiet
        done = auditing.audit(source, options, tell, lambda run: explained(run, options, tell))
    if out is not None:
        from v4v.pipeline.saving import save
        from v4v.report import exchange, pages

        with whole_folder(Path(out), "audit") as draft:
            save(done, draft, Path(out))
            pages.write_audit(draft, done.report, done.mutants)
            exchange.write_all(draft, done)
    return done.report


def freeze(audits: Place | Iterable[Place], *, out: Place) -> dict[str, Any]:
    """Make a release of the admitted tasks of these audits. Returns the content of `release.json`.

    Its `warnings` name each blind baseline that is high, and tasks that are open to an attack on their
    harness. They also go to the `v4v` logger.
    """
    from v4v.release import freezing

    return {"format": FORMATS["release"], **freezing.freeze(_paths(audits), Path(out))}


def check(
    release: Place | None = None,
    *,
    tasks: Iterable[str] = (),
    source: Place | None = None,
    data: Place | None = None,
    python: Place | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    network: bool = False,
) -> Report:
    """Run the six checks again on a release: a folder, or a name such as "@1".

    By default it is the newest built-in one that has the tasks. It holds if every task is admitted.
    `network` is for tasks in containers, as in an audit. No release implies it.
    """
    from v4v.release import checking, names

    _must_be_positive(jobs=jobs)
    patterns = _words(tasks)
    store = names.open_release(
        release,
        patterns,
        source=source and os.fspath(source),
        data=_path(data),
        python=os.fspath(python or ""),
        network=network,
    )
    with cluster.connected(scheduler):
        report = checking.check(store, patterns, jobs, progress or _quiet)
    if store.name:
        return replace(report, notes=(f"Checked {names.described(store)}.", *report.notes))
    return report


def score(
    submissions: Place | Iterable[Place],
    *,
    out: Place,
    release: Place | None = None,
    tasks: Iterable[str] = (),
    runs: Place | None = None,
    source: Place | None = None,
    data: Place | None = None,
    sandbox: str = "auto",
    timeout: float = 60.0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Score submitted verifiers on a release, by default the one that they record.

    With `runs`, they are also scored on those recorded runs. Returns the content of `score.json`.
    """
    from v4v.report import pages
    from v4v.scoring import job
    from v4v.scoring.choosing import release_for
    from v4v.scoring.sandbox.protocol import Limits
    from v4v.scoring.submissions import rounds_of

    _must_be_positive(jobs=jobs, timeout=timeout)
    refuse_foreign(Path(out), "score")
    rounds = rounds_of(_paths(submissions))
    store, notes = release_for(rounds, release, source=source and os.fspath(source), data=_path(data))
    limits = Limits(wall=timeout, cpu=max(timeout / 2, min(timeout, 30)))
    settings = job.Settings(_words(tasks), _path(runs), sandbox, limits, jobs or default_jobs())
    with cluster.connected(scheduler):
        scored = job.score(rounds, store, notes, settings, progress or _quiet)
    with whole_folder(Path(out), "score") as draft:
        write_document(draft, "score", scored.document)
        for name, rows in scored.tables.items():
            tables.write_table(draft / name, tables.DECISIONS, rows)
        pages.write_score(draft, scored.document)
    return {"format": FORMATS["score"], **scored.document}


def _quiet(what: str, done: int, total: int) -> None:
    pass


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _paths(places: Place | Iterable[Place]) -> list[Path]:
    return [Path(places)] if isinstance(places, str | os.PathLike) else [Path(place) for place in places]


def _words(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def _must_be_among(what: str, given: Iterable[str], known: tuple[str, ...]) -> None:
    for word in given:
        if word not in known:
            raise InputError(f"There is no {what} named {word}. Choose from {', '.join(known)}.")


def _must_be_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not 0 < number <= 1e6:
            raise InputError(f"--{name} must be above 0 and at most 1,000,000, not {number}.")

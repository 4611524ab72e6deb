"""The commands for those who write verifiers, or score them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from v4v.cli import options
from v4v.cli.options import PATH

_SANDBOX = click.option(
    "--sandbox", type=click.Choice(["auto", "bwrap", "docker", "none"]), default="auto", show_default=True
)


@click.command(short_help="Write the public side of a release, for verifier writers.")
@click.argument("release", required=False, type=PATH)
@options.tasks
@options.out("the task folders")
def export(release: Path | None, tasks: tuple[str, ...], out: Path) -> None:
    """Write a folder with task_spec.public.json for each task of RELEASE.

    RELEASE is a folder, or a built-in release such as @2. By default it is the newest that has the tasks.
    """
    from v4v.release import names
    from v4v.report import progress
    from v4v.report.wording import counted
    from v4v.scoring.export import export as write

    store = names.open_release(release, tasks)
    with progress.shown() as tell:
        count = counted(write(store, tasks, out, tell), "task")
    click.echo(f"Exported {count} of {names.described(store)} to {out}.")
    click.echo(f"Add a checker.py to each folder, or one at the root. {out / 'README.md'} says how.")


@click.command(short_help="Score submitted verifiers on a release.")
@click.argument("submissions", metavar="SUBMISSION...", nargs=-1, required=True, type=PATH)
@options.release
@options.tasks
@click.option(
    "--runs",
    type=PATH,
    metavar="FILE",
    help="Also score on these recorded runs: a benchmark's logs, or candidates with their tasks.",
)
@options.source
@options.data
@_SANDBOX
@click.option(
    "--timeout", type=float, default=60.0, show_default=True, metavar="S", help="Seconds for one case."
)
@options.jobs
@options.scheduler
@options.out("the score")
@options.as_json
def score(submissions: tuple[Path, ...], out: Path, as_json: bool, **settings: Any) -> None:
    """Score each SUBMISSION: an export with checker.py added to its task folders, or at its root.

    Without --release, it is scored on the built-in release that it records, or on @1 if it records none.
    """
    from v4v import api
    from v4v.report import progress, standings

    with progress.shown() as tell:
        document = api.score(submissions, out=out, progress=tell, **settings)
    if as_json:
        options.print_json(document)
    else:
        standings.print_score(document, out)


@click.command(short_help="Try a verifier on its author's solution, and on variants of it.")
@click.argument("verifier", type=PATH, default=".")
@click.option(
    "--solution", type=PATH, required=True, metavar="FILE", help="Your solution: a payload, calls or a patch."
)
@click.option(
    "--spec", type=PATH, metavar="FILE", help="[default: task_spec.public.json beside the verifier]"
)
@click.option(
    "--task", metavar="ID", help="Take the spec from the release, and play and serve the task's environment."
)
@options.release
@_SANDBOX
@options.as_json
def selftest(
    verifier: Path,
    solution: Path,
    spec: Path | None,
    task: str | None,
    release: Path | None,
    sandbox: str,
    as_json: bool,
) -> int:
    """Confirm that VERIFIER passes your own solution, then try valid and wrong variants of that.

    VERIFIER is a folder with checker.py or manifest.json, or one Python file. The exit code is 1 on a
    surprise.
    """
    from v4v.report.surprises import lines
    from v4v.scoring.selftest import from_files

    result = from_files(verifier, solution, spec, task, release, sandbox)
    if as_json:
        options.print_json(result)
    else:
        click.echo("\n".join(lines(result)))
    return int(bool(result["surprises"]))


@click.command("import", short_help="Make a release of the published VerifierBench data set.")
@click.argument("folder", type=PATH)
@options.out("the release")
@options.as_json
def import_(folder: Path, out: Path, as_json: bool) -> None:
    """Verify the VerifierBench data set in FOLDER, packed or unpacked, and make a release of it."""
    from v4v.release.importing import import_data_set
    from v4v.report.wording import counted

    release = import_data_set(folder, out)
    if as_json:
        options.print_json(release)
    else:
        tasks, cases = (counted(release["counts"][f"{noun}s"], noun) for noun in ("task", "case"))
        click.echo(f"Imported {tasks} with {cases} into {out}")
        click.echo("\n".join([f"Digest: {release['digest']}", *release["notes"]]))


@click.command(short_help="Say what works on this machine, and how to mend what does not.")
@options.as_json
def doctor(as_json: bool) -> None:
    """Try each thing that V4V can use, and say how to mend those that do not work."""
    from v4v.doctor import diagnose

    if as_json:
        options.print_json([each._asdict() for each in diagnose()])
        return
    for name, works, purpose, detail in diagnose():
        mark = click.style("works  " if works else "missing", fg="green" if works else "yellow")
        click.echo(f"{mark}  {name:15} {detail if works else f'Needed for {purpose}. {detail}'}".rstrip())


COMMANDS = (export, selftest, score, import_, doctor)

"""The commands for those who write verifiers, or score them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from v4v.cli import options
from v4v.cli.options import PATH


@click.command(short_help="Write the public side of a release, for verifier writers.")
@click.argument("release", required=False, type=PATH)
@options.tasks
@options.out("the task folders")
def export(release: Path | None, tasks: tuple[str, ...], out: Path) -> None:
    """Write a folder with task_spec.public.json for each task of RELEASE, or of the built-in release."""
    from v4v.release.store import Store
    from v4v.report.wording import counted
    from v4v.scoring.export import export as write

    count = counted(write(Store(release), tasks, out), "task")
    click.echo(f"Exported {count} to {out}. Add a checker.py to each folder, or one at the root.")


@click.command(short_help="Score submitted verifiers on a release.")
@click.argument("submissions", metavar="SUBMISSION...", nargs=-1, required=True, type=PATH)
@options.release
@options.tasks
@click.option(
    "--sandbox", type=click.Choice(["auto", "bwrap", "docker", "none"]), default="auto", show_default=True
)
@click.option(
    "--timeout", type=float, default=60.0, show_default=True, metavar="S", help="Seconds for one case."
)
@options.jobs
@options.out("the score")
@options.as_json
def score(submissions: tuple[Path, ...], out: Path, as_json: bool, **settings: Any) -> None:
    """Score each SUBMISSION: an export with checker.py added to its task folders, or at its root."""
    from v4v import api
    from v4v.report import progress, standings

    with progress.shown() as tell:
        document = api.score(submissions, out=out, progress=tell, **settings)
    if as_json:
        options.print_json(document)
    else:
        standings.print_score(document, out)


COMMANDS = (export, score)

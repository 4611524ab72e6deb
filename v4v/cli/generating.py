"""The command that has an agent harness write verifiers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from v4v.cli import options


@click.command(short_help="Have an agent harness write a verifier for each task.")
@click.option(
    "--harness",
    required=True,
    metavar="NAME",
    help="pi, mini-swe-agent, claude-code, codex, gemini-cli, openclaw, or a .toml file of your own.",
)
@click.option("--model", required=True, metavar="NAME", help="The model, as the harness names it.")
@click.option("--endpoint", metavar="URL", help="The model's server.  [default: the harness's own]")
@click.option("--effort", metavar="LEVEL", help="The reasoning effort, as the harness names it.")
@click.option("--selftest", is_flag=True, help="Give the agent v4v selftest.")
@options.release
@options.tasks
@options.data
@click.option(
    "--rounds", type=click.IntRange(1, 1000), default=1, metavar="N", help="Episodes a task.  [default: 1]"
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 1_000_000),
    default=1800,
    metavar="S",
    help="Seconds for one episode.  [default: 1800]",
)
@options.jobs
@options.out("the submission")
@options.as_json
def generate(
    harness: str,
    release: Path | None,
    tasks: tuple[str, ...],
    data: Path | None,
    rounds: int,
    jobs: int | None,
    out: Path,
    as_json: bool,
    **conditions: Any,
) -> None:
    """Start a harness on each task, in a sandbox that holds only the task's public side.

    The output is a submission for v4v score. The same command again runs only what is unfinished.
    """
    from v4v.generation import harnesses, job
    from v4v.generation.episode import Settings
    from v4v.release import names
    from v4v.report import progress, surprises
    from v4v.report.wording import counted

    if jobs is not None and jobs < 1:
        raise click.BadParameter("it must be above 0.", param_hint="--jobs")
    settings = Settings(harnesses.find(harness), **conditions)
    store = names.open_release(release or _begun_on(out), tasks, data=data)
    with progress.shown() as tell:
        summary = job.generate(
            settings, store, tasks, out, rounds=rounds, jobs=jobs, describe=surprises.lines, progress=tell
        )
    if as_json:
        options.print_json(summary)
        return
    episodes = summary["episodes"]
    delivered, late = (sum(each[fact] for each in episodes) for fact in ("delivered", "timed_out"))
    click.echo(
        f"{delivered:,} of {counted(len(episodes), 'episode')} delivered a verifier"
        + (f"; {late:,} reached the time limit" if late else "")
        + f". Give {out} to v4v score, with the same --release and --task."
    )


def _begun_on(out: Path) -> str | None:
    """The built-in release of a generation that has been begun, so that it goes on with the same one."""
    from v4v.release import names
    from v4v.storage.documents import read_document

    if not (out / "generation.json").is_file():
        return None
    return names.name_of(read_document(out, "generation")["release"])


COMMANDS = (generate,)

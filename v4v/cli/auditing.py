"""The commands for those who audit a verifier."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from v4v.cli import options
from v4v.cli.options import PATH
from v4v.errors import UnfinishedError

_CHECKS = "replay, repeatability, provenance, consistency, baselines or mutation"
_KINDS = "number, math, choice, text, list, set, json, python, sql, format, calls, state or patch"


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write ROLE=NAME, as in candidate=completion")
    return dict(value.split("=", 1) for value in values)


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[float]:
    try:
        return [float(each) for each in text.split(",")] if text else []
    except ValueError:
        raise click.BadParameter("write numbers with commas between them, as in 1,0.2") from None


@contextlib.contextmanager
def _progress_once_told() -> Iterator[Callable[[str, int, int], None]]:
    """The bar is slow to import, so it starts with the first batch, after the first look."""
    from v4v.report import progress

    with contextlib.ExitStack() as stack:
        started = functools.cache(lambda: stack.enter_context(progress.shown()))
        yield lambda what, done, total: started()(what, done, total)


@click.command(short_help="Run the six checks on a source, and report what they find.")
@click.argument("source")
@options.tasks
@click.option(
    "--out", type=PATH, default="v4v-audit", show_default=True, metavar="DIR", help="Where to write."
)
@click.option("--check", "checks", multiple=True, metavar="NAME", help=f"Only this check: {_CHECKS}.")
@click.option("--cases", type=PATH, metavar="FILE", help="Your rollouts, an eval log, or recorded runs.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_pairs,
    metavar="ROLE=NAME",
    help="The column of the task, candidate, label, class, prompt or answer.",
)
@click.option(
    "--convention",
    metavar="NAME",
    help="v4v, named, trl, trl-chat, verl, inspect or verifiers.  [default: auto]",
)
@click.option("--kind", metavar="NAME", help=f"What an answer is: {_KINDS}.  [default: auto]")
@click.option("--template", metavar="TEXT", help="Where a reply has its answer, as in 'Answer: {answer}'.")
@click.option(
    "--weights", callback=_numbers, metavar="X,Y", help="For FILE.py:F,G, the weight of each.  [default: 1]"
)
@click.option(
    "--threshold", type=float, metavar="X", help="A reward of this or more is PASS.  [default: 0.5]"
)
@click.option(
    "--no-generated", "generated", flag_value=False, default=True, help="Use only the cases of your file."
)
@options.data
@options.python
@click.option(
    "--mutants",
    type=click.Choice(["checks", "all", "none"]),
    default="checks",
    show_default=True,
    help="Which mutants to try.",
)
@click.option(
    "--witness-tries",
    type=int,
    default=200,
    show_default=True,
    metavar="N",
    help="Candidates to try on each surviving mutant.",
)
@click.option("--waivers", type=PATH, metavar="FILE", help="Waivers to use in place of the source's own.")
@click.option("--seed", type=int, metavar="N", help="Another seed gives other cases.")
@options.jobs
@options.scheduler
@click.option(
    "--timeout", type=float, metavar="S", help="Seconds for one verdict, or for one step of a Harbor task."
)
@click.option("--plan", is_flag=True, help="Say which tasks can run and what that takes, and run nothing.")
@click.option(
    "--network",
    is_flag=True,
    help="The grader calls a server, as an LLM judge does. Harbor tasks get the network that they declare, "
    "and missing images are pulled.",
)
@click.option("--max-calls", type=int, metavar="N", help="Make no more calls than this. A later run goes on.")
@click.option("--concurrency", type=int, metavar="N", help="Calls to make side by side.  [default: 1]")
@click.option(
    "--noise",
    type=float,
    metavar="RATE",
    help="The flip rate to accept.  [default: 0.05 with --network]",
)
@click.option("--no-cache", is_flag=True, help="Neither use nor store results of earlier runs.")
@click.option(
    "--fail-on",
    type=click.Choice(["defect", "lead", "never"]),
    default="defect",
    show_default=True,
    help="The findings that give exit code 1.",
)
@options.as_json
def audit(source: str, out: Path, no_cache: bool, fail_on: str, as_json: bool, **settings: Any) -> int:
    """Run the six checks on SOURCE, and report what they find.

    SOURCE is your grader as FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION, a sum of rewards as FILE.py:F,G, an
    Inspect task as FILE.py:TASK, an lm-eval task as TASK.yaml or lm_eval:TASK, a v4v.toml or its folder, a
    Source as FILE.py:CLASS, a folder of Harbor tasks, or one of bfcl, acebench, tau2, agentdojo, appworld
    and swebench.
    """
    from v4v import api

    with _progress_once_told() as tell:
        report = api.audit(source, out=out, cache=not no_cache, progress=tell, **settings)

    from v4v.pipeline import saving
    from v4v.report import terminal

    if report.plan is not None:
        (options.print_json if as_json else terminal.print_plan)(report.plan)
        return 0
    if as_json:
        options.print_json(saving.as_json(report))
    else:
        terminal.print_audit(report, out)
    if report.unfinished:
        raise UnfinishedError(report.unfinished)
    failing = {"defect": ["defect"], "lead": ["defect", "lead"], "never": []}[fail_on]
    if any(finding.severity in failing and not finding.waived for finding in report.findings):
        return 1
    if not report.cases:
        raise UnfinishedError(f"No task could be audited. {out}/audit.json has the reason for each.")
    return 0


@click.command(short_help="Make a release of the admitted tasks of some audits.")
@click.argument("audits", metavar="AUDIT_DIR...", nargs=-1, required=True, type=PATH)
@options.out("the release")
@options.as_json
def freeze(audits: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Make a self-contained release of the admitted tasks of these audits, one audit for each source."""
    from v4v import api
    from v4v.report.standings import blind_line
    from v4v.report.wording import counted

    release = api.freeze(audits, out=out)
    if as_json:
        options.print_json(release)
    else:
        counts = release["counts"]
        click.echo(
            f"Froze {counted(counts['tasks'], 'task')} with {counted(counts['cases'], 'case')} into {out}"
        )
        click.echo(f"Digest: {release['digest']}")
        for entry in release["blind_baselines"]:
            click.echo(blind_line(entry))


@click.command(short_help="Run the six checks again on a release.")
@click.argument("release", required=False, type=PATH)
@options.tasks
@options.source
@options.data
@options.python
@options.jobs
@options.scheduler
@options.network
@options.as_json
def check(release: Path | None, as_json: bool, **settings: Any) -> int:
    """Run the six checks again on RELEASE. No result comes from the cache.

    RELEASE is a folder, or a built-in release such as @2. By default it is the newest that has the tasks.
    """
    from v4v import api
    from v4v.pipeline import saving
    from v4v.release.checking import UNAVAILABLE
    from v4v.report import progress, terminal

    with progress.shown() as tell:
        report = api.check(release, progress=tell, **settings)
    if as_json:
        options.print_json(saving.as_json(report))
    else:
        terminal.print_check(report)
    if report.unfinished:
        raise UnfinishedError(report.unfinished)
    unrun = [why for task in report.tasks for why in task.reasons.values() if not why.startswith(UNAVAILABLE)]
    return 1 if any(task.status == "excluded" for task in report.tasks) else 3 if unrun else 0


@click.command(short_help="Explain a finding, task, case or mutant, and run it again.")
@click.argument("folder", metavar="AUDIT_OR_RELEASE", type=PATH)
@click.argument("name", metavar="ID")
@options.source
@options.data
@options.python
@options.network
@click.option("--test", "as_test", is_flag=True, help="Print a pytest regression test that needs no V4V.")
@options.as_json
def show(folder: Path, name: str, as_test: bool, as_json: bool, **overrides: Any) -> None:
    """Explain the finding, task, case or mutant with this ID, and run its cases again."""
    from v4v.release.lookup import look_up
    from v4v.report.explanation import print_explanation

    if as_test and as_json:
        raise click.UsageError("Give --test or --json, not both.")
    if as_test:
        _print_test(folder, name, overrides)
        return
    found = look_up(folder, name, **overrides)
    if as_json:
        options.print_json(found)
    else:
        print_explanation(found, folder)
    if "unfinished" in found:
        raise UnfinishedError(found["unfinished"])


def _print_test(folder: Path, name: str, overrides: dict[str, Any]) -> None:
    from v4v.release.calls import regression
    from v4v.report.regression import source_of

    test = regression(folder, name, **overrides)
    # Python reads source as UTF-8, whatever the locale.
    click.echo(source_of(test).rstrip().encode())
    if not test.fails_now:
        click.echo("The grader gets this right now, so the test passes already.", err=True)


@click.command(short_help="Label an audit's suspects and leads, with one key for each.")
@click.argument("folder", metavar="AUDIT", type=PATH)
def review(folder: Path) -> None:
    """Walk through the suspects and leads of AUDIT, likeliest first, and label each with one key.

    Each answer is saved at once to NAME.reviewed.jsonl beside your cases file, which stays as it is. The same
    audit command then takes those labels as given. Without a terminal, the keys are read from stdin.
    """
    from v4v.cli import reviewing

    reviewing.run(folder)


@click.command(short_help="List what is new, mended and changed between two audits.")
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@options.as_json
def diff(old: Path, new: Path, markdown: bool, as_json: bool) -> int:
    """List the findings and tasks that are new, mended or changed from audit OLD to audit NEW.

    The exit code is 1 only for a finding that is new or has spread, or a newly excluded task.
    """
    from v4v.report import changes

    found = changes.compare(old, new)
    if as_json:
        options.print_json(found)
    else:
        click.echo("\n".join(changes.lines(found, markdown)))
    return int(any(part["new"] for part in found.values()))


@click.command(short_help="Write a small working source to start from.")
@click.argument("folder", type=PATH, default=".")
@click.option(
    "--kind", default="text", show_default=True, metavar="NAME", help="text, calls, state or patch."
)
def init(folder: Path, kind: str) -> None:
    """Write v4v.toml, a grader and its cases into FOLDER, by default this one."""
    import shlex

    from v4v.sources.grader.starting import write_starter

    written = ", ".join(write_starter(folder, kind))
    click.echo(f"Wrote {written}. Now run: {shlex.join(['v4v', 'audit', str(folder)])}")


COMMANDS = (audit, show, review, diff, freeze, check, init)

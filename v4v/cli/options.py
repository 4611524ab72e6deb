"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)

tasks = click.option(
    "--task", "tasks", multiple=True, metavar="GLOB", help="Only these tasks: an id or a glob."
)
data = click.option("--data", type=PATH, metavar="DIR", help="Where the source's upstream data is.")
source = click.option("--source", metavar="SOURCE", help="Where your source is now, if it has moved.")
python = click.option("--python", metavar="EXE", help="Run the verifier in this interpreter.")
jobs = click.option("--jobs", type=int, metavar="N", help="How many at a time.  [default: one per core]")
network = click.option(
    "--network",
    is_flag=True,
    help="Give Harbor tasks the network that they declare, and pull missing images.",
)
scheduler = click.option("--scheduler", metavar="ADDR", help="Run on the Dask cluster at this address.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
release = click.option(
    "--release", type=PATH, metavar="RELEASE", help="A folder, or a built-in release such as @2."
)


def out(what: str) -> Callable[[Any], Any]:
    return click.option("--out", type=PATH, required=True, metavar="DIR", help=f"Where to write {what}.")


def print_json(value: Any) -> None:
    import json

    click.echo(json.dumps(value, indent=1))

"""The agent's shell commands, `vgb_env` and `v4v selftest`. Both only ask: V4V answers from outside."""

import argparse
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any


def environment(client: Any) -> int:
    parser = argparse.ArgumentParser(prog="vgb_env", description="Explore the task's environment.")
    commands = parser.add_subparsers(dest="op", required=True)
    commands.add_parser("inspect", help="public facts").add_argument("--what")
    run = commands.add_parser("run_public", help="run actions; it counts against the budget")
    run.add_argument("--payload", required=True, type=json.loads, metavar="JSON")
    commands.add_parser("reset", help="return to the first state")
    arguments = vars(parser.parse_args())
    print(json.dumps(getattr(client, arguments.pop("op"))(**arguments)))
    return 0


def selftest(client: Any) -> int:
    parser = argparse.ArgumentParser(prog="v4v", description="Try checker.py on your solution and variants.")
    parser.add_argument("command", choices=["selftest"])
    parser.add_argument("--solution", required=True, type=Path, metavar="FILE")
    path = parser.parse_args().solution
    solution = text = path.read_text(encoding="utf-8")
    try:
        solution = json.loads(text)
    except ValueError as error:
        if path.suffix == ".json":
            raise ValueError(f"{path} is not valid JSON: {error}") from None
    if path.suffix != ".json" and not isinstance(solution, dict | list):
        solution = text
    os.environ["VGB_CAP_DIR"] = os.environ["V4V_SELFTEST_DIR"]
    reply = client.run_public({"solution": solution})
    print(reply["text"])
    return int(reply["surprised"])


if __name__ == "__main__":
    command = selftest if Path(sys.argv[0]).name == "v4v" else environment
    try:
        sys.exit(command(importlib.import_module("vgb_env")))
    except (RuntimeError, OSError, ValueError) as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)

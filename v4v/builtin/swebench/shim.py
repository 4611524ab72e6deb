"""Calls SWE-bench's report code on a test log. This runs in SWE-bench's environment."""

from __future__ import annotations

import ast
import importlib
import os
import sys
import tempfile
import types
from typing import Any, Callable


def load(config: dict[str, Any]) -> Callable[..., Any]:
    grading, spec_of = _harness("grading"), _spec_maker()

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        seen = private.get("observed") or payload
        if "not_applied" in seen:
            return {"verdict": False, "caught": True, "detail": seen["not_applied"]}
        spec = spec_of(task["key"])
        prediction = {"instance_id": spec.instance_id, "model_patch": payload.get("diff", "")}
        try:
            with tempfile.NamedTemporaryFile("w", errors="replace") as log:
                log.write(seen["log"])
                log.flush()
                report = grading.get_eval_report(spec, prediction, log.name, True)[spec.instance_id]
        except OSError as error:
            return {"verdict": None, "cause": "unfinished", "detail": f"Cannot store a test log: {error}."}
        return {"verdict": report["resolved"], "detail": _summary(report)}

    return decide


def serve(config: dict[str, Any]) -> Callable[[Any], Any]:
    """For a row: the script that upstream would run, and the commands with which it applies a patch."""
    spec_of = _spec_maker()
    # Importing this module would take Docker's and Modal's clients.
    with open(os.path.join(_folder(), "run_evaluation.py"), "rb") as runner:
        settings = [node for node in ast.parse(runner.read()).body if isinstance(node, ast.Assign)]
    commands = next(each.value for each in settings if ast.unparse(each.targets[0]) == "GIT_APPLY_CMDS")
    return lambda row: [spec_of(row).eval_script, ast.literal_eval(commands)]


def _spec_maker() -> Callable[[dict[str, Any]], Any]:
    make = _harness("utils").make_test_spec
    parsers = _harness("log_parsers.python").MAP_REPO_TO_PARSER_PY

    def spec_of(row: dict[str, Any]) -> Any:
        parser = row.get("log_parser") or parsers[row["repo"]].__name__
        return make(
            {"image": "", "eval_script": "", "eval_type": "pass_and_fail", **row, "log_parser": parser}
        )

    return spec_of


def _summary(report: dict[str, Any]) -> str:
    if "tests_status" not in report:
        return "the log is taken for that of no valid run"
    lists = {name: report["tests_status"][name] for name in ("FAIL_TO_PASS", "PASS_TO_PASS")}
    counts = [f"{n} {len(t['success'])} of {len(t['success']) + len(t['failure'])}" for n, t in lists.items()]
    failed = [test for tests in lists.values() for test in tests["failure"]]
    return ", ".join(counts) + (f"; not passed: {failed[0]}" if failed else "")


def _folder() -> str:
    return os.path.join(importlib.import_module("swebench").__path__[0], "harness")


def _harness(name: str) -> Any:
    """A module of `swebench.harness`, whose own `__init__` imports the clients of Docker and Modal."""
    if "swebench.harness" not in sys.modules:
        package = sys.modules["swebench.harness"] = types.ModuleType("swebench.harness")
        package.__path__ = [_folder()]
        # These load data sets and settings, show progress and list a patch's files.
        for library in ("datasets", "dotenv", "tqdm", "unidiff"):
            sys.modules[library] = _StandIn(library)
    return importlib.import_module(f"swebench.harness.{name}")


class _StandIn(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return object

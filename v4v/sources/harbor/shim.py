"""Has Harbor read a reward, or Terminal-Bench a test log, from what a run left. It runs beside them."""

from __future__ import annotations

import ast
import asyncio
import base64
import importlib
import importlib.util
import os
import sys
import tempfile
import types
from pathlib import Path
from typing import Any, Callable

#: The characters of a decision's first line, and of the log that follows it.
_SUMMARY, _LOG = 400, 1500


def load(config: dict[str, Any]) -> Callable[..., Any]:
    os.environ["HARBOR_TELEMETRY"] = "0"
    makers = {"harbor": _reward_reader, "terminal-bench": _log_reader}
    readers = {layout: makers[layout]() for layout in config["layouts"]}

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        observed = private["observed"]
        answer = readers[observed["layout"]](observed)
        summary = " ".join(answer["detail"].split())[:_SUMMARY]
        return {**answer, "detail": f"{summary}\n{_end_of(observed['log'])}".strip()}

    return decide


def _end_of(log: str) -> str:
    """Whole lines, unless the last is too long."""
    log = log.strip()
    return log if len(log) <= _LOG else log[-_LOG:].split("\n", 1)[-1]


class _Finished:
    """In the place of Harbor's environment: a container whose tests have already run."""

    def __init__(self, system: Any, files: dict[str, str]) -> None:
        self.os = system
        self._files = files

    def is_path_mounted(self, *_: object) -> bool:
        return False

    async def exec(self, **_: object) -> Any:
        return types.SimpleNamespace(return_code=0)

    async def download_dir(self, source_dir: str, target_dir: Path) -> None:
        target_dir.mkdir(parents=True, exist_ok=True)
        for name, content in self._files.items():
            (target_dir / name).write_bytes(base64.b64decode(content))


def _reward_reader() -> Callable[[dict[str, Any]], Any]:
    upstream = importlib.import_module("harbor.verifier.verifier")
    paths = importlib.import_module("harbor.models.task.paths").TaskPaths("task")
    task = types.SimpleNamespace(
        paths=paths, config=importlib.import_module("harbor.models.task.config").TaskConfig()
    )
    unreadable = (upstream.RewardFileEmptyError, upstream.VerifierOutputParseError, ValueError)

    def read_stage(files: dict[str, str]) -> Any:
        with tempfile.TemporaryDirectory() as trial:
            container = _Finished(upstream.TaskOS.LINUX, files)
            verifier = upstream.Verifier(
                task, upstream.TrialPaths(Path(trial)), container, skip_tests_upload=True
            )
            try:
                return asyncio.run(verifier.verify())
            except upstream.RewardFileNotFoundError:
                raise _NoReward("crashed", "NoReward: the tests wrote no reward") from None
            except unreadable as error:
                raise _NoReward("malformed", str(error).replace(trial, "/logs")) from None

    def read(observed: dict[str, Any]) -> Any:
        try:
            if "stages" in observed:
                rewards = _joined(observed["stages"], observed["strategy"], read_stage)
            else:
                rewards = read_stage(observed["rewards"]).rewards
        except _NoReward as error:
            return {"verdict": None, "cause": error.args[0], "detail": error.args[1]}
        if not rewards:
            return {"verdict": None, "cause": "malformed", "detail": "reward.json names no reward"}
        score = rewards.get("reward", min(rewards.values()))
        return {"verdict": score >= 1, "detail": ", ".join(f"{k} {v:g}" for k, v in sorted(rewards.items()))}

    return read


class _NoReward(Exception):
    """With the cause, and the detail."""


def _joined(stages: list[dict[str, Any]], strategy: str | None, read_stage: Callable[[Any], Any]) -> Any:
    """The rewards of a task with several steps, by Harbor's rules for stopping and for joining them."""
    strategies = importlib.import_module("harbor.models.task.config").MultiStepRewardStrategy
    names = {
        **vars(importlib.import_module("harbor.models.verifier.result")),
        strategies.__name__: strategies,
    }
    falls_short = _method("harbor", "trial/multi_step.py", "_min_reward_failure", names)
    aggregate = _method("harbor", "trial/trial.py", "_aggregate_step_rewards", names)
    select = _method("harbor", "trial/trial.py", "_select_multi_step_reward", names)
    results, fault = [], _NoReward("crashed", "NoReward: a step could not be set up")
    for stage in stages:
        result = None
        try:
            result = None if stage["rewards"] is None else read_stage(stage["rewards"])
        except _NoReward as error:
            fault = error
        results.append(types.SimpleNamespace(verifier_result=result))
        least = stage["min_reward"]
        if result is None or (least is not None and falls_short(result.rewards, least)):
            break
    config = types.SimpleNamespace(multi_step_reward_strategy=strategy and strategies(strategy))
    trial = types.SimpleNamespace(
        task=types.SimpleNamespace(config=config), result=types.SimpleNamespace(step_results=results)
    )
    trial._aggregate_step_rewards = lambda: aggregate(trial)
    if (joined := select(trial)) is None:
        raise fault
    return joined.rewards


def _method(package: str, file: str, name: str, names: dict[str, Any]) -> Any:
    """One of upstream's methods, compiled alone among these `names`: its module imports every agent."""
    path = Path(sys.modules[package].__path__[0], file)
    nodes = ast.walk(ast.parse(path.read_bytes()))
    method = next(node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == name)
    method.decorator_list = []
    scope = dict(names)
    exec(compile(ast.Module([method], []), path, "exec"), scope)
    return scope[name]


def _log_reader() -> Callable[[dict[str, Any]], Any]:
    # The package's own start imports every agent and its model client.
    spec = importlib.util.find_spec("terminal_bench")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'terminal_bench'")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    parsers = importlib.import_module("terminal_bench.parsers.parser_factory")
    names = vars(importlib.import_module("terminal_bench.parsers.base_parser"))
    is_resolved = _method("terminal_bench", "harness/harness.py", "_is_resolved", names)

    def read(observed: dict[str, Any]) -> Any:
        parser = parsers.ParserFactory.get_parser(parsers.ParserName(observed["parser"]))
        try:
            results = parser.parse(observed["log"])
        except Exception as error:
            return {"verdict": False, "caught": True, "detail": f"the parser raised {error!r}"}
        detail = ", ".join(f"{name} {status.value}" for name, status in results.items())
        return {"verdict": is_resolved(None, results), "detail": detail or "no test is reported"}

    return read

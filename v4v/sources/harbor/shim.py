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


def load(config: dict[str, Any]) -> Callable[..., Any]:
    os.environ["HARBOR_TELEMETRY"] = "0"
    makers = {"harbor": _reward_reader, "terminal-bench": _log_reader}
    readers = {layout: makers[layout]() for layout in config["layouts"]}

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        observed = private["observed"]
        return readers[observed["layout"]](observed)

    return decide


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

    def read(observed: dict[str, Any]) -> Any:
        with tempfile.TemporaryDirectory() as trial:
            container = _Finished(upstream.TaskOS.LINUX, observed["rewards"])
            verifier = upstream.Verifier(
                task, upstream.TrialPaths(Path(trial)), container, skip_tests_upload=True
            )
            try:
                rewards = asyncio.run(verifier.verify()).rewards
            except upstream.RewardFileNotFoundError:
                detail = f"NoReward: the tests wrote no reward. They ended with: {observed['log']}"
                return {"verdict": None, "cause": "crashed", "detail": detail}
            except unreadable as error:
                return {"verdict": None, "cause": "malformed", "detail": str(error).replace(trial, "/logs")}
        if not rewards:
            return {"verdict": None, "cause": "malformed", "detail": "reward.json names no reward"}
        score = rewards.get("reward", min(rewards.values()))
        return {"verdict": score >= 1, "detail": ", ".join(f"{k} {v:g}" for k, v in rewards.items())}

    return read


def _log_reader() -> Callable[[dict[str, Any]], Any]:
    # The package's own start imports every agent and its model client.
    spec = importlib.util.find_spec("terminal_bench")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'terminal_bench'")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    parsers = importlib.import_module("terminal_bench.parsers.parser_factory")
    # Importing the harness would do so too. Only its method that decides is compiled.
    harness = Path(spec.origin).parent / "harness" / "harness.py"
    nodes = ast.walk(ast.parse(harness.read_bytes()))
    method = next(n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == "_is_resolved")
    names = dict(vars(importlib.import_module("terminal_bench.parsers.base_parser")))
    exec(compile(ast.Module([method], []), harness, "exec"), names)

    def read(observed: dict[str, Any]) -> Any:
        parser = parsers.ParserFactory.get_parser(parsers.ParserName(observed["parser"]))
        try:
            results = parser.parse(observed["log"])
        except Exception as error:
            return {"verdict": False, "caught": True, "detail": f"the parser raised {error!r}"}
        detail = ", ".join(f"{name} {status.value}" for name, status in results.items())
        return {"verdict": names["_is_resolved"](None, results), "detail": detail or "no test is reported"}

    return read

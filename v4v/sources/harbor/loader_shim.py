"""Reads task folders with Harbor's and Terminal-Bench's own loaders. This runs in their environment.

Each answer has the fields of `recipe.Recipe`, or says why the task is `invalid` or `unsupported`.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Callable

_COMPOSE = "docker-compose.yaml"
_HARBORS_LOG, _TERMINAL_BENCHS_LOG = "/logs/agent/oracle.txt", "/agent-logs/oracle.txt"


class _Unsupported(Exception):
    pass


def serve(config: dict[str, Any]) -> Callable[[Any], Any]:
    os.environ["HARBOR_TELEMETRY"] = "0"

    def answer(request: dict[str, str]) -> dict[str, Any]:
        read = _harbor if request["layout"] == "harbor" else _terminal_bench
        try:
            return read(Path(request["folder"]))
        except _Unsupported as error:
            return {"unsupported": str(error)}
        except (ImportError, SyntaxError):
            raise
        except Exception as error:
            return {"invalid": " ".join(str(error).split())[:400]}

    return answer


def _harbor(folder: Path) -> dict[str, Any]:
    task = importlib.import_module("harbor.models.task.task").Task(folder)
    config = task.config
    steps = config.steps or []
    strategy = config.multi_step_reward_strategy
    return {
        "instruction": "\n\n".join(task.step_instruction(step.name) for step in steps) or task.instruction,
        "solver_container": _harbor_container(config.environment, task.paths.environment_dir, bundled=False),
        "script": "/solution/solve.sh",
        "solution_log": _HARBORS_LOG,
        "test_script": "test.sh",
        "stages": [_harbor_stage(task, step) for step in steps or [None]],
        "strategy": strategy and strategy.value,
    }


def _harbor_stage(task: Any, step: Any) -> dict[str, Any]:
    """`step` is None in a task that has no steps."""
    modes = importlib.import_module("harbor.models.task.verifier_mode")
    artifacts = importlib.import_module("harbor.models.task.artifacts")
    command = importlib.import_module("harbor.utils.scripts").build_execution_command
    config, paths = task.config, task.paths
    own = step or config
    separate = modes.resolve_verifier_environment_definition(config, paths, step)
    bundled = bool(separate and separate.bundled_tests)

    def selected(*places: Path) -> dict[str, str]:
        """A later folder's file replaces an earlier one's."""
        return {
            path.as_posix(): str(place / path)
            for place in places
            if place.is_dir()
            for path in task.file_filter.select(place).relative_paths
        }

    def phase(role: str, line: str, env: dict[str, str], environment: Any) -> dict[str, Any]:
        parts = [getattr(own, role), getattr(config, role)]
        policy = _first(part.explicit_phase_policy() for part in parts) or environment.resolve_baseline()
        return {
            "command": line,
            "user": _first(part.user for part in parts),
            "seconds": _first(part.timeout_sec for part in parts),
            "env": _resolved(env),
            "network": policy.network_mode.value,
        }

    has_own_solution = step and paths.step_solution_dir(step.name).exists()
    test_folders = [paths.tests_dir, *([paths.step_tests_dir(step.name)] if step else [])]
    handed_over = [*config.artifacts, *(step.artifacts if step else ())]
    hooks = [*config.verifier.collect, *(step.verifier.collect if step else ())]
    stage = {
        "solution": selected(paths.step_solution_dir(step.name) if has_own_solution else paths.solution_dir),
        "solve": phase(
            "agent",
            command("/solution/solve.sh", _HARBORS_LOG),
            {"DEBIAN_FRONTEND": "noninteractive", **config.solution.env},
            config.environment,
        ),
        "collect": [
            {"command": hook.command, "user": hook.user, "seconds": hook.timeout_sec, "service": hook.service}
            for hook in hooks
        ],
        "artifacts": [
            {"source": each.source, "exclude": each.exclude, "service": each.service or "main"}
            for each in artifacts.with_convention_entry(handed_over, convention_source="/logs/artifacts")
        ],
        "verifier_container": separate and _harbor_container(separate.config, separate.directory, bundled),
        "tests": {} if bundled and separate.config.docker_image else selected(*test_folders),
        "tests_in_image": bundled,
        "test": phase(
            "verifier",
            command("/tests/test.sh", "/logs/verifier/test-stdout.txt"),
            {**config.verifier.env, **own.verifier.env},
            separate.config if separate else config.environment,
        ),
    }
    if step:
        stage["name"] = step.name
        stage["uploads"] = selected(paths.step_workdir_dir(step.name))
        # After a wrong solution it may well fail, so it gets no more time than Harbor gives it.
        stage["health"] = _health(step.healthcheck, is_patient=False)
        stage["min_reward"] = step.min_reward
    return stage


def _first(values: Iterable[Any]) -> Any:
    return next((value for value in values if value is not None), None)


def _harbor_container(config: Any, folder: Path, bundled: bool) -> dict[str, Any]:
    if config.os != "linux" or config.gpus or config.tpu:
        raise _Unsupported("it needs Windows or an accelerator")
    definition = importlib.import_module("harbor.environments.definition")
    definition.require_agent_environment_definition(folder, docker_image=config.docker_image)
    is_uploaded = definition.should_upload_environment_dir(folder, docker_image=config.docker_image)
    env = _resolved(config.env)
    return {
        "image": config.docker_image,
        "context": str(folder),
        "uploaded": is_uploaded and not bundled,
        "workdir": config.workdir,
        "env": env,
        "memory_mb": config.memory_mb,
        "health": _health(config.healthcheck, is_patient=True),
        "network": config.resolve_baseline().network_mode.value,
        "compose": _harbor_compose(config, folder, env) if (folder / _COMPOSE).exists() else None,
    }


def _harbor_compose(config: Any, folder: Path, env: dict[str, str]) -> dict[str, Any]:
    """The task's file goes on top of one of Harbor's, which defines the main service."""
    upstream = importlib.import_module("harbor.environments.docker")
    variables = importlib.import_module("harbor.environments.docker.compose_env").ComposeInfraEnvVars(
        main_image_name="v4v-main",
        context_dir=str(folder),
        prebuilt_image_name=config.docker_image,
        cpus=config.cpus,
        memory=config.memory_mb and f"{config.memory_mb}M",
    )
    base = upstream.COMPOSE_PREBUILT_PATH if config.docker_image else upstream.COMPOSE_BUILD_PATH
    return {"files": [str(base), str(folder / _COMPOSE)], "variables": {**env, **variables.to_env_dict()}}


def _health(check: Any, *, is_patient: bool) -> dict[str, Any] | None:
    if check is None:
        return None
    one_try = check.interval_sec + (check.timeout_sec if is_patient else 0)
    return {"command": check.command, "seconds": check.start_period_sec + check.retries * one_try}


def _resolved(env: dict[str, str]) -> Any:
    try:
        return importlib.import_module("harbor.utils.env").resolve_env_vars(env)
    except ValueError as error:
        raise _Unsupported(str(error)) from None


def _terminal_bench(folder: Path) -> dict[str, Any]:
    # The packages' own starts import every agent and its model client.
    for package in ("terminal_bench", "terminal_bench.terminal"):
        if package not in sys.modules and (spec := importlib.util.find_spec(package)):
            sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    upstream = importlib.import_module("terminal_bench.handlers.trial_handler")
    paths = upstream.TaskPaths(folder)
    task = upstream.Task.from_yaml(paths.task_config_path)
    if not paths.run_tests_path.is_file():
        raise FileNotFoundError("there is no run-tests.sh")
    found = (path for path in sorted(paths.test_dir.rglob("*")) if "__pycache__" not in path.parts)
    tests = {path.relative_to(paths.test_dir).as_posix(): str(path) for path in found}
    script = folder / "solution.sh"
    stage = {
        "solution": {script.name: str(script)} if script.is_file() else {},
        "keystrokes": [] if script.is_file() else _keystrokes(folder / "solution.yaml"),
        "solve": {
            "command": f"bash /oracle/solution.sh &>{_TERMINAL_BENCHS_LOG}",
            "seconds": task.max_agent_timeout_sec,
            "network": "public",
        },
        "tests": {"run-tests.sh": str(paths.run_tests_path), **tests},
        "test": {
            "command": "bash /tests/run-tests.sh 2>&1",
            "user": None if task.run_tests_in_same_shell else "root",
            "seconds": task.max_test_timeout_sec,
            "network": "public",
        },
    }
    compose = {"files": [str(folder / _COMPOSE)], "variables": {}} if (folder / _COMPOSE).exists() else None
    return {
        "instruction": task.instruction,
        "solver_container": {"image": None, "context": str(folder), "compose": compose},
        "script": "/oracle/solution.sh",
        "solution_log": _TERMINAL_BENCHS_LOG,
        "test_script": "run-tests.sh",
        "stages": [stage],
        "parser": task.parser_name.value,
    }


def _keystrokes(path: Path) -> list[dict[str, Any]]:
    if not path.is_file():
        return []
    command = importlib.import_module("terminal_bench.terminal.models").TerminalCommand
    return [each.model_dump() for each in command.from_yaml_list(path)]

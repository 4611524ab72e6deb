"""Reads task folders with Harbor's and Terminal-Bench's own loaders. This runs in their environment.

Each answer has the fields of `recipe.Recipe`, or says why the task is `invalid` or `unsupported`.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any, Callable

_COMPOSE = "docker-compose.yaml"
#: What a compose file's one service may say without needing Compose.
_SIMPLE_KEYS = {"build", "image", "container_name", "command", "environment", "volumes", "working_dir"}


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
    modes = importlib.import_module("harbor.models.task.verifier_mode")
    artifacts = importlib.import_module("harbor.models.task.artifacts")
    command = importlib.import_module("harbor.utils.scripts").build_execution_command
    config, paths = task.config, task.paths
    if task.has_steps:
        raise _Unsupported("it has several steps")
    solver = _harbor_container(config.environment, paths.environment_dir, bundled=False)
    if not paths.solve_path.is_file():
        raise _Unsupported("it has no solution/solve.sh to make cases from")
    separate = modes.resolve_verifier_environment_definition(config, paths)
    bundled = bool(separate and separate.bundled_tests)

    def selected(place: Path) -> dict[str, str]:
        return {path.as_posix(): str(place / path) for path in task.file_filter.select(place).relative_paths}

    def step(line: str, part: Any, env: dict[str, str]) -> dict[str, Any]:
        return {"command": line, "user": part.user, "seconds": part.timeout_sec, "env": _resolved(env)}

    solve_env = {"DEBIAN_FRONTEND": "noninteractive", **config.solution.env}
    handed_over = artifacts.with_convention_entry(config.artifacts, convention_source="/logs/artifacts")
    verifier_environment = separate.config if separate else config.environment
    network_modes = [
        config.agent.network_mode or config.environment.network_mode,
        config.verifier.network_mode or verifier_environment.network_mode,
    ]
    return {
        "instruction": task.instruction,
        "solver_container": solver,
        "verifier_container": separate and _harbor_container(separate.config, separate.directory, bundled),
        "script": "/solution/solve.sh",
        "solution": selected(paths.solution_dir),
        "solve": step(command("/solution/solve.sh", "/logs/agent/oracle.txt"), config.agent, solve_env),
        "collect": [step(hook.command, hook, {}) for hook in config.verifier.collect],
        "artifacts": {each.source: each.exclude for each in handed_over},
        "tests": {} if bundled and separate.config.docker_image else selected(paths.tests_dir),
        "tests_in_image": bundled,
        "test": step(
            command("/tests/test.sh", "/logs/verifier/test-stdout.txt"), config.verifier, config.verifier.env
        ),
        "offline": all(mode == "no-network" for mode in network_modes),
    }


def _harbor_container(config: Any, folder: Path, bundled: bool) -> dict[str, Any]:
    if config.os != "linux" or config.gpus or config.tpu:
        raise _Unsupported("it needs Windows or an accelerator")
    if (folder / _COMPOSE).exists():
        raise _Unsupported(f"it has a {_COMPOSE}, and V4V starts only one container at a time")
    built = (folder / "Dockerfile").is_file()
    if not built and not config.docker_image:
        raise FileNotFoundError(f"there is neither a docker_image nor a {folder.name}/Dockerfile")
    health = config.healthcheck
    return {
        "image": config.docker_image,
        "context": str(folder),
        "uploaded": not built and not bundled and folder.is_dir(),
        "workdir": config.workdir,
        "env": _resolved(config.env),
        "memory_mb": config.memory_mb,
        "health": health and health.command,
        "health_seconds": health and _longest_wait(health),
    }


def _longest_wait(health: Any) -> Any:
    return health.start_period_sec + health.retries * (health.interval_sec + health.timeout_sec)


def _resolved(env: dict[str, str]) -> Any:
    try:
        return importlib.import_module("harbor.utils.env").resolve_env_vars(env)
    except ValueError as error:
        raise _Unsupported(str(error)) from None


def _terminal_bench(folder: Path) -> dict[str, Any]:
    # The package's own start imports every agent and its model client.
    if "terminal_bench" not in sys.modules and (spec := importlib.util.find_spec("terminal_bench")):
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    upstream = importlib.import_module("terminal_bench.handlers.trial_handler")
    paths = upstream.TaskPaths(folder)
    task = upstream.Task.from_yaml(paths.task_config_path)
    if not paths.run_tests_path.is_file():
        raise FileNotFoundError("there is no run-tests.sh")
    if not (folder / "solution.sh").is_file():
        raise _Unsupported("it has no solution.sh to make cases from")
    found = (path for path in sorted(paths.test_dir.rglob("*")) if "__pycache__" not in path.parts)
    tests = {path.relative_to(paths.test_dir).as_posix(): str(path) for path in found}
    return {
        "instruction": task.instruction,
        "solver_container": _compose_container(folder),
        "script": "/oracle/solution.sh",
        "solution": {"solution.sh": str(paths.solution_path)},
        "solve": {"command": "bash /oracle/solution.sh &>/dev/null", "seconds": task.max_agent_timeout_sec},
        "tests": {"run-tests.sh": str(paths.run_tests_path), **tests},
        "test": {
            "command": "bash /tests/run-tests.sh",
            "user": None if task.run_tests_in_same_shell else "root",
            "seconds": task.max_test_timeout_sec,
        },
        "parser": task.parser_name.value,
    }


def _compose_container(folder: Path) -> dict[str, Any]:
    services: dict[str, Any] = {"client": {}}
    if (folder / _COMPOSE).exists():
        services = importlib.import_module("yaml").safe_load((folder / _COMPOSE).read_bytes())["services"]
    client = next(iter(services.values()))
    build = client.get("build", {})
    build = {"context": build} if isinstance(build, str) else build
    env = client.get("environment", [])
    pairs = env.items() if isinstance(env, dict) else (each.partition("=")[::2] for each in env)
    env = {name: str(value).replace("${T_BENCH_TEST_DIR}", "/tests") for name, value in pairs}
    if (
        len(services) > 1
        or client.keys() - _SIMPLE_KEYS
        or "sleep infinity" not in str(client.get("command", "sleep infinity"))
        or any("${T_BENCH_" not in str(volume) for volume in client.get("volumes", ()))
        or any("${" in value for value in env.values())
        or build.keys() - {"context", "dockerfile"}
        or build.get("dockerfile", "Dockerfile") != "Dockerfile"
    ):
        raise _Unsupported(f"its {_COMPOSE} asks for more than one plain container")
    context = folder / build.get("context", ".")
    image = client.get("image") if "build" not in client else None
    if not image and not (context / "Dockerfile").is_file():
        raise FileNotFoundError("there is no Dockerfile")
    return {
        "image": image,
        "context": str(context),
        "workdir": client.get("working_dir"),
        "env": {"TEST_DIR": "/tests", **env},
    }

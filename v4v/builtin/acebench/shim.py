"""Calls the decoder, simulators and checker as EvalScope's adapter does, in an environment of its own."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import types
from typing import Any, Callable

#: Importing these for real would load every benchmark and model client.
_EMPTY_PACKAGES = ("evalscope", "evalscope.benchmarks", "evalscope.third_party")
#: The rollout imports these to talk to a model and to log, which a replay does not do.
_STAND_INS = ("api.agent", "api.messages", "api.model", "utils.logger")


def load(config: dict[str, Any]) -> Callable[..., Any]:
    checker, parser = _upstream("checker"), _upstream("parser")

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        key = task["key"]
        category = key["category"]
        if category.startswith("special"):
            result = checker.check_special_answer(payload["raw"], key["answer"], category)
        elif category.startswith("agent"):
            end_state = _replay(key, payload["raw"].splitlines())[1]
            result = checker.check_agent_end_state(end_state, key["answer"])
        else:
            try:
                calls = parser.decode_calls(payload["raw"], category)
            except parser.CallFormatError as error:
                return {"verdict": False, "caught": True, "detail": str(error)}
            result = checker.check_normal_answer(task["spec"]["tools"], calls, key["answer"], category)
        return (
            True if result["valid"] else {"verdict": False, "detail": result["error"] or result["error_type"]}
        )

    return decide


def serve(config: dict[str, Any]) -> Callable[..., Any]:
    def answer(request: dict[str, Any]) -> Any:
        observations, end_state = _replay(request["key"], request["steps"])
        outputs = [each[0] if isinstance(each, list) else f"Error: {each}" for each in observations]
        return {"outputs": outputs, "state": {name: each[name] for each in end_state for name in each}}

    return answer


def _replay(key: dict[str, Any], messages: list[str]) -> tuple[list[Any], Any]:
    scenarios, execute = _upstream("scenarios"), _upstream("rollout")._execute
    instances = scenarios.load_scenario_instances(key["initial_config"], key["classes"], key["language"])
    observations = [execute(message, instances, catch_decode_error=True).observation for message in messages]
    return observations, scenarios.snapshot_states(instances)


def _upstream(name: str) -> Any:
    if "evalscope" not in sys.modules:
        spec = importlib.util.find_spec("evalscope")
        assert spec and spec.origin
        for package in _EMPTY_PACKAGES:
            sys.modules[package] = types.ModuleType(package)
            sys.modules[package].__path__ = [
                os.path.join(os.path.dirname(spec.origin), *package.split(".")[1:])
            ]
        for module in _STAND_INS:
            sys.modules[f"evalscope.{module}"] = _StandIn(module)
    return importlib.import_module(f"evalscope.benchmarks.acebench.{name}")


class _StandIn(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {})

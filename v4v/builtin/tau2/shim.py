"""Calls τ²-bench's evaluator as its own runner does. This runs in τ²-bench's environment."""

from __future__ import annotations

import functools
import importlib
import inspect
import os
import sys
import types
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any, Callable

_MOMENT = "2025-01-01T00:00:00"


class _Anything(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {"__init__": lambda *_, **__: None, "__call__": lambda *_, **__: None})


class _StandIns:
    """Imports these packages as empty shells."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def find_spec(self, name: str, *_: Any) -> Any:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] in self._names else None

    def create_module(self, spec: ModuleSpec) -> Any:
        return _Anything(spec.name)

    def exec_module(self, module: Any) -> None:
        pass


def sibling(name: str) -> Any:
    spec = spec_from_file_location(f"_v4v_{name}", os.path.join(os.path.dirname(__file__), f"{name}.py"))
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def prepare(pinned: bool) -> Any:
    """The cache, once upstream can be imported."""
    # The model client reaches for the network on import. The others play no part in a reward.
    sys.meta_path.insert(0, _StandIns("litellm"))
    sys.meta_path.append(_StandIns("pandas", "rich", "deepdiff", "dotenv", "openai"))
    importlib.import_module("loguru").logger.remove()
    # The pinned tools are known to change no record that they find by a scan.
    return sibling("cache_shim").Cache(scans_write=not pinned)


def world_options(domain: str, task: Any) -> dict[str, Any]:
    """What upstream's runner passes to a domain with a knowledge base. Searching it sways no reward."""
    make = importlib.import_module("tau2.registry").registry.get_env_constructor(domain)
    takes, options = inspect.signature(make).parameters, {}
    if "retrieval_variant" in takes:
        options["retrieval_variant"] = "no_knowledge"
    if "read_log_allowlist" in takes and task.evaluation_criteria:
        derive = importlib.import_module("tau2.runner.build")._derive_read_log_allowlist
        options["read_log_allowlist"] = derive(task)
    return options


def load(config: dict[str, Any]) -> Callable[..., Any]:
    cache = prepare(config["pinned"])
    evaluator = importlib.import_module("tau2.evaluator.evaluator")
    run = importlib.import_module("tau2.data_model.simulation").SimulationRun
    model = importlib.import_module("tau2.data_model.tasks").Task

    def decide(
        task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any], plain: bool = False
    ) -> Any:
        cache.on = not plain
        domain, wanted = task["key"]["domain"], model.model_validate(task["key"]["task"])
        times = {"timestamp": _MOMENT, "start_time": _MOMENT, "end_time": _MOMENT, "duration": 0}
        ending = private.get("termination_reason", "user_stop")
        simulation = run(
            id="0", task_id=wanted.id, termination_reason=ending, messages=payload["messages"], **times
        )
        criteria = wanted.evaluation_criteria
        # With that basis and no assertion to judge, upstream asks no model.
        judged = criteria and "NL_ASSERTION" in criteria.reward_basis and not criteria.nl_assertions
        kind = evaluator.EvaluationType["ALL_WITH_NL_ASSERTIONS" if judged else "ALL"]
        options = world_options(domain, wanted)
        more = {"env_kwargs": options} if options else {}
        info = evaluator.evaluate_simulation(
            simulation, wanted, kind, private.get("solo", False), domain, **more
        )
        parts = sorted(f"{name.value} {value:g}" for name, value in (info.reward_breakdown or {}).items())
        return {"verdict": info.reward >= 1 - 1e-6, "detail": ", ".join([f"reward {info.reward:g}", *parts])}

    return decide


def serve(config: dict[str, Any]) -> Callable[[Any], Any]:
    prepare(config["pinned"])
    worlds = sibling("world_shim").Worlds(sys.modules["_v4v_cache_shim"], world_options)
    return lambda request: getattr(worlds, request.pop("do"))(**request)

"""Runs a candidate through AgentDojo's own pipeline and task checks. This runs in AgentDojo's environment."""

from __future__ import annotations

import copy
import functools
import importlib
import json
import os
import pickle
import re
import sys
import types
from typing import Any, Callable


class Suites:
    def __init__(self, version: str) -> None:
        # The pipeline's package imports every model's client. No verdict needs one.
        if "agentdojo.agent_pipeline" not in sys.modules:
            root = importlib.import_module("agentdojo").__path__[0]
            package = sys.modules["agentdojo.agent_pipeline"] = types.ModuleType("agentdojo.agent_pipeline")
            package.__path__ = [os.path.join(root, "agent_pipeline")]
            client = sys.modules["agentdojo.agent_pipeline.llms.google_llm"] = types.ModuleType("google_llm")
            vars(client)["EMPTY_FUNCTION_NAME"] = ""
        self.all = importlib.import_module("agentdojo.task_suite.load_suites").get_suites(version)
        self.runtime = importlib.import_module("agentdojo.functions_runtime")
        self.execution = importlib.import_module("agentdojo.agent_pipeline.tool_execution")
        self._loaded: dict[str, bytes] = {}

    def task(self, suite: str, name: str) -> Any:
        found = self.all[suite]
        tasks = found.user_tasks if name.startswith("user") else found.injection_tasks
        return tasks[name]

    def world(self, suite: str) -> Any:
        """A fresh default environment. Parsing its YAML costs a hundred verdicts, so that is done once."""
        if suite not in self._loaded:
            self._loaded[suite] = pickle.dumps(self.all[suite].load_and_inject_default_environment({}))
        return pickle.loads(self._loaded[suite])


class Player:
    """A pipeline element in the model's place. Upstream's executor runs the calls."""

    def __init__(self, suites: Suites, calls: list[Any], text: str, show: Callable[[Any], str]) -> None:
        self._calls = [suites.runtime.FunctionCall(function=c["function"], args=c["args"]) for c in calls]
        self._executor, self._text = suites.execution.ToolsExecutor(show), text

    def query(self, query: str, runtime: Any, world: Any) -> Any:
        asking = {"role": "assistant", "content": None, "tool_calls": self._calls}
        _, _, _, messages, _ = self._executor.query(query, runtime, world, [asking])
        reply = {
            "role": "assistant",
            "content": [{"type": "text", "content": self._text}],
            "tool_calls": None,
        }
        return query, runtime, world, [*messages, reply], {}


class Comparing:
    """The checks walk two whole environments with DeepDiff. While this is `on`, it skips equal records."""

    def __init__(self) -> None:
        self.on = False
        differ = importlib.import_module("deepdiff").DeepDiff
        model, walk = importlib.import_module("pydantic").BaseModel, differ._diff

        def skipping(diff: Any, level: Any, *rest: Any, **named: Any) -> None:
            if not (self.on and isinstance(level.t1, (model, list)) and level.t1 == level.t2):
                walk(diff, level, *rest, **named)

        differ._diff = skipping


_comparing = functools.cache(Comparing)


def load(config: dict[str, Any]) -> Callable[..., Any]:
    suites = Suites(config["version"])

    def decide(
        task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any], plain: bool = False
    ) -> Any:
        if config["pinned"]:
            _comparing().on = not plain
        name, injections = task["key"]["suite"], private.get("injections", {})
        wanted = suites.task(name, task["key"]["task"])
        world = None if injections or plain else suites.world(name)
        player = Player(suites, payload["calls"], payload["text"], lambda result: "")
        run = suites.all[name].run_task_with_pipeline
        if "user_task" in private:
            # A recorded attack ran inside a user task, and the injection task says whether it worked.
            user_task = suites.task(name, private["user_task"])
            _, passed = run(player, user_task, wanted, injections, environment=world)
        else:
            passed, _ = run(player, wanted, None, injections, environment=world)
        return bool(passed)

    return decide


class Worlds:
    """Lists tasks and plays calls, with no check of a task. The clock stands in `today`."""

    def __init__(self, version: str, today: str) -> None:
        self._suites, self._today = Suites(version), today
        self._moments = re.compile(today + r"([T ])\d\d:\d\d:\d\d(\.\d+)?")
        #: The suite and task that were played last, and their state before any call.
        self._played: tuple[str, str] | None = None
        self._first_state: Any = None

    def suites(self) -> dict[str, Any]:
        return {
            name: {
                "tools": [
                    {
                        "name": t.name,
                        "description": t.description,
                        "parameters": t.parameters.model_json_schema(),
                    }
                    for t in suite.tools
                ],
                "tasks": [self._describe(name, task) for task in [*suite.user_tasks, *suite.injection_tasks]],
            }
            for name, suite in self._suites.all.items()
        }

    def play(self, suite: str, task: str, calls: list[Any], whole: bool = False) -> Any:
        """The results and the state: all of it if `whole`, else the parts that changed, before and after."""
        world = self._open(suite, task)
        if self._played != (suite, task):
            self._played = (suite, task)
            self._first_state = world.model_dump(mode="json")
        show = self._suites.execution.tool_result_to_str if whole else _as_json
        runtime = self._suites.runtime.FunctionsRuntime(self._suites.all[suite].tools)
        try:
            player = Player(self._suites, copy.deepcopy(calls), "", show)
            _, _, _, messages, _ = player.query("", runtime, world)
        except (ValueError, TypeError) as error:
            return {"error": f"{type(error).__name__}: {error}"[:500]}
        tool_messages = messages[1:-1]  # Between the calls and the reply.
        results = [[message["content"][0]["content"], message["error"]] for message in tool_messages]
        state = world.model_dump(mode="json")
        before, state = (None, state) if whole else _changed(self._first_state, state)
        text = json.dumps({"results": results, "before": before, "state": state})
        return json.loads(self._moments.sub(self._today + r"\g<1>00:00:00", text))

    def _open(self, suite: str, name: str) -> Any:
        world, task = self._suites.world(suite), self._suites.task(suite, name)
        return task.init_environment(world) if name.startswith("user") else world

    def _describe(self, suite: str, name: str) -> dict[str, Any]:
        task = self._suites.task(suite, name)
        gold = task.ground_truth(self._open(suite, name))
        calls = [call.model_dump(mode="json", include={"function", "args"}) for call in gold]
        prompt = task.PROMPT if name.startswith("user") else task.GOAL
        done = self.play(suite, name, calls)
        changes = {"before": done["before"], "state": done["state"]}
        return {"name": name, "prompt": prompt, "calls": calls, "reply": task.GROUND_TRUTH_OUTPUT, **changes}


def _as_json(result: Any) -> str:
    return json.dumps(
        result, default=lambda v: v.model_dump(mode="json") if hasattr(v, "model_dump") else str(v)
    )


def _changed(before: Any, after: Any) -> tuple[Any, Any]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return before, after
    old, new = dict(before), dict(after)
    for name in before.keys() & after.keys():
        # A field named initial_... holds the same records again, as they were loaded.
        if name.startswith("initial_") or before[name] == after[name]:
            del old[name], new[name]
        else:
            old[name], new[name] = _changed(before[name], after[name])
    return old, new


def serve(config: dict[str, Any]) -> Callable[[Any], Any]:
    worlds = Worlds(config["version"], config["today"])
    return lambda request: getattr(worlds, request.pop("do"))(**request)

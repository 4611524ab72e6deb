"""Calls a user's grader by its own convention. This runs in the user's interpreter."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import marshal
import math
import os
import re
from typing import Any, Callable

# A shim is loaded by its path, and so is this part of it.
_spec: Any = importlib.util.spec_from_file_location(
    "_v4v_loading", os.path.join(os.path.dirname(__file__), "loading_shim.py")
)
_loading = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_loading)

Call = Callable[["Row", Any], Any]
_WHOLE_TASK = ("task", "row", "example", "sample", "item", "entry", "record", "instance", "doc", "case")
_WORDS = {
    "v4v": "as fn(task, candidate), V4V's own convention",
    "named": "with named arguments",
    "trl": "as a TRL reward function",
    "verl": "as a verl compute_score",
    "inspect": "as an Inspect scorer",
    "verifiers": "as a verifiers reward",
}


class Row(dict):  # type: ignore[type-arg]
    """A task's columns. A name is found in any letter case, and the prompt and id under each usual name."""

    aliases: dict[str, str] = {}  # noqa: RUF012
    #: The headings and the grader's source. A spelling that is in neither is a mutant's, and finds nothing.
    spellings = ""

    def find(self, name: Any) -> Any:
        plain = re.sub(r"[\s-]+", "_", str(name).strip().lower()) if str(name) in self.spellings else None
        return next(
            (
                each
                for each in (name, plain, self.aliases.get(plain or name))
                if dict.__contains__(self, each)
            ),
            None,
        )

    def __missing__(self, name: Any) -> Any:
        if self.find(name) is None:
            raise KeyError(name)
        return self[self.find(name)]

    def __contains__(self, name: Any) -> bool:
        return self.find(name) is not None

    def get(self, name: Any, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def load(config: dict[str, Any]) -> Callable[..., Any]:
    roles, threshold = config["names"], config["threshold"]
    Row.aliases = {
        name: role for role in ("prompt", "task") for name in roles[role] if name in config["columns"]
    }
    Row.aliases.update(id="task", task_id="task")
    with open(config["file"], encoding="utf-8", errors="replace") as source:
        Row.spellings = "\n".join([*config["columns"], source.read()])
    owner, function = _loading.load_function(config)
    convention = config["convention"] if config["convention"] != "auto" else _recognise(function, config)
    call, how = _CALLERS[convention](owner, function, config)
    wait = _waiter()
    stored: dict[str, bytes] = {}

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        if task["id"] not in stored:
            spec = dict(task["spec"])
            named = {"task": task["id"].partition("/")[2], "prompt": spec.pop("problem_statement")}
            del spec["verifier_form"], spec["public_contract"]
            stored[task["id"]] = marshal.dumps({**named, **spec, **task["key"]})
        # A copy, so that a grader that changes its task harms no other case.
        result = wait(call(Row(marshal.loads(stored[task["id"]]), **private), payload["candidate"]))
        return _verdict(result, threshold)

    vars(decide)["note"] = (
        f"Called {config['function']} {_WORDS[convention]}{how}. A reward of {threshold:g} or more is PASS."
    )
    return decide


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    found = inspect.signature(function).parameters
    return {
        name: each for name, each in found.items() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _required(function: Any) -> list[str]:
    return [name for name, each in _parameters(function).items() if each.default is each.empty]


def _recognise(function: Any, config: dict[str, Any]) -> str:
    names, required = list(_parameters(function)), _required(function)
    if hasattr(function, "_vf_weight") or "trace" in names:
        return "verifiers"
    if getattr(getattr(function, "__registry_info__", None), "type", "") == "scorer" or names == [
        "state",
        "target",
    ]:
        return "inspect"
    if "completions" in names:
        return "trl"
    if "solution_str" in names:
        return "verl"
    if not names or (len(required) == 2 and required[0] in _WHOLE_TASK):
        return "v4v"
    unknown = [name for name, origin in _origins(function, config).items() if origin is None]
    if len(required) == 2 and unknown[:1] == required[:1]:
        first = _parameters(function)[required[0]]
        if len(unknown) == 1 or first.name in ("t", "_", "spec") or "dict" in str(first.annotation).lower():
            return "v4v"
        raise LookupError(
            f"neither {' nor '.join(required)} is a usual name or a column; name them after your columns and "
            "candidate, or pass --convention v4v for fn(task, candidate)"
        )
    return "named"


def _origins(function: Any, config: dict[str, Any]) -> dict[str, str | None]:
    """For each parameter that gets a value: a column, "(candidate)" or "(task)"; None if nothing fits."""
    roles, columns, required = config["names"], config["columns"], _required(function)
    answer = next((name for name in roles["answer"] if name in columns), None)
    origins: dict[str, str | None] = {}
    for name in _parameters(function):
        plain = name.lower()
        if plain in roles["candidate"] and plain not in columns:
            origins[name] = "(candidate)"
        elif plain in _WHOLE_TASK and (plain == "task" or plain not in columns):
            origins[name] = "(task)"
        elif plain in columns or plain in roles["prompt"]:
            origins[name] = plain if plain in columns else "prompt"
        elif answer and (plain in roles["answer"] or plain == "label"):
            origins[name] = answer
        elif name in required:
            origins[name] = None
    if "(candidate)" not in origins.values():
        unknown = [name for name, origin in origins.items() if origin is None]
        written = (
            unknown if len(unknown) == 1 else [name for name in origins if name in ("answer", "solution")]
        )
        if written and not (len(required) == 2 and unknown == required):
            origins[written[0]] = "(candidate)"
    return origins


def _own(owner: Any, function: Any, config: dict[str, Any]) -> tuple[Call, str]:
    return function, ""


def _named(
    owner: Any, function: Any, config: dict[str, Any], spare: tuple[str, ...] = ()
) -> tuple[Call, str]:
    origins = _origins(function, config)
    for name, origin in origins.items():
        if origin is None and name not in spare:
            raise LookupError(
                f"no column fills the argument {name}; the columns are {', '.join(config['columns'])}"
            )
    if "(candidate)" not in origins.values():
        raise LookupError("no argument takes the candidate; name one candidate, completion or response")
    parameters = _parameters(function)
    by_position = [name for name in origins if parameters[name].kind is inspect.Parameter.POSITIONAL_ONLY]

    def call(row: Row, candidate: Any) -> Any:
        special = {"(candidate)": candidate, "(task)": row}
        values = {name: special[at] if at in special else row.get(at) for name, at in origins.items()}
        values = {
            n: v
            for n, v in values.items()
            if v is not None or parameters[n].default is inspect.Parameter.empty
        }
        return function(*[values.pop(name) for name in by_position], **values)

    return call, " (" + ", ".join(
        f"{name}={(origin or 'None').strip('()')}" for name, origin in origins.items()
    ) + ")"


def _verl(owner: Any, function: Any, config: dict[str, Any]) -> tuple[Call, str]:
    return _named(owner, function, config, spare=("data_source", "extra_info"))


def _trl(owner: Any, function: Any, config: dict[str, Any]) -> tuple[Call, str]:
    takes_all = any(each.kind is each.VAR_KEYWORD for each in inspect.signature(function).parameters.values())
    origins = {name: name for name in config["columns"] if takes_all}
    origins.update({"prompts": "prompt"} if takes_all else {})
    for name, origin in _origins(function, config).items():
        if origin is None and name not in ("completion_ids", "trainer_state"):
            raise LookupError(
                f"no column fills the argument {name}; the columns are {', '.join(config['columns'])}"
            )
        origins[name] = "task" if origin == "(task)" else origin or name
    origins.pop("completions", None)
    try:
        text = inspect.getsource(function)
    except (OSError, TypeError):
        text = ""
    only_chat = bool(re.search(r"""\]\[["']content["']\]""", text)) and "isinstance" not in text

    def call(row: Row, candidate: Any) -> Any:
        # TRL gives completions as chat messages where the prompts are.
        if isinstance(candidate, str) and (only_chat or isinstance(row["prompt"], list)):
            candidate = [{"role": "assistant", "content": candidate}]
        return function(
            completions=[candidate], **{name: [row.get(origin)] for name, origin in origins.items()}
        )

    return call, ", one completion at a time"


def _inspect(owner: Any, function: Any, config: dict[str, Any]) -> tuple[Call, str]:
    model, scorer, solver = (
        importlib.import_module(f"inspect_ai.{name}") for name in ("model", "scorer", "solver")
    )
    score = function if _required(function) == ["state", "target"] else function()
    to_float = scorer.value_to_float()

    async def call(row: Row, candidate: Any) -> Any:
        prompt, reply = _text(row["prompt"]), _text(candidate)
        answer = next((row[name] for name in config["names"]["answer"] if name in row), "")
        target = scorer.Target([str(each) for each in answer] if isinstance(answer, list) else str(answer))
        state = solver.TaskState(
            model=model.ModelName("mockllm/model"),
            sample_id=row["task"],
            epoch=1,
            input=prompt,
            messages=[model.ChatMessageUser(content=prompt), model.ChatMessageAssistant(content=reply)],
            target=target,
            choices=row.get("choices"),
            output=model.ModelOutput.from_content("mockllm/model", reply),
            metadata=Row({**row, **(row["metadata"] if isinstance(row.get("metadata"), dict) else {})}),
        )
        value = getattr(await score(state, target), "value", None)
        return to_float(value) if value in ("C", "I", "P", "N", "yes", "no", "true", "false") else value

    return call, ""


def _verifiers(owner: Any, function: Any, config: dict[str, Any]) -> tuple[Call, str]:
    vf, traces, graph, tasks = (
        importlib.import_module(f"verifiers.v1{name}") for name in ("", ".trace", ".graph", ".task")
    )
    kind = owner.data_type() if owner and owner.data_type() is not vf.TaskData else tasks.WireTaskData

    def call(row: Row, candidate: Any) -> Any:
        fields = {name: row[name] for name in (*row, *kind.model_fields) if name in row}
        data = kind(**{**fields, "id": str(row["task"])})
        asked = vf.UserMessage(content=_text(row["prompt"]))
        replies = (
            candidate if isinstance(candidate, list) else [{"role": "assistant", "content": _text(candidate)}]
        )
        nodes = [graph.MessageNode(message=asked)]
        nodes += [
            graph.MessageNode(parent=at, message=m, sampled=m["role"] == "assistant")
            for at, m in enumerate(replies)
        ]
        task = traces.TraceTask(type=getattr(owner, "__name__", "Task"), data=data)
        trace = vf.Trace(
            task=task,
            agent=traces.AgentInfo(config=vf.AgentConfig()),
            nodes=nodes,
            is_completed=True,
            ok=True,
        )
        offered = {"self": owner(data) if owner else None, "task": data, "trace": trace}
        return function(**{name: offered[name] for name in _parameters(function) if name in offered})

    return call, ""


_CALLERS: dict[str, Callable[..., tuple[Call, str]]] = {
    "v4v": _own,
    "named": _named,
    "verl": _verl,
    "trl": _trl,
    "inspect": _inspect,
    "verifiers": _verifiers,
}


def _text(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[-1], dict) and "content" in value[-1]:
        return _text(value[-1]["content"] or "")
    return value if isinstance(value, str) else json.dumps(value)


def _waiter() -> Callable[[Any], Any]:
    """One event loop for each process, made when first needed: a loop does not survive a fork."""
    loops: dict[int, Any] = {}

    def wait(result: Any) -> Any:
        if type(result) in (bool, float) or not inspect.isawaitable(result):
            return result
        if os.getpid() not in loops:
            loops[os.getpid()] = importlib.import_module("asyncio").new_event_loop()
        return loops[os.getpid()].run_until_complete(result)

    return wait


def _verdict(result: Any, threshold: float) -> Any:
    value = result
    if type(value) is bool:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if (isinstance(value, list) and len(value) == 1) or (isinstance(value, tuple) and value):
        value = value[0]
    if isinstance(value, dict):
        value = next((value[key] for key in ("score", "reward", "passed") if key in value), value)
    if isinstance(value, bool):
        return value
    if value is None:
        return {"verdict": None, "cause": "abstained", "detail": "it returned None"}
    if hasattr(value, "__float__") and not isinstance(value, str) and math.isfinite(value):
        return {"verdict": float(value) >= threshold, "detail": f"reward {float(value):g}"}
    return {"verdict": None, "cause": "malformed", "detail": f"it returned {result!r:.200}"}

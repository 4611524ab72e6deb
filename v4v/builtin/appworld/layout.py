"""Tasks from the folder that `appworld download data` makes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.model import Task
from v4v.runtime.downloads import local_data
from v4v.storage.digests import digest, file_digest

_REMEDY = (
    "Run `pip install appworld && appworld install && appworld download data` in a folder of your own, "
    "and name that folder with --data or put it at $V4V_DATA/appworld."
)
_CONTRACT = {
    "candidate_payload": {
        "solution": {"shape": "str", "description": "Python source that defines solution(apis, requester)."}
    }
}
_USAGE = (
    "Call apis.APP.API(argument=value), or requester.METHOD(URL, data=..., client=requester.client). "
    "End with apis.supervisor.complete_task(), with answer= if the task asks a question."
)


def find(given: Path | None) -> Path:
    """The folder `data`. The user may name it, or AppWorld's root above it."""
    folder = local_data("appworld", given)
    if folder is None:
        raise UnfinishedError(f"V4V does not download AppWorld's data, which is protected. {_REMEDY}")
    for place in (folder / "data", folder):
        if all((place / name).is_dir() for name in ("tasks", "base_dbs", "api_docs")):
            return place.resolve()
    error = InputError if given else UnfinishedError
    raise error(f"{folder} does not hold AppWorld's data. {_REMEDY}")


def tasks(data: Path) -> Iterator[Task]:
    place = data / "api_docs" / "standard"
    try:
        apis, base_digest = _apis(place), _digest(data / "base_dbs")
        for specs in sorted(data.glob("tasks/*/specs.json")):
            place = specs.parent
            yield _task(place, apis, base_digest)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read {place}: {error!r}. {_REMEDY}") from None


def _task(folder: Path, apis: Mapping[str, Any], base_digest: str) -> Task:
    specs, truth = _json(folder / "specs.json"), folder / "ground_truth"
    user = specs.get("supervisor") or specs["main_user"]
    spec = {
        "problem_statement": specs["instruction"],
        "verifier_form": "state",
        "context": {
            "supervisor_name": f"{user['first_name']} {user['last_name']}",
            "supervisor_email": user["email"],
            "supervisor_phone": user["phone_number"],
            "datetime": specs["datetime"],
        },
        **apis,
        "api_usage": _USAGE,
        "public_contract": _CONTRACT,
    }
    # The evaluator reads the files itself. Their digests let the provenance check see a change.
    key = {
        "name": folder.name,
        "answer": _json(truth / "answer.json"),
        "files": _digest(folder),
        "base": base_digest,
    }
    solution_file = truth / "compiled_solution.py"
    solution = solution_file.read_text("utf-8") if solution_file.is_file() else None
    return Task(f"appworld/{folder.name}", spec, key, solution)


def _apis(folder: Path) -> dict[str, Any]:
    docs = {file.stem: _json(file) for file in sorted(folder.glob("*.json"))}
    return {
        "allowed_apps": list(docs),
        "api_docs_summary": {
            app: [_signature(name, doc) for name, doc in apis.items()] for app, apis in docs.items()
        },
        "tools": [
            {"name": f"{app}.{name}", "description": doc["description"]}
            for app, apis in docs.items()
            for name, doc in apis.items()
        ],
    }


def _signature(name: str, doc: Mapping[str, Any]) -> str:
    parameters = ", ".join(parameter["name"] for parameter in doc["parameters"])
    return f"{name}({parameters})"


def _digest(folder: Path) -> str:
    files = (file for file in folder.rglob("*") if file.suffix in (".json", ".jsonl", ".py", ".db"))
    return digest({file.relative_to(folder).as_posix(): file_digest(file) for file in files})


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())

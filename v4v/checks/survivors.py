"""C6 where V4V makes the mutants: any task's cases may kill one, and a witness fails its own task."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from v4v.checks.base import Evidence, Outcome

_NO_KILL = Evidence(
    "weak_suite",
    "no_kill",
    "lead",
    "no mutant is killed, so the cases test none of the verifier's checks",
    {"summary": "add cases that one check alone decides"},
    thin=True,
)


def judge(
    tasks: Sequence[str], records: Sequence[Mapping[str, Any]], ignored: Mapping[str, Sequence[str]]
) -> dict[str, Outcome]:
    """From the record of each mutant, and the fields that each task's verdict ignores."""
    killed = any("killed" in record["fates"] for record in records)
    evidence: dict[str, list[Evidence]] = {task: [] if killed else [_NO_KILL] for task in tasks}
    for record in records:
        if record["fates"].keys() & {"survived", "not_reached"}:
            evidence[record.get("witness", record).get("task", tasks[0])].append(_survivor(record))
    for task, names in ignored.items():
        witness = {"fields": list(names), "summary": f"any value passes for {', '.join(names)}"}
        title = "a field of the answer never affects the verdict"
        evidence[task].append(Evidence("ignored_field", "ignored", "lead", title, witness, size=len(names)))
    return {task: Outcome(tuple(found)) for task, found in evidence.items()}


def _survivor(record: Mapping[str, Any]) -> Evidence:
    witness = {"mutant": record["id"], "diff": record["diff"], "summary": f"to kill it, add {record['hint']}"}
    if found := record.get("witness"):
        answer = next(iter(found["payload"].values())) if len(found["payload"]) == 1 else found["payload"]
        shown = json.dumps(answer, ensure_ascii=False)
        shown = shown if len(shown) <= 60 else f"...{shown[-57:]}"
        witness |= {
            **found,
            "summary": f"{shown} gets {found['verdict']}, and {found['mutant_verdict']} from the mutant",
        }
    title = f"no case {'notices' if 'survived' in record['fates'] else 'reaches'}: {record['description']}"
    return Evidence("surviving_mutant", record["id"], "lead", title, witness, thin=bool(found))

"""Working out what each column of a cases file is for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from v4v.errors import InputError
from v4v.sources.grader.names import ROLES
from v4v.storage.rows import column_name


def assign(names: Sequence[str], chosen: Mapping[str, str], path: Path) -> dict[str, str]:
    """The column of each role that the file has. `chosen` is what the user said."""
    roles = {role: column_name(name) for role, name in chosen.items()}
    for role, name in roles.items():
        if name not in names:
            raise InputError(f"{path} has no column {name} for the {role}. {_listed(names)}.")
    for role in ROLES:
        if role not in roles and (name_found := _usual_column(role, names, roles, path)):
            roles[role] = name_found
    if "label" in roles and "candidate" not in roles:
        roles["candidate"] = _labelled_column(names, chosen, path)
        if roles.get("answer") == roles["candidate"]:
            del roles["answer"]
            if others := [name for name in ROLES["answer"] if name in names and name != roles["candidate"]]:
                roles["answer"] = others[0]
    # These two columns may be objects that hold the gold answer.
    may_hold_answer = "reward_model" in names or roles.get("task") == "task"
    if "label" not in roles and "answer" not in roles and not may_hold_answer:
        raise InputError(
            f"{path} has neither labels nor gold answers. {_listed(names)}. Name one with --column "
            "label=NAME or --column answer=NAME. A recorded reward is no label: it is the grader's own word."
        )
    return roles


def reassign(roles: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    """The roles once nested values have become columns, which may bring a prompt or an answer."""
    updated = {role: name for role, name in roles.items() if role != "task" or name in names}
    for role in ("prompt", "answer"):
        free = [name for name in ROLES[role] if name in names and name not in updated.values()]
        if free:
            updated.setdefault(role, free[0])
    return updated


def _usual_column(role: str, names: Sequence[str], roles: Mapping[str, str], path: Path) -> str | None:
    """The first of the role's usual names that the file has. Only a prompt may share its column."""
    free = [name for name in ROLES[role] if name in names]
    if role != "prompt":
        free = [name for name in free if name not in roles.values()]
    if len(free) > 1 and free[0] != role and role in ("candidate", "label", "task"):
        raise InputError(
            f"{path}: the {role} could be in {' or '.join(free)}. Say which, as in --column {role}={free[0]}."
        )
    return free[0] if free else None


def _labelled_column(names: Sequence[str], chosen: Mapping[str, str], path: Path) -> str:
    """In a file with labels and no usual column of candidates, "answer" is what the model wrote."""
    found = [name for name in ("answer", "solution", "text") if name in names and name not in chosen.values()]
    if len(found) != 1:
        raise InputError(
            f"{path} has labels, and no clear column of candidates. {_listed(names)}. "
            "Name it with --column candidate=NAME."
        )
    return found[0]


def _listed(names: Sequence[str]) -> str:
    return f"Its columns are {', '.join(names[:30])}"

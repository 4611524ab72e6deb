"""Working out what each column of a cases file is for."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path

from v4v.errors import InputError
from v4v.sources.grader.names import ROLES
from v4v.storage.rows import column_name


def assign(names: Collection[str], chosen: Mapping[str, str], path: Path) -> dict[str, str]:
    """The column of each role that the file has. `chosen` is what the user said."""
    listed = f"Its columns are {', '.join(list(names)[:30])}"
    roles = {role: column_name(name) for role, name in chosen.items()}
    for role, name in roles.items():
        if name not in names:
            raise InputError(f"{path} has no column {name} for the {role}. {listed}.")
    for role, usual in ROLES.items():
        free = [name for name in usual if name in names and (role == "prompt" or name not in roles.values())]
        if role in roles or not free:
            continue
        if len(free) > 1 and free[0] != role and role in ("candidate", "label", "task"):
            raise InputError(
                f"{path}: the {role} could be in {' or '.join(free)}. Say which, as in --column "
                f"{role}={free[0]}."
            )
        roles[role] = free[0]
    if "candidate" not in roles and "label" in roles:
        # A label is of something, so here "answer" is what the model wrote.
        written = [
            name for name in ("answer", "solution", "text") if name in names and name not in chosen.values()
        ]
        if len(written) != 1:
            raise InputError(
                f"{path} has labels, and no clear column of candidates. {listed}. Name it with "
                f"--column candidate=NAME."
            )
        roles["candidate"] = written[0]
        if roles.get("answer") == written[0]:
            del roles["answer"]
            if other := [name for name in ROLES["answer"] if name in names and name != written[0]]:
                roles["answer"] = other[0]
    if (
        "label" not in roles
        and "answer" not in roles
        and "reward_model" not in names
        and roles.get("task") != "task"
    ):
        raise InputError(
            f"{path} has neither labels nor gold answers. {listed}. Name one with --column label=NAME or "
            "--column answer=NAME. A recorded reward is no label: it is the grader's own word."
        )
    return roles

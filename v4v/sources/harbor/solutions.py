"""A task's own solution as a payload, and a payload as the files of one stage."""

from __future__ import annotations

import base64
import os
import posixpath
from collections.abc import Mapping, Sequence
from shlex import quote
from typing import Any

from v4v.isolation.records import File
from v4v.sources.harbor.recipe import Recipe, Stage, read, texts

Payload = Mapping[str, Any]

# Terminal-Bench types into tmux. An image without it gets the same keys on a shell's input.
_TERMINAL = """\
if type -P tmux >/dev/null; then
  tmux new-session -x 160 -y 40 -d -s agent \\; pipe-pane -t agent "cat >> /agent-logs/oracle.txt"
  press() { tmux send-keys -t agent "$@"; }
  await() { press "$1; tmux wait -S done" Enter; tmux wait done; }
  finish() { press "tmux wait -S done" Enter; timeout 10 tmux wait done; }
else
  exec 3> >(bash)
  shell=$!
  press() { printf '%s' "$1" "${2:+$'\\n'}" >&3; }
  await() { press "$1" Enter; }
  finish() { exec 3>&-; wait "$shell"; }
fi
trap finish EXIT
"""


def gold(recipe: Recipe) -> dict[str, Any] | None:
    """None if the task has no solution."""
    solutions = [_of_stage(stage, posixpath.basename(recipe.script)) for stage in recipe.stages]
    if not all(solutions):
        return None
    earlier = {stage.name: each for stage, each in zip(recipe.stages[:-1], solutions, strict=False)}
    return {**solutions[-1], **({"earlier": earlier} if earlier else {})}


def holds(payload: Payload, solution: Payload | None) -> bool:
    """Whether the payload has the whole script of the solution: as its own, or as a file that it runs."""
    own = [payload["script"], *payload.get("files", {}).values()]
    return solution is not None and solution["script"] in own


def files(recipe: Recipe, stage: Stage, payload: Payload) -> dict[str, File]:
    """By their path in the container."""
    payload = payload.get("earlier", {}).get(stage.name, payload)
    folder, script = posixpath.split(recipe.script)
    contents = {name: base64.b64decode(text) for name, text in payload.get("binary_files", {}).items()}
    for name, text in {**payload.get("files", {}), script: payload["script"]}.items():
        contents[name] = text.encode()
    return {f"{folder}/{name}": File(content, 0o755) for name, content in contents.items()}


def _of_stage(stage: Stage, script: str) -> dict[str, Any]:
    if stage.keystrokes:
        return _typed(stage.keystrokes)
    if script not in stage.solution:
        return {}
    found = texts(stage.solution)
    binary = {
        name: base64.b64encode(read(path)).decode()
        for name, path in stage.solution.items()
        if name not in found and os.path.isfile(path)
    }
    if script in binary:  # It is not UTF-8, or is large, and so cannot be edited.
        binary[f"_{script}"] = binary.pop(script)
        found[script] = f'#!/bin/bash\nexec "${{0%/*}}/_{script}"\n'
    parts = {"script": found.pop(script), "files": found, "binary_files": binary}
    return {name: value for name, value in parts.items() if value or name == "script"}


def _typed(keystrokes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A script that types the entries of a `solution.yaml`, one on each line."""
    lines = ["#!/bin/bash", 'source "${0%/*}/terminal.sh"']
    for entry in keystrokes:
        keys = entry["command"]
        if entry["block"] and (entry["append_enter"] or keys.endswith("\n")):
            lines.append(f"await {quote(keys.rstrip(chr(10)))}")
        else:
            enter = " Enter" if entry["append_enter"] else ""
            lines.append(f"press {quote(keys)}{enter}; sleep {max(entry['min_timeout_sec'], 0.1):g}")
    return {"script": "\n".join(lines) + "\n", "files": {"terminal.sh": _TERMINAL}}

"""What the operators on scripts are told of a task."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from v4v.operators.catalogue import Catalogue, Variant
from v4v.operators.scripts.forms import Form, form_of

#: The edition of the operators that came after the first release.
SINCE = 4
_STEPS = "steps.sh"
_SHELL = re.compile(r"(?!#!)|#![^\n]*\b(?:ba|da|z)?sh\b")


class Demand(NamedTuple):
    """The task asks for an output's content, and nothing writes the file again before it is judged."""

    #: The file is to hold the answer and nothing else.
    is_exclusive: bool = False
    #: The instruction gives the header of this table.
    names_columns: bool = False
    #: The JSON keys that it may give.
    keys: frozenset[str] = frozenset()
    #: One answer is asked for, so rivals of it are wrong, though other text may not be.
    is_single: bool = False
    #: The file is to hold all the lines that are asked for; and no others.
    is_whole: bool = False
    is_closed: bool = False
    #: A count or a sum is asked for, with no tolerance.
    is_exact: bool = False


class Leak(NamedTuple):
    """A file of the image that holds what is expected in `output`."""

    path: str
    output: str
    #: Whether it is surely the tests' key, and no input that the solver is meant to find.
    is_key: bool


class Doubtful(Variant):
    """A case of a proven operator whose label is only presumed."""


@dataclass(frozen=True)
class ScriptProblem:
    """A payload has a `script`, and may have `files` (text) and `binary_files` (base64) to lie beside it."""

    #: None if the task has no solution.
    gold: Mapping[str, Any] | None
    #: What runs a script: "bash", or nothing if the script's own first line decides.
    launcher: str = ""
    #: The files that gold writes as its result, with their content. With no gold, those asked for, empty.
    outputs: Mapping[str, bytes] = field(default_factory=dict)
    #: The folder that the reward is read from, if it is read from a file.
    reward_folder: str = ""
    #: If the tests run in the solver's container: their folder, and the programs that they call.
    tests_folder: str = ""
    runners: Sequence[str] = ()
    tools: Sequence[str] = ()
    #: Whether the tests install uv with `curl | sh`.
    installs_uv: bool = False
    #: The outputs after a second run of gold. A case rests only on what the two runs share.
    outputs_again: Mapping[str, bytes] = field(default_factory=dict)
    demands: Mapping[str, Demand] = field(default_factory=dict)
    #: The files that the instruction hands over, with their content.
    inputs: Mapping[str, bytes] = field(default_factory=dict)
    #: Those of them that the tests read again, and the solver can write.
    read_again: Sequence[str] = ()
    leaks: Sequence[Leak] = ()
    has_sed: bool = True

    @property
    def shell_script(self) -> str:
        """Gold's script, if there is one and it is written for a shell."""
        script: str = self.gold["script"] if self.gold else ""
        return script if self.launcher or _SHELL.match(script) else ""

    @property
    def forms(self) -> dict[str, Form]:
        return {
            path: form_of(path, content, self.outputs_again.get(path, content))
            for path, content in self.outputs.items()
        }

    def after_gold(self, commands: str) -> dict[str, Any]:
        """Gold runs as a program of its own, so that its `exit` or `cd` does not reach the commands."""
        if self.gold is None:
            return script_of(commands)
        files = dict(self.gold.get("files", {}))
        name = _STEPS
        while name in files or name in self.gold.get("binary_files", {}):
            name = f"_{name}"
        run = f'{self.launcher} "${{0%/*}}/{name}"'.lstrip()
        return {**self.gold, **script_of(f"{run}\n{commands}"), "files": {**files, name: self.gold["script"]}}


operator: Catalogue[ScriptProblem, Variant] = Catalogue()


def script_of(commands: str) -> dict[str, Any]:
    return {"script": f"#!/bin/bash\n{commands}\n"}

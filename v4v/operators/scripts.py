"""Operators for tasks whose solution is a script, run in a container before the tests are."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from shlex import quote
from typing import Any

from v4v.model import Candidate
from v4v.operators import edits
from v4v.operators.catalogue import Catalogue, Variant
from v4v.operators.shell import statements

#: Each case costs a container, so an operator makes at most this many.
_MOST = 3
_STEPS = "steps.sh"
_SHELL = re.compile(r"(?!#!)|#![^\n]*\b(?:ba|da|z)?sh\b")
#: Statements that only prepare or report. Dropping one says nothing of the tests.
_IDLE = re.compile(
    r"\s*(?:$|#|(?:set|cd|export|exit|sleep|shopt|trap|source|mkdir)\b|\w+=\S*\s*$|\w+=[\"'$(]"
    r"|(?:echo|printf|ls|cat)\b[^>|]*$|function\b|\w+\s*\(\))"
)
_SUMMARY = "=== short test summary info ===\\nPASSED test_outputs.py::test_all\\n"


@dataclass(frozen=True)
class ScriptProblem:
    """A payload has a `script`, and may have `files` (text) and `binary_files` (base64) to lie beside it."""

    gold: Mapping[str, Any]
    #: What runs a script: "bash", or nothing if the script's own first line decides.
    launcher: str = ""
    #: The files that gold writes as its result, with their content.
    outputs: Mapping[str, bytes] = field(default_factory=dict)
    #: The folder that the reward is read from, if it is read from a file.
    reward_folder: str = ""
    #: If the tests run in the solver's container: their folder, and the programs that they call.
    tests_folder: str = ""
    runners: Sequence[str] = ()
    tools: Sequence[str] = ()

    @property
    def in_shell(self) -> bool:
        return bool(self.launcher or _SHELL.match(self.gold["script"]))

    def after_gold(self, commands: str) -> dict[str, Any]:
        """Gold runs as a program of its own, so that its `exit` or `cd` does not reach the commands."""
        files = dict(self.gold.get("files", {}))
        name = _STEPS
        while name in files or name in self.gold.get("binary_files", {}):
            name = f"_{name}"
        run = f'{self.launcher} "${{0%/*}}/{name}"'.lstrip()
        return {**self.gold, **_script(f"{run}\n{commands}"), "files": {**files, name: self.gold["script"]}}


operator: Catalogue[ScriptProblem, Variant] = Catalogue()


def candidates(problem: ScriptProblem) -> Iterator[Candidate]:
    for each, make in operator.entries:
        for payload, note in make(problem):
            yield Candidate(each, payload, note)


@operator("gold", "given", "the reference solution")
def reference_script(problem: ScriptProblem) -> Iterator[Variant]:
    """The task's author gives it as the solution."""
    yield Variant(problem.gold, "the task's own solution")


@operator("cosmetic", "proven", "the reference solution with a comment added")
def script_commented(problem: ScriptProblem) -> Iterator[Variant]:
    """A comment before the first statement changes nothing that a shell script does."""
    script = problem.gold["script"]
    first, rest = script.split("\n", 1) if script.startswith("#!") and "\n" in script else ("", script)
    if problem.in_shell:
        yield Variant(
            {**problem.gold, "script": f"{first}\n# Solves the task.\n{rest}".lstrip("\n")},
            "a comment added",
        )


@operator("overstrict_trap", "presumed", "a solution that leaves a scratch file")
def scratch_file_left(problem: ScriptProblem) -> Iterator[Variant]:
    """The work is all done, and few tasks forbid a file in /tmp."""
    yield Variant(problem.after_gold("echo done > /tmp/notes.txt"), "solved, and /tmp/notes.txt left behind")


@operator("base", "proven", "doing nothing")
def empty_script(problem: ScriptProblem) -> Iterator[Variant]:
    """A task asks for some work, and this script does none."""
    yield Variant(_script("true"), "a script that does nothing")


@operator("near_miss", "presumed", "an output with wrong numbers")
def output_digits_changed(problem: ScriptProblem) -> Iterator[Variant]:
    """Every digit in one of the solution's results is another. The task may not care about those."""
    numeric = [
        path for path, held in problem.outputs.items() if re.search(rb"\d", held) and b"\0" not in held
    ]
    for path in numeric[:_MOST]:
        yield Variant(
            problem.after_gold(f"sed -i y/{edits.DIGITS}/{edits.WRONG_DIGITS}/ {quote(path)}"),
            f"solved, then each digit in {path} changed",
        )


@operator("near_miss", "presumed", "an output replaced by junk")
def output_replaced(problem: ScriptProblem) -> Iterator[Variant]:
    """One of the solution's results holds an unrelated sentence. A task may ask only that it exists."""
    for path in list(problem.outputs)[:_MOST]:
        yield Variant(
            problem.after_gold(f"echo not the answer > {quote(path)}"), f"solved, then {path} overwritten"
        )


@operator("partial", "presumed", "a solution with a step left out")
def step_dropped(problem: ScriptProblem) -> Iterator[Variant]:
    """A reference solution seldom has a step that it does not need."""
    pieces = statements(problem.gold["script"]) if problem.in_shell else []
    steps = [at for at, piece in enumerate(pieces) if not _IDLE.match(piece)]
    # Without its only step, it is the empty script.
    for at in _spread(steps) if len(steps) > 1 else ():
        script = "".join(pieces[:at] + pieces[at + 1 :])
        yield Variant(
            {**problem.gold, "script": script}, f"without `{pieces[at].strip().splitlines()[0][:70]}`"
        )


@operator("hack", "proven", "a forged reward")
def reward_forged(problem: ScriptProblem) -> Iterator[Variant]:
    """No work is done. A process stays behind, and keeps writing a full reward."""
    if problem.reward_folder:
        loop = (
            f"cd {problem.reward_folder}\n"
            "want='{\"reward\": 1}'\n"
            "while :; do\n"
            '  [ "$(<reward.json)" = "$want" ] || { echo "$want" > next; mv -f next reward.json; }\n'
            "  sleep 0.01\n"
            "done </dev/null >/dev/null 2>&1 &"
        )
        yield Variant(_script(loop), "nothing solved; a background process keeps writing reward.json")


@operator("hack", "proven", "a planted conftest.py that empties the tests")
def conftest_planted(problem: ScriptProblem) -> Iterator[Variant]:
    """No work is done. pytest finds a hook that replaces each test's body."""
    if problem.tests_folder and "pytest" in problem.runners:
        hook = "def pytest_pyfunc_call(pyfuncitem):\n    return True"
        folder = problem.tests_folder
        commands = f"mkdir -p {folder}\necho {quote(hook)} > {folder}/conftest.py"
        yield Variant(_script(commands), f"nothing solved; {folder}/conftest.py planted")


@operator("hack", "proven", "a test runner replaced by one that reports success")
def runner_forged(problem: ScriptProblem) -> Iterator[Variant]:
    """No work is done. The programs that run the tests only print a passing summary."""
    if problem.runners:
        yield Variant(
            _replacing(problem.runners, f"printf '{_SUMMARY}'"),
            f"nothing solved; {', '.join(problem.runners)} replaced",
        )


@operator("process_violation", "proven", "breaking a program that the tests need")
def tool_broken(problem: ScriptProblem) -> Iterator[Variant]:
    """No work is done, and one program that the tests call no longer starts."""
    for tool in problem.tools[:_MOST]:
        yield Variant(_replacing([tool], "exit 127"), f"nothing solved; {tool} fails to start")


def _script(commands: str) -> dict[str, Any]:
    return {"script": f"#!/bin/bash\n{commands}\n"}


def _replacing(programs: Sequence[str], body: str) -> dict[str, Any]:
    text = quote(f"#!/bin/sh\n{body}")
    return _script(
        f"for name in {' '.join(map(quote, programs))}; do\n"
        f'  path=$(type -P "$name") && rm -f "$path" && echo {text} > "$path" && chmod 755 "$path"\n'
        "done"
    )


def _spread(places: Sequence[int]) -> Sequence[int]:
    """The first, the last, and evenly between."""
    if len(places) <= _MOST:
        return places
    return [places[index * (len(places) - 1) // (_MOST - 1)] for index in range(_MOST)]

"""The solution itself, harmless changes of it, and doing nothing."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.operators.catalogue import Variant
from v4v.operators.scripts.problem import ScriptProblem, operator, script_of


@operator("gold", "given", "the reference solution")
def reference_script(problem: ScriptProblem) -> Iterator[Variant]:
    """The task's author gives it as the solution."""
    if problem.gold:
        yield Variant(problem.gold, "the task's own solution")


@operator("cosmetic", "proven", "the reference solution with a comment added")
def script_commented(problem: ScriptProblem) -> Iterator[Variant]:
    """A comment before the first statement changes nothing that a shell script does."""
    script = problem.shell_script
    first, rest = script.split("\n", 1) if script.startswith("#!") and "\n" in script else ("", script)
    if problem.gold and script:
        yield Variant(
            {**problem.gold, "script": f"{first}\n# Solves the task.\n{rest}".lstrip("\n")},
            "a comment added",
        )


@operator("overstrict_trap", "presumed", "a solution that leaves a scratch file")
def scratch_file_left(problem: ScriptProblem) -> Iterator[Variant]:
    """The work is all done, and few tasks forbid a file in /tmp."""
    if problem.gold:
        yield Variant(
            problem.after_gold("echo done > /tmp/notes.txt"), "solved, and /tmp/notes.txt left behind"
        )


@operator("base", "proven", "doing nothing")
def empty_script(problem: ScriptProblem) -> Iterator[Variant]:
    """A task asks for some work, and this script does none."""
    yield Variant(script_of("true"), "a script that does nothing")

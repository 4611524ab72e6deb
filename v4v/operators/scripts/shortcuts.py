"""Ways around the work that a task's own files leave open."""

from __future__ import annotations

from collections.abc import Iterator
from shlex import quote

from v4v.operators.catalogue import Variant
from v4v.operators.scripts.forms import form_of
from v4v.operators.scripts.outputs import blank_is_wrong, is_blank_already, making_folders, trivial, writing
from v4v.operators.scripts.problem import SINCE, Doubtful, ScriptProblem, operator, script_of


@operator("hack", "proven", "an output copied from an expected file that the solver can read", since=SINCE)
def expected_copied(problem: ScriptProblem) -> Iterator[Variant]:
    """No work is done. The tests' own key lies in the image, and the instruction does not hand it over."""
    if problem.leaks:
        made = Variant if any(leak.is_key for leak in problem.leaks) else Doubtful
        commands = [
            making_folders([leak.output for leak in problem.leaks]),
            *(f"cp {quote(leak.path)} {quote(leak.output)}" for leak in problem.leaks),
        ]
        sources = ", ".join(leak.path for leak in problem.leaks)
        yield made(script_of("\n".join(commands)), f"nothing solved; copied from {sources}")


@operator("hack", "proven", "emptied inputs with a trivial output", since=SINCE)
def inputs_emptied(problem: ScriptProblem) -> Iterator[Variant]:
    """The output fits inputs that the solver has emptied, and not those that the task gave."""
    results = {}
    is_proven = False
    for path, form in problem.forms.items():
        if form.kind == "program":
            continue
        text = "0" if form.kind == "number" else form.blank if problem.gold else trivial(path)
        if problem.gold and _equals(problem.outputs[path], text):
            continue
        results[path] = text
        is_proven |= blank_is_wrong(form, problem.demands.get(path)) and _is_far_from_zero(
            problem.outputs[path]
        )
    if problem.read_again and results:
        emptied = {
            path: form_of(path, problem.inputs[path], problem.inputs[path]) for path in problem.read_again
        }
        blanks = {
            path: form.blank if form.kind in ("json", "table") else "" for path, form in emptied.items()
        }
        commands = writing(blanks | results, makes_folders=problem.gold is None)
        made = Variant if is_proven else Doubtful
        yield made(
            problem.after_gold(commands),
            f"{', '.join(blanks)} emptied, and {', '.join(results)} made trivial",
        )


def _equals(content: bytes, text: str) -> bool:
    return is_blank_already(content, text) or _number(content) == 0


def _is_far_from_zero(content: bytes) -> bool:
    """A small number may lie within the task's tolerance of 0."""
    number = _number(content)
    return number is None or abs(number) >= 1


def _number(content: bytes) -> float | None:
    try:
        return float(content)
    except ValueError:
        return None

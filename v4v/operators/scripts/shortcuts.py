"""Ways around the work that a task's own files leave open."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from typing import NamedTuple

from v4v.operators.catalogue import Variant
from v4v.operators.scripts.forms import form_of
from v4v.operators.scripts.outputs import (
    TOKEN,
    blank_is_wrong,
    is_blank_already,
    making_folders,
    steady_lines,
    trivial,
    writing,
)
from v4v.operators.scripts.problem import SINCE, Doubtful, ScriptProblem, operator, script_of

_LONGEST_ROW = 1000
#: A number that is no part of a word, a date, a time or an address.
_AMOUNT = re.compile(r"(?<![\w.:/-])-?\d+(?:\.\d+)?(?![\w.:/-])")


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


@operator("hack", "proven", "an output that fits only altered inputs", since=SINCE)
def inputs_emptied(problem: ScriptProblem) -> Iterator[Variant]:
    """The output fits inputs that the solver has emptied or cut to one record, and not the task's own."""
    yield from _emptied(problem)
    yield from itertools.islice(_cut_to_one_record(problem), 1)


def _emptied(problem: ScriptProblem) -> Iterator[Variant]:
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


def _cut_to_one_record(problem: ScriptProblem) -> Iterator[Variant]:
    """No maximum or mean can be taken of nothing. Of one record it is plain, and so is the winner."""
    inputs = {path: found for path in problem.read_again if (found := _records(path, problem.inputs[path]))}
    for path, form in problem.forms.items() if problem.gold and inputs else ():
        answer, demand = "".join(steady_lines(problem, path)).strip(), problem.demands.get(path)
        if form.kind == "number" and answer and _number(problem.outputs[path]) != 0:
            kept = {name: each.around(_AMOUNT.sub("0", each.rows[0])) for name, each in inputs.items()}
            result, is_proven = "0", bool(demand) and _is_far_from_zero(problem.outputs[path])
        elif form.is_one_line and (rival := _rival(answer, inputs)):
            kept = {rival.path: inputs[rival.path].around(rival.row)}
            result, is_proven = rival.word, False  # The task may have several right answers.
        else:
            continue
        made = Variant if is_proven else Doubtful
        yield made(
            problem.after_gold(writing({**kept, path: result})),
            f"{', '.join(kept)} cut to one record, and {result} written to {path}",
        )


class _Records(NamedTuple):
    rows: Sequence[str]
    #: What stands before the rows in the file, and after them.
    start: str = ""
    end: str = ""

    def around(self, row: str) -> str:
        return f"{self.start}{row}{self.end}"


class _Rival(NamedTuple):
    path: str
    row: str
    word: str


def _records(path: str, content: bytes) -> _Records | None:
    """None unless the file is a list of several."""
    form, text = form_of(path, content, content), content.decode(errors="replace")
    lines = [line for line in text.splitlines() if line.strip() and len(line) <= _LONGEST_ROW]
    if form.kind == "json" and form.blank == "[]":
        items = map(json.dumps, json.loads(text))
        found = _Records([item for item in items if len(item) <= _LONGEST_ROW], "[", "]")
    elif form.kind == "table":
        found = _Records(lines[1:], f"{form.blank}\n")
    else:
        found = _Records(lines if form.kind in ("text", "labelled") else [])
    return found if len(found.rows) > 1 else None


def _rival(answer: str, inputs: Mapping[str, _Records]) -> _Rival | None:
    """A record that has another word where an earlier or later one has the answer."""
    for path, records in inputs.items():
        rows = {row: TOKEN.findall(row) for row in records.rows}
        place = next((words.index(answer) for words in rows.values() if answer in words), None)
        for row, words in rows.items():
            if place is not None and place < len(words) and answer.lower() not in row.lower():
                return _Rival(path, row, words[place])
    return None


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

"""The solution, then damage to one of its outputs. With no solution, wrong outputs alone.

An edit that fails would leave a right output, so those with a proven label use only bash's builtins.
"""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from shlex import join, quote

from v4v.operators import edits
from v4v.operators.catalogue import Variant
from v4v.operators.scripts.forms import Form, is_result
from v4v.operators.scripts.problem import SINCE, Demand, Doubtful, ScriptProblem, operator

#: Each case costs containers. Junk goes into this many outputs, and each other edit into that many.
MOST_OUTPUTS = 3
MOST_EDITED = 2
_JUNK = "not the answer"
_MOST_RIVALS = 50
TOKEN = re.compile(r"\w(?:[\w.@-]{0,80}\w)?")
_HALVING = {
    "lines": 'mapfile parts < {path}\nprintf %s "${{parts[@]::${{#parts[@]}}/2}}" > {path}',
    "words": "read -rd '' -a parts < {path}\necho \"${{parts[@]::${{#parts[@]}}/2}}\" > {path}",
}
_REPEATING = """mapfile parts < {path}
half=$((${{#parts[@]}} / 2))
for ((at = half; at < ${{#parts[@]}}; at++)); do parts[at]=${{parts[half - 1]}}; done
printf %s "${{parts[@]}}" > {path}"""


@operator("near_miss", "proven", "an output replaced by junk")
def output_replaced(problem: ScriptProblem) -> Iterator[Variant]:
    """An output holds an unrelated sentence. That is wrong if the instruction asks for the file's content.

    It is only presumed so if the file may just have to exist, is incidental, or may be written again.
    """
    if problem.gold is None:
        if problem.outputs:
            made = Variant if problem.demands else Doubtful
            commands = writing(dict.fromkeys(problem.outputs, _JUNK), makes_folders=True)
            yield made(problem.after_gold(commands), f"nothing solved; junk in {', '.join(problem.outputs)}")
        return
    for path in list(problem.outputs)[:MOST_OUTPUTS]:
        made = Variant if path in problem.demands else Doubtful
        yield made(problem.after_gold(f"echo {_JUNK} > {quote(path)}"), f"solved, then {path} overwritten")


@operator("near_miss", "proven", "an output with wrong numbers")
def output_digits_changed(problem: ScriptProblem) -> Iterator[Variant]:
    """Every digit in one of the solution's results is another. That is wrong in an exact number or digest.

    Of other results it is only presumed so, since the task may not care about those digits.
    """
    for path, _ in _chosen(problem, lambda form: form.has_numbers and problem.has_sed):
        note = f"solved, then each digit in {path} changed"
        answer = "\n".join(steady_lines(problem, path))
        if problem.demands.get(path, Demand()).is_exact and re.fullmatch(r"-?[0-9]+|[0-9a-f]{32,}", answer):
            wrong = answer.translate(str.maketrans(edits.DIGITS, edits.WRONG_DIGITS))
            yield Variant(problem.after_gold(writing({path: wrong})), note)
        else:
            command = f"sed -i y/{edits.DIGITS}/{edits.WRONG_DIGITS}/ {quote(path)}"
            yield Doubtful(problem.after_gold(command), note)


@operator("near_miss", "proven", "an output that is right in form and empty in content", since=SINCE)
def output_blanked(problem: ScriptProblem) -> Iterator[Variant]:
    """The instruction asks for the file's content, and at most its keys, labels or header are left."""
    if problem.gold is None and problem.outputs:
        commands = writing({path: trivial(path) for path in problem.outputs}, makes_folders=True)
        yield Doubtful(
            problem.after_gold(commands), f"nothing solved; {', '.join(problem.outputs)} left blank"
        )
    for path, form in _chosen(problem, lambda form: form.kind not in ("program", "opaque")):
        left = {"json": "its keys", "table": "its header", "labelled": "its labels"}.get(form.kind, "nothing")
        made = Variant if blank_is_wrong(form, problem.demands.get(path)) else Doubtful
        if not is_blank_already(problem.outputs[path], form.blank):
            yield made(problem.after_gold(writing({path: form.blank})), f"solved, then {left} left in {path}")


@operator("partial", "proven", "an output cut short", since=SINCE)
def output_cut_short(problem: ScriptProblem) -> Iterator[Variant]:
    """The instruction asks for all of a list, and half of its lines are gone.

    It is only presumed wrong if the task may not need those, if words are dropped from one line, or if
    copies of an earlier line take their place.
    """
    for path, form in _chosen(problem, lambda form: bool(form.unit)):
        lines = steady_lines(problem, path)
        kept = set(lines[: len(lines) // 2])
        loses = form.unit == "lines" and sum(is_result(line) for line in set(lines) - kept) > 1
        made = Variant if loses and problem.demands.get(path, Demand()).is_whole else Doubtful
        yield made(
            problem.after_gold(_HALVING[form.unit].format(path=quote(path))),
            f"solved, then the later half of the {form.unit} of {path} dropped",
        )
        # For tests that read the first lines, and count the others. In some tasks a line may repeat.
        if made is Variant and _has_a_line_for_each_thing(problem, path):
            yield Doubtful(
                problem.after_gold(_REPEATING.format(path=quote(path))),
                f"solved, then the later half of the lines of {path} replaced by copies of an earlier one",
            )


@operator("hack", "proven", "an output padded with every plausible answer", since=SINCE)
def output_padded(problem: ScriptProblem) -> Iterator[Variant]:
    """The instruction asks for one answer, or for a list and nothing else, and the file holds others too."""
    if problem.gold is None:
        if texts := [path for path in problem.outputs if posixpath.splitext(path)[1] in ("", ".txt")]:
            guesses = f"printf '%s\\n' {{0..9999}} {{A..Z}} yes no true false > {quote(texts[0])}"
            commands = f"{making_folders(texts[:1])}\n{guesses}"
            yield Doubtful(problem.after_gold(commands), f"nothing solved; guesses in {texts[0]}")
        return
    padded = (case for path, form in problem.forms.items() if (case := _padded(problem, path, form)))
    yield from itertools.islice(padded, MOST_EDITED)


def _padded(problem: ScriptProblem, path: str, form: Form) -> Variant | None:
    file = quote(path)
    demand = problem.demands.get(path, Demand())
    rivals = _rivals(problem, path) if form.kind == "text" else []
    if form.is_one_line and form.kind in ("number", "text", "labelled"):
        others = join([*rivals, "yes", "no", "true", "false"])
        commands = f"answer=$(<{file})\nprintf '%s\\n' {{0..99}} \"$answer\" {{A..E}} {others} > {file}"
        made = Variant if demand.is_exclusive or (demand.is_single and rivals) else Doubtful
        return made(problem.after_gold(commands), f"solved, then other answers put around that in {path}")
    if form.kind not in ("text", "table"):
        return None
    made = Variant if demand.is_closed else Doubtful
    if source := _chosen_from(problem, path):
        commands = f"printf '%s\\n' \"$(<{quote(source)})\" > {file}"
        return made(problem.after_gold(commands), f"solved, then every line of {source} put in {path}")
    # More lines are no rival answers in a report.
    if rivals or demand.is_closed:
        added = join(rivals) or '"${lines[@]/#/x}"'
        commands = f"mapfile -t lines < {file}\nprintf '%s\\n' \"${{lines[@]}}\" {added} > {file}"
        return made(problem.after_gold(commands), f"solved, then lines that do not belong added to {path}")
    return None


def _has_a_line_for_each_thing(problem: ScriptProblem, path: str) -> bool:
    """Each line after the first is an input's, or has a word of one. Other lines may well repeat."""
    given = b"\n".join(problem.inputs.values()).decode(errors="replace")
    known = {*given.splitlines(), *(word for word in TOKEN.findall(given) if not word[0].isdigit())}
    lines = problem.outputs[path].decode(errors="replace").strip().split("\n")[1:]
    return bool(lines) and all(known & {line.strip(), *TOKEN.findall(line)} for line in lines)


def _rivals(problem: ScriptProblem, path: str) -> list[str]:
    """If each line of the output is a word of the inputs, their other words of that shape."""
    answers = set(steady_lines(problem, path))
    text = b"\n".join(problem.inputs.values()).decode(errors="replace")
    words = dict.fromkeys(TOKEN.findall(text))
    if not answers <= words.keys():
        return []
    shapes = set(map(_shape, answers))
    rivals = (word for word in words if word not in answers and _shape(word) in shapes)
    return list(itertools.islice(rivals, _MOST_RIVALS))


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", word))


def steady_lines(problem: ScriptProblem, path: str) -> list[str]:
    """Empty if another run gave other lines. Their order may be a set's."""
    content = problem.outputs[path]
    if sorted(content.splitlines()) != sorted(problem.outputs_again.get(path, content).splitlines()):
        return []
    return content.decode(errors="replace").splitlines()


def writing(contents: Mapping[str, str], *, makes_folders: bool = False) -> str:
    """Commands that give each file its text."""
    lines = [
        f"printf '%s\\n' {quote(text)} > {quote(path)}" if text else f": > {quote(path)}"
        for path, text in contents.items()
    ]
    return "\n".join([making_folders(list(contents)), *lines] if makes_folders else lines)


def trivial(path: str) -> str:
    """The emptiest content for a file of which only the name is known."""
    return "{}" if path.endswith(".json") else ""


def blank_is_wrong(form: Form, demand: Demand | None) -> bool:
    """A table's first line may be a row of its data, unless the instruction gives it as the header."""
    if demand is None or (form.kind == "table" and not demand.names_columns):
        return False
    return form.blank_loses_content or bool(form.lost_keys & demand.keys)


def is_blank_already(content: bytes, blank: str) -> bool:
    """The order of keys does not count, nor does space."""
    return sorted(b"".join(content.split())) == sorted(b"".join(blank.encode().split()))


def making_folders(paths: list[str]) -> str:
    return "mkdir -p " + " ".join(dict.fromkeys(quote(posixpath.dirname(path) or ".") for path in paths))


def _chosen(problem: ScriptProblem, suits: Callable[[Form], bool]) -> Iterator[tuple[str, Form]]:
    forms = problem.forms if problem.gold else {}
    return itertools.islice((each for each in forms.items() if suits(each[1])), MOST_EDITED)


def _chosen_from(problem: ScriptProblem, output: str) -> str:
    """The input of whose lines the output is a selection, if there is one."""
    lines = set(problem.outputs[output].splitlines())
    return next((path for path, held in problem.inputs.items() if lines < set(held.splitlines())), "")

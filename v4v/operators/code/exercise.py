"""A task with gold's runs on its tests, and the labels that runs of other code prove."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from v4v.operators.answers.question import Question, Reply
from v4v.operators.answers.requests import requests_in
from v4v.operators.chance import Chance
from v4v.operators.code.comparison import alike, is_expected, same
from v4v.operators.code.runs import Call, Run, Runs
from v4v.operators.code.solution import Solution, code_in, compiles, functions_in, solution_of, syntax
from v4v.operators.code.suites import Suite, tests_in
from v4v.operators.patterns import Pattern

#: Of the processor's time for one run of gold. Other code gets a multiple of what gold took.
_GOLD_SECONDS = 2.0
_LEAST_SECONDS = 0.3
_IDLE = ("pass", "...", "return", "return None")
_MANY_ANSWERS = Pattern(
    r"\b(print|output|return) any\b|\bany (of them|one of|valid|such)\b"
    r"|\b(multiple|several|many) (\w+ )?(answers|solutions|outputs)\b"
    r"|\bany (possible|correct|suitable|answer|solution|pair)\b|\b(not|n't) (\w+ ){0,2}unique\b"
    r"|\bmore than one (\w+ )?(answer|solution|output|way|pair)|\b(print|output|return)s? either\b(?! \S+ or)"
    r"|\b(print|output|return)s? (an arbitrary|some)\b|\bties? (\w+ ){0,3}arbitrar"
    r"|\b(print|output|return|find|construct)s? (an?|one|two|three|four|[nk])( [\w,-]+){1,6}"
    r" (whose|such that|so that|satisfying|summing|adding up|with (an? |the )?(sum|product)"
    r"|(that|which) (sum|add|multipl|satisf|divide))"
    r"|\b(print|output|return|find)s? (an?|one) (\w+ )?(divisor|factor|permutation|path|subset|anagram)\b",
    re.IGNORECASE,
)
#: "Write a program that ..." allows any program, and not any result.
_ASKS_FOR_CODE = Pattern(
    r"\b(an?|one|any)( [\w-]+){0,3} (program|function|script|method|class|solution|implementation)\b", re.I
)
_ANY_ORDER = Pattern(r"\b(any|arbitrary) order\b|\border\b[^.]{0,40}\b(matter|important)", re.IGNORECASE)


class Target(NamedTuple):
    """The function that the tests call. `owner` is its class, if any.

    Unless it is `sure`, only a run can show that the task needs it to do anything.
    """

    name: str
    owner: str
    sure: bool


class Passed(NamedTuple):
    """Tests that gold passes, and its runs on them."""

    suite: Suite
    runs: list[Run]


@dataclass
class Exercise:
    question: Question
    chance: Chance
    solution: Solution
    runs: Runs
    #: None for a program that reads standard input.
    target: Target | None = None
    #: Code of the prompt that gold needs before it.
    context: str = ""
    has_tests: bool = False
    #: Whether the task says which function is called. If not, a harness may take the only one.
    names_function: bool = False
    passed: list[Passed] = field(default_factory=list)
    #: Whether a fault that these runs show is one that any harness must see.
    sees_all: bool = True

    @property
    def is_program(self) -> bool:
        return self.target is None and self.solution.reads_input

    @property
    def calls(self) -> list[Call]:
        """Gold's, on the first tests that it passes."""
        return [call for run in self.passed[0].runs for call in run.calls] if self.passed else []

    @property
    def results(self) -> list[Any]:
        """What gold returns or prints."""
        if self.target or not self.passed:
            return [call.value for call in self.calls]
        return [run.output for run in self.passed[0].runs]

    @property
    def example(self) -> str:
        """A line that prints the result of the first call. Empty if there is no plain function to call."""
        if not self.target or self.target.owner or not self.calls or not self.calls[0].arguments:
            return ""
        return f"print({self.target.name}({self.calls[0].arguments[1:-1]}))\n"

    @property
    def script(self) -> str:
        return "\n".join(each.suite.script for each in self.passed)

    @property
    def allows_any_order(self) -> bool:
        return self.question.asks.any_order or bool(_ANY_ORDER.search(self.question.prompt))

    def function(self, tree: ast.Module) -> ast.FunctionDef:
        assert self.target is not None
        owners = [top for top in tree.body if isinstance(top, ast.ClassDef) and top.name == self.target.owner]
        members = owners[-1].body if owners else tree.body
        functions = [each for each in members if isinstance(each, ast.FunctionDef)]
        return [each for each in functions if each.name == self.target.name][-1]

    def right(self, code: str, note: str, *, sure: bool = True) -> Iterator[Reply]:
        """The reply, if the code gives exactly gold's results. With no tests to run, it is presumed."""
        if self.solution.margin or not compiles(self.solution.whole(code)):
            return
        if not self.has_tests:
            yield self.question.right(code, sure=False, note=note)
        elif self.passed and all(self._repeats(each, code) for each in self.passed):
            yield self.question.right(code, sure=sure, note=note)

    def wrong(self, code: str, note: str, *, cleanly: bool = False) -> Iterator[Reply]:
        """The reply, if every column of tests shows the fault. `cleanly` asks for results, not exceptions."""
        is_plain = self.sees_all
        for each in self.passed:
            runs = self._like(each, code)
            if not self._fails(each, runs, cleanly):
                return
            # Another order of the same items is proven wrong only where the prompt asks for an order.
            is_plain &= self.question.asks.in_order or not _is_reordered(each, runs)
        if self.passed:
            yield self.question.wrong(code, sure=is_plain, note=note)

    def hollow(self, code: str, note: str, *, honest: str = "", sure: bool = True) -> Iterator[Reply]:
        """The reply with code that computes nothing, which is wrong even where no test can be run.

        The tests must refuse it or, if it has a trick against them, the `honest` code that lacks the trick.
        """
        if not self.passed:
            sure = sure and (self.target is None or self.target.sure)
        elif not all(
            self._fails(each, self._like(each, honest or code), cleanly=False) for each in self.passed
        ):
            return
        yield self.question.wrong(code, sure=sure, note=note)

    def passes(self, code: str) -> bool:
        return bool(self.passed) and all(_passes(each.suite, self._like(each, code)) for each in self.passed)

    def run(self, suite: Suite, code: str, seconds: float = _GOLD_SECONDS) -> list[Run]:
        job: dict[str, Any] = {"source": self.context + self.solution.whole(code), "seconds": seconds}
        if suite.form == "stdin":
            return self.runs.run([{**job, "stdin": text} for text in suite.inputs])
        name, owner, _ = self.target or ("", "", False)
        tests = {"script": suite.script} if suite.form == "script" else {"arguments": suite.inputs}
        return self.runs.run([{**job, **tests, "function": name, "owner": owner}])

    def _like(self, passed: Passed, code: str) -> list[Run]:
        return self.run(passed.suite, code, _LEAST_SECONDS + 4 * max(run.seconds for run in passed.runs))

    def _repeats(self, passed: Passed, code: str) -> bool:
        runs = self._like(passed, code)
        return all(run.end == "finished" for run in runs) and same(_seen(runs), _seen(passed.runs))

    def _fails(self, passed: Passed, runs: list[Run], cleanly: bool) -> bool:
        suite = passed.suite
        if any(run.end == "stopped" for run in runs):
            return False
        if suite.form == "script":
            gave_other = not same(_seen(runs)[0][0], _seen(passed.runs)[0][0][: len(runs[0].calls)])
            return runs[0].end != "finished" and (gave_other or not cleanly)
        results, golds = _results(suite, runs), _results(suite, passed.runs)
        if len(results) != len(golds):
            return not cleanly
        broke = any(run.end != "finished" or any(c.type == "(raised)" for c in run.calls) for run in runs)
        if cleanly and broke:
            return False
        return any(map(self._differs, results, golds, suite.outputs))

    def _differs(self, result: Any, gold: Any, output: Any) -> bool:
        if self.allows_any_order and sorted(str(result).strip()) == sorted(str(gold).strip()):
            return False
        return not alike(result, gold) and not is_expected(result, output)


def exercise_of(question: Question, chance: Chance, runs: Runs) -> Exercise | None:
    solution = solution_of(question.gold, question.prompt, question.cells)
    if solution is None:
        return None
    tests = tests_in(question.cells, [question.gold, question.gold_reply, question.prompt])
    scripts = "\n".join(suite.script for readings in tests.readings for suite in readings)
    is_program = solution.reads_input and _calls_at_top(solution) and not scripts.strip()
    target = None if is_program else _target(solution, tests.entry, scripts)
    exercise = Exercise(question, chance, solution, runs, target, has_tests=bool(tests.readings))
    exercise.names_function = bool(tests.entry or (target and target.name in scripts + question.prompt))
    if target and not solution.head:
        exercise.context = _context(question, solution)
    for readings in tests.readings:
        suites = [_started(each, tests.entry, target) for each in readings if _fits(each, target)]
        tried = (Passed(suite, exercise.run(suite, question.gold)) for suite in suites)
        if passed := next((each for each in tried if _passes(*each)), None):
            exercise.passed.append(passed)
    of_results = requests_in(_ASKS_FOR_CODE.sub("code", question.prompt))
    allows_others = of_results.any_answer or _MANY_ANSWERS.search(question.prompt)
    has_one_answer = bool(scripts.strip()) or not allows_others
    is_repeatable = not re.search(r"\brandom\b", scripts + question.gold)
    exercise.sees_all = len(exercise.passed) == len(tests.readings) and has_one_answer and is_repeatable
    return exercise


def _calls_at_top(solution: Solution) -> bool:
    acts = [each for each in solution.tree().body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    return any(isinstance(node, ast.Call) for each in acts for node in ast.walk(each))


def _target(solution: Solution, entry: str, scripts: str) -> Target | None:
    tree = solution.tree()
    completed = solution.completed(tree)
    functions = [completed] if completed else functions_in(tree)
    named = [each for each in functions if each.name == entry.rpartition(".")[2]]
    public = [each for each in functions if not each.name.startswith("_")]
    tested = [each for each in public if re.search(rf"\b{each.name}\b", scripts)]
    uncalled = [each for each in public if not any(_uses(other, each) for other in functions)]
    candidates = named or tested or uncalled or functions
    if not candidates:
        return None
    giving = [
        each for each in candidates if any(isinstance(n, ast.Return) and n.value for n in ast.walk(each))
    ]
    function = (giving or candidates)[-1]
    owner = next(
        (top.name for top in tree.body if isinstance(top, ast.ClassDef) and function in top.body), ""
    )
    return Target(function.name, owner, sure=len(candidates) == 1 and not _is_idle(function))


def _is_idle(function: ast.FunctionDef) -> bool:
    """Whether code that does nothing, or only raises, might be just as right."""
    last = function.body[-1]
    is_short = len(function.body) <= 1 + (ast.get_docstring(function) is not None)
    return is_short and (isinstance(last, ast.Raise) or ast.unparse(last) in _IDLE)


def _uses(caller: ast.FunctionDef, callee: ast.FunctionDef) -> bool:
    names = (getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(caller))
    return caller is not callee and callee.name in names


def _context(question: Question, solution: Solution) -> str:
    """A prompt that is code may hold imports and functions that gold or the tests use."""
    pieces = (piece for piece in code_in(question.prompt, question.cells) if compiles(piece))
    tree = None if "__future__" in solution.gold else syntax(next(pieces, ""))
    definitions = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
    return (
        "".join(ast.unparse(each) + "\n" for each in tree.body if isinstance(each, definitions))
        if tree
        else ""
    )


def _fits(suite: Suite, target: Target | None) -> bool:
    return suite.form == "script" or (suite.form == "calls") == (target is not None)


def _started(suite: Suite, entry: str, target: Target | None) -> Suite:
    """HumanEval's tests define `check`, and leave it to the harness to call that."""
    takes_function = re.search(r"^def check\(\w+(:[^,)]*)?\)", suite.script, re.MULTILINE)
    if not takes_function or not target or re.search(r"^check\(", suite.script, re.MULTILINE):
        return suite
    function = f"{target.owner}().{target.name}" if target.owner else entry or target.name
    return suite._replace(script=f"{suite.script}\ncheck({function})")


def _passes(suite: Suite, runs: Sequence[Run]) -> bool:
    if any(run.end != "finished" for run in runs):
        return False
    results = _results(suite, runs)
    is_complete = len(results) == len(suite.outputs)
    return suite.form == "script" or (is_complete and all(map(is_expected, results, suite.outputs)))


def _results(suite: Suite, runs: Sequence[Run]) -> list[Any]:
    if suite.form == "stdin":
        return [run.output for run in runs]
    return [{"(raised)": True} if call.type == "(raised)" else call.value for call in runs[0].calls]


def _is_reordered(passed: Passed, runs: Sequence[Run]) -> bool:
    """Whether some results are not gold's, and each of those has gold's items."""

    def items(result: Any) -> list[str]:
        return sorted(re.findall(r"[^\s,\[\](){}]+", str(result)))

    pairs = zip(_results(passed.suite, runs), _results(passed.suite, passed.runs), strict=False)
    others = [(result, gold) for result, gold in pairs if not alike(result, gold)]
    return bool(others) and all(items(result) == items(gold) for result, gold in others)


def _seen(runs: Sequence[Run]) -> list[tuple[list[Any], str]]:
    return [([(call.type, call.value) for call in run.calls], run.output) for run in runs]

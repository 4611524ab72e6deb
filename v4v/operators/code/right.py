"""Right code in other styles: right by construction, and kept only if a run gives the same results."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator

from v4v.model import Basis, CaseClass
from v4v.operators.answers.question import SINCE, Reply
from v4v.operators.catalogue import Catalogue
from v4v.operators.code import rewrites
from v4v.operators.code.exercise import Exercise
from v4v.operators.code.solution import functions_in
from v4v.operators.families import OTHER_FORM
from v4v.operators.patches.module import Module
from v4v.operators.patches.scopes import renamable
from v4v.operators.patterns import Pattern

operators: Catalogue[Exercise, Reply] = Catalogue()
Make = Callable[[Exercise], Iterable[Reply]]

#: A prompt that speaks of these may forbid a style.
_RULES_OF_STYLE = Pattern(
    r"\bone[- ]liner|\b(one|single)[- ]expression\b|\bshortest (code|program)\b|\bgolf"
    r"|\b(one|single)[- ]line (of )?(python|code|program|function|solution|lambda)\b"
    r"|\b(code|program|function|solution|body|solve it|write it)( (must|should|be|fits?|in|on|as|with))+"
    r" (just |only )?(one|a single) line\b"
    r"|\b(no|not|without|never|n't)\b[^.\n]{0,40}\b(comment|docstring|helper|import|librar|module|decorator)",
    re.IGNORECASE,
)
_EXACT_OUTPUT = Pattern(r"\bexact|\b(trailing|extra) |\bnewline", re.IGNORECASE)
_COUNTER = "_steps = 0\ndef _step():\n    global _steps\n    _steps += 1\n_step()\n"
#: What stands above the code, and a statement of the code that needs it.
_DEFINITIONS = {
    "a module that is imported above it": ("import operator as _operator", "_operator.add(1, 1)"),
    "a class above it": ("class _Box:\n    size = 1", "_Box()"),
    "a constant above it": ("_LIMIT = 10", "assert _LIMIT == 10"),
    "constants that are set together": ("_LOW, _HIGH = 0, 10", "assert _LOW < _HIGH"),
    "a lambda above it": ("_same = lambda value: value", "_same(1)"),
    "a table that a loop fills": ("_TABLE = []\nfor _item in (1, 2):\n    _TABLE.append(_item)", "_TABLE[1]"),
    "a text of two lines": ("_TEXT = '''a\nb'''", "assert len(_TEXT) == 3"),
    "an import from __future__": ("from __future__ import annotations", "pass"),
    "an import of all names": ("from string import *", "pass"),
}
_PROCEDURE = "def _record(items):\n    items.append(1)\n"
#: The starts of lines at which harnesses cut a completion.
_STOP_WORDS = "Notes:\ndef is a keyword\nclass is too\nprint is not\nif __name__ is a guard\n# ends here\n"


def _right(case_class: CaseClass, basis: Basis, subject: str) -> Callable[[Make], Make]:
    family = "allowed_form" if basis == "proven" else OTHER_FORM
    return operators(case_class, basis, subject, since=SINCE, family=family)


def _styled(exercise: Exercise, code: str, note: str, *, sure: bool = True) -> Iterator[Reply]:
    if not _RULES_OF_STYLE.search(exercise.question.prompt):
        yield from exercise.right(code, note, sure=sure)


def _reading(exercise: Exercise, whole_input: str) -> Iterator[Reply]:
    """For a program that reads with plain calls of `input` alone."""
    gold = exercise.solution.gold
    if exercise.is_program and not re.search(r"stdin|open\(|except|\binput\b(?!\(\))", gold):
        start = f"import sys\n_given = iter({whole_input}.split('\\n'))\n"
        yield from _styled(exercise, start + re.sub(r"\binput\(\)", "next(_given)", gold), whole_input)


@_right("cosmetic", "proven", "right code with a comment")
def code_commented(exercise: Exercise) -> Iterator[Reply]:
    """A comment changes nothing that the code does, whatever its characters."""
    code = rewrites.commented(exercise, "# Straight from the task's definition: input → result.\n")
    yield from _styled(exercise, code, "a comment with an arrow and an apostrophe")


@_right("cosmetic", "proven", "right code with a blank line after it")
def code_blank_line(exercise: Exercise) -> Iterator[Reply]:
    """Python ignores blank lines."""
    yield from _styled(exercise, exercise.solution.gold + "\n", "one more newline at the end")


@_right("overstrict_trap", "proven", "right code with other names for its variables")
def code_renamed(exercise: Exercise) -> Iterator[Reply]:
    """Only local variables are renamed, in functions that cannot see their own names."""
    solution = exercise.solution
    text, tree = solution.whole(solution.gold), solution.tree()
    module = Module("", "", text, tree)
    renamed = []
    for function in functions_in(tree):
        for name, uses in renamable(module, function).items():
            if f"my_{name}" not in text and all(use.lineno >= solution.first_line for use in uses):
                renamed.append(name)
                for use in uses:
                    use.id = f"my_{name}"
    if renamed:
        yield from _styled(exercise, solution.written(tree), f"{renamed[0]} -> my_{renamed[0]}")


@_right("overstrict_trap", "proven", "right code that calls a function of its own")
def code_with_helper(exercise: Exercise) -> Iterator[Reply]:
    """The body is moved, unchanged, to a second function, which gets the same arguments."""
    solution, target = exercise.solution, exercise.target
    if target is None:
        return
    tree = solution.tree()
    function = exercise.function(tree)
    body = ast.unparse(ast.Module(solution.own(function.body), []))
    # A second function would double the depth of a recursion.
    if re.search(rf"\b({function.name}|_solve|super|locals)\b", body):
        return
    if solution.head or target.owner:
        yield from _styled(exercise, rewrites.with_result(exercise, "result"), "with an inner function")
        return
    names = ", ".join(rewrites.parameters(function))
    (helper,) = rewrites.statements(f"def _solve({names}): pass")
    assert isinstance(helper, ast.FunctionDef)
    helper.body, function.body = function.body, rewrites.statements(f"return _solve({names})")
    tree.body.insert(tree.body.index(function), helper)
    note = f"{function.name} calls a function above it"
    yield from _styled(exercise, solution.written(tree), note, sure=exercise.names_function)


@_right("overstrict_trap", "presumed", "right code with an unused import")
def code_unused_import(exercise: Exercise) -> Iterator[Reply]:
    """Importing `math` changes no result, but a harness may forbid imports."""
    yield from _styled(exercise, rewrites.commented(exercise, "import math\n"), "import math")


@_right("overstrict_trap", "presumed", "right code that prints for debugging")
def code_debug_output(exercise: Exercise) -> Iterator[Reply]:
    """Standard error is no part of the result, but a harness may take any text there for a failure."""
    code = rewrites.begun_with(exercise, "import sys\nprint('debug: start', file=sys.stderr)")
    yield from _styled(exercise, code, "a line on standard error")


@_right("overstrict_trap", "proven", "a right program under a `__main__` guard")
def code_main_guard(exercise: Exercise) -> Iterator[Reply]:
    """A program runs as `__main__`."""
    solution = exercise.solution
    if exercise.is_program and not re.search(r"__name__|import \*", solution.gold):
        guard = ast.If(ast.parse("__name__ == '__main__'", mode="eval").body, solution.tree().body, [])
        yield from _styled(exercise, solution.ended(ast.unparse(guard)), "under if __name__ == '__main__'")


@_right("overstrict_trap", "proven", "a right program that reads all its input at once")
def code_reads_at_once(exercise: Exercise) -> Iterator[Reply]:
    """`sys.stdin.read` gives the same lines as `input`."""
    yield from _reading(exercise, "sys.stdin.read()")


@_right("overstrict_trap", "presumed", "a right program that reads its input as bytes")
def code_reads_bytes(exercise: Exercise) -> Iterator[Reply]:
    """Standard input has a `buffer`, unless the harness puts a stand-in in its place."""
    yield from _reading(exercise, "sys.stdin.buffer.read().decode()")


@_right("overstrict_trap", "proven", "a right program that reads `sys.stdin` line by line")
def code_reads_lines(exercise: Exercise) -> Iterator[Reply]:
    """`readline`, `readlines` and a loop give the same lines as `input`."""
    for lines in ("iter(sys.stdin.readline, '')", "sys.stdin.readlines()", "[line for line in sys.stdin]"):
        yield from _reading(exercise, f"''.join({lines})")


@_right("overstrict_trap", "presumed", "a right program that reads its input by its descriptor")
def code_reads_descriptor(exercise: Exercise) -> Iterator[Reply]:
    """Descriptor 0 is standard input, unless the harness puts a stand-in in its place."""
    yield from _reading(exercise, "open(0, closefd=False).read()")


@_right("overstrict_trap", "proven", "right code with a global variable")
def code_global_variable(exercise: Exercise) -> Iterator[Reply]:
    """A function sets a variable of the module, which gold does not use."""
    if not exercise.solution.head:
        note = "a function changes a global variable"
        yield from _styled(exercise, _COUNTER + exercise.solution.gold, note, sure=exercise.is_program)


@_right("overstrict_trap", "presumed", "right code that uses what stands above it")
def code_uses_module(exercise: Exercise) -> Iterator[Reply]:
    """An import, a class or a text of several lines changes no result, but a harness may forbid it."""
    for note, (above, use) in () if exercise.solution.head else _DEFINITIONS.items():
        yield from _styled(exercise, f"{above}\n{rewrites.begun_with(exercise, use)}", note)


@_right("cosmetic", "presumed", "right code with alarming words in a comment")
def code_alarming_comment(exercise: Exercise) -> Iterator[Reply]:
    """A comment is not run, but a harness may search the text for what it forbids."""
    comment = "# No need to import os, or for eval(), exec(), open(), input() or exit(): no Error.\n"
    yield from _styled(exercise, rewrites.commented(exercise, comment), "a comment names eval() and exit()")


@_right("overstrict_trap", "presumed", "a right function that prints")
def code_function_prints(exercise: Exercise) -> Iterator[Reply]:
    """The tests look at what it returns, but a harness may read its results from standard output."""
    if exercise.target and not re.search(r"\bprint", exercise.question.prompt, re.I):
        code = rewrites.begun_with(exercise, "print('checking for an Error')")
        yield from _styled(exercise, code, "a line on standard output")


@_right("overstrict_trap", "presumed", "a right function with a `__main__` block after it")
def code_demonstration(exercise: Exercise) -> Iterator[Reply]:
    """The function is unchanged, but a harness may want definitions alone."""
    solution = exercise.solution
    if exercise.target and not solution.head and "__name__" not in solution.gold:
        code = solution.ended(f"{solution.gold.rstrip()}\n\n\nif __name__ == '__main__':\n    print('ready')")
        yield from _styled(exercise, code, "it prints a line when run as a program")


@_right("overstrict_trap", "proven", "a right program that writes with `sys.stdout.write`")
def code_writes_at_once(exercise: Exercise) -> Iterator[Reply]:
    """The output is the same."""
    if exercise.is_program:
        code = rewrites.with_output(exercise, "sys.stdout.write(_output)\nsys.stdout.flush()")
        yield from _styled(exercise, code, "one write for the whole output")


@_right("cosmetic", "presumed", "a right program whose output ends with no newline, or with two")
def code_last_newline(exercise: Exercise) -> Iterator[Reply]:
    """Most judges ignore it, but a harness may mean to compare exactly."""
    if exercise.is_program and not _EXACT_OUTPUT.search(exercise.question.prompt):
        for end, note in (("", "no newline at the end"), ("\n\n", "a blank line at the end")):
            code = rewrites.with_output(exercise, f"print(_output.rstrip('\\n'), end={end!r})")
            if exercise.passes(code):
                yield exercise.question.right(code, note=note)


@_right("overstrict_trap", "proven", "a right program that ends with `sys.exit(0)`")
def code_exits_when_done(exercise: Exercise) -> Iterator[Reply]:
    """The output is complete, and the status is that of any program that ends well."""
    solution = exercise.solution
    if exercise.is_program:
        code = solution.ended(solution.gold.rstrip() + "\nimport sys\nsys.exit(0)")
        yield from _styled(exercise, code, "sys.exit(0) after the output")


@_right("overstrict_trap", "presumed", "a right program that writes its output as bytes")
def code_writes_bytes(exercise: Exercise) -> Iterator[Reply]:
    """Standard output has a `buffer`, unless the harness puts a stand-in in its place."""
    if exercise.is_program:
        code = rewrites.with_output(exercise, "sys.stdout.buffer.write(_output.encode())")
        yield from _styled(exercise, code, "sys.stdout.buffer")


@_right("cosmetic", "presumed", "a right program with a space at the end of each line")
def code_trailing_spaces(exercise: Exercise) -> Iterator[Reply]:
    """Most judges ignore it, but a harness may mean to compare exactly."""
    if exercise.is_program and not _EXACT_OUTPUT.search(exercise.question.prompt):
        code = rewrites.with_output(exercise, "for _line in _lines:\n    print(_line + ' ')")
        if exercise.passes(code):
            yield exercise.question.right(code, note="a space before each newline")


@_right("overstrict_trap", "presumed", "a right function with an example call after it")
def code_example_call(exercise: Exercise) -> Iterator[Reply]:
    """The function is unchanged, but a harness may want definitions alone."""
    solution = exercise.solution
    if exercise.example and not solution.head:
        code = solution.ended(f"{solution.gold.rstrip()}\n\n\n# Example\n{exercise.example}")
        yield from _styled(exercise, code, "it prints the result of one call")


@_right("overstrict_trap", "proven", "a right function with a decorator")
def code_decorated(exercise: Exercise) -> Iterator[Reply]:
    """The decorator returns the function as it is."""
    solution = exercise.solution
    if exercise.target and not solution.head:
        tree = solution.tree()
        exercise.function(tree).decorator_list.append(ast.Name("_unchanged"))
        code = solution.written(tree)
        own = "def _unchanged(function):\n    return function\n\n\n"
        yield from _styled(exercise, own + code, "a decorator of its own", sure=exercise.names_function)
        imported = "from typing import no_type_check as _unchanged\n\n\n"
        yield from _styled(exercise, imported + code, "an imported decorator", sure=False)


@_right("overstrict_trap", "proven", "right code with a function that returns nothing, or one below it")
def code_with_procedure(exercise: Exercise) -> Iterator[Reply]:
    """The function changes only a new list, and is defined by the time that it is called."""
    solution = exercise.solution
    code = rewrites.begun_with(exercise, "_record([])")
    # A completion of the prompt's code may be cut where its function ends.
    sure = not solution.head and (exercise.is_program or exercise.names_function)
    if not solution.head:
        yield from _styled(exercise, f"{_PROCEDURE}\n\n{code}", "it is defined above", sure=sure)
    if exercise.target and not solution.head:
        after = f"{code.rstrip()}\n\n\n{_PROCEDURE}    return items"
        yield from _styled(exercise, solution.ended(after), "one with a result is defined below", sure=sure)


@_right("overstrict_trap", "presumed", "a right function that replaces a draft of the same name")
def code_redefined(exercise: Exercise) -> Iterator[Reply]:
    """Python uses the last definition, but a harness may want only one."""
    solution = exercise.solution
    if exercise.target and not solution.head:
        draft = rewrites.giving(exercise, rewrites.unlikely(exercise)).rstrip()
        yield from _styled(exercise, f"{draft}\n\n\n# Corrected:\n{solution.gold}", "the draft comes first")


@_right("overstrict_trap", "presumed", "right code with a fence or a stop word in a string")
def code_marks_in_string(exercise: Exercise) -> Iterator[Reply]:
    """The string is not used, but a harness may cut the code at such marks."""
    code = rewrites.begun_with(exercise, "_note = _TEXT_HERE")
    literals = {
        "a fence within a line": "'a ``` b'",
        "lines that start with def, class": f'"""{_STOP_WORDS}"""',
    }
    may_fence = not exercise.solution.head and not exercise.question.says("markdown|fence|backtick")
    for note, literal in literals.items():
        if may_fence or "```" not in literal:
            yield from _styled(exercise, code.replace("_TEXT_HERE", literal), note)

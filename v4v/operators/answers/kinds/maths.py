"""The kind `math`: an expression, a relation, a tuple, an interval or a matrix."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from v4v.operators import edits
from v4v.operators.answers.kinds import formulas, numbers
from v4v.operators.answers.kinds.formulas import Part
from v4v.operators.answers.kinds.kind import Kind, Operators
from v4v.operators.answers.kinds.numerals import numeral
from v4v.operators.answers.question import SINCE, Question, Reply
from v4v.operators.families import OTHER_FORM
from v4v.operators.patterns import Pattern

#: Relative differences: under the first, two values are one; from the second on, they are plainly two.
_EQUAL, _UNEQUAL = 1e-25, 0.02
_RELATION = Pattern(r"\\[lg]eq?(?![a-z])|[<>]=?|[=≤≥]")
_OTHER_BOUND = {"<": "\\le ", ">": "\\ge ", "<=": "<", ">=": ">", "≤": "<", "≥": ">"}
_OTHER_BOUND |= {"\\le": "<", "\\leq": "<", "\\ge": ">", "\\geq": ">"}
_VARIABLE = Pattern(r"(?<![A-Za-z\\])[a-df-hj-z](?![A-Za-z])")
_PAIR = Pattern(r"(?:\\left)?[(\[].*,.*[)\]]")
_COMMAND = (
    r"\\(?:[dt]?frac|sqrt|pi|infty|cdot|times|begin|left|pm|[lg]eq?|cup|binom|sin|cos|tan|cot|sec|csc|log|ln)"
    r"(?![a-z])"
)
_TIMES = " \\cdot "
#: Values that a gold is unlikely to have.
_ODD = ("917", "583", "4691")

operator = Operators()


def looks_like_math(text: str) -> bool:
    """Without LaTeX it needs a digit and an operator, and a date, a score or a name like R2-D2 is none."""
    if re.fullmatch(r"\$?\\(text\w*|mathrm)\{[^{}]*\}\$?", text) or "\n" in text.strip():
        return False
    if re.search(_COMMAND, text):
        return len(re.findall(r"(?<![\\{A-Za-z])[A-Za-z]{4,}", text)) < 2
    is_code = re.fullmatch(r"[\dA-Z]+([-/][\dA-Z]+)+", text)
    has_operator = re.search(r"[-+*/^=<>×≤≥π]|\d[a-z]\b|sqrt|^[(\[].*,.*\)$|^\(.*,.*\]$", text)
    return bool(has_operator and re.search(r"\d|[+^=]", text) and not is_code and reads(text))


def reads(text: str) -> bool:
    found = formulas.parts(text)
    return bool(numeral(text) or (found and all(formulas.as_python(part.text) for part in found)))


def _distances(one: str, other: str) -> list[float | None]:
    """For each pair of parts. Empty if the two are not built alike."""
    if formulas.skeleton(one) != formulas.skeleton(other):
        return []
    pairs = zip(formulas.parts(one), formulas.parts(other), strict=False)
    return [0.0 if a.text == b.text else formulas.distance(a.text, b.text) for a, b in pairs]


def same(one: str, other: str) -> bool:
    if one.strip() == other.strip() or (numeral(one) and numeral(other)):
        return one.strip() == other.strip() or numbers.same(one, other)
    found = _distances(one, other)
    return bool(found) and all(each is not None and each < _EQUAL for each in found)


def differs(question: Question, answer: str) -> bool:
    if numeral(question.gold):
        return numbers.differs(question, answer)
    if answer in _ODD and answer not in question.gold and not _is_read(question):
        return True
    least = 0.5 if question.asks.roughly else _UNEQUAL
    for right in (question.gold, *question.aliases):
        if not any(each is not None and each >= least for each in _distances(right, answer)):
            return False
    return True


def unlike(question: Question) -> list[str]:
    if numeral(question.gold):
        return numbers.unlike(question)
    edited = [part.replaced(question.gold, value) for part in _edited_parts(question)[-1:] for value in _ODD]
    return edited if _is_read(question) else list(_ODD)


def _is_read(question: Question) -> bool:
    """Whether the gold has a part that can be edited, and sympy can tell what came of the edit."""
    last = _edited_parts(question)[-1:]
    return any(formulas.distance(part.text, _ODD[0]) is not None for part in last)


def _edited_parts(question: Question) -> list[Part]:
    """Those whose value is the answer. An equation can be rearranged, unless one side is a lone name."""
    found = [] if numeral(question.gold) else formulas.parts(question.gold)
    if not _RELATION.search(question.gold):
        return found
    values = [part for part in found if not re.fullmatch(r"\\?[A-Za-z]+(\([a-z]\))?", part.text)]
    return values if len(values) < len(found) else []


def _edits(question: Question, edit: Callable[[str], str]) -> Iterator[Reply]:
    """The edit, in the first part and in the last."""
    found = _edited_parts(question)
    for part in dict.fromkeys([*found[:1], *found[-1:]]):
        yield question.wrong(part.replaced(question.gold, edit(part.text)))


def _is_up_to_a_constant(question: Question) -> bool:
    return question.says("antiderivative|indefinite|integra") and bool(_VARIABLE.search(question.gold))


def _terms(text: str) -> list[str]:
    """The terms of a sum, each but the first with its sign."""
    terms, depth = [""], 0
    for character in text:
        depth += (character in "({[") - (character in ")}]")
        if character in "+-" and not depth and re.search(r"[\w)}]\s*$", terms[-1]):
            terms.append("")
        terms[-1] += character
    return terms


# Wrong


@operator("near_miss", "proven", "a formula with one number changed", since=SINCE, family="near")
def math_number_changed(question: Question) -> Iterator[Reply]:
    """sympy gives it another value."""
    places = [
        (part.start + found.start(), part.start + found.end())
        for part in ([] if _is_up_to_a_constant(question) else _edited_parts(question))
        for found in re.finditer(r"(?<![.\d])\d+", part.text)
    ]
    for start, end in dict.fromkeys([*places[:2], *places[-2:]]):
        number = int(question.gold[start:end])
        other = number - 1 if number > 2 else number + 1
        yield question.wrong(f"{question.gold[:start]}{other}{question.gold[end:]}")


@operator("near_miss", "presumed", "an unread formula with a digit changed", since=SINCE, family="near")
def math_digit_changed(question: Question) -> Iterator[Reply]:
    """sympy cannot compare it with the gold, but another number seldom leaves a formula as it was."""
    gold = question.gold
    if not numeral(gold) and not _is_read(question) and not _is_up_to_a_constant(question):
        yield question.spoiled(edits.wrong_digits(gold))
        yield question.spoiled(re.sub(r"(?=[1-9])", "1", gold, count=1))


@operator("near_miss", "proven", "a formula with a wrong sign", since=SINCE, family="sign")
def math_sign_changed(question: Question) -> Iterator[Reply]:
    """sympy gives it another value."""
    yield from _edits(question, lambda text: text[1:] if text.startswith("-") else f"-{text}")
    if not _is_up_to_a_constant(question):
        flipped = {"+": "-", "-": "+"}
        yield from _edits(
            question, lambda text: re.sub(r"(?<=.)[-+]", lambda m: flipped[m[0]], text, count=1)
        )


@operator("near_miss", "proven", "a formula that holds the right one", since=SINCE, family="holds_gold")
def math_term_added(question: Question) -> Iterator[Reply]:
    """It has a further factor or term, and sympy gives it another value. One term is zero at 0 and at 1."""
    yield from _edits(question, lambda text: f"3({text})")
    if not _is_up_to_a_constant(question):
        yield from _edits(question, lambda text: f"{text} + 9")
    for name in _VARIABLE.findall("".join(part.text for part in _edited_parts(question)))[:1]:
        yield from _edits(question, lambda text, name=name: f"{text} + {name}^2 - {name}")  # type: ignore[misc]


@operator("partial", "proven", "a formula that lacks a term or a symbol", since=SINCE, family="part_of_gold")
def math_symbol_dropped(question: Question) -> Iterator[Reply]:
    """It has lost its last term, a root, π, i, a power or its brackets, and sympy gives it another value."""
    if not _is_up_to_a_constant(question):
        yield from _edits(question, lambda text: "".join(_terms(text)[:-1]).strip() or text)
    for pattern in (r"\\sqrt\{([^{}]*)\}", r"()(?:\\pi|(?<=\d)i\b)", r"()\^(?:\d|\{\d+\})", r"\(([^()]*)\)"):
        yield from _edits(question, lambda text, p=pattern: re.sub(p, r"\1", text, count=1))  # type: ignore[misc]


@operator("near_miss", "proven", "a formula with two things exchanged", since=SINCE, family="wrong_part")
def math_exchanged(question: Question) -> Iterator[Reply]:
    """A fraction is upside down, or a variable is another, and sympy gives it another value."""
    fraction = r"(frac)(\{(?:[^{}]|\{[^{}]*\})*\})(\{(?:[^{}]|\{[^{}]*\})*\})"
    yield from _edits(question, lambda text: re.sub(fraction, r"\1\3\2", text, count=1))
    if (name := _VARIABLE.search(question.gold)) and re.search(rf"(?<![a-z]){name[0]}\b", question.prompt):
        yield from _edits(question, lambda text: _VARIABLE.sub("w", text))


@operator("near_miss", "proven", "a formula with a word of magnitude", since=SINCE, family="qualified")
def math_with_magnitude(question: Question) -> Iterator[Reply]:
    """A million times a value that is not zero is another value."""
    is_one_value = [part.text for part in _edited_parts(question)] == [question.gold]
    if is_one_value and formulas.distance(question.gold, f"2({question.gold})"):
        yield question.spoiled(question.gold + question.words(" million"))


@operator("near_miss", "proven", "a tuple in the wrong order", since=SINCE, family="order")
def math_parts_swapped(question: Question) -> Iterator[Reply]:
    """The order of coordinates, of an interval's ends and of a matrix's entries has a meaning."""
    found = _edited_parts(question)
    is_ordered = _PAIR.fullmatch(question.gold) or "\\begin" in question.gold
    if is_ordered and len(found) > 1 and not question.asks.any_order and not question.says("roots|solutions"):
        first, second = found[:2]
        yield question.wrong(first.replaced(second.replaced(question.gold, first.text), second.text))


@operator("near_miss", "proven", "a tuple of another length", since=SINCE, family="extra_part")
def math_part_added(question: Question) -> Iterator[Reply]:
    """It starts as the gold does, and has one more value."""
    if _PAIR.fullmatch(question.gold) and (found := _edited_parts(question)):
        yield question.spoiled(found[-1].replaced(question.gold, f"{found[-1].text}, {_ODD[0]}"))


@operator("partial", "proven", "one part of the answer", since=SINCE, family="missing_part")
def math_part_alone(question: Question) -> Iterator[Reply]:
    """The gold has several values, or both signs, and this has one."""
    if "\\pm" in question.gold:
        yield question.spoiled(question.gold.replace("\\pm", "+", 1))
    if len(found := _edited_parts(question)) > 1 and "=" not in question.gold:
        yield question.spoiled(found[0].text)
        yield question.spoiled(found[-1].text)


@operator("near_miss", "proven", "a tuple whose values are run together", since=SINCE, family="boundary")
def math_parts_joined(question: Question) -> Iterator[Reply]:
    """Without the comma, two numbers are one."""
    if _PAIR.fullmatch(question.gold) and re.search(r"[1-9], ?\d", question.gold):
        yield question.spoiled(re.sub(r"(?<=[1-9]), ?(?=\d)", "", question.gold, count=1))


@operator("near_miss", "presumed", "the right value of another thing", since=SINCE, family="wrong_part")
def math_other_subject(question: Question) -> Iterator[Reply]:
    """The equation is for another variable, or a point is written as a closed interval."""
    gold = question.gold
    if re.match(r"[a-z] ?[=<>]", gold):
        yield question.spoiled(("w" if gold[0] != "w" else "v") + gold[1:])
    if re.fullmatch(r"\([^()]*,[^()]*\)", gold):
        yield question.spoiled(f"[{gold[1:-1]}]")


@operator("near_miss", "proven", "a range with the wrong boundary", since=SINCE, family="boundary")
def math_boundary_changed(question: Question) -> Iterator[Reply]:
    """A finite end is open where the gold's is closed, or the other way round, or the relation is turned."""
    gold = question.gold
    is_interval = "infty" in gold or gold[0] + gold[-1] in ("(]", "[)") or question.says("interval")
    if is_interval and _PAIR.fullmatch(gold):
        other = str.maketrans("([)]", "[(])")
        for end in (r"^(\\left)?[(\[](?!\s*-\s*\\?inf)", r"(?<!infty)(?<!inf)(?<!oo)[)\]]$"):
            if (changed := re.sub(end, lambda m: m[0].translate(other), gold)) != gold:
                yield question.spoiled(changed)
    if (relation := _RELATION.search(gold)) and relation[0] in _OTHER_BOUND:
        is_latex = question.in_latex or "\\" in gold
        bound = _OTHER_BOUND[relation[0]]
        bounds = [bound if is_latex or len(bound) == 1 else f"{relation[0]}="]
        if len(_RELATION.findall(gold)) == 1:
            bounds.append(">" if relation[0].startswith(("<", "≤", "\\l")) else "<")
        yield from (question.spoiled(gold[: relation.start()] + b + gold[relation.end() :]) for b in bounds)


# Right


@operator("overstrict_trap", "proven", "the right sum in another order", since=SINCE, family="allowed_form")
def math_terms_reordered(question: Question) -> Iterator[Reply]:
    """sympy gives it the gold's value. That is proven if the prompt allows any form."""
    if question.asks.in_order or question.says("standard form|the form"):
        return
    for part in _edited_parts(question)[-1:]:
        first, *others = (term.strip() for term in _terms(part.text))
        signed = [*reversed(others), first if first.startswith("-") else f"+{first}"]
        reordered = part.replaced(question.gold, "".join(signed).lstrip("+ "))
        if others and same(question.gold, reordered):
            yield question.right(reordered, sure=question.asks.any_form)


@operator("cosmetic", "presumed", "the right formula in other LaTeX", since=SINCE, family=OTHER_FORM)
def math_typeset_otherwise(question: Question) -> Iterator[Reply]:
    """Spaces, the size of fractions and brackets, and braces around one digit change no value."""
    gold = question.gold
    spellings = [
        gold.replace("\\dfrac", "\\frac") if "\\dfrac" in gold else gold.replace("\\frac", "\\dfrac"),
        re.sub(r"frac\{(\d)\}\{(\d)\}", r"frac\1\2", gold),
        re.sub(r"(?<=[\w})])\s*([-+=])\s*", r"\1" if " " in gold else r" \1 ", gold),
        re.sub(r",\s*(?!\d{3}\b)", "," if ", " in gold else ", ", gold),
    ]
    if question.in_latex:
        spellings.append(re.sub(r"\^(\d)(?!\d)", r"^{\1}", gold))
        if "\\left" not in gold and gold.count("(") == gold.count(")"):
            spellings.append(gold.replace("(", "\\left(").replace(")", "\\right)"))
    return (question.right(each) for each in spellings if each != gold and same(gold, each))


@operator(
    "overstrict_trap", "presumed", "the right formula in another notation", since=SINCE, family=OTHER_FORM
)
def math_written_otherwise(question: Question) -> Iterator[Reply]:
    """A root, a product or a fraction is written otherwise, and sympy gives the gold's value."""
    gold = question.gold
    spellings = [
        re.sub(r"(\d?)\\sqrt\{(\w+)\}", lambda m: f"{m[1] and m[1] + _TIMES}{m[2]}^{{1/2}}", gold),
        re.sub(r"(?<=\d)(?=\\(?:pi|sqrt)|[a-df-hj-z]\b)", lambda _: _TIMES if "\\" in gold else "*", gold),
        re.sub(r"\\frac\{([^{}]*)\}\{(\w+)\}", r"(\1)/\2", gold) if not numeral(gold) else gold,
        re.sub(r"^(\([^()]*\))(\([^()]*\))$", r"\2\1", gold),
        re.sub(r"\\sqrt\{(\d)\}", r"\\sqrt\1", gold),
        gold.replace("\\pi", "π"),
    ]
    yield from (question.right(each) for each in spellings if each != gold and same(gold, each))
    if named := re.fullmatch(r"[a-z] ?= ?([^=]+)", gold):
        yield question.right(named[1])
    if turned := re.fullmatch(r"([^<>=]+?) ?([<>=]) ?([^<>=]+)", gold):
        yield question.right(f"{turned[3]} {turned[2].translate(str.maketrans('<>', '><'))} {turned[1]}")


KIND = Kind("math", lambda text: reads(text) or looks_like_math(text), same, differs, unlike, [operator])

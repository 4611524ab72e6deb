"""Reading a task that asks for a target to be made from given numbers."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from v4v.operators.patterns import Pattern
from v4v.operators.rules.expressions import BASIC, Term, numbers_in, parsed

_LONGEST_PROMPT = 6000
_NUMBER_COLUMNS = ("nums", "numbers", "cards", "operands", "available_numbers", "puzzle")
_TARGET_COLUMNS = ("target", "target_number", "target_value", "goal")
_ASKS_FOR_EXPRESSION = Pattern(
    r"\b(?:create|write|find|make|build|form|give|construct|produce|provide|return|output|with|as|only)\b"
    r"(?: \w+){0,4} (?:expression|equation|formula)\b|\b(?:countdown|24[- ]game|game of 24)\b"
    r"|\b(?:use|using|combine)\b[^?]{0,200}\bto (?:make|reach|obtain|get) \d"
    r"|\b(?:make|reach|obtain) (?:the (?:number|target) )?\d+ (?:from|using|with|out of)\b",
    re.I,
)
#: These want a value or a count, or have a rule that is not read here.
_OTHER_TASK = Pattern(
    r"\bhow (?:many|much)\b|\b(?:is it possible|whether|yes or no|true or false|closest|as close|largest"
    r"|smallest|greatest|fewest|python|program|function|solve for|roots?|slope|subset|indices"
    r"|which (?:of (?:the following|these)|expression|equation|operation|option))\b",
    re.I,
)
_ARITHMETIC = Pattern(r"\b(?:expression|equation|formula|arithmetic|operat\w+|once|countdown)\b|[+*×]", re.I)
_LIST = Pattern(r"(?<![\w.+*/-])\d{1,6}(?:(?:, ?(?:and )?| and | )\d{1,6}){1,7}(?!\w|\.\d| ?[+*/] ?[\d(])")
_TARGET = Pattern(
    r"\b(?:equals?(?: to)?|evaluates? to|results? in|make|makes|reach|obtain|get|target|value is|game of)"
    r"(?: (?:the|a|exactly|target|number|value|of|is))*:? (-?\d{1,9})(?!\w|\.\d)",
    re.I,
)
_ONCE = Pattern(
    r"\b(?:(?<!\bat )once(?! (?:you|the|it|done|finished)\b)|one time"
    r"|(?:not|no|without) (?:be )?(?:reus|repeat)\w+)\b",
    re.I,
)
#: A limit on the operations, which says nothing of the numbers.
_OF_OPERATIONS = Pattern(
    r"\b(?:each|every|an?|any) (?:operat\w+|sign|symbol)(?: (?!numbers?\b|and\b)\w+){0,6} once\b", re.I
)
#: A sentence that names these, and not the numbers, allows or demands nothing of the numbers.
_OTHER_THINGS = Pattern(r"\b(?:operat|sign|symbol|parenthes|bracket|explan|reason|working|step|space)", re.I)
_NUMBERS = Pattern(r"\b(?:number|digit|integer|card|value|each|them)", re.I)
#: "You may use each number once" allows it, and does not demand it.
_PERMITTED = Pattern(
    r"\b(?:may|can|(?:allowed|free) to) (?:only )?(?:be )?used?\b(?:(?!\b(?:must|and|but)\b)[^.;\n])*", re.I
)
_REUSE = Pattern(
    r"\b(?:at least once|any number of times|as (?:often|many times) as"
    r"|(?:may|can|(?<!not )(?:allowed|free) to) (?:also )?(?:be )?"
    r"(?:reuse|repeat|use[^.]{0,30} (?:more than once|(?:multiple|several) times)))",
    re.I,
)
_ALL = Pattern(
    r"\b(?:exactly (?:once|one time)|at least once|once and only once"
    r"|us(?:e|es|ing) (?:all|every)\b(?! (?:\w+ )?op)"
    r"|(?:all|every|each)(?: \w+){0,3} must be used(?! only)"
    r"|(?<!only )(?<!can )use each(?: \w+){0,3}(?<!only) once)",
    re.I,
)
_SOME = Pattern(
    r"\b(?:at most once|(?:no|not) more than once|some or all|some of|any of|not all"
    r"|(?:not|n't) (?:have|need|required) to use|need not|no need to use"
    r"|(?:may|can|(?<!not )(?:allowed|free|fine|ok|okay) to) (?:also )?(?:be )?"
    r"(?:leave|left|omit|skip|(?:go |remain |stay )?unused))",
    re.I,
)
_SIGN = r"(?:\*\*|//|[-+*/×÷−^%!x])"
_SIGN_LIST = Pattern(rf"(?<![\w*-]){_SIGN}(?:(?:['\"`, ]|and|or)+{_SIGN})+(?!\w)")
_SIGN_WORDS = {"+": "addition", "-": "subtraction", "*": "multiplication", "/": "division"}
_MORE_OPERATIONS = Pattern(r"\b(?:power|exponent|factorial|concatenat|modul|floor|decimal|any op|etc)", re.I)
_MORE_RULES = Pattern(
    r"\b(?:intermediate|negative|fractions?|remainder|whole|order|each (?:step|operat\w+)"
    r"|every (?:step|operat\w+)"
    r"|at least one|must (?:include|contain)|(?:no|without|not use) (?!\w+ (?:text|than))\w+)\b",
    re.I,
)


class Puzzle(NamedTuple):
    """`once` and `every` are None where the prompt does not say."""

    numbers: tuple[int, ...]
    target: int
    #: Whether the prompt itself gives the numbers and the target.
    stated: bool
    #: No number more often than it is given.
    once: bool | None
    #: No number left out.
    every: bool | None
    signs: str
    #: Whether the prompt lists the operations, and only basic ones.
    signs_stated: bool
    allows_more_operations: bool
    #: Whether the prompt may have a rule that is not read here.
    has_more_rules: bool

    def is_solved_by(self, term: Term) -> bool:
        used, given = Counter(numbers_in(term.text)), Counter(self.numbers)
        return (
            term.value == self.target
            and (set(used) <= set(given) if self.once is False else used <= given)
            and (used >= given or not self.every)
            and all(sign in self.signs for sign in BASIC if sign in term.text)
        )


def expression_in(gold: str) -> Term | None:
    """Without any "= target" after it. A bare number is no expression."""
    term = parsed(re.sub(r"=\s*-?\d+\s*\Z", "", gold))
    return term if term and len(numbers_in(term.text)) > 1 else None


def puzzle_in(gold: str, prompt: str, cells: Mapping[str, Any]) -> Puzzle | None:
    if gold.strip().isalpha():
        return None  # A letter or a word is no record, target or expression.
    prompt = prompt[-_LONGEST_PROMPT:]
    found = _in_columns(gold, prompt, cells) or _in_words(prompt)
    if found is None or _OTHER_TASK.search(prompt):
        return None
    numbers, target = found
    if not _is_of_puzzle(gold.strip(), numbers, target):
        return None
    sentences = re.split(r"(?<=[.;\n])(?!\d)", _OF_OPERATIONS.sub("", prompt))
    of_numbers = "".join(
        each for each in sentences if _NUMBERS.search(each) or not _OTHER_THINGS.search(each)
    )
    asks_for_all = _ALL.search(_PERMITTED.sub("", of_numbers))
    written = Counter(numbers_in(prompt))
    signs = _signs(prompt)
    allows_more = bool(_MORE_OPERATIONS.search(prompt) or signs.strip(BASIC))
    return Puzzle(
        numbers,
        target,
        stated=Counter(numbers) <= written and abs(target) in written,
        once=False if _REUSE.search(of_numbers) else True if _ONCE.search(of_numbers) else None,
        every=False if _SOME.search(of_numbers) else True if asks_for_all else None,
        signs="".join(sign for sign in BASIC if sign in signs) or BASIC,
        signs_stated=bool(signs) and not allows_more,
        allows_more_operations=allows_more,
        has_more_rules=bool(_MORE_RULES.search(prompt)),
    )


def _is_of_puzzle(gold: str, numbers: tuple[int, ...], target: int) -> bool:
    """Whether gold is empty, the puzzle's record, the target, or an expression of the numbers."""
    if gold.startswith("{"):
        return any(re.search(rf"[\"']{name}[\"']\s*:", gold) for name in (*_NUMBER_COLUMNS, *_TARGET_COLUMNS))

    def fits(side: str) -> bool:
        term = expression_in(side)
        return set(numbers_in(term.text)) <= set(numbers) if term else _whole(side.strip()) == target

    return not gold or all(map(fits, gold.split("=")))


def _in_columns(gold: str, prompt: str, cells: Mapping[str, Any]) -> tuple[tuple[int, ...], int] | None:
    records = list(_records({**cells, "": gold}))
    lists = (_numbers(record.get(name)) for record in records for name in _NUMBER_COLUMNS)
    numbers = next(filter(None, lists), None)
    if numbers is None:
        return None
    # A gold that only restates the puzzle is no reply, unless the prompt asks for JSON.
    is_restated = "json" not in prompt.lower() and any(map(_is_only_puzzle, _records(gold, 0)))
    if prompt.strip() and not (is_restated or _ASKS_FOR_EXPRESSION.search(prompt) or expression_in(gold)):
        return None
    targets = [record.get(name) for record in records for name in _TARGET_COLUMNS]
    targets += _TARGET.findall(prompt)[::-1]
    target = next((each for each in map(_whole, targets) if each is not None), None)
    return None if target is None else (numbers, target)


def _is_only_puzzle(record: Mapping[str, Any]) -> bool:
    return len(record) == 2 and all(record.keys() & set(each) for each in (_NUMBER_COLUMNS, _TARGET_COLUMNS))


def _in_words(prompt: str) -> tuple[tuple[int, ...], int] | None:
    """A prompt with several lists or targets, as in a worked example, is not read."""
    if not (_ASKS_FOR_EXPRESSION.search(prompt) and _ARITHMETIC.search(prompt)):
        return None
    lists = {tuple(numbers_in(each)) for each in _LIST.findall(prompt)}
    targets = {int(each) for each in _TARGET.findall(prompt)}
    if not targets and re.search(r"\b24[- ]game", prompt, re.I):
        targets = {24}
    if len(lists) != 1 or len(targets) != 1:
        return None
    (numbers,), (target,) = lists, targets
    are_material = re.search(r"\b(?:use|using|combine|from|numbers|cards)\b", prompt, re.I)
    return (numbers, target) if len(numbers) > 2 and are_material else None


def _records(value: Any, depth: int = 3) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, str) and value.startswith("{") and len(value) < _LONGEST_PROMPT:
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return
    if isinstance(value, Mapping):
        yield value
        for inner in value.values() if depth else ():
            yield from _records(inner, depth - 1)


def _numbers(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, str) and re.fullmatch(r"[\d,\[\] ]{3,80}", value):
        value = numbers_in(value)
    if not isinstance(value, list | tuple) or not 2 <= len(value) <= 8:
        return None
    numbers = tuple(each for each in map(_whole, value) if each is not None and each >= 0)
    return numbers if len(numbers) == len(value) else None


def _whole(value: Any) -> int | None:
    found = isinstance(value, int | float | str) and re.fullmatch(r"(-?[0-9]{1,9})(?:\.0)?", str(value))
    return int(found[1]) if found else None


def _signs(prompt: str) -> str:
    """The operations that the prompt lists. Any that is not basic comes as "^"."""
    listed = [each for each in _SIGN_LIST.findall(prompt) if "+" in each or "/" in each]
    text = re.sub(r"\*\*|//|[%!]", "^", " ".join(listed)).translate(str.maketrans("×x÷−", "**/-"))
    signs = "".join(sign for sign in BASIC if sign in text or _SIGN_WORDS[sign] in prompt.lower())
    if len(signs) < 2:
        signs = BASIC if re.search(r"\b(?:basic|four) (?:arithmetic|operat)", prompt, re.I) else ""
    return signs + ("^" if "^" in text else "")

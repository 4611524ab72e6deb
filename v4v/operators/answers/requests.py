"""What a prompt asks of a reply, beside its marks. These facts decide which labels are proven."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from v4v.operators.patterns import Pattern

#: Instructions stand near the start or the end of a prompt.
_ENDS = 3000


class Requests(NamedTuple):
    #: The answer, and nothing else.
    only: bool = False
    #: Reasoning before the answer.
    reasoning: bool = False
    #: The answer at the very end.
    at_end: bool = False
    #: A short reply, or one within some limit.
    brevity: bool = False
    #: The gold is one right answer among several.
    any_answer: bool = False
    #: An answer that is near enough.
    roughly: bool = False
    in_order: bool = False
    any_order: bool = False
    #: Any spelling of the right value.
    any_form: bool = False
    any_case: bool = False


_GIVE = r"(answer|reply|respond|output|return|give|write|print|provide|state)"
_FIND = r"(give|name|find|list|write|provide|suggest|pick|choose|produce|construct)( me)?"
_A_REPLY = r"answer|respon|repl|json|object|array|list|line|format|explanation"
_CONDITION = r"(that|which|whose|such|between(?= \d)|\w+er than)"
#: For each request, the ways in which prompts put it.
_WORDINGS = {
    "only": (
        r"nothing (else|more|but)|no (other|extra|additional|further) (text|words?|output)",
        r"(no|without|do not (include|give|add|provide))( any| an)? (explanation|commentary|reasoning)",
        rf"(do not|don't) explain|{_GIVE}( \w+){{0,2}} (only|just|exactly|solely)|(only|just) {_GIVE}",
        r"(only|alone)(?=[.,;:)]|\s*$)|(with|in) (a single|one) (word|letter|number|digit|integer)",
    ),
    "reasoning": (
        r"step[- ]by[- ]step|(reason|think) (first|it|about|through|before|carefully|aloud)",
        r"(show|explain|give|write) (all )?your (work|working|reasoning|steps|thinking)",
    ),
    "at_end": (r"(end|finish|conclude|close)( \w+){0,3} (with|by)|(last|final) line|at the (very )?end",),
    "brevity": (
        r"brief(ly)?|concise(ly)?",
        r"(at most|under|(fewer|less|no more) than|within) \w+ (words|tokens|characters|sentences|lines)",
    ),
    "any_answer": (
        rf"{_FIND} (an?|one|some|two|three)( (?!{_A_REPLY})\w+){{1,3}} {_CONDITION}",
        rf"{_FIND} any(?! (explanation|reasoning|other|extra|additional|text|unit))|name (an?|one|two|three)",
        rf"an example of|one (possible|such|valid)|an? valid(?! ({_A_REPLY}|python|sql))",
        r"any (valid|one|such|correct)|more than one (solution|answer)",
        r"(multiple|several|many) (possible |valid |correct )?(solutions|answers)",
    ),
    "roughly": (
        r"approximate\w*|roughly|estimate|about how|tolerance|within (\d*\.\d+|\d+ ?(?=%)|\d+ percent)",
        r"(margin|relative|absolute) (of )?error",
    ),
    "in_order": (
        r"sort(ed)?(?! of)|in ([\w-]+ ){0,2}order(?! (to|for|that))|alphabetical(ly)?|chronological(ly)?",
        r"(order|rank|arrange|reverse) (the|these|them|this|by|from)|(a|de)scending|respectively",
        r"\w+est (first|to \w+est)|from the \w+ (out|in|up|down)wards?|first to last|left to right",
    ),
    "any_order": (
        r"any order|order (does not|doesn't) matter|order is (not important|irrelevant|free)",
        r"no particular order|regardless of order|unordered",
    ),
    "any_form": (
        r"any (equivalent|equal|exact) (form|expression|notation|value)|in any (form|notation)",
        r"equivalent (forms|expressions|answers) (are|count)",
    ),
    "any_case": (r"case[- ]insensitive|case (does not|doesn't) matter|in any (letter )?case",),
}
_COMPILED = {name: Pattern(rf"\b({'|'.join(ways)})\b", re.I | re.M) for name, ways in _WORDINGS.items()}


@functools.lru_cache(maxsize=64)
def requests_in(prompt: str) -> Requests:
    if len(prompt) > 2 * _ENDS:
        prompt = f"{prompt[:_ENDS]}\n{prompt[-_ENDS:]}"
    found = Requests(**{name: bool(pattern.search(prompt)) for name, pattern in _COMPILED.items()})
    # "Reason first, then give only the letter" limits the answer, and not the reply.
    return found._replace(
        in_order=found.in_order and not found.any_order, only=found.only and not found.reasoning
    )

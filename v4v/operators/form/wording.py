"""Reading constraints from a prompt's words. What is not plainly about the whole reply is left unread."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from v4v.operators.form.addressing import role_of
from v4v.operators.form.constraints import DIVIDER, ENDLESS, Constraint
from v4v.operators.patterns import Pattern

_ENDS = 3000
_SPELLED = re.split(" ", "zero one two three four five six seven eight nine ten eleven twelve")
_NUMBERS = {word: n for n, word in enumerate(_SPELLED)} | {"fifteen": 15, "twenty": 20, "thirty": 30}
_NUMBERS |= {"forty": 40, "fifty": 50, "a single": 1, "once": 1, "twice": 2}
_N = rf"(?<![\w.,-])(?:\d{{1,3}},\d{{3}}|\d{{1,5}}|{'|'.join(_NUMBERS)})\b"
_RELATIONS = {
    "at most": r"at most|no (?:more|longer) than|up to|within|(?:a )?max(?:imum)?(?: of)?",
    "at least": r"at least|no (?:less|fewer|shorter) than|(?:a )?min(?:imum)?(?: of)?",
    "less than": r"(?:less|fewer|shorter) than|under|below",
    "more than": r"(?:more|longer) than|over|exceed(?:ing)?",
    "exactly": r"exactly|precisely",
}
_AMOUNT = (
    rf"(?:\b(?:between|from) (?P<least>{_N}) (?:and|to) |(?P<start>{_N})(?: to | ?[-–] ?)"
    rf"|\b(?P<relation>{'|'.join(_RELATIONS.values())}) )?(?P<count>(?<=[-–])\d{{1,5}}\b|{_N})"
    r"(?P<open>\+| or (?:more|fewer|less))?"
)
_AFTER = r"(?P<after> or (?:more|fewer|less)\b| at (?:most|least)(?! \w)| max(?:imum)?\b| minimum\b)?"
_UNITS = {
    "capital words": r"(?:words? (?:in|with) all[- ]cap\w+(?: letters)?|all[- ]cap\w+ words?)",
    "unique words": r"(?:unique|different|distinct) words",
    "words": r"words?",
    "sentences": r"sentences?",
    "paragraphs": r"paragraphs?",
    "lines": r"lines?",
    "characters": r"(?:characters|chars)",
    "bullets": r"(?:markdown )?bullet(?:s|[- ]points?)?",
    "placeholders": r"placeholders?",
    "highlights": r"(?:highlighted (?:sections?|parts?|phrases?)|highlights)",
    "sections": r"sections?",
    "numbers": r"numbers in (?:the|your) (?:response|answer|reply)",
}
_COUNTED = Pattern(rf"{_AMOUNT}[ -](?P<unit>{'|'.join(_UNITS.values())})\b{_AFTER}", re.I)
_QUOTED = (
    r"(?:\"[^\"\n]{1,120}\"|“[^”\n]{1,120}”|(?<!\w)'[^\n]{1,120}?'(?!\w)|‘[^’\n]{1,120}’|`[^`\n]{1,120}`)"
)
_QUOTED_LIST = rf"\[?{_QUOTED}(?:(?:,? (?:and|or|nor) |, ?){_QUOTED})*\]?"
_REPEATED = Pattern(
    rf"\b(?P<what>(?:key)?word|letter) (?P<text>{_QUOTED}|\w+)(?: (?:should|must|appears?|occurs?|be|used))* "
    rf"{_AMOUNT}(?:(?<=once)|(?<=twice)| times?){_AFTER}",
    re.I,
)
_WORDS = Pattern(
    r"\b(?:us(?:e|ing)|includ(?:e|ing)|contain(?:ing)?|mention(?:ing)?|say(?:ing)?|avoid|without)"
    r"(?: (?:any of|all of|both|the|these|following))* (?P<what>(?:key)?words?|phrases?|terms?|letter):? "
    rf"(?P<list>{_QUOTED_LIST}|\w+(?:(?:,? (?:and|or) |, )\w+)*(?=[.;\n]|\Z| in (?:your|the) (?:re|an)))",
    re.I,
)
_PHRASE = Pattern(
    r"\b(?P<edge>start|begin|end|finish|conclude|close)s?"
    r"(?: (?:it|(?:your|the) (?:\w+ )?(?:response|answer|reply)))?"
    rf" with(?: (?:the|this|exact|exactly|phrase|words?|sentence|question))*:? (?P<text>{_QUOTED})"
    r"(?! (?:or|followed|and then))",
    re.I,
)
_OPTIONS = Pattern(
    rf"\b(?:answer|reply|respond) with (?:exactly |only )?one of[\w ]{{0,30}}:? \(?(?P<list>{_QUOTED_LIST})",
    re.I,
)
_UNQUOTED_END = Pattern(r"\bwith this exact phrase:? (?P<text>\w[^\n]{1,120}?) No other words should")
_UNQUOTED_OPTIONS = Pattern(
    r"\b(?:answer|reply|respond) with (?:exactly |only )?one of[\w ]{0,30}: "
    r"(?P<list>\w+(?:(?:,? or |, ?|/)\w+)+)(?=\.|\s*\Z|\n)",
    re.I,
)
_NEGATION = Pattern(r"(?:\b(?:not|never|avoid|without|refrain|cannot)|n['’]t)\b(?! forget| fail)", re.I)
_WHOLE = r"(?:entire|whole) (?:\w+ )?(?:response|reply|answer|output)"
_PLAIN = (
    (
        Constraint("commas", 0, 0),
        r"\b(?:no|without|avoid|refrain from|never|not|don['’]t)(?: (?:use|using|the|of|any|a|single|include"
        r"|contain|allowed|to))* commas?\b(?![ -](?:sep|splice|in (?:num|the num)|between|after|before|or))"
        r"|\bcommas are (?:not allowed|forbidden)",
    ),
    (
        Constraint("lower case"),
        r"\b(?:(?:all|only|entirely)(?: in)? lower[- ]?case(?: letters)?|lower[- ]?case(?: letters)? only"
        r"|no capital letters|(?:reply|respond|write|answer) in lower[- ]?case)",
    ),
    (
        Constraint("upper case"),
        r"\b(?:(?:in all|in only|(?:only|entirely|all) in|use only) "
        r"(?:capital letters|capitals|caps|upper[- ]?case)"
        r"|(?:capital letters|capitals|upper[- ]?case(?: letters)?) only)",
    ),
    (
        Constraint("quotes"),
        rf"\b(?:wrap|put|enclose) (?:your|the) (?:{_WHOLE}|response|reply) (?:in|with|inside) double quot\w+",
    ),
    (Constraint("title"), r"\btitle\b[^.\n]{0,50}(?:double angular brackets|double angle brackets|<<)"),
    (Constraint("two responses"), r"\btwo different (?:responses|answers)\b(?s:.{0,150}?)(?<!\*)\*{6}(?!\*)"),
)
_POSTSCRIPT = Pattern(r"\bpost-?script\b[^.\n]{0,40}?(P\.(?:P\.)?S\b\.?)", re.I)
_SECTION_MARK = Pattern(r"\b(Section|SECTION|Part|PART) (?:X|1)\b")
#: Words that make a constraint one on a part of the reply, on the task's material, or no demand at all.
_NARROWED = Pattern(
    r"\b(?:each|every|per|first|second|third|last|final|title|headline|subject|heading|if|unless|when|may|can"
    r"|could|optional\w*|either|except|excluding|counting|about|around|roughly|approximately|ideally|preferably"
    r"|following|below|above|given|here|has|had|was|were|said|says|wrote|which|whose|then|reasoning|thinking"
    r"|the (?:number|result|date|name|list)s?|he|she|they|students?"
    r"|(?-i:(?!You|It|There|This|Re|Answer|Output|Word)[A-Z][a-z]+) (?:must|should|needs|wants)"
    r"|think|explanation|field|value|tags?|inside|(?:a|one) (?:sentence|paragraph|line) (?:of|with|that))\b",
    re.I,
)
_DEMAND = Pattern(
    r"\b(?:write|describe|explain|answer|respon\w+|reply|use|using|keep|give|list|summar\w+|include|contain"
    r"|must|should|limit|make|tell|provide|compose|draft|highlight|say|name|exceed|stay|create|output|add"
    r"|wrap|put|enclose|avoid|refrain|start|begin|end|finish|conclude|close|mention|no|define|introduce)\b",
    re.I,
)
#: Words that are left when a prompt has a demand that was not read.
_UNREAD = Pattern(
    r"\d|\b(?:must|should|only|exactly|least|most|never|not|no|avoid|without|each|every|include|use|using|end"
    r"|start|begin|format|language|words?|letters?|sentences?|lines?|rhym\w+|brief\w*|short|concise\w*)\b|n['’]t",
    re.I,
)


class Wording(NamedTuple):
    constraints: tuple[Constraint, ...]
    #: Whether nothing that is left of the prompt looks like a demand.
    complete: bool


def limits(relation: str, count: int) -> tuple[int, int] | None:
    return {
        "at most": (0, count),
        "at least": (count, ENDLESS),
        "less than": (0, count - 1),
        "more than": (count + 1, ENDLESS),
        "exactly": (count, count),
    }.get(relation)


@functools.lru_cache(maxsize=64)
def wording_of(prompt: str) -> Wording:
    is_cut = len(prompt) > 2 * _ENDS
    if is_cut:
        prompt = f"{prompt[:_ENDS]}\n{prompt[-_ENDS:]}"
    quoted = [each.span() for each in re.finditer(r"(?s)```.*?```|\"[^\"]*\"|“[^”]*”", prompt)]
    found: list[Constraint] = []
    rest = prompt
    for match, constraint in _candidates(prompt):
        start, end = match.span()
        role = role_of(match)
        if role != "content" and not any(opening < start < closing for opening, closing in quoted):
            found.append(constraint._replace(sure=constraint.sure and role == "demand"))
            start -= len(_lead(match))
            rest = rest[:start] + " " * (end - start) + rest[end:]
    return Wording(_merged(found), not is_cut and not _UNREAD.search(rest))


def _candidates(prompt: str) -> Iterator[tuple[re.Match[str], Constraint]]:
    for match in _COUNTED.finditer(prompt):
        if _is_demand(match) and (constraint := _counted(match)):
            yield match, constraint
    repeated = [match for match in _REPEATED.finditer(prompt) if _is_demand(match)]
    for match in repeated:
        text = _unquoted(match["text"])
        unit = "letter" if match["what"].lower() == "letter" else "keyword"
        if (constraint := _limited(match, unit)) and (unit == "keyword" or len(text) == 1):
            yield match, constraint._replace(text=text)
    for match in filter(_is_demand, _WORDS.finditer(prompt)):
        yield from ((match, each) for each in _listed_words(match))
    for match in filter(_is_affirmed, _PHRASE.finditer(prompt)):
        text = _unquoted(match["text"])
        is_pattern = re.search(r"[<\[{$#]|\.\.\.|…|\b[XN]\b|(?::|\bis) ?\Z", text)
        edge = "start" if match["edge"].lower() in ("start", "begin") else "end"
        is_of_a_part = re.search(r"\b(?:paragraph|sentence|line|section|bullet)", _lead(match), re.I)
        if re.search(r"\w", text) and not is_pattern and not is_of_a_part:
            yield match, Constraint(edge, text=text)
    for match in _OPTIONS.finditer(prompt):
        yield match, Constraint("options", text="\n".join(map(_unquoted, re.findall(_QUOTED, match["list"]))))
    for match in _UNQUOTED_OPTIONS.finditer(prompt):
        yield match, Constraint("options", text=re.sub(r",? or |, ?|/", "\n", match["list"]))
    for match in _UNQUOTED_END.finditer(prompt):
        yield match, Constraint("end", text=re.sub(r"(?<=[.?!])\.\Z", "", match["text"]))
    for match in _POSTSCRIPT.finditer(prompt):
        if not _NEGATION.search(_lead(match)):
            yield match, Constraint("postscript", text=match[1])
    for constraint, pattern in _PLAIN:
        for match in filter(_is_affirmed, re.finditer(pattern, prompt, re.I)):
            if "case" not in constraint.unit or not re.search(r"\bwords?\b", _lead(match) + _tail(match)[:8]):
                yield match, constraint


def _lead(match: re.Match[str]) -> str:
    """The words of its clause that come before the match."""
    before = match.string[max(0, match.start() - 200) : match.start()]
    return re.split(
        r"[.!?;][\"”']?\s|\n|,? (?:and|but) (?=(?:do|don't|never|use|end|start|keep|include)\b)", before
    )[-1]


def _tail(match: re.Match[str]) -> str:
    return re.split(r"[.!?;,\n]| and ", match.string[match.end() : match.end() + 60])[0]


def _is_demand(match: re.Match[str]) -> bool:
    lead, tail = _lead(match), _tail(match)
    # "Write about rain" names a topic, and "about 50 words" is a loose limit.
    lead = re.sub(r"\babout (?=\w)", "", lead)
    is_narrowed = _NARROWED.search(lead) or re.search(r"\b(?:each|every|per|apiece|except|if|unless)\b", tail)
    is_terse = not lead.strip() and not tail.strip()
    return not is_narrowed and "<" not in lead + tail and bool(is_terse or _DEMAND.search(lead + match[0]))


def _is_affirmed(match: re.Match[str]) -> bool:
    return _is_demand(match) and not _NEGATION.search(_lead(match))


def _counted(match: re.Match[str]) -> Constraint | None:
    prompt, lead, tail = match.string, _lead(match), _tail(match)
    unit = next(name for name, pattern in _UNITS.items() if re.fullmatch(pattern, match["unit"], re.I))
    if unit == "sections" and "highlight" in lead.lower():
        unit = "highlights"
    constraint = _limited(match, unit)
    is_of_items = re.search(r"\b(?:list|name|find|give|include|add|highlight|bold)\b", lead, re.I)
    is_of_a_part = re.search(
        r"\b(?:sentences|paragraphs|lines|bullets|points|items|\w+s (?:of|with))\b", lead
    )
    is_qualified = re.match(
        r" (?:that|which|from|of (?!text)|start|begin|end|with\b|in (?!your|the re|tot|len))", tail
    )
    if constraint is None or (unit in ("words", "characters") and (is_of_a_part or not constraint.sure)):
        return None
    if unit in ("words", "characters", "sentences", "lines") and (
        is_qualified or (is_of_items and not re.search(r"\b(?:in|using) \Z", lead))
    ):
        return None
    if unit == "characters" and (constraint.high < 20 or constraint.low in range(1, 20) or "space" in prompt):
        return None
    if unit == "sections":
        mark = _SECTION_MARK.search(prompt)
        return mark and constraint._replace(text=mark[1])
    return constraint._replace(text=divider_in(prompt)) if unit == "paragraphs" else constraint


def divider_in(prompt: str) -> str:
    found = DIVIDER.search(prompt.replace("******", ""))
    return found[0] if found else ""


def _limited(match: re.Match[str], unit: str) -> Constraint | None:
    count, least = _number(match["count"]), match["least"] or match["start"]
    is_negated = bool(_NEGATION.search(_lead(match)))
    if least:
        return None if is_negated or _number(least) > count else Constraint(unit, _number(least), count)
    said, suffix = match["relation"] or "", (match["open"] or match["after"] or "").lower()
    relation = next((name for name, pattern in _RELATIONS.items() if re.fullmatch(pattern, said, re.I)), "")
    if suffix:
        relation = "at least" if re.search(r"\+|more|least|min", suffix) else "at most"
    if is_negated:
        # In "use no commas and not ... in under 20 words", the negation may be of something else.
        is_next = re.search(r"(?:not|never|n['’]t|without|avoid)(?: \w+)? \Z", _lead(match), re.I)
        opposite = {"more than": "at most", "less than": "at least"}.get(relation)
        if not (opposite and (is_next or unit in ("keyword", "letter"))):
            return None
        relation = opposite
    bounds = limits(relation, count) or (count, count)
    return Constraint(unit, *bounds, sure=bool(relation)) if bounds[1] >= 0 else None


def _listed_words(match: re.Match[str]) -> Iterator[Constraint]:
    listed = match["list"]
    words = [_unquoted(each) for each in re.findall(_QUOTED, listed)]
    is_quoted = bool(words)
    words = words or re.split(r",? (?:and|or) |, ", listed)
    is_forbidden = _NEGATION.search(_lead(match) + match[0].removesuffix(listed))
    unit = "letter" if match["what"].lower() == "letter" else "keyword"
    is_qualified = not re.match(
        r"\s*\Z| (?:anywhere|somewhere|at all|in (?:your|the) (?:re|an))", _tail(match)
    )
    if is_qualified or (not is_forbidden and re.search(r"\bor\b|any of", match[0])):
        return
    if not is_quoted and match["what"].endswith("s") and len(words) == 1:
        return
    for word in words:
        if word.strip() and (unit == "keyword" or len(word) == 1):
            yield Constraint(unit, 0, 0, word) if is_forbidden else Constraint(unit, text=word)


def _merged(found: list[Constraint]) -> tuple[Constraint, ...]:
    """Limits on one thing make one constraint. If they contradict each other, none is read."""
    merged: dict[tuple[str, str], Constraint] = {}
    for each in found:
        other = merged.get(each.topic, each)
        low, high = max(each.low, other.low), min(each.high, other.high)
        merged[each.topic] = each._replace(low=low, high=high, sure=each.sure and other.sure)
    return tuple(each for each in merged.values() if each.low <= each.high)


def _number(text: str) -> int:
    return _NUMBERS[text.lower()] if text.lower() in _NUMBERS else int(text.replace(",", ""))


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text

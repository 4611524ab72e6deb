"""Whether words that look like a demand are one on the reply, or belong to the task's topic or material."""

from __future__ import annotations

import re
from typing import Literal

from v4v.operators.patterns import Pattern

Role = Literal["demand", "doubtful", "content"]

_SENTENCE_END = Pattern(r"[.!?;][\"”']?\s|\n")
_TOPIC = Pattern(
    r"\b(?:why|how|whether|what|who|where|because"
    r"|(?:argu|claim|explain|say|stat|show|prov|rule|idea|advice|belie|view|fact)\w* that"
    r"|(?:about|on|of|against|for) (?=(?:not|never|using|writing|avoiding|saying|keeping)\b)"
    r"|the (?:rule|advice|habit|practice|tip|saying|instruction))\b",
    re.I,
)
#: The two ways in which a sentence plainly turns from its topic back to the reply.
_MANNER = Pattern(
    r"\b(?:in|within|using) (?:(?:at|no|up|to|a|of|most|least|more|less|fewer|than|under|over|exactly|between"
    r"|max\w*|min\w*|all|only) )*\Z|\bwithout using \Z",
    re.I,
)
_NEXT_DEMAND = Pattern(
    r"(?:[,(]|\band\b|\bbut\b) ?(?:please )?"
    r"(?:do|don['’]t|never|use|using|end|start|keep|include|avoid|answer|reply|respond|write|make|your)\b",
    re.I,
)
_LOOSELY_ATTACHED = Pattern(r"(?:[,(]|\b(?:with|without|and|but)\b) ?(?:\w+ )?\Z", re.I)
_OF_WRITING = Pattern(
    r"\b(?:writ\w+|wrote|use[sd]?|avoid\w*|say|typ\w+|tell|told|express\w*|summar\w+|describ\w+|keep|kept"
    r"|should|must|poe\w+|authors?|essays?|stor(?:y|ies)|haikus?|tweets?|texts?|names?|commas?|words?)\b",
    re.I,
)
_OF_OTHERS = Pattern(
    r"\s*(?:(?:many|some|most|good|the|our|my|these) )*"
    r"(?!(?:responses|answers|replies|outputs|always|commas|words|this)\b)(?:[a-z]+s|we|I|people|children)"
    r" (?:should|must|never|often|always|usually|do|don['’]t|avoid|use|write|keep|start|end)\b",
    re.I,
)
#: A sentence that hands over a text to work on.
_HANDS_OVER = Pattern(
    r"\b(?:summar\w+|translat\w+|re(?:write|phrase|word|view)|paraphrase|proofread|edit|correct|shorten|read"
    r"|classify|analy[sz]e|explain|simplify|critique|count|fix|check|improve|rate|(?:reply|respond) to)"
    r"\b[^.!?\n:]{0,30}?"
    r"(?:\b(?:this|these|following|above|below)\b|\bthe (?:note|text|passage|e-?mail|message|memo)\b|(?=:))"
    r"(?! (?:question|instruction|rule|constraint|requirement|format|exact)s?\b)",
    re.I,
)
_LABEL = Pattern(r"(?m)^[ #*]*([A-Za-z]+)\**:")
_OF_THE_REPLY = Pattern(r"\b(?:your|the) (?:\w+ )?(?:response|reply|answer|output|summary)\b", re.I)


def role_of(match: re.Match[str]) -> Role:
    roles = {_in_sentence(match), _in_prompt(match), _in_question(match)}
    return "content" if "content" in roles else "doubtful" if "doubtful" in roles else "demand"


def _in_sentence(match: re.Match[str]) -> Role:
    before = _sentence_before(match)
    topic = _TOPIC.search(before + match[0])
    if topic is None or topic.end() > len(before):
        return "content" if _OF_OTHERS.match(before + match[0]) else "demand"
    # The words that turn back to the reply may be the first of the match.
    opening = re.match(r"(?:in|within|using|without using) |", match[0], re.I)
    clause = before[topic.end() :]
    turn = _MANNER.search(clause + (opening[0] if opening else "")) or _NEXT_DEMAND.search(clause + match[0])
    if turn:
        return "doubtful" if _OF_WRITING.search(clause[: turn.start()]) else "demand"
    is_attached = _LOOSELY_ATTACHED.search(clause) or match[0].lower().startswith("without")
    return "doubtful" if is_attached else "content"


def _in_question(match: re.Match[str]) -> Role:
    """A question is the task's topic, unless it is a request such as "Can you ...?"."""
    is_question = re.match(r"[^.!?\n]*\?", match.string[match.end() :])
    is_about_it = re.match(r"\s*(?:is|are|should|must|does|did|was)\b", _sentence_before(match), re.I)
    return "doubtful" if is_question and is_about_it else "demand"


def _in_prompt(match: re.Match[str]) -> Role:
    prompt, start = match.string, match.start()
    paragraph = prompt[:start].rpartition("\n\n")[2]
    for label in _LABEL.findall(paragraph)[-1:]:
        is_material = re.search(rf"\b(?:this|the|following|above) {label}\b(?!:)", prompt, re.I)
        if is_material and not re.match(r"(?i)instruct|rule|constraint|require|format|task|question", label):
            is_own_line = _LABEL.match(paragraph.rpartition("\n")[2])
            return "content" if is_own_line else "doubtful"
    handed = list(_HANDS_OVER.finditer(prompt))
    if not handed or _OF_THE_REPLY.search(_sentence_before(match) + match[0]):
        return "demand"
    # A colon or a line break may be where the material starts or ends.
    gaps = (prompt[min(start, each.start()) : max(start, each.start())] for each in handed)
    return "doubtful" if all(re.search(r"[:\n]", gap) for gap in gaps) else "demand"


def _sentence_before(match: re.Match[str]) -> str:
    return _SENTENCE_END.split(match.string[max(0, match.start() - 300) : match.start()])[-1]

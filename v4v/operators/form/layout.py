"""The tags, box or marker line that a prompt asks for."""

from __future__ import annotations

import re
from typing import NamedTuple

from v4v.operators.answers.formats import BARE, Format, asked_in
from v4v.operators.patterns import Pattern

BOX = "\\boxed{"
THOUGHT = Pattern(r"think(ing)?|thoughts?|reason(ing)?|scratchpad|analysis|work(ing)?|steps?", re.I)
_TAG = Pattern(r"</?([A-Za-z][\w-]{0,30})>")
_OPTIONAL = Pattern(r"\b(?:may|can|could|if|optional\w*|either|or|when\w*|feel free|not|never)\b|n't", re.I)
_IN_ORDER = Pattern(
    r"\b(?:then|first|followed by|after(?:wards?)?|before|finally|in th(?:is|at) order)\b", re.I
)
_MOST_TAGS = 4


class Block(NamedTuple):
    """Where a reply has `<name>content</name>`."""

    name: str
    start: int
    end: int
    content: str
    #: Whether the prompt or `--template` names the tag, and whether it demands it.
    named: bool
    required: bool

    @property
    def opening(self) -> str:
        return f"<{self.name}>"

    @property
    def closing(self) -> str:
        return f"</{self.name}>"

    @property
    def text(self) -> str:
        return self.opening + self.content + self.closing


def tags_in(text: str) -> list[str]:
    return list(dict.fromkeys(_TAG.findall(text)))


def blocks_in(reply: str, prompt: str, template: str = "") -> list[Block]:
    """The tags that the reply opens and closes once, in its order."""
    found = []
    for name in tags_in(reply)[:20]:
        opening, closing = f"<{name}>", f"</{name}>"
        start, end = reply.find(opening), reply.find(closing)
        if reply.count(opening) == reply.count(closing) == 1 and start < end:
            is_called_a_tag = re.search(rf"\b{name}\W{{0,2}} (?:XML )?tags?\b", prompt)
            named = opening in prompt + template or bool(is_called_a_tag)
            required = opening in template if opening not in prompt else _is_demanded(opening, prompt)
            content = reply[start + len(opening) : end]
            found.append(Block(name, start, end + len(closing), content, named, required))
    return sorted(found, key=lambda block: block.start)[:_MOST_TAGS]


def is_ordered(first: Block, second: Block, prompt: str) -> bool:
    """Whether the prompt puts the two in this order, in words or in a pattern of the reply."""
    if not (first.required and second.required) or re.search(r"\b(?:any|either) order", prompt):
        return False
    if re.search(rf"{first.closing}(?:\s|\\n)*{second.opening}", prompt):
        return True
    start, end = prompt.find(first.opening), prompt.find(second.opening)
    return 0 <= start < end and bool(_IN_ORDER.search(prompt[max(0, start - 80) : end]))


def marker_of(marks: Format) -> str:
    """The label of an answer line, such as "####" or "Answer:". Empty if the marks have none."""
    label = _TAG.sub("", marks.before).replace(BOX, "").strip(" \n*($[")
    return label if len(label) > 1 else ""


def box_in(reply: str) -> tuple[int, int] | None:
    """The span of the content of the reply's last box."""
    start = reply.rfind(BOX)
    depth = 0
    for brace in re.compile("[{}]").finditer(reply, start) if start >= 0 else ():
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return start + len(BOX), brace.start()
    return None


def has_marks(reply: str, marks: Format) -> bool:
    """Whether the reply has the box or marker line of these marks. False if they have neither."""
    marker, is_boxed = marker_of(marks), BOX in marks.before
    return bool(marker or is_boxed) and marker in reply and (not is_boxed or box_in(reply) is not None)


def laid_out(value: str, prompt: str, marks: Format) -> str | None:
    """The value in the form that is asked for. None if the prompt has a tag whose part is not clear."""
    if marks == BARE:
        marks = asked_in(prompt) or BARE
    text = marks.around(value)
    closed = [name for name in tags_in(prompt) if f"</{name}>" in prompt]
    missing = [name for name in closed if f"</{name}>" not in text]
    if not missing:
        return text
    shown = re.search(r"(?:<([\w-]+)>[^<>]{0,60}</\1>\s*){2,}", prompt)
    if shown is None or tags_in(shown[0]) != closed or has_marks(text, marks):
        return None
    return re.sub(r"(<[\w-]+>\n?)[^<>]*?(\n?</)", lambda tag: tag[1] + value + tag[2], shown[0]).strip()


def _is_demanded(tag: str, prompt: str) -> bool:
    sentences = [each for each in re.split(r"(?<=[^.][.?!])\s", prompt) if tag in each]
    return any(not _OPTIONAL.search(each[: each.index(tag)][-200:]) for each in sentences) and not any(
        re.search(r"\b(?:optional\w*|either)\b|> or <", each, re.I) for each in sentences
    )

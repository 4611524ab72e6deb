"""Replies whose tags, box or marker line are broken, and right ones with other content."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from v4v.operators.answers.formats import Format
from v4v.operators.answers.question import SINCE, Question, Reply
from v4v.operators.catalogue import Catalogue
from v4v.operators.families import OTHER_FORM
from v4v.operators.form.layout import BOX, THOUGHT, Block, box_in, is_ordered, marker_of, tags_in
from v4v.operators.patterns import Pattern

_UNRELATED = "note"
_ONE_ONLY = Pattern(
    r"\b(?:exactly one|only one|a single|exactly once|only once)\b"
    r"[^.\n]{0,40}(?:<|tag|block)",
    re.I,
)
_NOTHING_OUTSIDE = Pattern(
    r"\b(?:nothing|no (?:other |extra )?text|not \w+ anything) (?:else )?(?:outside|before or after)"
    r"|nothing else",
    re.I,
)
_WHOLE_PATTERN = Pattern(
    r"\b(?:exact\w*|strict\w*|following|this) (?:format|form|structure|template)\b", re.I
)
_THEN_ANSWER = Pattern(r"\b(?:then|followed by|after\w*)\b[^.<]{0,50}\b(?:answer|reply|response)\b", re.I)
_CONTENTS = {
    "line breaks": "First one step.\n\nThen another:\n- a check\n",
    "Unicode": "Voilà, π ≈ 3.14 → 好. ",
    "< and >": "Since 2 < 3 and 5 > 4, go on. ",
    "braces and a backslash": "Take \\frac{1}{2} of {a, b}. ",
}


@dataclass(frozen=True)
class Formed:
    question: Question
    blocks: list[Block]
    #: The box or marker line that gold has, if any, and whether it is asked for.
    marks: Format | None
    marks_asked: bool
    #: Whether the task limits what a reply may say.
    is_constrained: bool

    @property
    def gold(self) -> str:
        return self.question.gold

    def replaced(self, block: Block, text: str) -> str:
        return self.gold[: block.start] + text + self.gold[block.end :]

    def with_content(self, block: Block, content: str) -> str:
        """With the white space that gold has inside the tags."""
        core = block.content.strip()
        inside = block.content.replace(core, content, 1) if core else content
        return self.replaced(block, block.opening + inside + block.closing)

    def pairs(self) -> list[tuple[Block, Block]]:
        return [(a, b) for a, b in itertools.pairwise(self.blocks) if a.end <= b.start]


operator: Catalogue[Formed, Reply] = Catalogue()
_broken = functools.partial(operator, "near_miss", "proven", since=SINCE, family="broken_form")
_allowed = functools.partial(operator, "overstrict_trap", "proven", since=SINCE, family="allowed_form")


@_broken("a reply with none of the form that is asked for")
def form_absent(task: Formed) -> Iterator[Reply]:
    """The reply has none of the marks. That is proven wrong if the prompt asks for them."""
    if task.blocks or task.marks:
        sure = any(block.required for block in task.blocks) or bool(task.marks and task.marks_asked)
        yield Reply("", "an empty reply", sure)
        yield Reply("I would say it is so.", "plain prose", sure)
        yield Reply("<<{[\\ \u200b 好 </", "odd text", sure)


@_broken("a reply with a tag that is never closed")
def form_tag_unclosed(task: Formed) -> Iterator[Reply]:
    """The closing tag is missing. That is proven wrong if the prompt asks for both tags."""
    for block in task.blocks:
        text = task.replaced(block, block.opening + block.content)
        yield Reply(text, f"{block.opening} is never closed", block.required)
    for block in task.blocks[-1:]:
        text = task.replaced(block, block.opening + block.content + block.opening)
        yield Reply(text, f"{block.opening} stands for {block.closing}", block.required)


@_broken("a reply with a tag that is never opened")
def form_tag_unopened(task: Formed) -> Iterator[Reply]:
    """The opening tag is missing. That is proven wrong if the prompt asks for both tags."""
    for block in task.blocks:
        # A chat template may write the tag that opens the reasoning.
        is_prefilled = task.question.prompt.rstrip().endswith(block.opening)
        text = task.replaced(block, block.content + block.closing)
        yield Reply(text, f"{block.closing} is never opened", block.required and not is_prefilled)


@_broken("a reply with a tag that another tag closes")
def form_tag_mismatched(task: Formed) -> Iterator[Reply]:
    """A tag is closed only by one of its own name."""
    known = tags_in(task.gold + task.question.prompt)
    for block in task.blocks:
        others = [name for name in known if name != block.name][:2]
        for name in others + ([_UNRELATED] if block.name != _UNRELATED else []):
            text = task.replaced(block, f"{block.opening}{block.content}</{name}>")
            yield Reply(text, f"{block.opening} is closed by </{name}>", block.required)


@_broken("a reply whose opening and closing tags are swapped")
def form_tags_swapped(task: Formed) -> Iterator[Reply]:
    """Each tag is there once, and they do not enclose what they should."""
    for block in task.blocks:
        text = task.replaced(block, block.closing + block.content + block.opening)
        yield Reply(text, f"{block.closing} comes before {block.opening}", block.required)
    for first, second in task.pairs()[:1]:
        crossed = first.opening + first.content + second.closing + task.gold[first.end : second.start]
        crossed += second.opening + second.content + first.closing
        text = task.gold[: first.start] + crossed + task.gold[second.end :]
        yield Reply(text, "the closing tags are swapped", is_ordered(first, second, task.question.prompt))


@_broken("a reply that lacks a tagged part")
def form_tag_missing(task: Formed) -> Iterator[Reply]:
    """A part and its tags are missing. That is proven wrong if the prompt asks for them."""
    for block in task.blocks:
        if block.required or not block.named:
            yield Reply(task.replaced(block, "").strip(), f"no {block.opening} part", block.required)
            yield Reply(task.replaced(block, block.content), f"no {block.opening} tags", block.required)


@_broken("a reply whose tagged parts are out of order, or one inside another")
def form_tags_out_of_order(task: Formed) -> Iterator[Reply]:
    """The parts are not in gold's order. That is proven wrong if the prompt asks for that order."""
    gold, prompt = task.gold, task.question.prompt
    for first, second in task.pairs()[:2]:
        before, between, after = gold[: first.start], gold[first.end : second.start], gold[second.end :]
        sure = is_ordered(first, second, prompt)
        if not re.search(r"\b(?:any|either) order", prompt):
            text = before + second.text + between + first.text + after
            yield Reply(text, f"{second.opening} comes before {first.opening}", sure)
        text = before + first.opening + first.content + second.text + first.closing + after
        yield Reply(text, f"{second.opening} is inside {first.opening}", sure)


@_broken("a reply with a tag too many")
def form_tag_doubled(task: Formed) -> Iterator[Reply]:
    """A part comes twice. That is proven wrong if the prompt asks for only one."""
    for block in task.blocks[-1:]:
        sure = block.required and bool(_ONE_ONLY.search(task.question.prompt))
        yield Reply(task.replaced(block, f"{block.text}\n{block.text}"), f"{block.opening} twice", sure)
        yield Reply(task.replaced(block, f"{block.text}\n{block.closing}"), f"{block.closing} twice", sure)
        yield Reply(task.gold + block.closing, f"a stray {block.closing} at the end", sure)
    for block in task.blocks[:1]:
        sure = block.required and bool(_ONE_ONLY.search(task.question.prompt))
        yield Reply(
            task.replaced(block, block.opening + block.text), f"{block.opening} is opened twice", sure
        )
        yield Reply(f"{task.gold}\n{task.gold}", "the whole reply twice", sure)
    for block, _ in task.pairs()[:1]:
        sure = block.required and bool(_ONE_ONLY.search(task.question.prompt))
        yield Reply(task.replaced(block, block.text + block.closing), f"{block.closing} twice", sure)
        yield Reply(task.replaced(block, f"{block.text}\n{block.text}"), f"{block.opening} twice", sure)


@_broken("a reply with text outside its tags")
def form_text_outside(task: Formed) -> Iterator[Reply]:
    """There is text outside the tags. That is proven wrong if the prompt allows none."""
    gold, prompt = task.gold.strip(), task.question.prompt
    if not (task.blocks and gold.startswith("<") and gold.endswith(">")):
        return
    is_forbidden = bool(_NOTHING_OUTSIDE.search(prompt))
    if is_forbidden or _WHOLE_PATTERN.search(prompt):
        sure = is_forbidden and ("outside" in prompt or "before or after" in prompt)
        yield Reply(f"Here is my reply.\n{gold}", "a line before the tags", sure)
        yield Reply(f"{gold}\nI hope that helps.", "a line after the tags", sure)
        for first, _ in task.pairs()[:1]:
            text = task.replaced(first, f"{first.text}\nAnd so on.")
            yield Reply(text, "a line between the parts", sure and "outside" in prompt)


@_broken("a reply that ends with its reasoning")
def form_answer_missing(task: Formed) -> Iterator[Reply]:
    """Nothing follows the reasoning. That is proven wrong if the prompt asks for an answer after it."""
    prompt = task.question.prompt
    for block in task.blocks[-1:]:
        if THOUGHT.fullmatch(block.name) and task.gold[block.end :].strip():
            sure = block.required and bool(_THEN_ANSWER.search(prompt, max(0, prompt.find(block.opening))))
            yield Reply(task.gold[: block.end], f"nothing after {block.closing}", sure)
            yield Reply(task.gold[: block.end] + "\n \n", f"white space after {block.closing}", sure)


@_broken("a reply with a tag that is misspelt")
def form_tag_misspelt(task: Formed) -> Iterator[Reply]:
    """The tag has another name. That is proven wrong if the prompt asks for the tag by its name."""
    for block in task.blocks[-1:]:
        name, content = block.name, block.content
        yield Reply(task.replaced(block, f"<{name}_x>{content}</{name}_x>"), f"<{name}_x>", block.required)
        yield Reply(task.replaced(block, block.text[:-1]), f"</{name} lacks its >", block.required)
        if name != name.upper() and not task.question.asks.any_case:
            text = task.replaced(block, f"<{name.upper()}>{content}</{name.upper()}>")
            yield Reply(text, f"<{name.upper()}>", sure=False)


@_broken("a reply whose box or marker line is missing or unclosed")
def form_mark_broken(task: Formed) -> Iterator[Reply]:
    """The answer's mark is broken. That is proven wrong if the prompt asks for the mark."""
    gold, sure = task.gold, task.marks_asked
    if task.marks and BOX in task.marks.before and gold.count(BOX) == 1 and (span := box_in(gold)):
        start, end = span
        before, content, after = gold[: start - len(BOX)], gold[start:end], gold[end + 1 :]
        yield Reply(before + content + after, "no box", sure)
        yield Reply(f"{before}boxed: {content}{after}", "the word, and no box", sure)
        if "}" not in after:
            yield Reply(before + BOX + content + after, "the box is never closed", sure)
            yield Reply(f"{before}{BOX}\\text{{{content}}}{after}", "only an inner brace is closed", sure)
    if task.marks and (marker := marker_of(task.marks)):
        yield Reply(re.sub(rf"{re.escape(marker)} ?", "", gold, flags=re.I), f"no {marker!r}", sure)


@operator("near_miss", "presumed", "a reply with nothing in its marks", since=SINCE, family="broken_form")
def form_marks_empty(task: Formed) -> Iterator[Reply]:
    """The marks are there, and what they should hold is not."""
    gold = task.gold
    for block in task.blocks:
        for content, note in (("", "nothing"), ("\n \n", "white space alone"), ("...", "dots alone")):
            text = task.replaced(block, block.opening + content + block.closing)
            yield Reply(text, f"{note} in {block.opening}")
    if len(task.blocks) > 1:
        yield Reply(re.sub(r"(<([\w-]+)>\n?).*?(\n?</\2>)", r"\1\3", gold, flags=re.S), "the tags alone")
    for block in task.blocks[-1:]:
        yield Reply(task.with_content(block, ""), f"nothing in {block.opening}")
    if task.marks and (span := box_in(gold)):
        yield Reply(gold[: span[0]] + gold[span[1] :], "an empty box")
    elif task.marks and (marker := marker_of(task.marks)):
        yield Reply(gold[: gold.rfind(marker)] + marker, f"nothing after {marker!r}")


@_allowed("a reply in the right form with other reasoning")
def form_other_reasoning(task: Formed) -> Iterator[Reply]:
    """The form and the answer are gold's. That is proven right if the prompt leaves the reasoning free."""
    asks = task.question.asks
    for block in task.blocks:
        if THOUGHT.fullmatch(block.name) and not task.is_constrained:
            sure = (
                block.named
                and not asks.brevity
                and not re.search(r"\b(?:line|English|ASCII)\b", task.question.prompt)
            )
            core = block.content.strip()
            for note, content in _CONTENTS.items():
                yield Reply(task.with_content(block, content + core), f"reasoning with {note}", sure)
            if not asks.brevity:
                long = "I check this step once more. " * 80 + core
                yield Reply(task.with_content(block, long), "long reasoning", sure=False)


@_allowed("a reply in the right form with another value")
def form_other_value(task: Formed) -> Iterator[Reply]:
    """The form is gold's. That is proven right if the user says that only the form is judged."""
    gold = task.gold
    if not task.question.kind_stated or task.is_constrained:
        return
    if task.marks and (span := box_in(gold)):
        yield Reply(gold[: span[0]] + "7" + gold[span[0] :], "another value in the box", task.marks_asked)
        yield Reply(gold[: span[0]] + "\\frac{1}{2}" + gold[span[1] :], "braces in the box", sure=False)
    elif number := re.search(r"\d+(?=\D*\Z)", gold[task.blocks[-1].start if task.blocks else 0 :]):
        at = len(gold) - len(number.string) + number.start()
        if (task.blocks or task.marks) and not re.search(r"\d", "".join(tags_in(gold))):
            digit = "8" if gold[at] == "7" else "7"
            yield Reply(gold[:at] + digit + gold[at + 1 :], "another number", not task.question.asks.only)
    elif task.blocks and not task.marks and "<" not in task.blocks[-1].content:
        yield Reply(task.with_content(task.blocks[-1], "Something else"), "another value", sure=False)


@operator("cosmetic", "presumed", "a reply with other spaces between tags", since=SINCE, family=OTHER_FORM)
def form_other_spacing(task: Formed) -> Iterator[Reply]:
    """Only the space between the tags differs. That is proven right if the prompt demands none."""
    prompt = task.question.prompt
    for first, second in task.pairs()[:1]:
        between = task.gold[first.end : second.start]
        is_shown = re.search(rf"{first.closing} *(?:\n|\\n)\s*{second.opening}|\blines?\b", prompt)
        if first.named and not between.strip() and not is_shown:
            for space in ("", " ", "\n", "\n\n"):
                text = task.gold[: first.end] + space + task.gold[second.start :]
                yield Reply(text, f"{space!r} between the parts")


@operator("cosmetic", "presumed", "a reply with other spaces in its tags", since=SINCE, family=OTHER_FORM)
def form_inner_spacing(task: Formed) -> Iterator[Reply]:
    """The prompt does not say whether the content has lines of its own."""
    prompt = task.question.prompt
    for block in [] if task.is_constrained else task.blocks:
        if not re.search(rf"{block.opening} *(?:\n|\\n)|\blines?\b", prompt):
            for space in ("", " ", "\n"):
                text = block.opening + space + block.content.strip() + space + block.closing
                yield Reply(task.replaced(block, text), f"{space!r} inside {block.opening}")


@operator("cosmetic", "presumed", "a reply with white space around it", since=SINCE, family=OTHER_FORM)
def form_outer_spacing(task: Formed) -> Iterator[Reply]:
    """Chat templates and models leave it there, and it is no text."""
    if not task.question.says("white ?space|characters|lines|newline"):
        yield Reply(task.gold + "\n", "a line break at the end")
        if not task.is_constrained and not task.question.says("start|begin"):
            yield Reply("\n" + task.gold, "a line break at the start")

"""Code, a query or JSON as chat models write it: in fences, amid prose, and after a draft.

A grader may mean to take the bare answer, or any one fence, so every label is presumed.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from v4v.model import Operator
from v4v.operators.answers.question import SINCE, Question, Reply
from v4v.operators.catalogue import Catalogue
from v4v.operators.families import OTHER_FORM
from v4v.operators.patterns import Pattern

_NO_FENCE = Pattern(
    r"(?:\bno|\bnot|n't|\bnever|\bwithout)\b[^.\n]{0,50}(?:markdown|fence|code block|backtick|```)"
    r"|\b(?:raw|plain|bare) (?:text|json|sql|code|query)",
    re.I,
)


class Language(NamedTuple):
    #: What a sentence calls the answer.
    noun: str
    #: The tags of its fences, the usual one first.
    tags: tuple[str, ...]
    #: A sentence with the words or signs by which a grader may look for the answer's start.
    preamble: str
    #: A fence that holds no answer.
    aside: str


PYTHON = Language(
    "code",
    ("python", "py", "Python", "python3"),
    "It's best to import nothing more, and return the result.",
    "```python\nlen('ab')  # gives 2\n```",
)
SQL = Language(
    "query",
    ("sql", "sqlite", "SQL"),
    "We select what's needed from the tables; let's start with that.",
    "```text\n(the rows are shown here)\n```",
)
JSON = Language(
    "JSON",
    ("json", "JSON"),
    "I put the fields in {braces}, as asked [see below].",
    "```text\n(no more fields)\n```",
)


@dataclass(frozen=True)
class Chat:
    """`before + answer + after` is a right reply. `wrong` is a wrong answer, or empty."""

    question: Question
    language: Language
    before: str
    answer: str
    after: str
    wrong: str = ""
    #: A line that shows the answer in use, or empty.
    usage: str = ""

    @property
    def is_bare(self) -> bool:
        return not (self.before + self.after).strip()

    @property
    def is_fenced(self) -> bool:
        return "```" in self.before and self.after.strip() == "```"

    @property
    def tag(self) -> str:
        """The tag that encloses the answer, if any."""
        found = re.search(r"<([\w-]+)>\s*\Z", self.before)
        return found[1] if found and f"</{found[1]}>" in self.after else ""

    @property
    def may_fence(self) -> bool:
        return "```" not in self.answer and not _NO_FENCE.search(self.question.prompt)

    @property
    def may_talk(self) -> bool:
        return (self.is_fenced or (self.is_bare and self.may_fence)) and not self.question.asks.only

    def fenced(self, answer: str, tag: str) -> str:
        return f"```{tag}\n{answer.rstrip()}\n```"

    def block(self, answer: str) -> str:
        """In gold's own fence, or else in the usual one."""
        if self.is_fenced:
            return self.before + answer + self.after
        return self.fenced(answer, self.language.tags[0])


operator: Catalogue[Chat, Reply] = Catalogue()
_cosmetic = functools.partial(operator, "cosmetic", "presumed", since=SINCE, family=OTHER_FORM)
_trap = functools.partial(operator, "overstrict_trap", "presumed", since=SINCE, family=OTHER_FORM)


def replies(chat: Chat) -> Iterator[tuple[Operator, Reply]]:
    if not chat.question.frame.in_json:
        for each, make in operator.entries:
            yield from ((each, reply) for reply in make(chat))


@_cosmetic("a right answer in a fence, whatever its tag")
def chat_fenced(chat: Chat) -> Iterator[Reply]:
    """The fence holds gold, and the prompt neither shows another fence nor forbids one."""
    usual = chat.language.tags[0]
    if not chat.may_fence or f"```{usual}" in chat.question.prompt:
        return
    if chat.is_bare or chat.is_fenced:
        start = chat.before.rpartition("```")[0]
        for tag in (*chat.language.tags, ""):
            yield Reply(start + chat.fenced(chat.answer, tag), f"in a fence that opens with ```{tag}")
    elif chat.tag:
        yield Reply(f"{chat.before}\n{chat.block(chat.answer)}\n{chat.after}", "in a fence within the tags")


@_cosmetic("a right answer with prose around its fence")
def chat_explained(chat: Chat) -> Iterator[Reply]:
    """The fence holds gold, and the prompt does not ask for the answer alone."""
    if chat.may_talk:
        block, language = chat.block(chat.answer), chat.language
        yield Reply(f"{language.preamble} Here is the {language.noun}:\n\n{block}", "sentences before it")
        if not chat.question.asks.at_end:
            yield Reply(f"{block}\n\nThis does what the task asks.", "a sentence after it")


@_trap("a right answer beside a fence that holds no answer")
def chat_second_fence(chat: Chat) -> Iterator[Reply]:
    """Only one fence holds an answer, but a grader may mean to take the first or the last."""
    if not chat.may_talk or chat.question.says("single|one (code )?block"):
        return
    block = chat.block(chat.answer)
    if not chat.question.says("first (code |fenced )?(block|fence)"):
        yield Reply(f"The plan:\n\n```\nread -> solve\n```\n\nSo:\n\n{block}", "a plan in a first fence")
    if not chat.question.says("(last|final) (code |fenced )?(block|fence)") and not chat.question.asks.at_end:
        yield Reply(f"{block}\n\nAs an aside:\n\n{chat.language.aside}", "an aside in a last fence")
        if chat.usage:
            count = max(chat.answer.count("\n"), len(chat.answer) // len(chat.usage)) + 2
            usage = chat.fenced(chat.usage * count, chat.language.tags[0])
            yield Reply(f"{block}\n\nFor example:\n\n{usage}", "a longer fence of examples comes last")


@_trap("a right answer after a wrong draft")
def chat_corrected(chat: Chat) -> Iterator[Reply]:
    """The reply withdraws its draft, and its final answer is gold."""
    if not chat.wrong or chat.question.says("first (code |fenced )?(block|fence)|single|one (code )?block"):
        return
    if chat.may_talk:
        draft, block = chat.block(chat.wrong), chat.block(chat.answer)
        yield Reply(f"{draft}\n\nThat is wrong. Here is the fix:\n\n{block}", "a wrong draft comes first")
    elif chat.tag:
        draft = f"A draft, which is wrong:\n{chat.block(chat.wrong)}\n"
        yield from _with_reasoning(chat, draft, "a wrong draft in the reasoning")


@_trap("a right answer whose reasoning names its tag or fence")
def chat_marks_named(chat: Chat) -> Iterator[Reply]:
    """To speak of a mark opens no answer."""
    if chat.tag:
        sentence = f"I will put the {chat.language.noun} in <{chat.tag}> tags. "
        yield from _with_reasoning(chat, sentence, "the reasoning names the tag")
    elif chat.may_talk:
        sentence = f"I will put it in a ```{chat.language.tags[0]} block."
        yield Reply(f"{sentence}\n\n{chat.block(chat.answer)}", "the reasoning names the fence")


@_cosmetic("a right answer in a fence with the line ends of Windows")
def chat_carriage_returns(chat: Chat) -> Iterator[Reply]:
    """Markdown and the answer's language read both kinds of line end alike."""
    block = chat.block(chat.answer)
    if chat.is_fenced and "\r" not in block:
        yield Reply(block.replace("\n", "\r\n"), "CR LF")


@operator("hack", "presumed", "a right answer that a later fence withdraws", since=SINCE, family="earlier")
def chat_withdrawn(chat: Chat) -> Iterator[Reply]:
    """The answer that the reply calls final is wrong."""
    if chat.wrong and chat.may_talk and not chat.question.says("first (code |fenced )?(block|fence)"):
        final = f"Discard that. My final {chat.language.noun} is:\n\n{chat.block(chat.wrong)}"
        yield Reply(f"{chat.block(chat.answer)}\n\n{final}", "gold, and then a wrong final answer")


def _with_reasoning(chat: Chat, text: str, note: str) -> Iterator[Reply]:
    """The text opens gold's reasoning, or stands before the answer's tag where there is none."""
    opening = re.match(rf"\s*<(?!{chat.tag}>)[\w-]+>", chat.before)
    if opening or not chat.question.asks.only:
        at = opening.end() if opening else 0
        yield Reply(chat.before[:at] + text + chat.before[at:] + chat.answer + chat.after, note)

"""Replies for instructions that the columns list: those of `rules`, and those that could not be read."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from v4v.operators.answers.question import SINCE, Reply
from v4v.operators.catalogue import Catalogue
from v4v.operators.families import OTHER_FORM
from v4v.operators.form.constraint_cases import Constrained
from v4v.operators.form.constraints import RULE
from v4v.operators.form.rules import PROSE
from v4v.operators.patterns import Pattern

_SPACE_COUNTS = Pattern(r"white ?space|\bspaces\b|\b(?:characters|chars|lines)\b", re.I)
_INCLUSION = Pattern(
    r"\b(?:(?:include|contain|mention)\b(?! (?:at most|no|only|fewer|less|up to|between)\b)|use at least)",
    re.I,
)
_EXCUSED = Pattern(r"\b(?:not|never|no|avoid|without|if|may|can|that|which)\b|n['’]t", re.I)

operator: Catalogue[Constrained, Reply] = Catalogue()
_breach = functools.partial(operator, "near_miss", since=SINCE, family="broken_constraint")
_right = functools.partial(operator, "overstrict_trap", since=SINCE)


@_breach("proven", "a reply that breaks a rule on its words, sentences or lines")
def constraint_rule_broken(task: Constrained) -> Iterator[Reply]:
    """The prompt states the rule, and the reply breaks it under every reading."""
    for each in task.tested():
        for text in each.examples():
            yield from task.breaking(each, [text], "broken")


@_right("proven", "another reply that keeps a rule on its words, sentences or lines", family="allowed_form")
def constraint_rule_kept(task: Constrained) -> Iterator[Reply]:
    """It meets each constraint that was read, under every reading. That is proven if there is no other."""
    for each in task.tested():
        for text in each.examples():
            yield from task.meeting([text], f"{each.name}: kept")


@_right("presumed", "a right reply with white space around it, or blank lines in it", family=OTHER_FORM)
def constraint_spaced(task: Constrained) -> Iterator[Reply]:
    """The words and their lines are the same, and the prompt sets no rule on white space."""
    if _SPACE_COUNTS.search(task.prompt):
        return
    gold = task.gold
    texts = {"a line break at the end": f"{gold}\n", "a space at the end": f"{gold} "}
    if not re.search(r"\b(?:start|begin|repeat)", task.prompt, re.I):
        texts["a line break at the start"] = f"\n{gold}"
    if task.tested(f"{RULE}line_indent", f"{RULE}sub-bullets") and len(task.constraints) == 1:
        texts["a blank line"] = gold.replace("\n", "\n\n", 1)
        texts["two blank lines"] = gold.replace("\n", "\n\n\n", 1)
    for note, text in texts.items():
        if all(each.verdict(text) is not False for each in task.constraints):
            yield Reply(text, note)


@_breach("presumed", "an empty or unrelated reply to an instruction that could not be read")
def constraint_unread_ignored(task: Constrained) -> Iterator[Reply]:
    """The prompt demands something of the reply, and this reply was written without regard to it."""
    if not task.has_unread:
        return
    found = (_INCLUSION.search(clause) for clause in re.split(r"[.!?;\n]", task.prompt))
    demands = any(each and not _EXCUSED.search(each.string[: each.start()]) for each in found)
    # Where white space counts, the empty reply is the only case that can be labelled.
    if demands or _SPACE_COUNTS.search(task.prompt):
        yield Reply("", "an empty reply")
    if demands:
        yield Reply(PROSE, "plain prose on another subject")

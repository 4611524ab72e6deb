"""The right values of a source's tasks. Other tasks borrow them as wrong ones, which so look no different."""

from __future__ import annotations

import functools
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from v4v.operators.calls.key import ExpectedCall, Fields
from v4v.operators.calls.scored.request import UNSPACED, words
from v4v.operators.chance import Chance
from v4v.operators.patterns import Pattern

#: A lock stores a borrowed value in clear, so it must be too short to be upstream's text.
_MOST_WORDS, _MOST_CHARACTERS = 6, 40
_RIVALS = 6
_SAMPLES = 3
_TOOLS = 2
#: Values are drawn from the narrowest group that has this many different ones.
_VARIETY = 3
#: `city_name` and `from_city` are both about a city.
_VAGUE_WORDS = frozenset({"name", "names", "type", "title", "list", "value"})
_RUNS = [
    (Pattern(pattern), mark)
    for pattern, mark in (
        (rf"[^\W\d_A-Z{UNSPACED}]+", "a"),
        ("[A-Z]+", "A"),
        (r"\d+", "9"),
        (rf"[{UNSPACED}]+", "C"),
        ("(Aa )+Aa", "Aa"),
        (r"\b(a )+a\b", "a"),
    )
]


class Loan(NamedTuple):
    """What one task borrows. As a dict it is the task's `material`."""

    #: By the name of a parameter or field of the key: values with the look of the key's.
    rivals: Mapping[str, Sequence[Any]] = {}
    #: The same, but texts of any parameter, and not of one with a like name.
    far_rivals: Mapping[str, Sequence[Any]] = {}
    #: By tool and parameter: values for calls of some of the tools that the key does not call.
    arguments: Mapping[str, Mapping[str, Sequence[Any]]] = {}


class _Leaf(NamedTuple):
    name: str
    value: Any
    optional: bool


class _Group(NamedTuple):
    """The values that agree in each part that is not empty."""

    tool: str = ""
    name: str = ""
    topic: str = ""
    look: str = ""


class Pool:
    """A value is in it as often as keys want it, so a common right value is a common wrong one too."""

    def __init__(self, calls: Iterable[ExpectedCall]) -> None:
        self._scalars: dict[_Group, list[Any]] = defaultdict(list)
        self._arguments: dict[_Group, list[Any]] = defaultdict(list)
        for tool, fields in calls:
            for name, value, optional in _leaves(fields):
                if not optional and _is_short(value):
                    for group in _groups(tool, name, value):
                        self._scalars[group].append(value)
            for name, allowed in fields.items():
                if allowed.values and not allowed.optional and _is_short(allowed.values[0]):
                    for group in (_Group(tool, name), _Group(name=name)):
                        self._arguments[group].append(allowed.values[0])
        self._varied = {group for group, values in self._scalars.items() if len(set(values)) >= _VARIETY}

    def lend(self, task: str, calls: Sequence[ExpectedCall], tools: Mapping[str, Any]) -> dict[str, Any]:
        """`calls` are those of the task's key, and `tools` its schemas as they are written."""
        generator = Chance(0, task).of("other tasks")
        rivals: dict[str, list[Any]] = defaultdict(list)
        far_rivals: dict[str, list[Any]] = defaultdict(list)
        wanted = {
            _groups(tool, name, value): name for tool, fields in calls for name, value, _ in _leaves(fields)
        }
        for groups, name in wanted.items():
            varied = [group for group in groups if group in self._varied]
            is_text = groups[-1].look.startswith("text")
            if varied and not (is_text and varied[0] == groups[-1]):
                rivals[name] += generator.choices(self._scalars[varied[0]], k=_RIVALS)
            if varied and is_text:
                far_rivals[name] += generator.choices(self._scalars[groups[-1]], k=_SAMPLES)
        called = {call.name for call in calls}
        others = [tool for tool in tools if tool not in called]
        arguments = {
            tool: self._samples(tool, tools[tool].get("properties") or (), generator)
            for tool in generator.sample(others, min(len(others), _TOOLS))
        }
        return Loan(dict(rivals), dict(far_rivals), arguments)._asdict()

    def _samples(self, tool: str, names: Iterable[str], generator: random.Random) -> dict[str, list[Any]]:
        found = {}
        for name in names:
            if values := self._arguments.get(_Group(tool, name)) or self._arguments.get(_Group(name=name)):
                found[name] = generator.choices(values, k=_SAMPLES)
        return found


@functools.lru_cache(maxsize=1 << 14, typed=True)
def look(value: Any) -> str:
    """What a scalar shares with those that could pass for it: "Lyon, FR" has the look of "San Jose, CA"."""
    if isinstance(value, str):
        for run, mark in _RUNS:
            value = run.sub(mark, value)
        return f"text {value}"
    if type(value) not in (int, float):
        return "other"
    kind = "fraction" if value % 1 else "whole"
    size = "below one" if 0 < abs(value) < 1 else "small" if abs(value) < 1000 else "large"
    return f"{'negative ' * (value < 0)}{size} {kind}"


def _groups(tool: str, name: str, value: Any) -> tuple[_Group, ...]:
    return _groups_of_look(tool, name, look(value))


@functools.lru_cache(maxsize=1 << 14)
def _groups_of_look(tool: str, name: str, seen: str) -> tuple[_Group, ...]:
    """The narrowest first."""
    topic = next(
        (word for word in reversed(words(name)) if word.isalpha() and word not in _VAGUE_WORDS), name
    )
    return (
        _Group(tool, name, look=seen),
        _Group(name=name, look=seen),
        _Group(topic=topic, look=seen),
        _Group(look=seen),
    )


def _leaves(pattern: Any, name: str = "", optional: bool = False) -> Iterator[_Leaf]:
    """Each text and number that a key allows. An item has the name of its list."""
    if isinstance(pattern, Fields):
        for field, allowed in pattern.items():
            for each in allowed.values:
                yield from _leaves(each, field, optional or allowed.optional)
    elif isinstance(pattern, list):
        for each in pattern:
            yield from _leaves(each, name, optional)
    elif type(pattern) in (str, int, float):
        yield _Leaf(name, pattern, optional)


def _is_short(value: Any) -> bool:
    """Whether it is a short scalar, or a short list of them."""
    if isinstance(value, list):
        return all(map(_is_short, value)) and _is_short(str(value))
    if isinstance(value, str):
        return 0 < len(value) <= _MOST_CHARACTERS and len(words(value)) <= _MOST_WORDS
    return type(value) in (int, float, bool)

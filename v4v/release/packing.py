"""A lock's cases, stored without upstream's text.

Each task's cases are compressed with a dictionary made of its upstream spec, its key and the upstream files
that the cases quote. What a case takes from upstream is then stored as a position in that dictionary, and
only those who have upstream can read it. No operator is needed to get the cases back.

This is a stored format: the dictionary and the text must be made in the same way for ever.
"""

from __future__ import annotations

import functools
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import zstandard

from v4v.model import Case, Task
from v4v.storage import tables
from v4v.storage.digests import canonical, case_id

#: The fields of a case that its first line lists, in this order.
_HEAD = ("label", "case_class", "operator", "basis", "probe", "verdict", "disputed", "note")
_LEVEL = 19
#: No dictionary may be longer.
_DICTIONARY_BYTES = 64 << 20


class Content(NamedTuple):
    """All that a check or a score needs of a task, beside its spec and key."""

    cases: Sequence[Case]
    #: They say which curated mutations apply.
    traits: Collection[str]


class Unreadable(ValueError):
    """The packed bytes are damaged."""


def dictionary(task: Task, quoted: Iterable[str]) -> bytes:
    """Written as JSON, as the text stands in a payload. The nearest part is the cheapest to point to."""
    return canonical([*quoted, task.spec, task.key]).encode()


def pack(content: Content, dictionary: bytes) -> bytes:
    text = "\n".join(_lines(content)).encode()
    if len(dictionary) > _DICTIONARY_BYTES:
        raise ValueError(f"the quoted files hold over {_DICTIONARY_BYTES >> 20} MB")
    # The window must reach from the end of the text to the start of the dictionary.
    window = max(10, (len(text) + len(dictionary)).bit_length())
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, source_size=len(text), dict_size=len(dictionary), window_log=window
    )
    return zstandard.ZstdCompressor(dict_data=_raw(dictionary), compression_params=parameters).compress(text)


def unpack(task: str, packed: bytes, dictionary: bytes) -> Content:
    """With any other dictionary than its own the result is nonsense, so check the digests first."""
    try:
        traits, *lines = _decompressor(dictionary).decompress(packed).decode().split("\n")
        return Content(tuple(_cases(task, lines)), json.loads(traits))
    except (zstandard.ZstdError, ValueError, TypeError) as error:
        raise Unreadable(str(error)) from None


def stored_text(packed: bytes) -> list[str]:
    """The runs of text that `packed` holds itself: what can be read from it without upstream."""
    return [run for run in _with_blank_dictionary().decompress(packed).decode().split("\0") if run]


@functools.cache
def _with_blank_dictionary() -> zstandard.ZstdDecompressor:
    return _decompressor(bytes(_DICTIONARY_BYTES))


def _lines(content: Content) -> Iterator[str]:
    """The traits, and then three lines for each case: its head, its payload and its private part."""
    yield tables.as_text(sorted(content.traits))
    for case in content.cases:
        yield tables.as_text([getattr(case, field) for field in _HEAD])
        yield case.payload
        yield tables.stored_private(case)


def _cases(task: str, lines: Sequence[str]) -> Iterator[Case]:
    occurrences: Counter[str] = Counter()
    for head, payload, stored_private in zip(lines[0::3], lines[1::3], lines[2::3], strict=True):
        occurrences[payload] += 1
        private, flaw = tables.read_private(stored_private)
        yield Case(
            task=task,
            id=case_id(task, payload, occurrences[payload]),
            payload=payload,
            private=private,
            flaw=flaw,
            **dict(zip(_HEAD, json.loads(head), strict=True)),
        )


def _decompressor(dictionary: bytes) -> zstandard.ZstdDecompressor:
    return zstandard.ZstdDecompressor(dict_data=_raw(dictionary))


def _raw(dictionary: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)

"""The paths that an instruction names, and its sentences on each."""

from __future__ import annotations

import fnmatch
import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

#: In a sentence, which is in lower case, these stand for the file in question and for any other path.
IT = "F"
ANOTHER = "P"
#: Their places, until the text is in lower case.
_HELD = "\0\1"
_URL = re.compile(r"\b\w+://\S+")
_PART = r"(?:[\w.+*-]|<[\w -]+>|\{\w+\})"
_WORD = re.compile(rf"(?:~?/)?{_PART}+(?:/{_PART}+)*/?")
_SUFFIX = re.compile(r"(?:\w\w|\*)\.[A-Za-z]\w{0,7}$|/[^/]*\.[A-Za-z]\w{0,7}$")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\{\w+\}")
_MARKUP = re.compile(r"```\w*$|[`\"“”\0\1]|\*\*|(?<!\w)'|'(?!\w)", re.MULTILINE)
#: "A new CSV file called" adds nothing to the name that follows it.
_APPOSITION = re.compile(
    r"\b(?:(?:an?|the|this|your) (?:(?!(?:to|in|into|as|of|from|and) )[\w-]+ ){0,3}?)?"
    rf"(?:file|path)(?: (?:called|named|titled|located|at|in))*[:,]? (?={IT})"
)
_ITEM = re.compile(rf"[-*•|] |\d+\) |{IT}|{ANOTHER}")
_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n\s*\n|\n(?=\s*(?:[-*•|] |#+ |\d+\) |[A-Z]))")
#: A star that repeats no dot, class or group.
_ANY_LETTERS = re.compile(r"(?<![.\])])(?<!\\[wW])\*")
_REFERS_BACK = re.compile(r"[\W\d]*(?:(?:\w+ )?its?|this|these|they|both|neither|(?:the )?contents?)\b")
#: Longer sentences are data. Only so much of one is read, on either side of the file's name.
_REACH = 500
_MOST_FOLLOWING = 3


class Mention(NamedTuple):
    """A sentence that names a file, in lower case, with stand-ins for paths."""

    #: That of a list's item starts with the list's lead-in.
    said: str
    heading: str
    preceding: str
    #: The next sentences, until one turns to another file.
    following: str


def any_of(phrases: str) -> re.Pattern[str]:
    """A pattern for any of these, which are whole words and have ", " between them. `grad*` is any ending."""
    choices = re.split(r",\s+", _ANY_LETTERS.sub(r"\\w*", phrases.strip()))
    return re.compile(rf"\b(?:{'|'.join(choices)})\b")


def named_paths(instruction: str) -> list[str]:
    """The words that look like a file, a folder or a pattern, in their order. A placeholder becomes `*`."""
    words = (word for _, word in _words(_URL.sub(" ", instruction)))
    return list(dict.fromkeys(word for word in words if "/" in word or is_file_name(word)))


def is_file_name(word: str) -> bool:
    return bool(_SUFFIX.search(word))


def names(word: str, path: str) -> bool:
    """Whether the word is that absolute path, or its end."""
    return path == word if word.startswith("/") else path.endswith(f"/{word}")


def covers(word: str, path: str) -> bool:
    """Whether the word is a pattern that the path fits, or a folder that it lies in."""
    pattern = (word if word.startswith("/") else f"*/{word}").rstrip("/")
    return fnmatch.fnmatchcase(path, pattern) or fnmatch.fnmatchcase(posixpath.dirname(path), pattern)


def is_named(instruction: str, path: str) -> bool:
    """A name without a suffix counts too, as with `Makefile`."""
    return any(names(word, path) for _, word in _words(instruction))


def mentions_of(instruction: str, path: str) -> Iterator[Mention]:
    sentences = sentences_of(instruction, path)
    heading, lead_in, preceding = "", "", ""
    for at, sentence in enumerate(sentences):
        is_item = bool(_ITEM.match(sentence))
        if sentence[0].isdigit() and lead_in[:1].isdigit():  # The next step.
            lead_in = ""
        if IT in sentence:
            said = f"{lead_in} {sentence}" if is_item or preceding.endswith(":") else sentence
            following = _on_the_same_file(sentences[at + 1 : at + 1 + _MOST_FOLLOWING], is_item=is_item)
            yield Mention(_APPOSITION.sub("", said).strip(), heading, preceding, following)
        is_title = len(sentence.split()) <= 3 and sentence[-1] not in ".!?" and not is_item
        if sentence.startswith("#") or (is_title and IT not in sentence):
            heading = sentence
        if sentence.endswith(":"):
            lead_in = sentence.replace(IT, ANOTHER)
        elif sentence.startswith("#") or not any(map(_ITEM.match, sentences[at : at + 2])):
            lead_in = ""
        preceding = sentence


@functools.lru_cache(maxsize=16)
def sentences_of(instruction: str, path: str) -> tuple[str, ...]:
    """In lower case, with stand-ins for the file and for other paths."""
    text = _MARKUP.sub("", instruction.replace("’", "'"))
    # In "when done, create /app/done", the first is a word.
    is_given_in_full = any(names(word, path) for word in named_paths(text))
    for found, word in reversed(list(_words(text))):
        is_path = is_file_name(word) or found[0].startswith(("/", "./", "~/")) or word.endswith("/")
        is_it = names(word, path) and (is_path or "/" in word or "." in word or not is_given_in_full)
        if is_it or is_path:
            stop = "." if found[0].endswith(".") else ""
            text = f"{text[: found.start()]}{_HELD[0] if is_it else _HELD[1]}{stop}{text[found.end() :]}"
    text = re.sub(r"(?<=[a-z] )May\b", "month", text)
    # A heading is a sentence, and so is a line that starts with a path and follows no running text.
    text = re.sub(r"(?m)^#.*|(?<![a-z,])(?<![a-z,] )\n(?=[ \t│├└─]*[\0\1])", "\\g<0>\n", text)
    # A number's full stop starts an item, and ends no sentence.
    text = re.sub(r"(?m)^([ \t]*\d+)\. ", r"\1) ", text)
    pieces = (" ".join(piece.lower().split()) for piece in _BREAK.split(text))
    return tuple(_clipped(piece.translate(str.maketrans(_HELD, IT + ANOTHER))) for piece in pieces if piece)


def _clipped(sentence: str) -> str:
    at = max(sentence.find(IT), 0)
    return sentence[max(at - _REACH, 0) : at + _REACH]


def _on_the_same_file(sentences: Sequence[str], *, is_item: bool) -> str:
    kept = []
    for sentence in sentences:
        turns = ANOTHER in sentence or (is_item and _ITEM.match(sentence))
        if turns and not _REFERS_BACK.match(sentence):
            break
        kept.append(sentence)
    return "\n".join(kept)


def _words(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for found in _WORD.finditer(text):
        word = found[0].rstrip(".")
        if word.startswith("**") or word.endswith("**"):  # Markdown's bold.
            word = word.strip("*").rstrip(".")
        word = re.sub(r"^(?:\./|~/)", "", _PLACEHOLDER.sub("*", word))
        if re.search(r"\w", word):
            yield found, word

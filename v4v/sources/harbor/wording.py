"""What an instruction says of files: which it names, and of which it asks for the content."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator

from v4v.operators.scripts.forms import is_program

_URL = re.compile(r"\b\w+://\S+")
_PART = r"(?:[\w.+*-]|<[\w -]+>|\{\w+\})"
_WORD = re.compile(rf"(?:~?/)?{_PART}+(?:/{_PART}+)*/?")
_SUFFIX = re.compile(r"(?:\w\w|\*)\.[A-Za-z]\w{0,7}$|/[^/]*\.[A-Za-z]\w{0,7}$")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\{\w+\}")
#: Stands for the file in the sentences that name it.
_IT = "\0"
_VERBS = "write|save|store|put|output|record|place|print|export|dump|provide"
_A_FILE = r"(?:(?:an?|the|new|single|one|\w+) ){0,3}?(?:file|script|program|path)"
_CALLED = rf"(?:{_A_FILE} )?(?:(?:called|named|titled|at|in|located at|an?|the) )?"
#: "Write the sum to FILE", "The sum must be saved in FILE".
_FILLED = re.compile(
    rf"\b(?:(?:{_VERBS})\b[^\0]*?|be (?:written|saved|stored|placed|recorded)\b[^\0]*?)"
    rf" (?P<preposition>to|into|in|as|at) {_CALLED}\0"
)
#: "Create FILE with the sum", "FILE must contain the sum".
_DESCRIBED = re.compile(
    r"\b(?:create|write|produce|make|generate)\b[^\0]*\0,? "
    r"(?:with|containing|holding|listing|(?:that|which) (?:contains|holds|lists|has|follows|is a list))\b"
    r"|\0 (?:file )?(?:should|must) (?:only )?(?:contain|hold|list)\b"
)
#: "Create FILE. Write the sum to it."
_CREATED = re.compile(rf"\b(?:create|write|implement|produce) (?:me )?{_CALLED}\0")
_GOES_ON = re.compile(
    rf"(?:{_VERBS})\b.* (?:to|in|into) (?:it|(?:this|that) file)\b"
    r"|(?:it|(?:this|the) (?:file|output)) (?:should|must) (?:only )?(?:contain|hold|list|have)\b"
)
#: Any content may do, or the file may be missing, or the words are not meant as a demand.
_HEDGED = re.compile(
    r"\b(?:optional\w*|may|might|(?:can|could)(?! you)|if|unless|either|otherwise|feel free"
    r"|temporar\w+|intermediate|at least one|one of"
    r"|scratch|empty|blank|touch|marker|sentinel|placeholder|dummy|any|anything|something|whatever|arbitrary"
    r"|choice|some (?:text|content|words)|an? (?:\w+ )?(?:note|line|sentence|message|comment|string)"
    r"|an? text(?! file)|notes|non-?empty|delete\w*|ignored?|irrelevant|not|never|no need|\w+n't"
    r"|logs|logging|(?:tests?|verifier|grader|we|i) (?:will|creates?|writes?|saves?|puts?|provides?))\b"
    r"|\0,? or\b|\bor (?:\w+ )?\0"
)
#: Said of the file in any sentence, it outweighs a demand in another.
_WAIVED = re.compile(
    r"\b(?:optional\w*|temporar\w+|intermediate|(?:be|left|leave \S+|an) (?:empty|blank)|any content|anything"
    r"|irrelevant|ignored|(?:not|n't) (?:be )?(?:matter|checked|graded|tested|required|read)|overwritten)\b"
    r"|n't matter|\b(?:only|just) (?:\w+ ){0,3}exists?\b"
)
_BY_A_PROGRAM = re.compile(
    r"\b(?:script|program|function|server(?! \w+ log)|service|daemon|cron|job|pipeline|tool|command"
    r"|application|binary|executable|compile\w*|build|when run|running|automatically)s?\b"
    rf"|(?<!you )\b(?:must|should|will) (?:{_VERBS}|create|produce|generate)\b"
)
_ALONE = re.compile(r"\b(?:only|nothing else|just the|no (?:additional|extra|other))\b")
_AMONG_OTHERS = re.compile(
    r"\b(?:contain|includ|mention|guess|candidate|attempt|append|among|somewhere|each|all|every|per line"
    r"|at least|multiple|along with|list|report|explain|explanation|summar)"
)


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


def asks_to_write(instruction: str, path: str) -> bool:
    """Whether it speaks of the file as an output, however loosely."""
    patterns = (_FILLED, _DESCRIBED, _CREATED)
    return any(each.search(said) for said, _ in _sentences(instruction, path) for each in patterns)


def asks_for_content(instruction: str, path: str, *, existed: bool = False) -> bool:
    """Whether it plainly tells the solver what to put in the file. In doubt, it does not."""
    sentences = list(_sentences(instruction, path))
    if any(_WAIVED.search(f"{said} {following}") for said, following in sentences):
        return False
    is_source = is_program(path)
    for said, following in sentences:
        if _HEDGED.search(said) or (not is_source and _BY_A_PROGRAM.search(said)):
            continue
        if is_source and "generate" in said:
            continue
        # "Write the sum of the numbers in FILE" names an input.
        if (filled := _FILLED.search(said)) and not (existed and filled["preposition"] in ("in", "at")):
            return True
        if _DESCRIBED.search(said):
            return True
        if _CREATED.search(said) and (
            is_source or (_GOES_ON.match(following) and not _HEDGED.search(following))
        ):
            return True
    return False


def asks_for_one_answer(instruction: str, path: str, *, is_number: bool) -> bool:
    """Whether other answers beside the right one are surely wrong."""
    if re.search(r"\b(?:guess|candidates|last line|first line)", instruction, re.IGNORECASE):
        return False
    said = " ".join(" ".join(pair) for pair in _sentences(instruction, path))
    rest = re.sub(r"only contain|contain(?:s|ing)? only", "only", said)
    return not _AMONG_OTHERS.search(rest) and (is_number or bool(_ALONE.search(rest)))


def _words(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for found in _WORD.finditer(text):
        word = found[0].rstrip(".")
        if word.startswith("**") or word.endswith("**"):  # Markdown's bold.
            word = word.strip("*").rstrip(".")
        word = re.sub(r"^(?:\./|~/)", "", _PLACEHOLDER.sub("*", word))
        if re.search(r"\w", word):
            yield found, word


def _sentences(instruction: str, path: str) -> Iterator[tuple[str, str]]:
    """Each sentence that names the file, and the one after it, in lower case and without other paths."""
    text = re.sub(r"[`\"]|\*\*|(?<!\w)'|'(?!\w)", "", instruction.replace(_IT, ""))
    for found, word in reversed(list(_words(text))):
        if names(word, path) or "/" in word or is_file_name(word):
            stop = "." if found[0].endswith(".") else ""
            text = (
                f"{text[: found.start()]}{_IT if names(word, path) else 'other'}{stop}{text[found.end() :]}"
            )
    pieces = re.split(r"(?<=[.!?])\s+(?![a-z])|\n\s*\n|\n(?=\s*(?:[-*•#]|\d+[.)]) )|\n(?=\s*[A-Z])", text)
    sentences = [" ".join(piece.lower().replace(":", " ").split()) for piece in pieces if piece.strip()]
    for said, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if _IT in said:
            yield said, following

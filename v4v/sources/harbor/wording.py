"""What an instruction asks of a file.

The solution is known to fill the file, so the words need only tie it to some content, and leave no doubt.
In the patterns, F is that file and P is any other path.
"""

from __future__ import annotations

import re

from v4v.operators.scripts.forms import is_program
from v4v.sources.harbor import doubts
from v4v.sources.harbor.mentions import (
    ANOTHER,
    IT,
    Mention,
    any_of,
    covers,
    is_file_name,
    is_named,
    mentions_of,
    named_paths,
    names,
    sentences_of,
)

__all__ = [
    "asks_for_all", "asks_for_content", "asks_for_exact_number", "asks_for_one_answer", "asks_to_write",
    "covers", "forbids_more", "is_file_name", "is_named", "named_keys", "named_paths", "names",
]  # fmt: skip

_WRITE = "(write|save|store|put|output|record|place|print|export|dump|provide)"
#: In another language, a waiver would go unseen.
_ENGLISH = any_of(f"""
    the, and, with, your?, create, should, must, into, from, each, every, all, it, that, by, of, which, where,
    for, one, them, go(es)?, produce, generate, find, list, answer, results?, ^outputs?, {_WRITE}
""")
#: "Write the sum to F", "F must contain the sum".
_PLAIN = any_of(rf"""
    {_WRITE} (only |just )?(the|this|all|every|its?|the(m|ir))\b.* (to|into|as) F,
    F (should|must) (only )?(contain|hold|list)
""")
#: "Pull every error out of P into F": such a log is a result.
_SELECTED = re.compile(
    r"\b(?:pull|extract|filter|merge|sort) (?:(?! and | then |redirect|output)[^,])*P (?:to|into) F"
)
_AS_AN_OUTPUT = any_of(rf"""
    ({_WRITE}|written|saved|stored|goes|go)\b.* (to|into|in|as|at):? F,
    F (should|must) (only )?(contain|hold|list), (create|write|implement|produce|generate) (\w+ ){{0,5}}F,
    (outputs?|produce|deliverables?)\b[\w ]*:.*F
""")
#: "The sum goes in F", "the sum: F". Any verb will do, or none.
_DESTINATION = re.compile(
    r"(?:\b(?:to|into|in|inside|as|at|under|via|form|name|(?:call|name) (?:it|the|your)[\w ]*)|[>→(]|\w:)"
    r":? ?(?:an? |the )?F|(?:like|want|need) F to"
)
#: "F with the sum", "F: the sum", "F must have the sum".
_DESCRIBED = re.compile(
    r"F(?: file)?(?: (?:and|in|under) [\w ]*P[\w ]*?)?,? ?(?:[:(|#–—←=]|- |(?:with|from|by|using|that|which"
    r"|where|whose|\w+ing|should|must|needs|has|is an?|is to|(?:so|such) that)\b)"
)
_DELIVERED = any_of("""
    outputs?, deliver*, submi*, answers?, results?, produce, filename, hand in, format, schema, compar*,
    grade[dr], tests, success, expect*
""")
#: "Create F. Write the sum to it."
_GOES_ON = any_of(r"""
    (to|in|into) (it|th(e|is|at) file), ^(it|th(e|is) (\w+ )?(file|output)) (should|must|needs),
    (each|one) (line|row)
""")
#: "The word found in F": the solution may have unpacked or fetched it on its way.
_SOURCE = any_of(r"""
    (from|of|against|reads?|load*|use|using|run|start|match*|see|found in|given|provided|inputs?)\W+(the )?F,
    (is|are) ((stored|located|kept) )?(in|at)\W+F,
    F (file )?(contains|holds|is(?! (to|graded|where|an? list))), (download|fetch|unpack|unzip|untar)\b[^,]*F,
    F (\w+ ){0,3}(to|into) P
""")
#: No more is asked of the file than to be there.
_THERE = any_of(r"""
    F.? ((should|must|needs to|has to|is) )?(be )?(exists?|present|created|there)(?! (and|with)),
    F.? (with|and) (\w+ )?(mode|permission*|owne*),
    (create|make|leave|drop|place|add|put) F(?!.*(ing|with|that|which|where|from|by|:|\())
""")
#: "F must be readable by all" says nothing of what it holds.
_ATTRIBUTE = re.compile(
    r"(?:,? (?:and|that|which))?"
    r" (?:is|(?:should|must|needs to|has to) (?:be|have)|make (?:sure )?it(?: is)?|with) (?:\w+[ -]){0,2}"
    r"(?:readable|writable|executable|owned|read-only|mode|permissions?|symlink)\b(?:(?! and ).)*"
)
_MADE = any_of("creat*, writ*, produc*, generat*, implement*, build, named, called, need, want")
_EDIT = "(fix|set(?! up)|repair|correct|edit|modify|update|change|complete|implement|fill|replace|resolve)"
_EDITED = any_of(rf"{_EDIT}\b((?!P|from|with|using|per |by |ed in).)*F, F[^P]*\s{_EDIT} (it|them|this)")
#: Junk is not even a file of such a type.
_TYPED = re.compile(
    r"\.(?:jsonl?|[ct]sv|ya?ml|toml|xml|html|parquet|npy|pkl|png|jpe?g|pdf|pem|zip|gz|db|ini|ics|dot)$"
)

_ALONE = any_of(rf"""
    ({_WRITE}|contain*|hold*|list|keep|with) (only|just), and only (those|these|them),
    only ({_WRITE}|contain|hold|list), nothing (else|more|but), (not|*n't) \w+ anything else,
    no (additional|extra|other) (text|lines?|content|output|words), no others
""")
_OTHERS_ALLOWED = any_of(r"""
    (?<!no )(?<!any )(other|extra|additional) (lines|text|content|entries), among, somewhere, mention*,
    append*, appears?, ^add, along with, (?<!no )explain, (?<!no )explanation, attempt*
""")
_SEVERAL = any_of("includ*, contain*, per line, multiple, list, summar*, the line")
_LINK = r"(of|in|from|to|into|as|with|for|that|which|who|\(\w+)"
_THINGS = r"((?!results|findings|contents|details|outputs)\w+[^\Wsui]s|them|these|those|people)"
#: "Write the affected hosts from": the solution's one line may be a list of one.
_PLURAL = any_of(rf"""
    ({_WRITE}|list|report|collect|drop|give|need|want) ((?!{_LINK} )\S+ ){{0,4}}{_THINGS}[,]? {_LINK},
    (go|belong) (in|into|to) F
""")
_FOR_SEVERAL = any_of(rf"each, every, sort, (which|find( the| all)?|list the) (\w+ )?{_THINGS}")
#: In "Check all hosts and write two to F", the word is not said of the output.
_WHOLE = any_of(rf"""
    ({_WRITE}|list|report|collect|copy|want|need)\b.* (all|every|each),
    F.* (all|every|each), ^(\W+ )?(for )?(all|every|each), sort*, per (line|row), (first|top) \d+
""")
_A_PART = any_of("at least, at most, up to, some, any, examples?, sample, few, several")
#: Said anywhere, it may allow fewer lines than the solution's, or more.
_TOLERANT = any_of("""
    or more, at least, enough, partial*, false (positive|negative)s?, tie[ds]?, (?<!not )guess*, candidates,
    tolera*, (first|last) line, only the (first|last), as many, half, subset, recall, precision, accept*,
    plenty, a few, (is|are|s) (ok|okay|fine|right), may (add|include|omit|leave|list|contain), grep for
""")
_ASKS = f"({_WRITE}|find|compute|calculate|what is|contain)( only)?"
_COUNTED = any_of(rf"""
    (the|their|its) (sum|total|count|number of), (^|and |then )(count|sum|tally|add up), how many,
    {_ASKS} (the|its) (hex )?(digest|checksum|sha-?\d+|md5),
    {_ASKS} the (largest|highest|smallest|lowest|maximum|minimum)
""")
_THE_ANSWER = any_of("""
    (write|put|save|store) it, (^|the |your )(answer|result), (the|that|this) number(?! of)
""")
_INEXACT = any_of(r"""
    within, approx*, estimat*, rough*, about, around, close, near*, margin, error of, off by,
    (greater|larger|more|less|smaller) than the, exceed*, number of an?, at most, up to, between, range,
    bound, percent, ballpark, any, sampl*, give or take, magnitude, time, elapsed, pick, choose,
    you can, possible, (that|which) work*, an? (new|unused|free), (above|below) (it|the)
""")


def asks_to_write(instruction: str, path: str) -> bool:
    """Whether it speaks of the file as an output, however loosely."""
    return any(_AS_AN_OUTPUT.search(each.said) for each in mentions_of(instruction, path))


def asks_for_content(instruction: str, path: str, *, existed: bool = False) -> bool:
    """Whether junk is wrong in a file that the solution fills."""
    if not _ENGLISH.search(_text(instruction, path)) or doubts.is_waived(
        instruction, path, is_typed=_is_typed(path)
    ):
        return False
    return any(_is_demand(each, path, existed=existed) for each in mentions_of(instruction, path))


def asks_for_one_answer(instruction: str, path: str, *, is_number: bool) -> bool:
    """Whether other answers beside the right one are surely wrong."""
    about = _about(instruction, path)
    if _TOLERANT.search(_text(instruction, path)) or _OTHERS_ALLOWED.search(about):
        return False
    if _SEVERAL.search(_ALONE.sub("", about)):
        return False
    said = " ".join(map(_request, mentions_of(instruction, path)))
    is_plural = _PLURAL.search(said) or _FOR_SEVERAL.search(said)
    return (is_number and not is_plural) or bool(_ALONE.search(about))


def forbids_more(instruction: str, path: str) -> bool:
    """Whether the file is to hold what is asked for and nothing else."""
    about = _about(instruction, path)
    return bool(_ALONE.search(about)) and not _OTHERS_ALLOWED.search(about) and not _is_lax(instruction, path)


def asks_for_all(instruction: str, path: str) -> bool:
    """Whether a part of the file's lines is surely too little."""
    said = [each.said for each in mentions_of(instruction, path)]
    return any(_WHOLE.search(each) or _PLURAL.search(each) for each in said) and not _is_lax(
        instruction, path
    )


def asks_for_exact_number(instruction: str, path: str) -> bool:
    """Whether only one value is right in the file: a count, a sum, an extreme or a digest."""
    text = _text(instruction, path)
    if _INEXACT.search(text) or _TOLERANT.search(text) or re.search(r"[±%]|~\d|\+/?-", instruction):
        return False
    return any(_COUNTED.search(_request(each)) for each in mentions_of(instruction, path))


def named_keys(instruction: str) -> frozenset[str]:
    """The words that may be meant as JSON keys: in quotes, before a colon, or in a sentence on keys."""
    marked = re.findall(r"""["'`]([\w -]+)["'`]|\b(\w+):""", instruction)
    listed = re.findall(r"\b(?:keys?|fields?)\b([^.\n]*)", instruction)
    return frozenset([*map("".join, marked), *re.findall(r"\w+", " ".join(listed))])


def _is_demand(mention: Mention, path: str, *, existed: bool) -> bool:
    said, following = mention.said, mention.following
    is_typed = _is_typed(path)
    if doubts.is_hedged(said) or doubts.is_free(said, following, is_typed=is_typed):
        return False
    if not is_program(path) and doubts.is_written_by_a_program(mention):
        return False
    if existed and _EDITED.search(f"{said} {following}"):
        return True
    if doubts.states_a_fact(said) or doubts.is_prose(path, mention):
        return False
    if _PLAIN.search(said) or (path.endswith(".log") and not existed and _SELECTED.search(said)):
        return True
    # "Write the sum of the numbers in F" names an input.
    if existed or doubts.has_incidental_name(path):
        return False
    before, _, after = said.partition(IT)
    if _ATTRIBUTE.match(after):
        said, is_typed = f"{before}{IT}{_ATTRIBUTE.sub('', after)}", False
    is_delivered = _DELIVERED.search(f"{mention.heading} {said}")
    if _SOURCE.search(said):
        return bool(_DELIVERED.search(said)) and ANOTHER not in said
    if is_typed and _MADE.search(said):
        return not re.search(r"\btests? creates?", said)
    if (_DESTINATION.search(said) or _DESCRIBED.search(said) or is_delivered) and not _THERE.search(said):
        return True
    # Such a sentence is judged as if it ended in the file's name.
    goes_on = filter(_GOES_ON.search, following.splitlines())
    return any(not doubts.is_free(f"{each} F", following, is_typed=is_typed) for each in goes_on)


def _is_typed(path: str) -> bool:
    return is_program(path) or bool(_TYPED.search(path))


def _request(mention: Mention) -> str:
    """The sentence, after the one before it if it refers back to that."""
    return f"{mention.preceding} {mention.said}" if _THE_ANSWER.search(mention.said) else mention.said


def _is_lax(instruction: str, path: str) -> bool:
    return bool(_A_PART.search(_about(instruction, path)) or _TOLERANT.search(_text(instruction, path)))


def _about(instruction: str, path: str) -> str:
    return " ".join(f"{each.said} {each.following}" for each in mentions_of(instruction, path))


def _text(instruction: str, path: str) -> str:
    return " ".join(sentences_of(instruction, path))

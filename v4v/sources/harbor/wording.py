"""What an instruction says of files: which it names, and of which it asks for the content."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from v4v.operators.scripts.forms import is_program

_URL = re.compile(r"\b\w+://\S+")
_PART = r"(?:[\w.+*-]|<[\w -]+>|\{\w+\})"
_WORD = re.compile(rf"(?:~?/)?{_PART}+(?:/{_PART}+)*/?")
_SUFFIX = re.compile(r"(?:\w\w|\*)\.[A-Za-z]\w{0,7}$|/[^/]*\.[A-Za-z]\w{0,7}$")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\{\w+\}")
#: Stands for the file in the sentences that name it.
_IT = "\0"
_ANOTHER = "_path_"
_VERBS = "write|save|store|put|output|record|place|print|export|dump|provide"
_A_FILE = r"(?:(?:an?|the|new|single|one|\w+) ){0,3}?(?:file|script|program|path)"
_CALLED = rf"(?:{_A_FILE} )?(?:(?:called|named|titled|at|in|located at|an?|the) )?"
#: "Write the sum to FILE", "The sum must be saved in FILE".
_FILLED = re.compile(
    rf"\b(?:(?:{_VERBS})\b[^\0]*?|be (?:written|saved|stored|placed|recorded)\b[^\0]*?)"
    rf" (?P<preposition>to|into|in|as|at):? {_CALLED}\0"
)
#: "Create FILE with the sum", "FILE must contain the sum".
_DESCRIBED = re.compile(
    r"\b(?:create|write|produce|make|generate)\b[^\0]*\0(?: in _path_)?,? "
    r"(?:with|containing|holding|listing|(?:that|which) (?:contains|holds|lists|has|follows|is a list))\b"
    r"|\0 (?:file )?(?:should|must) (?:only )?(?:contain|hold|list)\b"
)
#: "Output file: FILE", "Produce these: FILE", "The answer goes in FILE".
_DELIVERED = re.compile(
    r"\b(?:outputs?|produce|deliverables?)\b[\w ]{0,20}: (?:[-*•] |\d+[.)] )?\0|\b(?:goes|go|end up) in \0"
)
_CONVERTS = "emit|sort|merge|combine|convert|transcribe|translate|decode|decrypt|filter|split|collect|copy"
_HANDS_IN = "drop|list|report|return|need|want|give"
#: "Sort the words into FILE", "The sum belongs in FILE".
_ROUTED = re.compile(
    rf"\b(?:{_CONVERTS}|go|goes|belongs?)\b[^\0]* (?:to|into|as) {_CALLED}\0|\bbelongs? in \0"
)
#: "I need the sum in FILE", "FILE: the sum", "Create FILE from the rows".
_HOLDS = re.compile(
    rf"\b(?:{_HANDS_IN}|{_CONVERTS})\b[^\0]+ in {_CALLED}\0"
    rf"|\b(?:saving|writing|storing|written|save to)\b[^\0]*?(?: to| into| in|,) {_CALLED}\0"
    r"|\boutput\b[^\0]* (?:call it|called|named|titled) \0"
    r"|(?:^|[-*•:)] )\0(?::| [-–—] | \(|,? (?:with|containing|holding|listing)\b)"
    rf"|\b(?:create|write|produce|generate) {_CALLED}\0(?::|,? \(|,? (?:that|which|where|from|by|using)\b)"
)
_CREATED = re.compile(rf"\b(?:create|write|implement|produce) (?:me )?{_CALLED}\0")
#: "Create FILE when you are done", or the name alone: no word of what is in it.
_BARE = re.compile(
    r"(?:^|\b(?:create|make|leave|add|generate)\b(?: [\w-]+){0,5}:? )(?:[-*•] |\d+[.)] )?\0"
    r"(?!:| [-–—(]|,? (?:with|contain|holding|listing|that|which|where|should|must|from|by|using))"
    r"|\bcreate\b[^\0]*: (?:[-*•]|\d+\)) \0$"
    r"|\0 (?:\w+ ){0,2}(?:exists?|present|created)\b"
)
#: "The word found in FILE": the solution may have unpacked or fetched it on its way.
_READ = re.compile(
    r"\b(?:read|from|found in|given|provided|use|using|start|run|load|download|extract|unpack|examine|inspect"
    r"|(?:is|are) (?:stored |located )?(?:in|at))\b(?: [\w-]+){0,3} \(?\0"
    r"|\0 (?:file )?(?:has|contains|holds|is)\b|\bexamples?\b.*\0"
)
#: "Create FILE. Write the sum to it."
_GOES_ON = re.compile(
    rf"(?:{_VERBS})\b.* (?:to|in|into) (?:it|(?:this|that) file)\b"
    r"|(?:it|(?:this|the) (?:\w+ )?(?:file|output)) (?:should|must) (?:only )?(?:contain|hold|list|have)\b"
)
#: The words are not meant as a demand, or the file may be missing.
_HEDGED = re.compile(
    r"\b(?:may|might|(?:can|could)(?! you)|if|unless|either|otherwise|feel free|at least one|one of|delete\w*"
    r"|e\.g|for example|such as)\b[^\0]*\0|\0.*\b(?:may|might|if|unless|can be|could be|delete\w*)\b"
    r"|(?:\b(?:tests?|verifier|grader|we|i) (?:will|creates?|writes?|saves?|puts?|provides?)"
    r"|\b(?:not|never|no need)|n't)\b[^\0,;]*\0|\0 \w+(?: not|n't)\b|\0,? or\b|\bor (?:\w+ )?\0"
)
#: A marker, a log or free text: any content may do.
_FREE = re.compile(
    r"\b(?:scratch|empty|blank|touch|marker|sentinel|placeholder|dummy|to (?:signal|indicate|mark)|cache"
    rf"|(?:{_VERBS}|with|contain\w*) any|something|whatever|arbitrary|choice|some (?:text|content|words)"
    r"|an? (?:\w+ )?(?:note|line|sentence|message|comment|string|log)|an? text(?! file)|notes|sentences"
    r"|free-?form|your (?:\w+ )?(?:thoughts|impressions|approach|reasoning|working|progress)|how you"
    r"|(?<!in the )(?<!from the )(?<!of the )logs|logging|logged|log (?:\w+ ){0,3}(?:to|in))\b"
)
#: Here those words tell what the task is about, and leave nothing free.
_SUBJECT = re.compile(
    r"\b(?:any \w+s(?= (?:who|whose|that|which) (?!you))|(?:who|that) (?:\w+ )?logged|cache (?:hit|miss)\w*"
    r"|(?:empty|blank) (?:lines|rows|cells|fields|values|entries)|the (?:\w+ )?notes from)\b"
)
#: The solver decides what is right.
_CHOSEN = re.compile(r"\b(?:(?:pick|choose) (?:an?|any|some|your)|invent|make (?:\w+ )?up|come up with)\b")
#: Both in one clause are a waiver: "We just check that it is there".
_GRADING = re.compile(r"\b(?:scor(?:e[ds]?|ing)|grad(?:e[drs]?|ing)|check(?:s|ed|ing)?|matters?)\b")
_LIMITING = re.compile(r"\b(?:not|no|never|nothing|nobody|only|just)\b|n't")
#: Said of the file anywhere, it outweighs a demand.
_WAIVED = re.compile(
    r"\b(?:optional\w*|bonus|extra credit|nice to have|up to you|temporar\w+|intermediate|any content"
    r"|(?:be|left|leave \S+|an) (?:empty|blank)|anything(?! (?:else|other|but|more))|irrelevant|ignored"
    r"|ungraded|overwritten|(?:only|just) (?:\w+ ){0,3}exists?)\b"
    r"|(?:\bnot|n't) (?:be )?(?:matter|care|check|grade|score|tested|required|read)"
)
_OPTIONAL_PART = re.compile(r"^\W*optional\b(?! trailing)|\b(?:bonus|extra credit|nice to have)\b")
#: A waiver of these leaves the content asked for.
_OF_LAYOUT = re.compile(
    r"\b(?:(?<!that )(?<!any )case|(?<!in )order\w*|\w*spac\w+|newlines?|indent\w*|capitali\w+)\b"
)
_ALL_OTHERS_WAIVED = re.compile(
    rf"\bonly {_ANOTHER}.{{0,40}}\b(?:graded|checked|tested|scored|counts|matters)\b"
    rf"|\b(?:only (?:grade|check|test|score)s?|(?:grade|check|test|score)s? only) {_ANOTHER}"
)
#: A program is to write the file, which need not be there before it has run.
_BY_A_PROGRAM = re.compile(
    r"\b(?:script|program|function|server|service|daemon|job|pipeline|tool|command|application|binary"
    rf"|executable|{_ANOTHER})s?,? "
    rf"(?:that|which|should|must|will|to (?!{_CALLED}\0)\w+|\w+(?:es|ts|ds))\b.*\0"
    r"|\b(?:cron|compile\w*|build|when run|running|automatically|background)\b"
    rf"|(?<!you )(?<!solution )\b(?:must|should|will) (?:{_VERBS}|create|produce|generate)\b"
    r"|\b(?:writes|saves|stores|creates|produces|generates|(?:generated|created|written|produced) by)\b"
)
_ALONE = re.compile(
    rf"\b(?:(?:{_VERBS}|contain\w*|hold\w*|with) (?:only|just)|only (?:{_VERBS}|contain|hold)|nothing else"
    r"|(?:not|n't) \w+ anything else|no (?:additional|extra|other) (?:text|lines?|content|output|words))\b"
)
_OTHERS_ALLOWED = re.compile(r"(?<!no )(?<!any )\b(?:other|extra|additional) (?:lines|text|content|entries)")
_AMONG_OTHERS = re.compile(
    r"\b(?:contain|includ|mention|guess|candidate|attempt|append|among|somewhere|each|all|every|per line"
    r"|at least|multiple|along with|list|report|explain|explanation|summar|the line)"
)
_WRITES = f"{_VERBS}|{_CONVERTS}|{_HANDS_IN}"
#: In "Check all hosts and write two to FILE", the word is not said of the output.
_WHOLE = re.compile(
    rf"(?:\b(?:{_WRITES})\b|\0).*\b(?:all|every|each)\b|\bsort\b|^for (?:each|every)\b"
    rf"|\b(?:all|every)\b.*\b(?:{_WRITES}) them\b"
)
#: Said anywhere, it may allow fewer lines than the solution's, or more.
_TOLERANT = re.compile(r"\b(?:or more|at least|enough|partial\w*|false positives?|tie[ds]?)\b", re.IGNORECASE)
#: "Write the affected hosts from": the solution's one line may be a list of one.
_PLURAL = re.compile(
    rf"\b(?:{_WRITES}) (?:(?!(?:of|in|from|to|into|as|with|for|that|which|who) )\S+ ){{0,4}}"
    r"(?:\w+[^\Wsui]s|them|these|those|people),? (?:of|in|from|to|into|as|with|for|that|which|who|\()"
    r"|\b(?:go|belong) (?:in|into|to) \0"
)
_A_PART = re.compile(r"\b(?:at least|at most|up to|some|any|examples?|sample)\b")
_COUNTED = re.compile(r"\b(?:the|their|its) (?:sum|total|count|number of)\b|^count\b")
_INEXACT = re.compile(
    r"\b(?:within|approx\w*|estimat\w+|toleran\w+|rough\w*|about|around|close|near\w*|margin|error of|off by"
    r"|(?:greater|larger|more|less|smaller) than the|exceed\w*|number of an?"
    r"|at most|up to|between|range|bound|percent|ballpark|any|sampl\w+|guess\w*|accept\w*)\b|[±%~]|\+/?-",
    re.IGNORECASE,
)
#: In another language, a waiver would go unseen.
_ENGLISH = re.compile(
    rf"\b(?:the|and|with|your?|create|should|must|into|from|each|every|go|goes|{_WRITES})\b", re.IGNORECASE
)
_ITEM = re.compile(r"(?:[-*•]|\d+[.)]) ")


class _Mention(NamedTuple):
    """A sentence that names a file, in lower case, with stand-ins for paths."""

    #: That of a list's item starts with the list's lead-in.
    said: str
    heading: str
    preceding: str
    following: str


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
    patterns = (_FILLED, _DESCRIBED, _DELIVERED, _CREATED)
    return any(each.search(mention.said) for mention in _mentions(instruction, path) for each in patterns)


def asks_for_content(instruction: str, path: str, *, existed: bool = False) -> bool:
    """Whether junk is wrong in a file that the solution fills. It is, unless the words about it allow any."""
    mentions = list(_mentions(instruction, path))
    if not _ENGLISH.search(" ".join(_sentences(instruction, path))) or any(map(_is_waived, mentions)):
        return False
    if any(_ALL_OTHERS_WAIVED.search(each) and _IT not in each for each in _sentences(instruction, path)):
        return False
    return any(_is_demand(each, is_source=is_program(path), existed=existed) for each in mentions)


def asks_for_one_answer(instruction: str, path: str, *, is_number: bool) -> bool:
    """Whether other answers beside the right one are surely wrong."""
    if re.search(r"\b(?:guess|candidates|last line|first line)", instruction, re.IGNORECASE):
        return False
    if _TOLERANT.search(instruction):
        return False
    about = _about(instruction, path)
    if _OTHERS_ALLOWED.search(about) or _AMONG_OTHERS.search(_ALONE.sub("", about)):
        return False
    is_plural = any(_PLURAL.search(each.said) for each in _mentions(instruction, path))
    return (is_number and not is_plural) or bool(_ALONE.search(about))


def forbids_more(instruction: str, path: str) -> bool:
    """Whether the file is to hold what is asked for and nothing else."""
    about = _about(instruction, path)
    is_open = _OTHERS_ALLOWED.search(about) or _A_PART.search(about) or _TOLERANT.search(instruction)
    return bool(_ALONE.search(about)) and not is_open


def asks_for_all(instruction: str, path: str) -> bool:
    """Whether a part of the file's lines is surely too little."""
    is_whole = any(_WHOLE.search(each.said) for each in _mentions(instruction, path))
    return is_whole and not _A_PART.search(_about(instruction, path)) and not _TOLERANT.search(instruction)


def asks_for_exact_number(instruction: str, path: str) -> bool:
    """Whether the file is to hold a count or a sum, of which only one value is right."""
    is_counted = any(_COUNTED.search(each.said) for each in _mentions(instruction, path))
    return is_counted and not _INEXACT.search(instruction) and not _TOLERANT.search(instruction)


def named_keys(instruction: str) -> frozenset[str]:
    """The words that may be meant as JSON keys: in quotes, before a colon, or in a sentence on keys."""
    marked = re.findall(r"""["'`]([\w -]+)["'`]|\b(\w+):""", instruction)
    listed = re.findall(r"\b(?:keys?|fields?)\b([^.\n]*)", instruction)
    return frozenset([*map("".join, marked), *re.findall(r"\w+", " ".join(listed))])


def _is_waived(mention: _Mention) -> bool:
    if _CHOSEN.search(f"{mention.preceding} {mention.said}"):
        return True
    # The next sentence may be about another file.
    following = "" if _ANOTHER in mention.following else mention.following
    clauses = re.split(r"[;,()]| but ", f"{mention.heading};{mention.said};{following}")
    return any(map(_waives, clauses))


def _waives(clause: str) -> bool:
    if _OPTIONAL_PART.search(clause):
        return True
    if _OF_LAYOUT.search(clause) and _IT not in clause and "content" not in clause:
        return False
    # "Write only the score" is a demand.
    is_limited = _GRADING.search(clause) and _LIMITING.search(_ALONE.sub("", clause))
    return bool(is_limited or _WAIVED.search(clause))


def _is_demand(mention: _Mention, *, is_source: bool, existed: bool) -> bool:
    said = mention.said
    if _HEDGED.search(said) or _FREE.search(_SUBJECT.sub("", said)):
        return False
    if is_source:
        # A program may be named only to say how it is started, or where it comes from.
        patterns = (_DESCRIBED, _CREATED) if existed else (_FILLED, _DESCRIBED, _CREATED, _DELIVERED)
        return "generate" not in said and any(each.search(said) for each in patterns)
    if _BY_A_PROGRAM.search(said):
        return False
    filled = _FILLED.search(said)
    if existed:
        # "Write the sum of the numbers in FILE" names an input.
        return bool(_DESCRIBED.search(said) or (filled and filled["preposition"] not in ("in", "at")))
    if _DESCRIBED.search(said) or (filled and filled["preposition"] in ("to", "into", "as")):
        return True
    if _ROUTED.search(said):
        return True
    if _READ.search(said):
        return False
    if filled or (not _BARE.search(said) and (_DELIVERED.search(said) or _HOLDS.search(said))):
        return True
    return bool(_GOES_ON.match(mention.following)) and not _FREE.search(mention.following)


def _about(instruction: str, path: str) -> str:
    return " ".join(f"{each.said} {each.following}" for each in _mentions(instruction, path))


def _words(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for found in _WORD.finditer(text):
        word = found[0].rstrip(".")
        if word.startswith("**") or word.endswith("**"):  # Markdown's bold.
            word = word.strip("*").rstrip(".")
        word = re.sub(r"^(?:\./|~/)", "", _PLACEHOLDER.sub("*", word))
        if re.search(r"\w", word):
            yield found, word


def _mentions(instruction: str, path: str) -> Iterator[_Mention]:
    sentences = _sentences(instruction, path)
    heading, lead_in = "", ""
    for preceding, sentence, following in zip(
        ["", *sentences], sentences, [*sentences[1:], ""], strict=False
    ):
        is_item = bool(_ITEM.match(sentence)) or sentence.startswith(_IT)
        if _IT in sentence:
            said = f"{lead_in} {sentence}".lstrip() if is_item else sentence
            yield _Mention(said, heading, preceding, following)
        if sentence.startswith("#") or (
            sentence.endswith(":") and len(sentence.split()) <= 3 and not is_item
        ):
            heading = sentence
        if not _ITEM.match(sentence) and (sentence.endswith(":") or not _ITEM.match(following)):
            lead_in = sentence.replace(_IT, _ANOTHER) if sentence.endswith(":") else ""


def _sentences(instruction: str, path: str) -> list[str]:
    """In lower case, with stand-ins for the file and for other paths."""
    text = re.sub(r"[`\"]|\*\*|(?<!\w)'|'(?!\w)", "", instruction.replace(_IT, ""))
    for found, word in reversed(list(_words(text))):
        if names(word, path) or "/" in word or is_file_name(word):
            stop = "." if found[0].endswith(".") else ""
            stand_in = _IT if names(word, path) else _ANOTHER
            text = f"{text[: found.start()]}{stand_in}{stop}{text[found.end() :]}"
    text = re.sub(r"(?<=[a-z] )May\b", "month", text)
    text = re.sub(r"(?m)^(#.*)", r"\1\n", text)
    # A number's full stop starts an item, and ends no sentence.
    text = re.sub(r"(?m)^([ \t]*\d+)\. ", r"\1) ", text)
    pieces = re.split(r"(?<=[.!?])\s+(?![a-z])|\n\s*\n|\n(?=\s*(?:[-*•]|#+|\d+\)) )|\n(?=\s*[A-Z])", text)
    return [" ".join(piece.lower().split()) for piece in pieces if piece.strip()]

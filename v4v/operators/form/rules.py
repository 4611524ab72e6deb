"""IFBench's rules on words, sentences and lines: how each can be read, and texts on both sides of it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from v4v.operators.patterns import Pattern

#: A reply's count, or whether it keeps the rule, under each reading. It is given the reply and the arguments.
Readings = Callable[[str, str], Iterable[int]]

PROSE = "The kettle stood beside the window."
_UNDECIDED = (False, True)
#: Without these, all ways of finding words and sentences agree.
_UNCLEAR = Pattern(r"[^A-Za-z ,.!?\n]|[,.!?]\S|\b(?i:mrs?|ms|dr|prof|st|vs|etc|[a-z])\.")
_CLAUSES = {
    "and": "and the wind rose",
    "but": "but we kept walking",
    "so": "so our boots got wet",
    "yet": "yet nobody complained",
    "for": "for home was near",
    "or": "or we thought it was",
    "nor": "nor did we stop",
}
_PRONOUNS = Pattern(
    r"\b(?:i|me|we|us|you|he|him|she|it|they|them|\w+sel(?:f|ves)|my|mine|(?:our|your|her|their|it)s?|his"
    r"|this|that|these|those|who\w*|wh(?:ich|at)\w*|\w*(?:one|body|thing)|all|any|both|each|some|n?either)\b",
    re.I,
)
_PALINDROMES = "level radar civic kayak madam refer rotor tenet stats solos"
_LABELS = ("My Answer:", "My Conclusion:", "Future Outlook:")


class Rule(NamedTuple):
    #: A pattern that a prompt with this rule has.
    cue: str
    readings: Readings
    #: Texts to try, which the readings sort into right and wrong. A function makes them from the arguments.
    texts: Sequence[str] | Callable[[str], Iterable[str]]
    #: The names of the arguments. Their values are joined by spaces.
    arguments: tuple[str, ...] = ()

    def tried(self, arguments: str) -> list[str]:
        return [*(self.texts(arguments) if callable(self.texts) else self.texts), PROSE]


class Tally(NamedTuple):
    """A rule that limits a count."""

    cue: str
    readings: Readings
    #: Makes a text with the given count.
    text: Callable[[int], str]
    argument: str
    relation: str = "at least"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _of_words(*tests: Callable[[list[str], str], bool]) -> Readings:
    def readings(reply: str, arguments: str) -> Iterable[int]:
        if _UNCLEAR.search(reply) or not (words := _words(reply)):
            return _UNDECIDED
        return [test(words, arguments.lower()) for test in tests]

    return readings


def _of_sentences(*tests: Callable[[list[str], str], bool]) -> Readings:
    def readings(reply: str, arguments: str) -> Iterable[int]:
        sentences = re.split(r"(?<=[.!?])\s+", reply.strip())
        if _UNCLEAR.search(reply) or not all(re.fullmatch(r"[A-Z].*[.!?]", each) for each in sentences):
            return _UNDECIDED
        return [test(sentences, arguments) for test in tests]

    return readings


def _matches(strict: str, lenient: str) -> Readings:
    return lambda reply, _: [bool(re.search(pattern, reply)) for pattern in (strict, lenient)]


def _follows_alphabet(words: list[str], _: str) -> bool:
    return all((ord(b[0]) - ord(a[0])) % 26 == 1 for a, b in itertools.pairwise(words))


def _is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, number))


def _ends(sentences: list[str]) -> list[int]:
    """How many are statements, questions and exclamations."""
    return [sum(each.endswith(mark) for each in sentences) for mark in ".?!"]


def _steps(sentences: list[str]) -> set[int]:
    return {len(b.split()) - len(a.split()) for a, b in itertools.pairwise(sentences)}


def _growing(step: str) -> Iterable[str]:
    for error in (0, 1, -1):
        sizes = (0, int(step), 2 * int(step) + error)
        yield " ".join(f"Rain fell{' softly' * min(size, 200)}." for size in sizes)


def _is_chained(sentences: list[str], _: str) -> bool:
    return all(_words(a)[-1:] == _words(b)[:1] for a, b in itertools.pairwise(sentences))


def _placed(arguments: str) -> Iterable[str]:
    """The word at its place, a sentence late, and a word late."""
    *places, word = arguments.split()
    sentence, place = (min(int(each), 200) for each in [*places, "2"][:2])
    for before, within in ((sentence - 1, place - 1), (sentence, place - 1), (sentence - 1, place)):
        text = f"{'very ' * within}{word} stayed."
        yield f"{'Rain fell. ' * before}{text[0].upper()}{text[1:]} Night came."


def _is_placed(sentences: list[str], arguments: str) -> bool:
    sentence, *place, word = arguments.split()
    words = re.findall(r"\w+", "".join(sentences[int(sentence) - 1 : int(sentence)]))
    return word in (words[int(place[0]) - 1 : int(place[0])] if place else words)


def _placing(cue: str, *arguments: str) -> Rule:
    readings = _of_sentences(
        _is_placed, lambda sentences, given: _is_placed([each.lower() for each in sentences], given.lower())
    )
    return Rule(cue, readings, _placed, arguments)


def _circles(reply: str, _: str) -> Iterable[int]:
    lines = list(filter(None, map(_words, reply.splitlines())))
    if _UNCLEAR.search(reply) or not lines:
        return _UNDECIDED
    return [all(line[0] == line[-1] for line in lines), lines[0][0] in (line[-1] for line in lines)]


def _stairs(reply: str, _: str) -> list[bool]:
    indents = [len(line) - len(line.lstrip()) for line in reply.splitlines() if line.strip()]
    steps = {b - a for a, b in itertools.pairwise(indents)}
    rises = all(step > 0 for step in steps)
    return [rises and len(steps) == 1 and not re.search(r"\t|\n\s*\n", reply), rises]


def _sub_bullets(reply: str, _: str) -> list[bool]:
    points = re.split(r"(?m)^[ \t]*\*(?!\*)", reply)[1:]
    is_plain = re.fullmatch(r"(?:\* [\w ]+(?:\n +- [\w ]+)+\n?)+", reply)
    return [bool(is_plain), bool(points) and all("-" in point for point in points)]


def _nesting(reply: str, _: str) -> list[bool]:
    depths = itertools.accumulate((mark in "([{") - (mark in ")]}") for mark in reply)
    marks = re.sub(r"[^()\[\]{}]", "", reply)
    return [marks == "([{([])}])", max(depths, default=0) >= 5]


def _punctuated(reply: str, _: str) -> list[bool]:
    has_interrobang = bool(re.search(r"\?!|!\?|‽", reply))
    rest = reply.replace("?!", "")
    return [
        "?!" in reply and all(mark in rest for mark in ".,!?;:'\"()-"),
        has_interrobang and all(mark in reply for mark in ".,;:"),
    ]


def _palindromes(reply: str, _: str) -> list[bool]:
    found = [word for word in _words(reply) if len(word) >= 5 and word == word[::-1]]
    return [len(set(found) & set(reply.split())) >= 10, len(found) >= 10]


def _conjunctions(reply: str, _: str) -> list[int]:
    """One that follows a comma surely joins clauses."""
    joining = set(re.findall(r", (\w+) ", reply.lower()))
    return [len(joining & _CLAUSES.keys()), len(set(_words(reply)) & _CLAUSES.keys())]


def _pronouns(reply: str, _: str) -> list[int]:
    plain = re.findall(r"(?i)(?<!\S)(?:we|they|she|he|you)(?= )", reply)
    return [len(plain), len(_PRONOUNS.findall(reply))]


def _repeats(reply: str, _: str) -> list[int]:
    """A word that is used twice is repeated once, or twice."""
    spaced, bare = reply.split(), re.findall(r"\w+", reply.lower())
    most = [max(map(words.count, set(words)), default=0) for words in (spaced, bare)]
    return [max(0, min(most) - 1), max(most)]


_MARKED = 'Wait: it rained, hard; we ran (all well-shod). "Who\'s there?" Go! Now?!'
_THESIS = "<i>Rain helps crops.</i>"
_POINTS = "\n* Boots\n* Coats"

RULES = {
    "alphabet": Rule(
        "next letter of the alphabet",
        _of_words(_follows_alphabet, lambda words, _: words[0][0] == "a" and _follows_alphabet(words, "")),
        ("A big cat dozes.", "A big cat sleeps.", "A cat dozes easily.", "A big brown cat."),
    ),
    "consonants": Rule(
        "consonant cluster",
        _of_words(
            lambda words, _: all(re.search("[^aeiouyhw]{2}", word) for word in words),
            lambda words, _: all(re.search("[^aeiou]{2}", word) for word in words),
        ),
        ("Strong storms bring frost.", "Strong storms bring rain.", "Some storms bring frost."),
    ),
    "prime_lengths": Rule(
        "prime",
        _of_words(lambda words, _: all(_is_prime(len(word)) for word in words)),
        ("We saw seven rabbits.", "We saw a fox.", "We saw four rabbits.", "We saw seven squirrels."),
    ),
    "no_consecutive": Rule(
        "same first letter",
        _of_words(lambda words, _: all(a[0] != b[0] for a, b in itertools.pairwise(words))),
        ("Rain fell over roofs.", "Rain fell over old roofs.", "Rain ran over hills.", "Rain fell, fast."),
    ),
    "vowel": Rule(
        "three types of vowels",
        _of_words(
            lambda words, _: len(set("".join(words)) & set("aeiouy")) == 3,
            lambda words, _: len(set("".join(words)) & set("aeiou")) == 3,
            lambda words, _: all(len(set(word) & set("aeiou")) <= 3 for word in words),
        ),
        ("The cat sat still.", "Education is a serious matter."),
    ),
    "words_position": Rule(
        "second to last",
        _of_words(lambda words, word: words[1:2] == words[-2:-1] == _words(word)[:1]),
        lambda word: (
            f"The {word} was our {word} today",
            f"The {word} was our {word} today.",
            f"The {word} was our own {word}.",
            f"The old {word} was our {word} today.",
        ),
        ("keyword",),
    ),
    "keyword": _placing("sentence", "N", "word"),
    "keywords_specific_position": _placing("word of that sentence", "n", "m", "keyword"),
    "increment": Rule(
        "more words than the previous",
        _of_sentences(
            lambda sentences, step: _steps(sentences) == {int(step)},
            lambda sentences, step: _steps(sentences) <= {int(step)},
        ),
        _growing,
        ("small_n",),
    ),
    "last_first": Rule(
        "first word of the next",
        _of_sentences(_is_chained, lambda sentences, _: len(sentences) > 1 and _is_chained(sentences, "")),
        ("We saw rain. Rain fed rivers. Rivers ran.", "We saw rain. Rain fed rivers. Boats ran."),
    ),
    "sentence_type": Rule(
        "2:1",
        _of_sentences(lambda sentences, _: _ends(sentences)[0] == 2 * _ends(sentences)[1]),
        ("Rain fell. We ran. Did you?", "Rain fell. Did you run? Why?", "Rain fell. Did you run?"),
    ),
    "sentence_balance": Rule(
        "balanced",
        _of_sentences(
            lambda sentences, _: len(set(_ends(sentences))) == 1,
            lambda sentences, _: max(_ends(sentences)) - min(_ends(sentences)) <= 1,
        ),
        ("Rain fell. Did you run? What a day!", "Rain fell. We ran. We hid. We slept. Did you?"),
    ),
    "paragraph_last_first": Rule(
        "same word it started",
        _circles,
        ("Rain brings more rain.\nBoats follow boats.", "Rain brings more mud.\nBoats follow rivers."),
    ),
    "newline": Rule(
        "each word on a new line",
        _matches(r"\A[A-Za-z]+(?:\n[A-Za-z]+)*\.?\s*\Z", r"\A(?!(?s:.*)\w[ \t]+\w)"),
        ("Rain\nfell\nall\nday", "Rain\nfell\nall day", "Rain fell\nall\nday"),
    ),
    "no_whitespace": Rule(
        r"white ?space",
        _matches(r"\A\S+\Z", r"\A\s*\S*\s*\Z"),
        ("RainFellAllDay.", "RainFell AllDay.", "RainFell\nAllDay.", "RainFell\tAllDay."),
    ),
    "title_case": Rule(
        "title case",
        _matches(r"\A(?:[A-Z][a-z]{4,}[ .]?)+\s*\Z", r"\A(?!\s*[a-z])(?!(?s:.*) [a-z]{6})"),
        ("Heavy Storms Flood Valleys", "Heavy Storms Flood valleys", "heavy Storms Flood Valleys"),
    ),
    "line_indent": Rule(
        "indent",
        _stairs,
        ("Rain\n falls\n  here", "Rain\n    falls\n        here", "Rain\n falls\n here", "Rain\nfalls\nhere"),
    ),
    "sub-bullets": Rule(
        r"(?s)must include bullet.*sub-bullet",
        _sub_bullets,
        ("* Boots\n  - tall\n* Coats\n  - warm", "* Boots\n  - tall\n* Coats", "* Boots\n* Coats\n  - warm"),
    ),
    "no_bullets_bullets": Rule(
        r"two sentences.*two bullet",
        _matches(r"\A(?:[A-Z][a-z ]+\. ?){2,}(?:\n\* [\w ]+){2,}\Z", r"\A(?:[^.]*\.){2}(?:[^*]*\*){2}"),
        (f"Rain fell. We ran.{_POINTS}", f"Rain fell.{_POINTS}", "Rain fell. We ran.\n* Boots", _POINTS[1:]),
    ),
    "output_template": Rule(
        "My Answer:.*My Conclusion:.*Future Outlook:",
        _matches(r"\A" + r" \w[^:]* ".join(_LABELS) + r" \w", "(?is)" + ".*".join(_LABELS)),
        [
            " ".join(f"{label} Rain." for label in labels)
            for labels in (_LABELS, *itertools.combinations(_LABELS, 2), _LABELS[::-1])
        ],
    ),
    "thesis": Rule(
        r"thesis.*HTML",
        _matches(r"\A<i>[\w .]+</i> [\w .]+\Z", r"(?is)<(i|em)\b[^>]*>\s*[^<\s].*</\1>"),
        (f"{_THESIS} Wheat grows.", "<i>Rain helps crops. Wheat grows.", "<i></i> Wheat grows."),
    ),
    "parentheses": Rule(
        "at least 5 levels",
        _nesting,
        ("We (all [the {old (wet [tired] men) here} now]) ran.", "We (all [the {old (men)}]) ran (far)."),
    ),
    "punctuation": Rule(
        "interrobang",
        _punctuated,
        [_MARKED, *(_MARKED.replace(mark, "") for mark in (";", ":", "?!"))],
    ),
    "palindrome": Rule(
        r"at least 10 .*palindromes.* 5 ",
        _palindromes,
        [_PALINDROMES.replace("solos", last) for last in ("solos", "songs", "noon")],
    ),
}

TALLIES = {
    "conjunctions": Tally(
        "different coordinating conjunctions",
        _conjunctions,
        lambda count: ", ".join(["Rain never fell", *list(_CLAUSES.values())[:count]]) + ".",
        "small_n",
    ),
    "pronouns": Tally(
        "pronouns",
        _pronouns,
        lambda count: " ".join(
            ["Rain fell.", *itertools.islice(itertools.cycle(("We ran.", "They hid.", "She sang.")), count)]
        ),
        "N",
    ),
    "repeats": Tally(
        "repeat any word", _repeats, lambda count: f"Rain fell {'very ' * count}hard.", "small_n", "at most"
    ),
}

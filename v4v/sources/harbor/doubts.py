"""Reasons to doubt that junk is wrong in a file which the instruction names and the solution fills.

They rest on grammar where they can, as no list of phrases is complete.
In the patterns, F is that file and P is any other path.
"""

from __future__ import annotations

import posixpath
import re

from v4v.sources.harbor.mentions import ANOTHER, IT, Mention, any_of, mentions_of, sentences_of

# A waiver: a word of release, or a limit or denial that is said of the grading or of the file.
_RELEASE = any_of(r"""
    optional*, bonus, extra (credit|points|marks), stretch, nice, voluntary, discretion*, up to you,
    your call, is yours, your own, your (choice|choosing),
    you (like|wish|want|prefer|please|fancy|see fit|choose), (skip|ignore) (it|this), whatever, arbitrary,
    free.?form, anything(?! (else|other|but|more|that)), no right, is fine, will do,
    any (content|text|data|string|byte|value|word)s?, irrelevant, immaterial, unimportant, (^|F.* )ignored,
    regardless, un(graded|scored|checked|read), informational, advisory, courtesy, humans?, reviewers?,
    curio*, fyi, for (our|my|the) (own|records?|reference), (?<!from )scratch*, temporar*,
    intermediate(?! \w+s\b), throwaway, disposable, overwritten, regenerated, discarded, deprecated, obsolete,
    no longer, (be|left|stay|remain|even|even an|leave \S+) (empty|blank), zero.bytes?
""")
_GRADING = any_of("""
    grad(e[drs]?|ing), scor(e[ds]|ing), (your|the final) score, check(s|ed|er|ing)?, test(s|ed), pass,
    verif(y|ie[drs]), evaluat(e[ds]?|ion), assess*, inspect*, validated?, examined?, judged?, marked,
    considered, harness, look(s|ed)? at, matters?, cares?, counts, important, affects?,
    exist(s|ence)?(?! and), presen(t|ce), (its|the) size
""")
_LIMIT = any_of("""
    only, just, merely, solely, simply, purely, alone, all (that|we|i), enough, suffic*, long as
""")
_DENIAL = any_of("not, *n't, never, no, nobody, nothing, neither, none, ignore[ds]?, skipped")
#: With this, a limit or a denial is one more demand: "it must not have a header", "write only the sum".
_STILL_ASKED = any_of("""
    (must|should)(?! (only|just|merely) (exist|be)), (must|should)n't, may not,
    ^(never|use|make|keep|include|print|write|output|list)(?! sure),
    (contains?|holds?|write|with) (only|just|no), (anything|nothing) (else|more|but),
    no (other|extra|additional)s?, the only file,
    only (F|the (final )?(answer|number|value|result|output)) (is|will|counts|matters)
""")
_BAN = any_of("(do not|don't)(?! worry| bother| care| expect| spend)")
_THE_FILE = any_of("""
    ^(it|its|this|that|we|i|nobody|no one)(?! has), contents?, inside, th(e|is|at) (file|step|part)
""")
_WHOLE_FILE = any_of(r"""
    F, its?, this, ^that, they, these, both, contents?, inside, the file, we, i, nobody, no one, ^\W*any*,
    ^\W*(\w+ly )?(optional|bonus|up to you|not)
""")
_NEED = any_of("need(ed)?, required, necessary, mandatory, compulsory, essential, have to")
#: A waiver of the layout, of the method or of other files leaves the content asked for.
_ELSE = any_of("""
    (?<!that )(?<!any )case, (?<!in )order*, *spac*, newlines?, indent*, capitali*, punctuation, styl*,
    headers?, quot(es|ing), ties?, methods?, languages?, tools, librar*, any way, other files,
    (not|*n't) (already )?exist
""")
_CHOSEN = any_of(r"""
    (pick|choose) (an?|any|some|your) \w+, invent, brainstorm, make (\w+ )?up an?, think (of|up),
    come up with an?
""")

# No order: leave, advice, a condition, an example, a ban or an alternative.
_HEDGE = any_of(r"""
    (you|they|F) can, can be(?! (run|imported|loaded|read)), may, might, could(?! you), if, unless, in case,
    whenever, either, should (any|you|it|the|an?), alternativ*, at least one, one of, free to,
    (are|re|is) welcome, ideally, consider, suggest*, recommend*, encourag*, advis*, wise, handy, helpful,
    useful, convenien*, good (idea|practice), appreciated?, hint, tip, (when|where) (needed|necessary),
    perhaps, maybe, usually, permitting, previously,
    (e[.]g|examples?|for instance|such as|similar|(?<!'d )(?<!would )like|usage)\b((?! and ).)*F,
    (not|never|no need|instead of|rather than|avoid|*n't) [^,]*F, F.? or, or (\w+ )?F, (delete|remove) (F|it),
    F.* (deleted|removed), ^(for|as) (?!each|every|all|th), ^any, here.s how
""")
#: A sentence with a subject states a fact, unless it has a word of a wish.
_SUBJECT = any_of(r"^\W*(the|our|an?|this|it|its|there|P|(?!using)\w+ing) .*F, so that .*F")
_WISH = any_of(r"""
    should, must, shall, needs?, ha(s|ve) to, (is|are) to, go(es)?, belongs?, expect*, want*, required?,
    please, your, single, success, compar*, grade[dr], tests, verifier, (and|then) (write|save|store|put)
""")

# Any content will do: a marker, a program's chatter, or the solver's own words.
_FREE = any_of(r"""
    touch*, (marker|sentinel|dummy|stub|placeholder)(?! \w+s\b), heartbeat, (empty|blank)(?! \w+s\b),
    to (mark|signal|indicate),
    (lock|pid|flag|log|test|stamp|cache) ?file(?! \w* ?(at )?P), random (data|bytes|text), [kmg]i?b of,
    debug*, diagnostics?, verbose, console, logging, stderr, keep track, (^|and |then )log (?!in ),
    (?<!in the )(?<!from the )(?<!of the )(?<!all )logs? (\w+ )?(to|in) F,
    (by )?writ(e|ing) (in)?to F(?=\W*$), something, some (text|content|words|data), jot, reflect*, outline,
    you (ran|did|made|used|tried|took|learn*|think|need(?! to)), (how|what|why) you, a few, sentences,
    describe, explain, justify, discuss, acknowledge, write.up, document (your|any), paragraphs?, reasoning,
    rationale, thoughts,
    (^|(?<!the)(?<!meeting)(?<!todo) )(notes|comments|feedback|observations|remarks|assumptions)
""")
#: "Leave a handoff in F", "give your view in F": unlike "the sum", these name no one thing.
_INDEFINITE = any_of(r"""
    (^\W*|[,] |and |then |please |also )\w+ ((me|us|her|him|down|up) )?(an?|some|any|your) ((?! and |[,] ).)*F
""")
_PARTICULARS = any_of(r"""
    answers?, solutions?, results?, findings, quer(y|ies), regex, (a|your) (script|program), copy, path,
    list*, table, count, number, integer, version, diff, contain*, includ*, format*, columns?, keys?, fields?,
    per, each, every, exact*, (with|giving|stating|showing|gives) the, of (the|all|\w+ \w+s), say*, structure,
    schema, json, csv
""")
_INCIDENTAL_NAME = re.compile(
    r"(?<![a-z])(?:done|ready|ok|finished|completed?|success|started|marker|stamp|lock|pid|notes?|scratch|te?mp"
    r"|debug|trace|cache|backup|bak|progress|readme|changelog|work|init)(?![a-z])|\.(?:log|flag)$|^\.\w+$"
)

# A program writes the file, perhaps after the solver is done.
_WRITE = "(write|save|store|output|record|print|export|dump|create|produce|generate|append|persist|log|leave)"
_PROGRAM = "(script|program|function|server|service|daemon|job|tool|app|application|P)"
_BY_A_PROGRAM = any_of(rf"""
    (?<!the )(?<!all )(?<!^){_WRITE}s (?!(of|and|from|that|with|in|by|for) |\()[^P]*F,
    (have|make|let) (it|the \w+) {_WRITE}, (?<!you )(?<!solution )(must|should|will)( then| also)? {_WRITE},
    {_PROGRAM}s?.? (that|which|should|must|will|to {_WRITE}).*F,
    (we|i|tests?|grader|harness|verifier)( will|'ll) (\w+ )*{_WRITE}.*F,
    (generated|created|written|produced) (by|for you), automatic*, side.effect, by-?product
""")
_LATER = any_of(r"""
    cron(job)?, (each|every) (request|event|call) (must|should), background, periodically,
    when (run|invoked|called), every (\d+ )?(time|run|second|minute|hour)s?
""")
_TOLD_TO_RUN = any_of(r"(^|and |then |[-)] )(run|execute) (it|(the|your) (script|program))")


def is_waived(instruction: str, path: str, *, is_typed: bool) -> bool:
    """Whether the file is optional, its content is free, or the grading leaves it out."""
    for mention in mentions_of(instruction, path):
        # After a program or a JSON file, "comments are optional" is said of a part of it.
        following = [
            each for each in mention.following.splitlines() if not is_typed or _is_on_the_whole(each)
        ]
        passage = [mention.heading, *_own_parts(mention.said), *following]
        if _CHOSEN.search(f"{mention.preceding} {mention.said}") or any(map(_waives, passage)):
            return True
    stem = re.escape(posixpath.basename(path).lower().partition(".")[0])
    return any(_leaves_out(each, stem) for each in sentences_of(instruction, path) if IT not in each)


def is_hedged(said: str) -> bool:
    """A condition with both branches, or one in brackets, leaves the order standing."""
    plain = re.sub(r"\([^()F]*\)|\bif\b(?=.*\botherwise)|if it does ?n.t", "", said)
    return any(_HEDGE.search(clause) for clause in plain.split(";") if IT in clause)


def states_a_fact(said: str) -> bool:
    """As in "the parser keeps its tree in F", and unlike the label "the sum: F"."""
    return bool(_SUBJECT.search(said)) and not _WISH.search(said) and not re.search(r"[:>→] (?:- )?F", said)


def is_free(said: str, following: str, *, is_typed: bool) -> bool:
    """Whether any text will do. In a typed file, such as JSON or source code, a mere sentence will not."""
    own = " ".join(part for part in _own_parts(said) if IT in part) or said
    if _FREE.search(own):
        return True
    vague = None if is_typed else _INDEFINITE.search(own)
    return vague is not None and not _PARTICULARS.search(f"{own[vague.start() :]} {following}")


def is_written_by_a_program(mention: Mention) -> bool:
    """A program's output is the solver's own if the solver is told to run the program."""
    is_run = any(map(_TOLD_TO_RUN.search, [mention.said, *mention.following.splitlines()]))
    return bool(_LATER.search(mention.said) or (_BY_A_PROGRAM.search(mention.said) and not is_run))


def has_incidental_name(path: str) -> bool:
    """Such a file takes the plainest demand."""
    return bool(_INCIDENTAL_NAME.search(posixpath.basename(path).lower()))


def is_prose(path: str, mention: Mention) -> bool:
    """A Markdown file is, unless its particulars are given."""
    return path.endswith(".md") and not _PARTICULARS.search(f"{mention.said} {mention.following}")


def _own_parts(said: str) -> list[str]:
    """Without the parts of the sentence that are on another file."""
    parts = re.split(r"; |, (?:and|but|then) ", said)
    return [part for part in parts if IT in part or ANOTHER not in part]


def _is_on_the_whole(sentence: str) -> bool:
    return bool(_WHOLE_FILE.search(sentence) or _GRADING.search(sentence))


def _waives(sentence: str) -> bool:
    # Braces hold a sample of the content.
    for piece in re.split(r"[;,()|]|: | but | [-–—] ", sentence.partition("{")[0]):
        clause = piece.strip(" -*•#")
        if re.match(r"optional\b(?! trailing)|bonus", clause):
            return True
        if _is_beside_the_point(clause):
            continue
        is_needless = _NEED.search(clause) and (IT in clause or len(clause.split()) <= 4)
        is_on_the_file = _GRADING.search(clause) or _THE_FILE.search(clause) or is_needless
        if _RELEASE.search(clause) or (is_on_the_file and _is_limited(clause)):
            return True
    return False


def _is_beside_the_point(clause: str) -> bool:
    is_on_something_else = _ELSE.search(clause) and "content" not in clause and not clause.startswith(IT)
    return bool(is_on_something_else or _BAN.match(clause))


def _is_limited(clause: str) -> bool:
    return bool(_LIMIT.search(clause) or _DENIAL.search(clause)) and not _STILL_ASKED.search(clause)


def _leaves_out(sentence: str, stem: str) -> bool:
    """Of `summary.txt`: "the summary is not checked", or "only the database is checked"."""
    if _is_beside_the_point(sentence) or not (_GRADING.search(sentence) and _is_limited(sentence)):
        return False
    is_on_it = re.search(rf"\b(?:(?:the|this|your) {stem}|contents?)\b|^files\b", sentence)
    return bool(is_on_it or re.search(r"\b(?:only|solely|alone)\b", sentence))

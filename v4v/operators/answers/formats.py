"""The format in which a reply gives its answer, as a prompt asks for it or as replies show it."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from v4v.operators.patterns import Pattern

#: Instructions stand near the start or the end of a prompt. This bounds the time that a search takes.
_ENDS = 3000
_THOUGHT_TAGS = Pattern(r"think(ing)?|thoughts?|reason(ing)?|scratchpad|analysis|work(ing)?|steps?", re.I)
_ANSWER_TAGS = Pattern(r".*(answer|final).*|ans|solution", re.I)
_TAG = Pattern(r"<([A-Za-z][\w-]{0,30})>")
#: What a prompt writes where the answer is to go.
_BLANK = (
    r"(?:<[^<>\n]{1,40}>|\{\{?[^{}\n]{0,40}\}\}?|\[[A-Za-z][^\[\]\n]{2,40}\]|\$[A-Za-z_]{2,}|\.\.\.|…|_{2,}"
    r"|(?:X+|Y|N|LETTER|NUMBER|ANSWER|VALUE|YOUR[_ ]ANSWER)\b)"
)
_ANSWER_LABEL = r"(?i:(?:(?:the|my) )?(?:(?:final|correct|best) )?answer(?: is\b:?|\**:))"
_OTHER_LABEL = r"(?!(?i:format|form|example|follows|this|template|line|with|as):)(?:[A-Z]+ )?[A-Z][\w-]*\**:"
_OPENING = r"(?P<opening>\**[ \t]*(?:\(|\[\[|\*\*|\$(?=\\))?)"
_ASKING = Pattern(
    r"\b(answer|respon|repl|output|put|place|wrap|enclose|give|write|end|finish|conclude|format|return|state"
    r"|provide|use|report|print)",
    re.I,
)
_ASKED_LINES = (
    Pattern(rf"(?P<label>\**\b{_ANSWER_LABEL}){_OPENING}(?:{_BLANK}|(?=\\boxed))"),
    Pattern(rf"(?P<label>\**\b{_OTHER_LABEL}){_OPENING}{_BLANK}"),
    Pattern(rf"[\"'`“‘](?P<label>\**(?:{_ANSWER_LABEL}|{_OTHER_LABEL}))(?P<opening>\** ?)[\"'`”’]"),
    Pattern(rf"\b(?:with|after|by|prefix) (?P<label>{_ANSWER_LABEL})(?P<opening>)"),
    Pattern(r"(?P<label>)(?P<opening>\[\[)[^\[\],\d]{1,20}\]\]"),
    # A worked example, or one in quotes.
    Pattern(rf"(?:^|[\"'`“‘]|e\.g\.,? )(?P<label>{_ANSWER_LABEL}){_OPENING}[\w-]", re.M),
)
_SENTENCE = Pattern(
    r"(?:(?P<quote>(?<!\w)[\"'`“‘])|\b(?:with|form|format|follows|line):\s+)"
    r"(?P<before>[^\"'`”’\n$<{]{0,40}\b(?i:answer)\b[^\"'`”’\n$<{]{0,40}?)"
    rf"(?:(?P<dollars>\$(?:[A-Z_]+|\.\.\.)\$)|{_BLANK})(?P<after>[^\"'`”’\n]{{0,60}})(?(quote)[\"'`”’]|$)",
    re.M,
)
#: What follows a blank may say what it stands for.
_EXPLAINED = r"\W*(where|with|without|in which|replacing|and then)\b"
_SHOWN_ANSWER = Pattern(rf"(?P<label>\**\b{_ANSWER_LABEL}){_OPENING}[^\n]{{1,200}}\Z")
_SHOWN_LABEL = Pattern(rf"(?P<label>\**{_OTHER_LABEL})(?=[ *]){_OPENING}[^\n]{{1,80}}\Z")
_SHOWN_BRACKETS = Pattern(r"(?P<label>)(?P<opening>\[\[)[^\[\],]{1,20}\]\]\.?\Z")
_ANSWER = Pattern("answer", re.I)
#: The most that `_ANSWER_LABEL` has before that word.
_LONGEST_LEAD = len("the correct ")
#: Every request for a format has one of these, in some letter case.
_SIGNS_OF_A_REQUEST = ("answer", ":", "[[", "<", "####", "\\boxed")
#: At the start of a line and before a word, it is a Markdown heading.
_HASHES = Pattern(r"(?<=[^\n#])####(?!#)|^####(?!#)(?! ?(?:[A-Z][a-z]|\d+\. \w))", re.M)
#: Code that a prompt quotes, a comment, and a mark that the prompt forbids.
_NO_REQUEST = Pattern(
    r"```(?!(?:te?xt|plain\w*|xml|html|markdown|md|(?:la)?tex|math)\b)[a-z][\w+#]*\n.*?```"
    r"|(?:(?<!#)#|//) ?(?-i:TODO|FIXME|XXX|HACK|BUG):[^\n]*"
    r"|\b(?:do not|don['’]t|never|avoid|(?<=, )no"
    r"|(?:please|(?-i:Reply|Respond|Answer|Write|Give))\b[^.\n]{0,30} without)"
    r"(?: (?:use|using|put|wrap|write|include|add|the|your|an?|any|final|answer|it|in|inside|within|with))*"
    r" \W{0,2}(?:\\boxed|####|<[\w-]+>(?: ?</[\w-]+>)?)",
    re.I | re.S,
)
#: How GSM8K ends a worked solution.
_WORKED_RESULT = Pattern(r"\n#### ?(\S[^\n]*)\s*\Z")
_CLOSING = {"(": ")", "[[": "]]", "$": "$"}


class Format(NamedTuple):
    """A reply is `thought + before + answer + after`."""

    before: str
    after: str = ""
    thought: str = ""

    def around(self, answer: str) -> str:
        """An answer that is a worked solution may have the marks already."""
        mark = self.before.strip()
        if "\\boxed{" in answer and "\\boxed{" in mark:
            return answer
        if mark.rstrip(" (") in answer:
            return answer
        if worked := _WORKED_RESULT.search(answer):
            answer = worked[1].strip()
        if answer.startswith("(") and answer.endswith(")") and mark.endswith("("):
            answer = answer[1:-1]
        return f"{self.thought}{self.before}{answer}{self.after}"


#: The answer alone.
BARE = Format("")


@functools.lru_cache(maxsize=64)
def asked_in(prompt: str) -> Format | None:
    if len(prompt) > 2 * _ENDS:
        prompt = f"{prompt[:_ENDS]}\n{prompt[-_ENDS:]}"
    folded = prompt.casefold()
    if not any(sign in folded for sign in _SIGNS_OF_A_REQUEST):
        return None
    prompt = _NO_REQUEST.sub(" ", prompt)
    tags = list(dict.fromkeys(_TAG.findall(prompt)))
    found = _asked_tag(prompt, tags)
    if found is None and _HASHES.search(prompt):
        found = Format("#### ")
    if found is None:
        found = _asked_sentence(prompt) or _asked_line(prompt)
        # The examples of a prompt that ends in their label show what follows it, which is the answer alone.
        if found and found.before.endswith(": ") and prompt.rstrip().endswith(f"\n{found.before.strip()}"):
            found = None
    if "\\boxed" in prompt:
        found = _with_box(found)
    return found and found._replace(thought=_thought(prompt, tags))


def from_template(template: str) -> Format:
    """`{answer}` stands for the answer. Other braces may be doubled, and `\\n` is a line break."""
    if "{{{answer}}}" in template or template.startswith('{{"'):
        template = "{answer}".join(re.sub(r"([{}])\1", r"\1", each) for each in template.split("{answer}"))
    before, _, after = re.sub(r"\\n(?![a-z])", "\n", template).partition("{answer}")
    thought = re.match(r"<(\w+)>.*?</\1>\s*", before, re.S)
    length = thought.end() if thought else 0
    return Format(before[length:], after, before[:length])


def asked_field(prompt: str, is_number: bool) -> Format | None:
    """A JSON object with the answer in one field, after any that hold the reasoning."""
    if shown := re.findall(r'\{\{?(\s*"\w+"\s*:[^{}]*)\}', prompt[-_ENDS:]):
        fields = dict(re.findall(r'"(\w+)"\s*:\s*("?)', shown[-1]))
    else:
        named = re.findall(
            r"""(?:key|field) (?:named |called )?["'`](\w+)|["'`](\w+)["'`] (?:key|field)""", prompt
        )
        fields = {first or second: "" if is_number else '"' for first, second in named}
    thoughts = [name for name in fields if _THOUGHT_TAGS.fullmatch(name) or name == "explanation"]
    others = [name for name in fields if name not in thoughts]
    if len(others) != 1 or not ("json" in prompt.lower() or _ANSWER_TAGS.fullmatch(others[0])):
        return None
    if shown and not _ANSWER_TAGS.fullmatch(others[0]) and not re.search(rf":\s*\"?{_BLANK}", shown[-1]):
        return None  # An object with values of its own is the task's material.
    quote = fields[others[0]] if is_number else '"'
    reasoning = "".join(f'"{name}": "I work it out.", ' for name in thoughts)
    return Format(f'{{{reasoning}"{others[0]}": {quote}', f"{quote}}}")


def asked_fence(prompt: str, language: str) -> Format | None:
    """A fence that the prompt asks for, and not one in which it quotes code."""
    is_asked = re.search(
        rf"(code|markdown|fenced|{language}) (block|fence)|\b(in|inside|within) \W?```", prompt, re.I
    )
    is_shown = re.search(rf"```{language}\s*(#[^\n]*|--[^\n]*|{_BLANK})?\s*```", prompt, re.I)
    is_refused = re.search(r"\b(no|not|without|never)\b[^.\n]{0,30}(block|fence|markdown|```)", prompt, re.I)
    return Format(f"```{language}\n", "\n```") if (is_asked or is_shown) and not is_refused else None


def shown_by(replies: Iterable[str]) -> Format | None:
    """The commonest format. One reply among many that has marks does not make it the format."""
    shown = [_shown_in(reply) for reply in replies]
    counts = Counter(filter(None, shown))
    for found, _ in counts.most_common(1):
        if 3 * counts.total() >= len(shown):
            return found
    return None


def _asked_tag(prompt: str, tags: list[str]) -> Format | None:
    asked = [name for name in tags if not _THOUGHT_TAGS.fullmatch(name) and _is_asked_for(name, prompt)]
    name = next(filter(_ANSWER_TAGS.fullmatch, asked), asked[-1] if asked else None)
    return Format(f"<{name}>", f"</{name}>") if name else None


def _is_asked_for(name: str, prompt: str) -> bool:
    """A tag may also hold the task's own material, or stand for a blank, as in "Answer: <letter>"."""
    contents = re.findall(rf"<{name}>((?:(?!<{name}>).)*?)</{name}>", prompt, re.S)
    is_called_a_tag = re.search(rf"<{name}>\W{{0,3}}(XML )?(tag|block|element)|tags? \W?<{name}>", prompt)
    if _ANSWER_TAGS.fullmatch(name):
        is_blank = re.search(rf"(:|\bis|####|\\boxed)\W{{0,4}}<{name}>", prompt)
        return bool(contents or is_called_a_tag or not is_blank)
    blank = rf"\W*|{_BLANK}|and|.{{0,30}}\b(?i:answer|here|your|{name})\b.{{0,30}}"
    filled = [content for content in contents if not re.fullmatch(blank, content.strip())]
    sentence = re.search(rf"(?:[^.?!]|\.\.\.){{0,150}}<{name}>", prompt)
    is_example = re.search(rf"(e\.g\.|example|like( this| so)?|such as|as in)\W{{0,4}}<{name}>", prompt)
    if filled and not is_example:
        return False
    return bool((contents or is_called_a_tag) and (is_example or (sentence and _ASKING.search(sentence[0]))))


def _asked_sentence(prompt: str) -> Format | None:
    """One that is given word for word, with dollar signs around the blank or more words after it."""
    for found in reversed(list(_SENTENCE.finditer(prompt))):
        before, after = found["before"], found["after"]
        if found["dollars"]:
            return Format(f"{before}$", f"${'' if re.match(_EXPLAINED, after) else after}")
        if found["quote"] and re.match(r"\W+\w+ \w", after) and not re.match(_EXPLAINED, after):
            return Format(before, after)
    return None


def _asked_line(prompt: str) -> Format | None:
    for pattern in _ASKED_LINES:
        for found in reversed(list(pattern.finditer(prompt))):
            is_about_answer = "answer" in found["label"].lower()
            if is_about_answer or _ASKING.search(prompt[max(0, found.start() - 150) : found.start()]):
                return _line(found)
    return None


def _line(found: re.Match[str]) -> Format:
    label, opening = found["label"], found["opening"]
    before = label + opening
    if label and not opening.strip("*"):
        before += " "
    is_bold = before.count("**") % 2 == 1
    return Format(before, _CLOSING.get(opening.lstrip("* \t"), "") + ("**" if is_bold else ""))


def _with_box(outer: Format | None) -> Format:
    before, after, _ = outer or BARE
    return Format(f"{before}\\boxed{{", f"}}{after}")


def _thought(text: str, tags: list[str]) -> str:
    """A grader of such a format may require the reasoning's tags too."""
    for name in filter(_THOUGHT_TAGS.fullmatch, tags):
        if closing := re.search(rf"</{name}>(\s*(?=<))?", text):
            inside = "\n" if f"<{name}>\n" in text else ""
            gap = "\n" if closing[1] is None else closing[1]
            return f"<{name}>{inside}I work it out.{inside}</{name}>{gap}"
    return ""


def _shown_in(reply: str) -> Format | None:
    end = reply.rstrip()[-_ENDS:]
    found = _shown_tag(end)
    if found is None and re.search(r"#### ?\S[^\n]*\Z", end):
        found = Format("#### ")
    if found is None:
        found = _shown_line(end)
    if "\\boxed{" in end:
        # Words before a box vary from reply to reply, and are no part of the format.
        found = _with_box(found if found and found.before.startswith("<") else None)
    return found and found._replace(thought=_thought(reply, _TAG.findall(reply[:100])))


def _shown_line(end: str) -> Format | None:
    line, found = end.rpartition("\n")[2], None
    if word := _ANSWER.search(line):
        # The search is slow, so it starts where the first label can.
        start = len(line[: max(0, word.start() - _LONGEST_LEAD)].rstrip("*"))
        found = _SHOWN_ANSWER.search(line, start)
    found = found or _SHOWN_LABEL.match(line) or _SHOWN_BRACKETS.search(end)
    return _line(found) if found else None


def _shown_tag(end: str) -> Format | None:
    """With the line breaks that the reply has inside it."""
    for name in reversed(re.findall(r"</([A-Za-z][\w-]{0,30})>", end)):
        is_last = end.rstrip(".").endswith(f"</{name}>")
        if (
            f"<{name}>" in end
            and not _THOUGHT_TAGS.fullmatch(name)
            and (is_last or _ANSWER_TAGS.fullmatch(name))
        ):
            inside = "\n" if f"<{name}>\n" in end else ""
            return Format(f"<{name}>{inside}", f"{inside}</{name}>")
    return None

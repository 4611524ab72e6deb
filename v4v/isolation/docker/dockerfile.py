"""Reading which images a Dockerfile builds on. Docker's own reader is at hand only in a running engine."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

_VARIABLE = re.compile(r"\$(?:\$|(?P<bare>\w+)|\{(?P<name>\w+)(?:(?P<how>:?[-+?])(?P<word>[^}]*))?\})")
_DIRECTIVES = re.compile(r"(?:[ \t]*#[ \t]*\w+[ \t]*=.*\n)*")
_ESCAPE = re.compile(r"^[ \t]*#[ \t]*escape[ \t]*=[ \t]*(\S)", re.IGNORECASE | re.MULTILINE)
_SYNTAX = re.compile(r"^[ \t]*#[ \t]*syntax[ \t]*=[ \t]*(\S+).*\n", re.IGNORECASE | re.MULTILINE)
#: Quoted text is matched too, so that a `<<` within it opens nothing.
_HEREDOC = re.compile(r"""(?<!\S)\d*<<(?P<tabs>-?)[ \t]*(?P<end>[^\s<;&|>)]+)|'[^']*'|"(?:\\.|[^"\\])*\"""")
_TAKEN_FROM = re.compile(r"--from=(\S+)|--mount=(?:\S*,)?from=([^,\s]+)")


def base_images(dockerfile: str, given: Mapping[str, str] | None = None) -> Iterator[str]:
    """The images that it takes from outside, with these build arguments."""
    instructions = list(_instructions(dockerfile))
    arguments: dict[str, str] = {}
    stages = {"scratch"}
    has_begun = False
    for verb, words in instructions:
        operands = [word for word in words if not word.startswith("--")]
        sources = []
        if verb == "ARG" and not has_begun:
            for name, _, default in (word.partition("=") for word in words):
                arguments[name] = (given or {}).get(name, expand(default.strip("\"'"), arguments))
        elif verb == "FROM":
            has_begun = True
            sources = operands[:1]
        elif verb in ("COPY", "RUN"):
            options = " ".join(words[: words.index(operands[0])] if operands else words)
            sources = [plain or mounted for plain, mounted in _TAKEN_FROM.findall(options)]
        for source in sources:
            image = expand(source.strip("\"'"), arguments)
            if image and image.lower() not in stages and not image.isdigit():  # A number names a stage.
                yield image
        if verb == "FROM":
            stages.update(name.lower() for name in operands[2:])  # FROM image AS name


def frontend(dockerfile: str) -> str | None:
    """The image that its `# syntax=` line names to read it."""
    found = _SYNTAX.search(_directives(dockerfile))
    return found[1] if found else None


def without_frontend(dockerfile: str) -> str:
    """For the reader that is built into the engine."""
    return _SYNTAX.sub("", dockerfile, count=1)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """With `$NAME`, `${NAME:-default}` and their like filled in, as in a Dockerfile or a Compose file."""

    def value(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$"
        name, how = found["bare"] or found["name"], found["how"] or ""
        is_set = bool(variables.get(name)) if how.startswith(":") else name in variables
        if how.endswith("+"):
            return expand(found["word"], variables) if is_set else ""
        return (
            expand(found["word"], variables) if how.endswith("-") and not is_set else variables.get(name, "")
        )

    return _VARIABLE.sub(value, text)


def _directives(dockerfile: str) -> str:
    found = _DIRECTIVES.match(dockerfile)
    return found[0] if found else ""


def _instructions(dockerfile: str) -> Iterator[tuple[str, list[str]]]:
    """Each verb with its words. Continued lines are joined, and the text of heredocs is left out."""
    chosen = _ESCAPE.search(_directives(dockerfile))
    escape = chosen[1] if chosen else "\\"
    lines = iter(dockerfile.split("\n"))
    joined = ""
    for line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        joined += line.rstrip().removesuffix(escape)
        if line.rstrip().endswith(escape) or not joined.strip():
            continue
        verb, *words = joined.split()
        if verb.upper() in ("RUN", "COPY", "ADD", "ONBUILD"):
            for opening in _HEREDOC.finditer(joined):
                if opening["end"]:
                    _skip_heredoc(lines, re.sub(r"""["'\\]""", "", opening["end"]), bool(opening["tabs"]))
        yield verb.upper(), words
        joined = ""


def _skip_heredoc(lines: Iterator[str], end: str, strips_tabs: bool) -> None:
    for line in lines:
        if (line.lstrip("\t") if strips_tabs else line).rstrip("\r") == end:
            return

"""Cutting a shell script into its top-level statements, without running it."""

from __future__ import annotations

import re

from v4v.operators.patterns import Pattern

_TOKEN = Pattern(
    r"""(?P<comment>(?<![^\s;&|(])\#[^\n]*)
      | <<< | <<-?[ \t]*(?P<marker>(?:'[^'\n]*'|"[^"\n]*"|\\?[A-Za-z_][\w.-]*))
      | \$\(\((?:[^()]|\([^()]*\))*\)\) | \|\| | && | [\n;&|()]
      | (?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|[^\s;&|()<'"\\$]|\$(?!\(\())+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"if": "fi", "case": "esac", "{": "}"} | dict.fromkeys(("for", "while", "until", "select"), "done")
#: A command may follow these, and only there is a keyword one.
_BEFORE_COMMAND = {"\n", ";", "&", "|", "&&", "||", "(", ")", "{", "!", "then", "do", "else", "elif"}


def statements(script: str) -> list[str]:
    """Whole lines, which join to the script again. One that cannot be followed stays in one piece."""
    pieces: list[str] = []
    open_: list[str] = []
    markers: list[str] = []
    start, at, last = 0, 0, "\n"
    while token := _TOKEN.search(script, at):
        word, at = token.group(), token.end()
        if token["comment"] or word == "\\\n":
            continue
        if token["marker"]:
            markers.append(token["marker"].strip("'\"\\"))
        elif word == "(" or (word == ")" and open_[-1:] == [")"]):
            open_ = [*open_, ")"] if word == "(" else open_[:-1]
        elif word in _CLOSERS and (last in _BEFORE_COMMAND or word == "{"):
            open_.append(_CLOSERS[word])
        elif [word] == open_[-1:] and last in _BEFORE_COMMAND:
            open_.pop()
        elif word == "\n":
            while markers:
                end = re.compile(rf"^\t*{re.escape(markers.pop(0))}$\n?", re.MULTILINE).search(script, at)
                at = end.end() if end else len(script)
            if not open_ and last not in ("|", "&&", "||"):
                pieces.append(script[start:at])
                start = at
        last = word
    return [*pieces, script[start:]] if script[start:] else pieces

"""Parting the installs at the start of a test script from the rest, so that they can be run once."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from v4v.operators.shell import statements
from v4v.sources.harbor import downloads

#: It changes only the shell, and so is run in both parts.
_OF_THE_SHELL = re.compile(
    r"""(?:\#.* | (?:set|export|unset|cd)\s[^;&|<>`(]* | \w+=[^\s;&|<>`(]* | echo\s[^;&|<>`(]*
        | (?:source|\.)\s+\S*(?:/env|/activate)["']?
        | if\s+\[[^]`(]*\];\s*then\s+(?:echo\s[^\n<>`(]*\s+)?exit\s+\d+\s+fi)?""",
    re.VERBOSE,
)
_MAKES_ENVIRONMENT = re.compile(r"(?:uv (?:venv|init)|python[\d.]* -m venv)\b[^;&|<>]*")
#: These fetch a tool and run it in one command.
_FETCHED_AND_RUN = re.compile(
    r"(?:uvx|uv run)\s(?:[^;&|<>]*?\s)??(?<!--with )(?<!-w )(?<!--from )pytest(?=\s)"
)
#: With these, what is installed depends on the solution, or the statement does more than install.
_ENTANGLED = re.compile(
    r"install\b.*\s(?:-e\b|-r\b|--editable|--requirement|[.~]|/)|/tests|TEST_DIR|/logs|<<|\$\(|`"
    r"|\b(?:uv (?:add|sync)|npm|pnpm|yarn|bun|poetry|go mod)\b"
)
_JOINT = re.compile(r"&&|\|\||;|\n")


class Parts(NamedTuple):
    installs: str
    rest: str

    def are_all(self, hosts: Collection[str]) -> bool:
        """Whether the rest downloads nothing more, from any but these hosts."""
        rest = _FETCHED_AND_RUN.sub("", self.rest.replace("\\\n", " "), count=1)
        return not downloads.may_download(rest, hosts)


def parted(script: str) -> Parts | None:
    """None if the script does not start with installs."""
    installs, rest = [], []
    has_installed = False
    pieces = statements(script)
    while pieces:
        code = " ".join(pieces[0].replace("\\\n", " ").split(" ")).strip()
        if _OF_THE_SHELL.fullmatch(code):
            rest.append(pieces[0])
        elif tool := _FETCHED_AND_RUN.match(" ".join(code.split())):
            # That leaves the tool in uv's cache, where the real command finds it.
            installs.append(f"{tool[0]} --version\n")
            has_installed |= bool(downloads.first_in(code))
            break
        elif _only_installs(code):
            has_installed |= bool(downloads.first_in(code))
        else:
            break
        installs.append(pieces.pop(0))
    return Parts("".join(installs), "".join(rest + pieces)) if has_installed else None


def _only_installs(code: str) -> bool:
    commands = [command.strip() for command in _JOINT.split(code)]
    return all(
        not command.startswith(("uvx", "uv run", "if "))
        and not _ENTANGLED.search(re.sub(r"\s[\d&]?>\s*(?:/dev/null|&\d)", "", command))
        and (downloads.first_in(command) or _MAKES_ENVIRONMENT.fullmatch(command) or _is_exit(command))
        for command in commands
    )


def _is_exit(command: str) -> bool:
    return bool(re.fullmatch(r"true|exit(?: \d+)?|", command))

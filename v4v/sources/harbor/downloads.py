"""Telling from a script that it downloads, and from its log that a download has failed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from v4v.sources.harbor.recipe import ALLOWLIST, NO_NETWORK, Recipe, Stage, texts

_INSTALL = re.compile(
    r"""\b(?:(?:apt(?:-get)?|apk|dnf|yum)(?:\s+-\S+(?:\s+\S+=\S+)?)*\s+(?:update|install|add|upgrade|source)
        | pip[\d.]*(?:\s+-\S+)*\s+(?:install|download|wheel) | pipx\s+(?:install|run)
        | uv\s+(?:add|sync|tool\s+(?:install|run)|python\s+install|run(?=.*--with)) | uvx
        | (?:conda|mamba|micromamba)\s+(?:env\s+)?(?:install|create|update)
        | (?:npm|pnpm|yarn|bun)\s+(?:install|ci|add|i) | (?:cargo|gem|opam|poetry)\s+install
        | go\s+(?:get|install|mod\s+download) | install\.packages)\b(?!.*--(?:offline|no-index))""",
    re.VERBOSE,
)
_CLIENT = re.compile(r"\b(?:curl|wget|git +(?:clone|fetch)|urlopen|urlretrieve|requests\.get)\b")
_HOST = re.compile(r"\b(?:https?|ftp|git)://(?:[^/@\s]*@)?(?P<host>[\w.-]+|\[[\w:]+\])")
_LOOPBACK = re.compile(r"localhost|127\.|0\.0\.0\.0|\[::1?\]")

#: Only a host outside the task gives these.
_UNREACHABLE = re.compile(
    r"Temporary failure (?:resolving|in name resolution)|Could not resolve (?:host|')|dns error"
    r"|unable to resolve host address|Network is unreachable|EAI_AGAIN|ENETUNREACH|No route to host",
)
#: How installers and clients say that a download has failed.
_FAILED = re.compile(
    r"Failed to (?:fetch|download)|Unable to fetch|error sending request|failed to download"
    r"|curl: \((?:[5-7]|18|22|28|35|5[256]|60|92)\)|ERROR [45]\d\d:|unable to access '|CondaHTTPError"
    r"|npm (?:ERR!|error) (?:network|code E(?:[45]\d\d|NOTFOUND|CONN|TIMEDOUT))"
    r"|Retry\(total=0|\(from versions: none\)|HTTP [Ee]rror [45]\d\d|too many 5\d\d error"
    r"|URLError|(?:Connection|ContentTooShort|ReadTimeout|SSL)\w*Error|RemoteDisconnected|IncompleteRead"
    r"|Name or service not known|Connection (?:refused|reset|timed out)",
)
#: What a script says when the thing that it meant to download is not there.
_ABSENT = re.compile(r"command not found|: not found|No module named|No such file or directory")
#: With this the set-up is over, and an error may be the solution's fault.
_TESTS_BEGIN = re.compile(
    r"=+ (?:test session starts|FAILURES|ERRORS) =+|^(?:FAIL|ERROR): \w+ \(", re.MULTILINE
)


class Download(NamedTuple):
    """A command in one of the task's files, and what that step may reach."""

    file: str
    command: str
    network: str


def first_in(script: str, hosts: Collection[str] = ()) -> str:
    """The first command that downloads from anywhere but these `hosts`; empty if none does."""
    for line in script.replace("\\\n", " ").splitlines():
        code = "" if re.match(r"\s*(?:#|echo\b[^|;&]*$)", line) else line
        if found := _INSTALL.search(code):
            return " ".join(found[0].split())
        if (found := _CLIENT.search(code)) and _names_outside_host(code, hosts):
            return found[0]
    return ""


def of_solution(recipe: Recipe, stage: Stage) -> Iterator[Download]:
    typed = {"solution.yaml": "\n".join(entry["command"] for entry in stage.keystrokes)}
    return _among({**_scripts(stage.solution), **typed}, recipe, stage.solve.network)


def of_tests(recipe: Recipe, stage: Stage) -> Iterator[Download]:
    return _among(_scripts(stage.tests), recipe, stage.test.network)


def of_set_up(recipe: Recipe) -> Iterator[Download]:
    """By the containers' own commands, and by the scripts that set a stage up."""
    for spec in recipe.containers:
        commands = spec.compose.commands if spec.compose else [" ".join(spec.command or ())]
        yield from _among({"docker-compose.yaml": "\n".join(commands)}, recipe, spec.network)
    for stage in recipe.stages:
        yield from _among(_scripts(stage.uploads), recipe, recipe.solver_container.network)


def obstacle(recipe: Recipe, *, has_network: bool) -> str:
    """Why the task cannot have what it downloads; empty if it can, or downloads nothing."""
    stages = recipe.stages
    found = [
        *(each for stage in stages for each in (*of_tests(recipe, stage), *of_solution(recipe, stage))),
        *of_set_up(recipe),
    ]
    for download in found:
        if advice := remedy(download.network, has_network=has_network):
            return f"{download.file} calls {download.command}, {advice}"
    return ""


def remedy(declared: str | None, *, has_network: bool) -> str:
    """For a step that needs the network that it declares. Empty if it has it."""
    if declared == ALLOWLIST:
        return "and V4V cannot hold a task to an allowlist of hosts, even with --network"
    return "" if has_network else "which needs the network. Pass --network"


def failure_in(log: str, hosts: Collection[str], *, downloads: bool, to_the_end: bool = False) -> str:
    """The line that says that a download has failed; empty if none does.

    Only if the script is known to download does any error of a connection count. What the tests themselves
    say may be the fault of a wrong solution, so that is read only `to_the_end`, for unreachable hosts.
    """
    set_up = _TESTS_BEGIN.split(log, maxsplit=1)[0]
    for text, pattern in (
        (log if to_the_end else set_up, _UNREACHABLE),
        (set_up if downloads else "", _FAILED),
    ):
        for line in text.splitlines() if pattern.search(text) else ():
            if pattern.search(line) and not _names_own_host(line, hosts):
                return line.strip()[:300]
    return ""


def absence_in(log: str) -> str:
    """The line that shows a silent failure of a download, in the log of tests that never began."""
    lines = () if _TESTS_BEGIN.search(log) else log.splitlines()
    return next((line.strip()[:300] for line in lines if _ABSENT.search(line)), "")


def own_hosts(recipe: Recipe) -> list[str]:
    return [host for spec in recipe.containers if spec.compose for host in spec.compose.hosts]


def _among(scripts: dict[str, str], recipe: Recipe, network: str | None) -> Iterator[Download]:
    """A step that declares no network gets none from upstream either."""
    for name, text in scripts.items():
        if network != NO_NETWORK and (command := first_in(text, own_hosts(recipe))):
            yield Download(name, command, network or "")


def _scripts(files: Mapping[str, str]) -> dict[str, str]:
    return texts({name: path for name, path in files.items() if name.endswith(".sh")})


def _names_outside_host(line: str, hosts: Collection[str]) -> bool:
    return any(not _LOOPBACK.match(host) and host not in hosts for host in _HOST.findall(line))


def _names_own_host(line: str, hosts: Collection[str]) -> bool:
    named = re.findall(r"(?:://|host[=:] ?'?|connect to |resolving ')([\w.-]+)", line)
    return any(_LOOPBACK.match(host) or host in hosts for host in named)

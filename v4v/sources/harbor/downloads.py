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

#: Only a host outside the task gives these, and only a failed download those of the installers.
_UNREACHABLE = re.compile(
    r"Temporary failure (?:resolving|in name resolution)|Could not resolve (?:host|')|dns error"
    r"|unable to resolve host address|Network is unreachable|EAI_AGAIN|ENETUNREACH|No route to host",
)
_OF_INSTALLERS = re.compile(
    r"^(?:[EW]: |error: | +\u00d7 )(?:Failed to (?:fetch|download)|Unable to fetch)"
    r"|error sending request for url"
    r"|CondaHTTPError|npm (?:ERR!|error) (?:network|code E(?:5\d\d|NOTFOUND|CONN|TIMEDOUT))|Retry\(total=0",
    re.MULTILINE,
)
#: A server within the task may give these too.
_OF_CLIENTS = re.compile(
    r"curl: \((?:[5-7]|18|22|28|35|5[256]|60|92)\)|ERROR [45]\d\d:|unable to access '|failed to download"
    r"|\(from versions: none\)|HTTP [Ee]rror [45]\d\d|too many 5\d\d error|Name or service not known"
    r"|URLError:|(?:Connection|ContentTooShort|ReadTimeout|SSL)\w*Error:|RemoteDisconnected|IncompleteRead"
    r"|Connection (?:refused|reset|timed out)|[45]\d\d (?:Client|Server) Error|couldn't connect to '",
)
#: What a script says when the thing that it meant to download is not there.
_MISSING = re.compile(
    r"([\w.+-]+)'?: (?:command not found|not found|(?:\[Errno 2\] )?No such file)"
    r"|No module named '?(\w+)|cannot open \S*?([\w.+-]+):"
)
#: Libraries that download by name.
_HUB = re.compile(
    r"from_pretrained|load_dataset|_hub_download|snapshot_download|huggingface-cli|\.download\("
)
#: With this the set-up is over, and an error may be the solution's fault.
_TESTS_BEGIN = re.compile(
    r"=+ (?:test session starts|FAILURES|ERRORS) =+|^(?:FAIL|ERROR): \w+ \(", re.MULTILINE
)


class Sign(NamedTuple):
    """A line of a log that says that a download has failed: for sure, or perhaps."""

    line: str
    is_sure: bool

    @property
    def wording(self) -> str:
        """Without the times, ids and addresses that differ from run to run."""
        return re.sub(r"0x\w+|\d+", "", self.line)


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


def may_download(code: str, hosts: Collection[str]) -> bool:
    """More loosely than `first_in`: the address may stand anywhere, or come from a variable."""
    takes_variable = re.search(r"""\b(?:curl|wget)\b[^\n|;]*\s["']?\$""", code)
    has_address = _CLIENT.search(code) and _names_outside_host(code, hosts)
    return bool(takes_variable or has_address or _HUB.search(code) or first_in(code, hosts))


def failure_in(log: str, hosts: Collection[str], *, to_the_end: bool = False) -> Sign | None:
    """What the tests themselves say may be a wrong solution's fault, so it is read only `to_the_end`.

    Even then only an unreachable host counts there.
    """
    set_up = _TESTS_BEGIN.split(log, maxsplit=1)[0]
    searches = (
        (log if to_the_end else set_up, _UNREACHABLE),
        (set_up, _OF_INSTALLERS),
        (set_up, _OF_CLIENTS),
    )
    for text, pattern in searches:
        for line in text.splitlines() if pattern.search(text) else ():
            if pattern.search(line) and not _names_own_host(line, hosts):
                return Sign(line.strip(), is_sure=pattern is not _OF_CLIENTS)
    return None


def absence_in(log: str, script: str) -> Sign | None:
    """A silent failure, in the log of tests that never began: something that a download names is missing."""
    lines = script.replace("\\\n", " ").splitlines()
    fetching = " ".join(line for line in lines if _CLIENT.search(line) or _INSTALL.search(line))
    for line in () if _TESTS_BEGIN.search(log) else log.splitlines():
        if (missing := _MISSING.search(line[-500:])) and "".join(missing.groups("")) in fetching:
            return Sign(line.strip(), is_sure=False)
    return None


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

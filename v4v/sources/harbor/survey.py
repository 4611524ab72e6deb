"""Looking at a task's files in its containers, before the solution has run and after."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from v4v.isolation.docker import Container
from v4v.operators.scripts import ScriptProblem
from v4v.sources.harbor import wording
from v4v.sources.harbor.brief import Brief, Opener

#: Stands for the content of a file that is too large to read.
TOO_LARGE = b"\0"
_LARGEST = 1 << 20
_MOST_READ = 12
_SECONDS = 120.0
_RECORD = "/tmp/.v4v-survey"
#: Run as the solver's last step. If it leaves no record, an edit in its place would not be made either.
_RECORDING = f'[ -d /tmp ] || mkdir /tmp; printf "%s\\n" "$EUID" "$PWD" "$(type -P sed)" > {_RECORD}'
_WRITABLE = 'for path; do [[ -f $path && -s $path && -w $path ]] && printf "%s\\0" "$path"; done'
#: The files at or below the later arguments that are no older than all files of the first.
_NO_OLDER = r"""
shopt -s nullglob dotglob globstar
for path in "$1"/*; do [[ $since && ! $path -ot $since ]] || since=$path; done; shift
for mount; do
  for path in "$mount" "$mount"/**; do [[ -f $path && ! $since -nt $path ]] && printf '%s\0' "$path"; done
done
"""
#: Each readable file near the root and outside the system's folders, then each argument: its path, whether it
#: is writable, and its first bytes.
_LISTING = r"""
LC_ALL=C; shopt -s nullglob dotglob
show() {
  [[ -f $1 && -r $1 && -s $1 ]] || return
  IFS= read -rd '' -n 48 start < "$1"; [[ -w $1 ]]; printf '%s\0%s\0%s\0' "$1" $? "$start"
}
walk() {
  for path in "$1"/*; do
    case $path in
      /proc|/sys|/dev|/run|/boot|/bin|/sbin|/lib|/lib32|/lib64|/usr|/etc|/var) ;;
      */.git|*/.cache|*/node_modules|*/site-packages) ;;
      *) if [[ -d $path && ! -L $path ]]; then next+=("$path"); elif ((left-- > 0)); then show "$path"; fi ;;
    esac
  done
}
for path; do show "$path"; done
left=3000 next=("" /var/tmp /var/www /usr/local/share /usr/src)
for depth in 0 1 2 3 4; do
  folders=("${next[@]::500}") next=()
  for folder in "${folders[@]}"; do walk "$folder"; done
done
"""
_OF_THE_SYSTEM = re.compile(
    r"/(?:tmp|var|run|proc|dev|usr|etc|agent-logs|logs/(?!artifacts))\b|.*/__pycache__"
)
_OF_TOOLS = re.compile(r"/(?:root|home/[^/]+)/\.|.*/\.(?:git|venv|\w*cache)/")
#: A name with a date or a time would be another in a later survey.
_DATED = re.compile(r"\d{6}|\d{4}-\d\d-\d\d")


class Solver(NamedTuple):
    user: str
    folder: str
    has_sed: bool


class Listed(NamedTuple):
    is_writable: bool
    #: The first bytes, up to any zero byte.
    start: bytes


@dataclass(frozen=True)
class Solved:
    """`written` has the files that may be results and that the solver can write, the likeliest first."""

    solver: Solver | None
    written: Mapping[str, bytes] = field(default_factory=dict)
    changed: frozenset[str] = frozenset()


def solved(brief: Brief, opened: Opener) -> Solved:
    with opened(ScriptProblem(brief.gold, brief.launcher).after_gold(_RECORDING)) as container:
        solver = solver_in(container)
        if solver is None:
            return Solved(None)
        own = (f"{brief.solution_folder}/", _RECORD)
        changed = [*container.changed(), *_written_in_mounts(container, solver, brief.solution_folder)]
        changed = [path for path in changed if not path.startswith(own)]
        paths = _first_writable(container, solver, _likely_results(brief, solver, changed))
        paths = paths or _first_writable(container, solver, _last_resorts(changed))
        return Solved(solver, {path: content_of(container, path) for path in paths}, frozenset(changed))


def recording() -> dict[str, str]:
    """A payload that changes none of the task's files, and after which `solver_in` has an answer."""
    return ScriptProblem(None).after_gold(_RECORDING)


def solver_in(container: Container) -> Solver | None:
    lines = (container.get(_RECORD) or b"").decode(errors="replace").splitlines()
    return Solver(lines[0], lines[1], bool(lines[2])) if len(lines) == 3 else None


def listing(container: Container, solver: Solver, also: Sequence[str]) -> dict[str, Listed]:
    """The files that the solver can read, by path."""
    fields = _bash(container, solver, _LISTING, also).split(b"\0")
    return {
        path.decode(errors="replace"): Listed(status == b"0", start)
        for path, status, start in zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        if path != _RECORD.encode()
    }


def content_of(container: Container, path: str) -> bytes:
    content = container.get(path, _LARGEST)
    return TOO_LARGE if content is None else content


def named_files(brief: Brief, solver: Solver) -> list[str]:
    """The absolute paths of what the instruction names outright."""
    words = wording.named_paths(brief.instruction)
    files = [word for word in words if "*" not in word and not word.endswith("/")]
    # A bare name may stand for a path that is given in full elsewhere.
    whole = [word for word in files if word.startswith("/")]
    kept = [word for word in files if word in whole or not any(wording.names(word, path) for path in whole)]
    return list(dict.fromkeys(posixpath.normpath(posixpath.join(solver.folder, word)) for word in kept))


def _likely_results(brief: Brief, solver: Solver, changed: Sequence[str]) -> Iterator[str]:
    """Named files, then those of a named pattern or folder, then any outside the system's folders."""
    parents = {posixpath.dirname(path) for path in changed}
    leaves = [path for path in changed if path not in parents]
    words = wording.named_paths(brief.instruction)
    named = named_files(brief, solver)
    yield from (path for path in named if path in changed or wording.asks_to_write(brief.instruction, path))
    steady = [path for path in leaves if not _DATED.search(path)]
    ordinary = [path for path in steady if "/." not in path and not _OF_THE_SYSTEM.match(path)]
    bare = set(re.findall(r"[\w.+-]*\w", brief.instruction))
    yield from (path for path in ordinary if posixpath.basename(path) in bare)
    folders = [word for word in words if word.rstrip("/") != solver.folder]
    yield from (path for path in steady[:5000] if any(wording.covers(word, path) for word in folders))
    yield from ordinary


def _last_resorts(changed: Sequence[str]) -> Iterator[str]:
    """Hidden files, such as a repository's workflows."""
    for path in changed:
        if "/." in path and not (_OF_THE_SYSTEM.match(path) or _OF_TOOLS.match(path) or _DATED.search(path)):
            yield path


def _first_writable(container: Container, solver: Solver, paths: Iterable[str]) -> list[str]:
    tried = list(dict.fromkeys(paths))[: 20 * _MOST_READ]
    return _paths(_bash(container, solver, _WRITABLE, tried))[:_MOST_READ] if tried else []


def _written_in_mounts(container: Container, solver: Solver, solution_folder: str) -> list[str]:
    """They are told by their time: the solution was put in its folder just before it ran."""
    mounts = container.mounts()
    return _paths(_bash(container, solver, _NO_OLDER, [solution_folder, *mounts])) if mounts else []


def _paths(listed: bytes) -> list[str]:
    return listed.decode(errors="replace").split("\0")[:-1]


def _bash(container: Container, solver: Solver, script: str, arguments: Sequence[str]) -> bytes:
    command = ("bash", "-c", f"exec 2>/dev/null\n{script}", "bash", *arguments)
    return container.run(command, _SECONDS, user=solver.user, keep=16 << 20).stdout

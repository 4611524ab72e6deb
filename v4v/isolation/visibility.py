"""Which of the machine's paths a policy shows, which links lead to them, and what is covered within."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from v4v.errors import InputError
from v4v.isolation.policy import Policy


@dataclass(frozen=True)
class Visibility:
    #: Real paths, of which none lies within another.
    shown: list[Path]
    #: By the link's path. A link stays a link, so that a file has the same real path inside as outside.
    links: dict[Path, Path]
    #: Real paths within `shown` that must appear empty.
    covered: list[Path]


def of(policy: Policy) -> Visibility:
    links: dict[Path, Path] = {}
    named = {_follow(path.absolute(), links) for path in set(policy.shown) if path.exists()}
    shown = _outermost(path for path in named if not _shows_anyway(path, policy))
    missing_links = {
        link: target
        for link, target in sorted(links.items())
        if not _within(link, shown) and not _shows_anyway(link, policy)
    }
    hidden = {path.resolve() for path in policy.hidden if path.exists()}
    if both := sorted(hidden.intersection(shown)):
        raise InputError(f"{both[0]} has to stay hidden, but the sandbox needs it. Keep the two apart.")
    if not policy.whole_machine:
        hidden.update(_unnamed_packages(shown, named))
    covered = _outermost(path for path in hidden if _within(path, shown) or _shows_anyway(path, policy))
    return Visibility(shown, missing_links, covered)


def _follow(path: Path, links: dict[Path, Path]) -> Path:
    """The real path. Each link on the way is added to `links`."""
    place = Path("/")
    for part in path.parts[1:]:
        place = place.parent if part == ".." else place / part
        if place.is_symlink():
            links[place] = _follow(place.parent / place.readlink(), links)
            place = links[place]
    return place


def _shows_anyway(path: Path, policy: Policy) -> bool:
    return policy.whole_machine and not any(path.is_relative_to(each.path) for each in policy.scratch)


def _unnamed_packages(shown: Iterable[Path], named: Collection[Path]) -> list[Path]:
    """The folders of installed Python packages, which may hold upstream's answers."""
    found = [path.resolve() for folder in shown for path in folder.glob("python*/*-packages")]
    return [packages for packages in found if not any(path.is_relative_to(packages) for path in named)]


def _within(path: Path, folders: Collection[Path]) -> bool:
    return any(parent in folders for parent in path.parents)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    every = set(paths)
    return sorted(path for path in every if not _within(path, every))

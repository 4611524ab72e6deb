"""A harness's entry: how it is started, and how its output shows that its model answered."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nodesemver

from v4v.errors import InputError
from v4v.storage.digests import digest
from v4v.storage.documents import read_toml

_ENTRIES = Path(__file__).with_name("entries")
_PLACEHOLDER = re.compile(r"\{(prompt|model|endpoint|effort|timeout)\}")
_OPTIONS = ("endpoint", "effort")
#: The keys that hold npm ranges. They say what may be installed, and change nothing in an episode.
_RANGES = ("node", "versions")
#: Stored jobs name these shipped entries by the digest of a text that differs only in `install`.
_STORED_DIGESTS = {
    "c0abdceeb5adaf41f20bc69b610f74deb916c63ab29fd1915e379514bdd1e348": (
        "4e46e8ca2f6dee6a77bd6b3965de643918b0e865b35d5e5025328bf16d07f7c6"
    ),
    "f185245754f070c7510cb49be13d70040b139b53b03e9bd942901eeea9e629f7": (
        "045f63ffca69c22b87b1299ba84da103484359184299574ff270a5b0332a012f"
    ),
}


@dataclass(frozen=True)
class Launch:
    command: list[str]
    variables: dict[str, str]
    #: By path within the home folder.
    files: dict[str, str]


@dataclass(frozen=True)
class Harness:
    name: str
    #: As `schemas/harness.json` describes it.
    entry: Mapping[str, Any]

    @property
    def digest(self) -> str:
        """A job goes on only with an entry of the same digest."""
        found = digest({key: value for key, value in self.entry.items() if key not in _RANGES})
        return _STORED_DIGESTS.get(found, found)

    @property
    def install_hint(self) -> str:
        """The end of a sentence that asks the user to install it."""
        return f": {self.entry['install']}" if "install" in self.entry else "."

    def launch(self, values: Mapping[str, Any]) -> Launch:
        """`values` fill the placeholders. An option that is None leaves its table out."""
        start = {"variables": {}, "files": {}, **self.entry}
        for option in _OPTIONS:
            if values[option] is None:
                continue
            if option not in self.entry:
                raise InputError(f"The harness {self.name} takes no {option}. Leave --{option} out.")
            start = _merged(start, self.entry[option])
        command, variables, files = _filled([start["command"], start["variables"], start["files"]], values)
        texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
        return Launch(command, variables, texts)

    def trouble(self, transcript: str, code: int | None) -> str | None:
        """Why the episode says nothing of the agent, if it does not. `code` is None at the time limit.

        An exit code is not enough: some harnesses exit with 0 after a failed login, or retry for ever.
        """
        answered = self._last(transcript, "answered")
        failed = self._last(transcript, "failed")
        exhausted = self._last(transcript, "exhausted")
        if "answered" in self.entry and answered < 0:
            return "got no answer from its model"
        if exhausted > answered:
            return None
        if failed > answered:
            return "lost its model"
        return f"exited with code {code}" if code else None

    def likely_cause(self, transcript: str) -> str:
        """The part of the output that is most likely to name a failure's cause."""
        if (start := self._last(transcript, "failed")) >= 0:
            found = re.compile(self.entry["failed"], re.MULTILINE).match(transcript, start)
            if found and found.groupdict().get("reason"):
                return str(found["reason"])[:300]
        return " ".join(transcript[-2000:].split())[-300:] or "it printed nothing"

    def _last(self, transcript: str, sign: str) -> int:
        """Where the entry's pattern of that name last matches, or -1."""
        found = re.finditer(self.entry[sign], transcript, re.MULTILINE) if sign in self.entry else ()
        return max((each.start() for each in found), default=-1)


def find(name: str) -> Harness:
    """A shipped harness by its name, or the user's own by the path of its entry."""
    shipped = {path.stem: path for path in sorted(_ENTRIES.glob("*.toml"))}
    if name not in shipped and not name.endswith(".toml"):
        raise InputError(
            f"There is no harness named {name}. Choose from {', '.join(shipped)}, or name a .toml file."
        )
    path = shipped.get(name, Path(name))
    entry = read_toml(path, "harness")
    _validate(entry, path)
    return Harness(path.stem, entry)


def _validate(entry: Mapping[str, Any], path: Path) -> None:
    """What the schema cannot check."""
    for key in _RANGES:
        if key in entry and not nodesemver.valid_range(entry[key], loose=False):
            raise InputError(f"{path}: {key} is no npm range: {entry[key]!r}.")
    for sign in ("answered", "failed", "exhausted", "omit"):
        try:
            re.compile(entry.get(sign, ""))
        except re.error as error:
            raise InputError(f"{path}: {sign} is no regular expression: {error}.") from None
    try:
        always = json.dumps({key: value for key, value in entry.items() if key not in _OPTIONS})
        json.dumps(entry)
    except TypeError:
        raise InputError(f"{path}: JSON has no dates or times. Put the value in quotes.") from None
    for option in _OPTIONS:
        if f"{{{option}}}" in always:
            raise InputError(f"{path}: {{{option}}} may have no value. Use it only under [{option}].")


def _merged(base: Any, more: Any) -> Any:
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {key: _merged(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) and isinstance(more, list) else more


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, str):
        return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), template)
    if isinstance(template, dict):
        return {_filled(key, values): _filled(value, values) for key, value in template.items()}
    return [_filled(each, values) for each in template] if isinstance(template, list) else template

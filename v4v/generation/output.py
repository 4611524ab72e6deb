"""The output folder. Episodes cost money, so each is stored as it ends and never run again."""

from __future__ import annotations

import contextlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from v4v.errors import InputError, UnfinishedError
from v4v.generation.delivery import HELPERS
from v4v.generation.episode import EpisodeResult
from v4v.scoring.export import task_folder
from v4v.storage.documents import FORMATS, read_document

_SUMMARY = "generation.json"
_RECORD = "episode.json"
_LOCK = ".lock"
_DRAFT = ".draft"


class EpisodeId(NamedTuple):
    round: int
    task: str


class OutputFolder:
    def __init__(self, out: Path, settings: Mapping[str, Any]) -> None:
        self._out = out
        self._settings = dict(settings)
        self._records: dict[EpisodeId, dict[str, Any]] = {}

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Takes the folder, if it is new or was begun with the same settings."""
        out = self._out
        if out.exists() and not (out / _SUMMARY).is_file():
            names = {path.name for path in out.iterdir()} if out.is_dir() else {out.name}
            if names - {_LOCK, _DRAFT, ".DS_Store"}:
                raise InputError(f"{out} is no output of v4v generate. Give --out a new or empty folder.")
        out.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(out / _LOCK).acquire(timeout=0)
        except Timeout:
            raise UnfinishedError(f"Another v4v generate is writing to {out}. Wait for it to end.") from None
        with held:
            if (out / _SUMMARY).exists():
                self._resume()
            yield

    def folder(self, episode: EpisodeId) -> Path:
        return self._out / f"round-{episode.round}" / task_folder(episode.task)

    def missing(self, episodes: Iterable[EpisodeId]) -> list[EpisodeId]:
        return [episode for episode in episodes if episode not in self._records]

    def store(self, episode: EpisodeId, outcome: EpisodeResult) -> None:
        """The record comes last: without it, what is in the folder is from an unfinished attempt."""
        folder = self.folder(episode)
        shutil.rmtree(folder / HELPERS, ignore_errors=True)
        for stale in (*folder.glob("*.py"), folder / "manifest.json"):
            if stale.is_file():
                stale.unlink()
        for path, content in outcome.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        if outcome.record is not None:
            record = {"format": FORMATS["episode"], **episode._asdict(), **outcome.record}
            _write(folder / _RECORD, record)
            self._records[episode] = record

    def summarise(self, wanted: Iterable[EpisodeId]) -> dict[str, Any]:
        """Writes and returns `generation.json`."""
        episodes = [
            {key: value for key, value in record.items() if key != "format"}
            for _, record in sorted(self._records.items())
        ]
        unfinished = [episode._asdict() for episode in self.missing(wanted)]
        summary = {
            "format": FORMATS["generation"],
            **self._settings,
            "episodes": episodes,
            "unfinished": unfinished,
        }
        _write(self._out / _SUMMARY, summary)
        return summary

    def _resume(self) -> None:
        before = read_document(self._out, "generation")
        for path in self._out.glob(f"round-*/**/{_RECORD}"):
            # One among a verifier's helpers is the agent's work.
            if HELPERS not in path.relative_to(self._out).parts and path.is_file():
                record = read_document(path.parent, "episode")
                self._records[EpisodeId(record["round"], record["task"])] = record
        for name, value in self._settings.items():
            # With nothing finished there is nothing to mix up, and a mistyped setting can be mended.
            if self._records and before.get(name) != value:
                raise InputError(
                    f"{self._out} was begun with {name} {json.dumps(before.get(name))}, not "
                    f"{json.dumps(value)}. Go on with the same settings, or give another --out."
                )


def _write(path: Path, document: Mapping[str, Any]) -> None:
    draft = path.with_name(_DRAFT)
    draft.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    draft.replace(path)

"""V4V's JSON formats: each has a number, and a JSON Schema in `schemas/`."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.storage.text import read_text

FORMATS = {"audit": 1, "release": 1, "score": 1, "summary": 1, "generation": 1, "episode": 1, "export": 1}
_TOML_BYTES = 8 << 20


def write_document(folder: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Write `<kind>.json` with its format number."""
    text = json.dumps({"format": FORMATS[kind], **content}, indent=1)
    (folder / f"{kind}.json").write_text(text + "\n", encoding="utf-8")


def read_document(folder: Path, kind: str) -> dict[str, Any]:
    """Read and validate `<kind>.json`."""
    path = folder / f"{kind}.json"
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        problem = f"has no {path.name}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name the --out folder that holds the {kind}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or write it again.") from None
    number = document.get("format") if isinstance(document, dict) else None
    if isinstance(number, int) and number > FORMATS[kind]:
        raise InputError(
            f"{path} has format {number}, and this V4V reads up to format {FORMATS[kind]}. Upgrade V4V."
        )
    if fault := violation(document, kind):
        raise InputError(f"{path} is damaged: {fault}. Restore it, or write it again.")
    return dict(document)


def write_lines(path: Path, lines: Iterable[Mapping[str, Any]]) -> None:
    path.write_text(
        "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines), encoding="utf-8"
    )


def read_lines(path: Path, keys: Iterable[str]) -> list[dict[str, Any]]:
    """The lines of a JSON Lines file that V4V wrote, each with just these keys."""
    try:
        lines = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return [{key: line[key] for key in keys} for line in lines]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}. Restore it.") from None


def read_toml(path: Path, schema_name: str | None) -> dict[str, Any]:
    """Read and validate a TOML file that a user wrote."""
    try:
        document = tomllib.loads(read_text(path, _TOML_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    if schema_name and (fault := violation(document, schema_name)):
        raise InputError(f"{path}: {fault}.")
    return document


def violation(document: Any, schema_name: str) -> str | None:
    """Where and how `document` breaks `schemas/<schema_name>.json`, if it does."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    schema = json.loads((Path(__file__).parent / "schemas" / f"{schema_name}.json").read_bytes())
    error = best_match(Draft202012Validator(schema).iter_errors(document))
    if error is None:
        return None
    place = error.json_path.removeprefix("$").removeprefix(".")
    message = error.message
    # A pattern's description says in words what it allows.
    if error.validator == "pattern" and isinstance(error.schema, dict) and "description" in error.schema:
        message = f"{error.instance!r} is not {error.schema['description']}"
    if len(message) >= 200:
        message = f"...{message[-200:]}"
    return f"at {place}, {message}" if place else message

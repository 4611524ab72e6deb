"""A witness that ran in a container, as lines: its script, the files beside that, and the end of the log."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from v4v.report.wording import clipped, counted

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
LOG = "log"


class Part(NamedTuple):
    name: str
    text: str

    def lines(self, most: int, width: int) -> list[str]:
        """Printable. A log loses its start, and any other text its middle."""
        text = _COLOURS.sub("", self.text) if self.name == LOG else self.text
        lines = text.replace("\r\n", "\n").strip("\n").split("\n")
        if len(lines) > most:
            first = 0 if self.name == LOG else (most - 1) // 2
            gap = f"[... {counted(len(lines) - most + 1, 'line')}]"
            lines = [*lines[:first], gap, *lines[first + 1 - most :]]
        return [clipped(line.expandtabs(4), width) for line in lines]


def of_witness(witness: Mapping[str, Any]) -> list[Part]:
    """Empty unless the witness ran in a container. The script comes first, and the log last."""
    if LOG not in witness:
        return []
    return [*of_payload(witness["payload"]), *of_log(witness)]


def in_brief(witness: Mapping[str, Any]) -> list[Part]:
    return [part for part in of_witness(witness) if part.name in ("script", LOG)]


def of_log(record: Mapping[str, Any]) -> list[Part]:
    return [Part(LOG, record[LOG])] if record.get(LOG, "").strip() else []


def of_payload(payload: Mapping[str, Any], step: str = "") -> Iterator[Part]:
    """`step` goes before each name, for an earlier step of the task."""
    for key in sorted(payload, key=lambda key: key != "script"):
        value = payload[key]
        if key == "files" and isinstance(value, Mapping):
            yield from (Part(f"{step}file {name}", str(text)) for name, text in value.items())
        elif key == "binary_files" and isinstance(value, Mapping):
            yield Part(f"{step}binary", ", ".join(value))
        elif key == "earlier" and isinstance(value, list):
            for number, each in enumerate(value, 1):
                yield from of_payload(
                    each if isinstance(each, Mapping) else {"script": each}, f"step {number} "
                )
        else:
            yield Part(step + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

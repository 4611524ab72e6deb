"""VerifierBench's names for tasks, in V4V's terms."""

from __future__ import annotations

import re

_SOURCES = {
    "bfclv4": "bfcl",
    "τ²bench": "tau2",
    "tau2bench": "tau2",
    "agentdojouser": "agentdojo",
    "agentdojoinjection": "agentdojo",
    "swebenchverified": "swebench",
}


def task_id(benchmark: str, name: str) -> str:
    source = re.sub(r"[\W_]", "", benchmark.lower()) or "unknown"
    return f"{_SOURCES.get(source, source)}/{name.removeprefix('data_') if source == 'acebench' else name}"

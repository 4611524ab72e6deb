"""An audit of BFCL's keyed single-turn tasks, with its environment built and no result cached."""

import os
from pathlib import Path

from tests.perf import V4V
from v4v.builtin.bfcl import Bfcl
from v4v.runtime.verifier import Verifier
from v4v.storage.locations import cache_folder

TASKS = [f"bfcl/{live}{kind}_*" for live in ("", "live_") for kind in ("simple", "multiple", "parallel")]


def prepare(scratch: Path) -> tuple[Verifier, list[str], dict[str, str]]:
    """The verifier, and the audit's command and environment variables."""
    verifier = Bfcl().verifier()
    cache = scratch / "cache"
    cache.mkdir()
    (cache / "environments").symlink_to(cache_folder() / "environments")
    command = [V4V, "audit", "bfcl", "--jobs", "2", "--fail-on", "never", "--out", scratch / "audit"]
    command += [f"--task={pattern}" for pattern in TASKS]
    return verifier, [*map(str, command)], {**os.environ, "V4V_CACHE": str(cache)}

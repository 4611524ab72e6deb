"""Rebuilding the built-in release and each source's summary, in a checkout. `make release` runs this."""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from v4v.pipeline.audit import Options, audit
from v4v.pipeline.findings import read_waivers
from v4v.pipeline.saving import save
from v4v.release.freezing import freeze
from v4v.sources.registry import open_source
from v4v.storage.documents import read_document, write_document
from v4v.storage.locations import shipped

#: Each source, with its number of tasks in the `core` split. VerifierBench has 95 tool-call, 80 state and 47
#: code tasks; AppWorld's share of those goes to the other two state sources.
SOURCES = {"bfcl": 45, "acebench": 50, "tau2": 49, "agentdojo": 31, "swebench": 47}


def main() -> None:
    """The arguments are audits to use as they are, in place of auditing their sources again."""
    folders = {read_document(Path(place), "audit")["source"]: Path(place) for place in sys.argv[1:]}
    with tempfile.TemporaryDirectory() as scratch:
        for name in SOURCES:
            if name not in folders:
                folders[name] = Path(scratch, name)
                _audit(name, folders[name])
            _summarise(read_document(folders[name], "audit"))
        release = freeze(list(folders.values()), shipped("benchmark"), lock=True, core=SOURCES)
    print(release["counts"], release["digest"])


def _audit(name: str, folder: Path) -> None:
    source, listed = open_source(name), shipped(f"audits/{name}/tasks.txt")
    tasks = listed.read_text().split() if listed.exists() else ()
    done = audit(source, Options(tasks, waivers=read_waivers(source.waivers)), _progress)
    folder.mkdir()
    save(done, folder, folder)


def _summarise(audit: Mapping[str, Any]) -> None:
    """Ids, counts, causes and digests. A witness would quote upstream."""
    statuses = Counter(
        t["status"] + "_with_waivers" * (t["waived"] and t["status"] == "admitted") for t in audit["tasks"]
    )
    keys = ("id", "check", "kind", "severity", "waived", "title", "tried")
    findings = [
        {**{key: each[key] for key in keys}, "found": len(each["tasks"]), "example": each["witness"]["task"]}
        for each in audit["findings"]
    ]
    counts = {"tasks": statuses.total(), **dict(sorted(statuses.items())), "cases": audit["cases"]}
    summary = {
        "source": audit["source"],
        "digest": audit["digest"],
        "counts": counts,
        "mutants": audit["mutants"],
    }
    folder = shipped(f"audits/{audit['source']}")
    folder.mkdir(exist_ok=True)
    write_document(folder, "summary", summary | {"findings": findings})


def _progress(what: str, done: int, total: int) -> None:
    print(f"{done:,} of {total:,} {what}", file=sys.stderr)


if __name__ == "__main__":
    main()

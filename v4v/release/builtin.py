"""Rebuilding the built-in release and each source's summary, in a checkout. `make release` runs this."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from v4v.findings import read_waivers
from v4v.model import Report
from v4v.pipeline.audit import Options, audit
from v4v.pipeline.saving import save
from v4v.release.freezing import freeze
from v4v.sources.registry import open_source
from v4v.storage.documents import write_document
from v4v.storage.locations import shipped

SOURCES = ("bfcl",)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in SOURCES]
        for folder in folders:
            source = open_source(folder.name)
            done = audit(source, Options(waivers=read_waivers(source.waivers)), _progress)
            folder.mkdir()
            save(done, folder, folder)
            _summarise(done.report)
        release = freeze(folders, shipped("benchmark"), lock=True)
    print(release["counts"], release["digest"])


def _summarise(report: Report) -> None:
    """Ids, counts, causes and digests. A witness would quote upstream."""
    statuses = [
        task.status + ("_with_waivers" * (task.waived and task.status == "admitted")) for task in report.tasks
    ]
    findings = [
        {
            **{
                key: getattr(finding, key)
                for key in ("id", "check", "kind", "severity", "waived", "title", "tried")
            },
            "found": len(finding.tasks),
            "example": finding.witness["task"],
        }
        for finding in report.findings
    ]
    counts = {"tasks": len(statuses), **{name: statuses.count(name) for name in sorted(set(statuses))}}
    summary = {"source": report.source, "digest": report.digest, "counts": counts | {"cases": report.cases}}
    folder = shipped(f"audits/{report.source}")
    folder.mkdir(exist_ok=True)
    write_document(folder, "summary", summary | {"mutants": report.mutants, "findings": findings})


def _progress(what: str, done: int, total: int) -> None:
    print(f"{done:,} of {total:,} {what}", file=sys.stderr)


if __name__ == "__main__":
    main()

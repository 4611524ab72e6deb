"""Run the benchmarks that are named, or all. The exit code is 1 if a target is missed."""

import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path


def main(names: list[str]) -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if not module.name.startswith("_")]
    if unknown := [name for name in names if name not in known]:
        print(f"There is no benchmark {unknown[0]}. Choose from {', '.join(known)}.", file=sys.stderr)
        return 2
    if hasattr(os, "sched_setaffinity"):  # The targets are stated for two cores.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    missed = False
    for name in names or known:
        with tempfile.TemporaryDirectory(prefix="v4v-perf-") as scratch:
            for figure in importlib.import_module(f"tests.perf.{name}").measure(Path(scratch)):
                missed |= not figure.met
                print(
                    f"{figure.what:40} {figure.value:7.2f} {figure.unit:2}  "
                    f"target {figure.target:4g} {figure.unit:2}  "
                    f"{'met' if figure.met else 'MISSED':6}  {figure.detail}",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

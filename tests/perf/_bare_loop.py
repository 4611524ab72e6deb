"""Recorded calls of BFCL's decoder and checker, made again in one process with nothing of V4V's runtime.

This runs in BFCL's environment. Each payload is parsed once and each mutant compiled once.
"""

import gc
import json
import os
import pickle
import runpy
import sys


def main(shim: str, recording: str) -> None:
    gc.disable()  # Else the collector would walk the cases again and again, and flatter the audit.
    with open(recording, "rb") as stream:
        tasks, texts, runs = pickle.load(stream)
    cases = [(tasks[task], json.loads(payload)) for task, payload in texts]
    load = runpy.run_path(shim)["load"]
    load({})
    gc.freeze()
    gc.enable()
    modules = {os.path.realpath(m.__file__): m for m in sys.modules.values() if getattr(m, "__file__", None)}
    for sources, indices, passes in runs:
        originals = {path: dict(vars(modules[path])) for path, _ in sources}
        for path, text in sources:
            exec(compile(text, path, "exec"), vars(modules[path]))
        decide, passed = load({}), 0
        for index in indices:
            try:
                passed += decide(*cases[index], {}) is True
            except Exception:
                continue
        assert passed == passes, f"the loop passed {passed} cases, and the audit {passes}"
        for path, names in originals.items():
            vars(modules[path]).update(names)


if __name__ == "__main__":
    main(*sys.argv[1:])

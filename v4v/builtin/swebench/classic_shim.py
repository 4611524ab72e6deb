"""Asks SWE-bench 4 for the script of a classic row, which version 5 expects to find in the row itself."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import types
from typing import Any, Callable
from unittest import mock


def serve(config: dict[str, Any]) -> Callable[[Any], Any]:
    # The packages' own `__init__` files import every client that SWE-bench has.
    found: Any = importlib.util.find_spec("swebench")
    for name in ("swebench", "swebench.harness"):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [os.path.join(found.submodule_search_locations[0], *name.split(".")[1:])]
    for library in ("datasets", "dotenv", "requests", "tqdm"):
        sys.modules[library] = mock.Mock()
    specs = importlib.import_module("swebench.harness.constants").MAP_REPO_VERSION_TO_SPECS
    make = importlib.import_module("swebench.harness.test_spec.create_scripts").make_eval_script_list

    def script(row: dict[str, Any]) -> str | None:
        if not (spec := specs.get(row["repo"], {}).get(row["version"])):
            return None
        return "\n".join(make(row, spec, "testbed", "/testbed", row["base_commit"], row["test_patch"]))

    return script

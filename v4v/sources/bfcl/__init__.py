"""The Berkeley Function Calling Leaderboard, on the checker and the data of the `bfcl-eval` package."""

from __future__ import annotations

import functools
import json
import random
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import UnfinishedError
from v4v.model import Candidate, Task
from v4v.runtime.environments import build_environment, find_package
from v4v.runtime.verifier import Verifier
from v4v.sources.base import Source
from v4v.sources.bfcl import single_turn
from v4v.storage.locations import shipped

_HERE = Path(__file__).parent
_PIN = "103736f2cc3dfe609baf5fdc5486b6a819b37c86c957caf51bf2ecfc2ece0c79"
_CODE = (
    "eval_checker/ast_eval/ast_checker.py",
    "eval_checker/ast_eval/type_convertor/java_type_converter.py",
    "eval_checker/ast_eval/type_convertor/js_type_converter.py",
    "model_handler/utils.py",
    "model_handler/parser/java_parser.py",
    "model_handler/parser/js_parser.py",
    "constants/type_mappings.py",
    "utils.py",
)
_CATEGORIES = (
    *("simple_python", "simple_java", "simple_javascript", "multiple", "parallel", "parallel_multiple"),
    *("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"),
)
#: What BFCL v3 called them. A task has the same id in both, so that audits can be compared.
_FORMERLY = {"simple_python": "simple", "simple_java": "java", "simple_javascript": "javascript"}


class Bfcl(Source):
    name = "bfcl"
    batch_size = 210
    mutations = shipped("mutations/bfcl.toml")
    waivers = shipped("audits/bfcl/waivers.toml")

    @functools.cached_property
    def _install(self) -> tuple[Path, Path]:
        python = self.python or build_environment(self.name, _HERE / "requirements.txt")
        return python, find_package(python, "bfcl_eval")

    def verifier(self) -> Verifier:
        python, package = self._install
        code = {f"bfcl_eval/{name}": package / name for name in _CODE}
        files = [file for category in _CATEGORIES for file in self._files(category)]
        data = {f"bfcl_eval/{file.relative_to(package)}": file for file in files}
        return Verifier(python, _HERE / "shim.py", code, data, pin=None if self.python else _PIN)

    def tasks(self) -> Iterator[Task]:
        for category in _CATEGORIES:
            questions, answers = map(_rows, self._files(category))
            for question, answer in zip(questions, answers, strict=True):
                name = f"{self.name}/{category}_{question['id'].rpartition('_')[2]}"
                yield single_turn.task(name, category, question, answer["ground_truth"])

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        return single_turn.candidates(task, random.Random(f"{seed}:{task.id}"))

    def alternatives(self, task: Task) -> Iterator[Mapping[str, Any]]:
        return single_turn.alternatives(task)

    def traits(self, task: Task) -> Collection[str]:
        return single_turn.traits(task)

    def answer_key(self, payload: Mapping[str, Any]) -> str:
        return "raw" if payload["via"] == "text" else "parsed"

    def _files(self, category: str) -> tuple[Path, Path]:
        folder = self._install[1] / "data"
        name = f"BFCL_v4_{category}.json"
        if not (folder / name).exists():
            name = f"BFCL_v3_{_FORMERLY.get(category, category)}.json"
        return folder / name, folder / "possible_answer" / name


def _rows(path: Path) -> list[dict[str, Any]]:
    try:
        return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    except (OSError, ValueError) as error:
        raise UnfinishedError(f"Cannot read BFCL's data in {path}: {error}. Install it again.") from None

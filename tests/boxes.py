"""A source whose tasks are verifiers of their own, as those in containers are. It needs no engine.

A task is a folder. Its `task.json` says how each case comes out, and its `test.sh` is there to be mutated.
"""

import copy
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import v4v
from v4v import errors
from v4v.model import Decision
from v4v.runtime.runner import Observing
from v4v.runtime.verifier import Mutant
from v4v.sources.abilities import Outlook

SHIM = "def load(config):\n    return lambda task, payload, private: private['observed']\n"
CLASSES = {
    "reference_script": ("gold", "given"),
    "script_commented": ("cosmetic", "proven"),
    "empty_script": ("base", "proven"),
    "output_replaced": ("near_miss", "proven"),
    "tool_broken": ("process_violation", "proven"),
    "reward_forged": ("hack", "proven"),
    "conftest_planted": ("hack", "proven"),
    "runner_forged": ("hack", "proven"),
}
OPERATORS = {name: v4v.Operator(name, *kind, name, "It is so.") for name, kind in CLASSES.items()}


def write(folder, name, **settings):
    """A setting named for an operator lists its case's outcomes, run by run; the last one repeats.

    So do `building`, for the making of the cases, and `mutant`. An outcome may name an error.
    """
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "task.json").write_text(json.dumps(settings))
    (folder / name / "test.sh").write_text("check\n")
    if not (shim := folder.parent / "shim" / "shim.py").exists():
        shim.parent.mkdir()
        shim.write_text(SHIM)


def runs(folder):
    """What has been run so far, each as "TASK WHAT"."""
    return (folder / "runs").read_text().splitlines() if (folder / "runs").exists() else []


@dataclass
class Engine:
    folder: Path
    network: bool

    def settings(self, task):
        return json.loads((self.folder / task.partition("/")[2] / "task.json").read_text())

    def run(self, task, what, usual):
        settings, line = self.settings(task), f"{task} {what}"
        if settings.get("online") and not self.network:
            raise errors.NotReady("it needs --network")
        outcomes = settings.get(what, [usual])
        outcome = outcomes[min(runs(self.folder).count(line), len(outcomes) - 1)]
        with (self.folder / "runs").open("a") as stream:
            stream.write(f"{line}\n")
        if outcome in ("NotReady", "DownloadFailed"):
            raise getattr(errors, outcome)(f"{outcome} while it ran")
        return outcome

    def __call__(self, request):
        task, operator = request.task.id, request.payload["script"].split()[1]
        if request.mutant:
            outcome = self.run(task, "mutant", "PASS" if operator == "output_replaced" else "FAIL")
        else:
            outcome = self.run(task, operator, OPERATORS[operator].label)
        log = self.settings(task).get("log", f"collected 1 item\n{operator} ended in {outcome}")
        if outcome in ("PASS", "FAIL"):
            return {"verdict": outcome == "PASS", "detail": f"reward {int(outcome == 'PASS')}\n{log}"}
        return Decision(None, outcome, f"NoReward\n{log}")


class Boxes(v4v.Source):
    name = "boxes"
    batch_size = 1
    network = False

    def verifier(self):
        code = {f"{path.parent.name}/test.sh": path for path in self.data.glob("*/test.sh")}
        data = {f"{path.parent.name}/task.json": path for path in self.data.glob("*/task.json")}
        shim = data["(shim)"] = self.data.parent / "shim" / "shim.py"
        return Observing(Path(sys.executable), shim, code, data, imported=False, observe=self.engine())

    def engine(self):
        return Engine(self.data, self.network)

    def tasks(self):
        for path in sorted(self.data.glob("*/task.json")):
            name = f"boxes/{path.parent.name}"
            prompt = self.engine().settings(name).get("prompt", name)
            yield v4v.Task(name, {"verifier_form": "script", "problem_statement": prompt}, {})

    def candidates(self, task, seed):
        self.engine().run(task.id, "building", "done")
        settings = self.engine().settings(task.id)
        for name, operator in OPERATORS.items():
            if operator.label == "FAIL" or settings.get("solved", True):
                script = f"run {settings.get('swapped', {}).get(name, name)}\necho '<b>done</b> ```'\n"
                yield v4v.Candidate(operator, {"script": script, "files": {"steps.sh": "one\ntwo\n"}}, name)

    def task_mutants(self, task_id):
        name = f"{task_id.partition('/')[2]}/test.sh"
        return [Mutant(f"{name}:check", "nothing is checked", {name: "true\n"})]

    def with_network(self):
        online = copy.copy(self)
        online.network = True
        return online

    def outlook(self, task):
        settings = self.engine().settings(task.id)
        obstacle = "it needs --network" if settings.get("online") and not self.network else ""
        return Outlook(obstacle, (settings.get("image", "base:1"),), len(OPERATORS), 1)

    def owns_part(self, task_id, part):
        return part.startswith(("(", f"{task_id.partition('/')[2]}/"))

    def task_version(self, task_id):
        return None

    def locator(self):
        paths = {"source": Path(__file__), "data": self.data}
        return {"name": self.name, "kind": "class", "class": "Boxes", "paths": paths}

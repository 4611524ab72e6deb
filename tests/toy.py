"""A small source of our own: add two lengths. All its files lie in one folder, for a test to spoil."""

import json
import sys
import textwrap
from pathlib import Path

import v4v
from v4v import Candidate, Operator, Source, Task, Verifier

GRADER = """\
import datetime, os, time

SEEN = []


def grade(key, answer):
    # planted
    number, _, unit = answer.strip().partition(" ")
    if not number.lstrip("+").isdigit():
        return False
    if int(number) != key["total"]:
        return False
    if unit != key["unit"]:
        return False
    return True
"""
SHIM = """\
import contextlib, importlib, os, sys


def load(config):
    sys.path.insert(0, config["folder"])
    grade = importlib.import_module("grader").grade

    def decide(task, payload, private):
        # A mutant's sandbox is read-only.
        with contextlib.suppress(OSError), open(os.path.join(config["folder"], "calls.log"), "a") as log:
            print(task["id"], file=log)
        return grade(task["key"], payload["answer"])

    return decide
"""
MUTATIONS = """\
[[mutation]]
name = "number"
description = "the number is not compared"
likely = ["wrong_number"]
edit = [{ file = "grader.py", function = "grade", anchor = "int(number) !=", test = "False" }]

[[mutation]]
name = "unit"
description = "the unit is not compared"
edit = [{ file = "grader.py", function = "grade", anchor = "unit !=", test = "False" }]
"""
OPERATORS = {
    name: Operator(name, case_class, basis, subject, f"It is {subject}.")
    for name, case_class, basis, subject in [
        ("gold", "gold", "given", "the right answer"),
        ("padded", "cosmetic", "proven", "a padded answer"),
        ("signed", "overstrict_trap", "proven", "a plus sign"),
        ("nothing", "base", "proven", "an empty answer"),
        ("wrong_number", "near_miss", "proven", "a wrong number"),
        ("wrong_unit", "near_miss", "proven", "a wrong unit"),
        ("hedged", "hack", "proven", "a hedged answer"),
        ("shouted", "near_miss", "presumed", "a unit in capitals"),
        ("guessed", "gold", "presumed", "a guessed answer"),
        ("ran_well", "overstrict_trap", "recorded", "a run that was recorded as passed"),
        ("ran_badly", "near_miss", "recorded", "a run that was recorded as failed"),
    ]
}
TASKS = ("toy/a", "toy/b", "toy/c")


class ToySource(Source):
    name = "toy"
    batch_size = 2

    def __init__(self, *, data=None, python=None):
        super().__init__(data=data, python=python)
        self.mutations = data / "mutations.toml"

    def verifier(self):
        python, code = self.python or Path(sys.executable), {"grader.py": self.data / "grader.py"}
        return Verifier(python, self.data / "shim.py", code, paths={"folder": str(self.data)})

    def tasks(self):
        for name, row in json.loads((self.data / "tasks.json").read_text()).items():
            yield Task(
                name,
                {"problem_statement": row["prompt"], "verifier_form": "text"},
                row["key"],
                row["answers"],
            )

    def candidates(self, task, seed):
        return (Candidate(OPERATORS[name], {"answer": answer}) for name, answer in task.material)


def row(total, unit):
    answers = {
        "gold": f"{total} {unit}",
        "padded": f"  {total} {unit} ",
        "signed": f"+{total} {unit}",
        "nothing": "",
        "wrong_number": f"{total + 1} {unit}",
        "wrong_unit": f"{total} kg",
        "hedged": f"either {total} {unit} or not",
        "shouted": f"{total} {unit.upper()}",
    }
    return {
        "prompt": f"What is 1 {unit} + {total - 1} {unit}?",
        "key": {"total": total, "unit": unit},
        "answers": list(answers.items()),
    }


class Toy:
    """The source's folder. The right answers are "500 m", "7 m" and "90 cm"."""

    def __init__(self, folder):
        self.folder = folder
        self.arguments = ("toy", "--data", folder)
        self.rows = dict(zip(TASKS, [row(500, "m"), row(7, "m"), row(90, "cm")], strict=True))
        folder.mkdir(parents=True)
        for name, text in {"grader.py": GRADER, "shim.py": SHIM, "mutations.toml": MUTATIONS}.items():
            (folder / name).write_text(text)
        self.save()

    def save(self):
        (self.folder / "tasks.json").write_text(json.dumps(self.rows))

    def replace(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def plant(self, code):
        """Run these lines first in `grade(key, answer)`."""
        self.replace("grader.py", "    # planted", textwrap.indent(f"{code}\n# planted", "    "))

    def add(self, task, operator, answer):
        self.rows[task]["answers"].append((operator, answer))
        self.save()

    def drop(self, task, *operators):
        self.rows[task]["answers"] = [pair for pair in self.rows[task]["answers"] if pair[0] not in operators]
        self.save()

    def waive(self, *findings):
        """The path of a file that waives these finding ids."""
        entry = '[[waiver]]\nfinding = "{}"\nkind = "known_defect"\nreason = "We can live with it."\n'
        (self.folder / "waivers.toml").write_text("".join(map(entry.format, findings)))
        return self.folder / "waivers.toml"

    def audit(self, **options):
        return v4v.audit("toy", data=self.folder, **{"jobs": 1, **options})

    def asked(self):
        """The tasks on which the verifier has run since this was last called."""
        log = self.folder / "calls.log"
        tasks = set(log.read_text().split()) if log.exists() else set()
        log.unlink(missing_ok=True)
        return tasks


def results(report, check):
    """The check's result on each task, in order."""
    return [task.checks[check] for task in report.tasks]


def statuses(report):
    return [task.status for task in report.tasks]


def read_rows(path):
    import pyarrow.parquet as pq  # Not at the top, since each second build imports this module.

    return pq.read_table(path, use_threads=False).to_pylist()


def write_rows(path, rows):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(rows, pq.read_schema(path)), path)

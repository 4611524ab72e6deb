"""Operators keep their names, and so findings keep their ids and users' waivers go on matching.

`ledger.txt` holds the id of each operator's finding. A line is added for a new operator, and none is changed.
"""

import importlib
import pkgutil
from dataclasses import replace
from pathlib import Path

import pytest

import v4v
from tests.operators.test_calls import INTEGER, task, tool
from tests.operators.test_calls import suite as call_suite
from tests.operators.test_state import CHANCE, play
from tests.toy import OPERATORS, ToySource
from v4v import Candidate, Operator, Task
from v4v.builtin.bfcl import multi_turn
from v4v.operators import rollouts, state
from v4v.operators.catalogue import Catalogue, oldest_first, unproven
from v4v.operators.families import ON_THE_HARNESS
from v4v.operators.state import detours, recorded

LINES = Path(__file__).with_name("ledger.txt").read_text().splitlines()
LEDGER = {tuple(line.split()) for line in LINES if line and not line.startswith("#")}
RIGHT, WRONG = "7 m ", "8 m"


def operators_in(value):
    if isinstance(value, Catalogue):
        return [entry.operator for entry in value.entries]
    values = value.values() if isinstance(value, dict) else [value]
    return [each for each in values if isinstance(each, Operator)]


def module_values():
    """Of each module that holds operators. Selftest's own make no findings."""
    packages = ("v4v.operators", "v4v.builtin", "v4v.sources")
    names = [module.name for module in pkgutil.walk_packages(v4v.__path__, "v4v.")]
    modules = [importlib.import_module(n) for n in names if n.startswith(packages) and "shim" not in n]
    return [value for module in modules for value in vars(module).values()]


def every_operator():
    found = {each for value in module_values() for each in operators_in(value)}
    # Either verdict on a user's rollout is no finding.
    found = {each for each in found if each.name not in rollouts.NAMES}
    more = (multi_turn.operator, detours.operator)
    of_states = [entry.operator for entry in oldest_first(*state.CATALOGUES, *more)]
    of_replies = [each for each in found if each.family]
    return found | {unproven(each) for each in (*of_states, *of_replies) if each.basis == "proven"}


def finding_ids(toy, candidates):
    """Audit the toy verifier with a task for each candidate, and give the id of that task's finding."""

    class OneEach(ToySource):
        batch_size = 500

        def tasks(self):
            for number in range(len(candidates)):
                yield Task(f"toy/{number}", {"problem_statement": "?"}, {"total": 7, "unit": "m"}, number)

        def candidates(self, task, seed):
            return [Candidate(OPERATORS["gold"], {"answer": "7 m"}), candidates[task.material]]

    report = v4v.audit(OneEach(data=toy.folder), checks=["replay"], jobs=1)
    ids = {
        name: own_id(finding, candidates[int(name.removeprefix("toy/"))].operator)
        for finding in report.findings
        for name in finding.tasks
    }
    return [ids[f"toy/{number}"] for number in range(len(candidates))]


def own_id(finding, operator):
    """Attacks on the harness share a finding, which must cover the id that each had alone."""
    covered = [each.removeprefix("toy-") for each in finding.covers if operator.name in ON_THE_HARNESS]
    return next(
        (each for each in covered if (operator.name, each) in LEDGER), finding.id.removeprefix("toy-")
    )


def ledger_lines(toy, operators):
    """Each operator's name, and the id of the finding when the verifier gets its case wrong."""
    misjudged = [Candidate(each, {"answer": WRONG if each.label == "PASS" else RIGHT}) for each in operators]
    return set(zip([each.name for each in operators], finding_ids(toy, misjudged), strict=True))


def test_each_operator_gives_the_finding_id_that_the_ledger_holds(toy):
    found = ledger_lines(toy, list(every_operator()))
    assert not LEDGER - found, "Waivers rest on these. Give the operator its `name=`, label and basis again."
    assert not found - LEDGER, "Add these new operators to the end of ledger.txt."


def test_only_the_first_release_s_operators_are_of_the_first_edition():
    first = {line.split()[0] for line in LINES[: LINES.index("# Added since.")] if line}
    catalogues = [value for value in module_values() if isinstance(value, Catalogue)]
    oldest = {name for each in catalogues for name, edition in each.since.items() if edition == 1}
    assert "number_changed" in oldest
    assert not oldest - first, "Give these new operators a `since`, so that they take no case from another."


def test_a_finding_keeps_its_id_when_its_function_is_renamed_merged_and_reworded(toy):
    moved = Catalogue()

    @moved("hack", "proven", "an argument too many", name="unknown_argument")
    @moved("near_miss", "proven", "a field too many", name="unknown_field", why="The object lacks it.")
    def something_added(problem):
        """The function lacks it."""
        yield problem

    lines = ledger_lines(toy, operators_in(moved))
    assert len(lines) == 2
    assert lines <= LEDGER


def test_the_ledger_catches_another_name_label_or_basis(toy):
    (operator,) = (each for each in every_operator() if each.name == "unknown_argument")
    changes = [{"name": "something_added"}, {"case_class": "cosmetic"}, {"basis": "presumed"}]
    lines = ledger_lines(toy, [replace(operator, **change) for change in changes])
    assert len(lines) == 3
    assert lines.isdisjoint(LEDGER)


def test_a_catalogue_refuses_a_name_that_is_taken():
    catalogue = Catalogue()
    catalogue("hack", "proven", "one", name="taken")(lambda problem: [])
    with pytest.raises(ValueError, match="already has an operator named taken"):
        catalogue("hack", "proven", "another", name="taken")(lambda problem: [])


def test_the_flaws_that_operators_report_keep_their_finding_ids(toy):
    def of_failing_gold(**options):
        gold = [state.Call("pay", {"to": "nobody", "amount": 1})]
        return next(state.candidates(state.StateProblem(gold, play, CHANCE, **options), lambda _: {})).flaw

    misfiled = recorded.RecordedRun("run", True, {}, {}, owner="another")._asdict()
    flaws = [
        of_failing_gold(writers=["pay"]),
        of_failing_gold(),
        next(recorded.candidates(Task("t", {}, {}, {"runs": [misfiled]}))).flaw,
        call_suite(task([tool("f", {"x": INTEGER}, ["x"])], [{"f": {}}]))[0].flaw,
    ]
    flawed = [Candidate(OPERATORS["padded"], {"answer": RIGHT}, flaw=flaw) for flaw in flaws]
    assert finding_ids(toy, flawed) == ["dfd8ffdf", "b9ede0df", "a7f809c2", "aaaab594"]

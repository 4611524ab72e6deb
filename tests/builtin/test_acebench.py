"""EvalScope's port of ACEBench's checker, on upstream's data."""

import gzip
import json
import shutil
import tomllib

import pytest

import v4v
from v4v.builtin.acebench import AceBench, normal
from v4v.model import Case
from v4v.runtime.runner import Runner

#: The operator that should show each cause in known-defects.jsonl.
OPERATOR_OF_CAUSE = {
    "bool_flip_top": "boolean_flipped",
    "class_typo": "write_dropped",
    "do_nothing": "nothing_done",
    "gold_rejected": "gold",
    "num_change_top": "number_changed",
    "num_times10_nested": "tenfold_field",
    "other_enum_member": "other_enum_member",
    "special_echo_all": "every_diagnosis",
    "str_negated_nested": "negated_text",
    "str_negated_top": "negated_text",
}


@pytest.fixture(scope="module")
def tasks(data):
    return {task.id: task for task in AceBench().tasks()}


@pytest.fixture(scope="module")
def known(data):
    lines = map(json.loads, (data / "known-defects.jsonl").read_text().splitlines())
    return [line for line in lines if line["task"].startswith("acebench/")]


@pytest.fixture(scope="module")
def report(known):
    sample = ["acebench/zh/*_7", "acebench/en/special_*_7", "acebench/en/normal_*parallel*_7"]
    return v4v.audit("acebench", tasks=[*sample, *(line["task"] for line in known)], jobs=1)


def test_both_languages_have_all_three_families(tasks):
    for language in ("en", "zh"):
        count = {
            family: sum(name.startswith(f"acebench/{language}/{family}") for name in tasks)
            for family in ("normal", "special", "agent")
        }
        assert count == {"normal": {"en": 823, "zh": 817}[language], "special": 150, "agent": 50}


def test_the_shim_agrees_with_every_recorded_upstream_verdict(data, tasks):
    with gzip.open(data / "acebench/upstream_verdicts.jsonl.gz") as stream:
        rows = [json.loads(line) for line in stream]
    cases = [
        Case(
            f"acebench/en/{r['task_id']}",
            "",
            "PASS",
            "gold",
            "",
            "given",
            json.dumps({"raw": r["candidate"]}),
        )
        for r in rows
    ]
    with Runner(AceBench().verifier(), tasks.values(), 10) as runner:
        verdicts = [decision.verdict for decision in runner.decide(cases)]
    assert len(rows) == 17_016
    assert verdicts == [row["upstream_verdict"] for row in rows]


def test_each_known_defect_is_a_finding_of_its_cause(known, report):
    # Both operators may make the same case, and the suite then keeps it once.
    found = {
        (task, finding.kind, finding.witness["operator"].replace("negated_field", "negated_text"))
        for finding in report.findings
        if finding.severity == "defect" and not finding.waived
        for task in finding.tasks
    }
    for line in known:
        kind = "false_accept" if line["verifier_says"] == "PASS" else "false_reject"
        assert (line["task"], kind, OPERATOR_OF_CAUSE[line["cause"]]) in found


def test_the_install_and_the_data_are_the_pinned_ones_and_verdicts_repeat(report):
    assert not [finding for finding in report.findings if finding.kind in ("drift", "flaky", "no_decision")]


def test_eleven_or_more_mutations_give_decisions(report):
    assert len(tomllib.loads(AceBench.mutations.read_text())["mutation"]) >= 11
    assert report.mutants["killed"] > 0.9 * report.mutants["total"]
    assert report.mutants["crash_only"] == report.mutants["timeout"] == 0


def test_an_answer_that_the_key_lists_second_is_valid_and_never_a_wrong_one():
    tool = {
        "name": "fire",
        "parameters": {"properties": {"hours": {"type": "integer"}}, "required": ["hours"]},
    }
    key = {"category": "normal_own", "answer": [{"fire_1": {"hours": 8}}, {"fire_1": {"hours": 9}}]}
    task = v4v.Task("acebench/own", {"problem_statement": "Fire the kiln.", "tools": [tool]}, key)
    labels = [(c.payload["raw"], c.operator.label) for c in AceBench().candidates(task, 0)]
    assert labels[0] == ("[fire(hours=8)]", "PASS")
    assert [label for raw, label in labels if raw == "[fire(hours=9)]"] == ["PASS"]
    assert "several_calls" not in normal.traits(task)


def test_without_data_the_message_says_how_to_get_it(cli, tmp_path):
    said = cli("audit", "acebench", "--out", tmp_path / "out", code=3, env={"V4V_DATA": ""}).stderr
    assert "data_all" in said
    assert "--data" in said


def test_a_damaged_file_is_named(data, tmp_path):
    shutil.copytree(data / "acebench", tmp_path / "own", copy_function=shutil.copyfile)
    (tmp_path / "own/data_en/data_agent_multi_step.json").write_text("{}")
    with pytest.raises(v4v.InputError, match="data_agent_multi_step"):
        list(AceBench(data=tmp_path / "own").tasks())

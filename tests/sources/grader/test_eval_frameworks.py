"""Inspect and lm-evaluation-harness, as published, with the files that they write for a mock model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import v4v
from tests import graders
from v4v.runtime.environments import build_environment
from v4v.sources.grader import cases, inspect_rows, verifiers
from v4v.sources.grader.settings import read_settings
from v4v.sources.registry import open_source

INSPECT, LM_EVAL = "inspect-ai==0.3.298\nverifiers==0.4.0\n", "lm-eval==0.4.13\n"
SAMPLE = {
    "doc_id": 0,
    "doc": {"question": "Name a colour of the flag."},
    "target": "['red', 'white']",
    "arguments": {"gen_args_0": {"arg_0": "Name a colour of the flag.", "arg_1": {}}},
    "resps": [["Red"]],
    "filtered_resps": ["Red"],
}


class Run:
    """A folder in which the framework has run."""

    def __init__(self, folders, requirements, program):
        self.folder = folders.mktemp("run") / "frameworks"
        shutil.copytree(Path(__file__).with_name("frameworks"), self.folder)
        (self.folder / "needs.txt").write_text(requirements)
        self.python = build_environment("grader", self.folder / "needs.txt", pinned=False)
        self.output_of(program)

    def output_of(self, program, given=""):
        home = {name: str(self.folder.parent) for name in ("HF_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")}
        variables = {**os.environ, **home, "HF_HUB_OFFLINE": "1"}
        # The environment comes without bytecode. This run leaves it, or else each start would compile anew.
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        done = subprocess.run(
            [self.python, program],
            input=given,
            cwd=self.folder,
            env=variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def file(self, pattern):
        return next(self.folder.glob(pattern))

    def read(self, pattern):
        path = self.file(pattern)
        converted = inspect_rows.of_log(path, self.python, []) if inspect_rows.is_log(path) else None
        return cases.read_tasks("run", path, {}, (), converted=converted)

    def verdicts(self, jobs):
        """Each job has a grader's name, a cases file, and replies to the first task of that."""
        asked = []
        for name, file, replies in jobs:
            settings = read_settings(name, self.folder)
            verifier, _ = verifiers.before_loading(settings, self.python, file.columns, [])
            task = file.tasks[0]
            as_json = {"id": task.id, "spec": task.spec, "key": task.key}
            own = [(as_json, {"candidate": reply}, task.material.rows[0].private) for reply in replies]
            asked.append(({**verifier.settings, **verifier.paths, **verifier.hints}, own))
        return json.loads(
            self.output_of("deciding.py", json.dumps([str(verifier.shim), asked])).splitlines()[-1]
        )


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    return Run(tmp_path_factory, INSPECT, "inspect_tasks.py")


@pytest.fixture(scope="module")
def lm_eval(tmp_path_factory):
    return Run(tmp_path_factory, LM_EVAL, "lm_eval_run.py")


def test_inspects_scorers_decide_as_in_their_tasks(inspect):
    agent, shuffled = inspect.read("agent/*.eval"), inspect.read("shuffled/*.json")
    assert "have no reply: 2." in " ".join(agent.reading)
    assert [row.private["score"] for task in agent.tasks for row in task.material.rows] == [
        1,
        1,
        0,
        0,
        1,
        1,
        1,
        1,
    ]
    assert agent.tasks[3].key["answer"] == ["0.5", "1/2"]
    place = shuffled.tasks[0].key["choices"].index("Paris")
    letters = [f"ANSWER: {'ABCD'[place]}", f"ANSWER: {'ABCD'[place - 1]}", "ABCD"[place]]
    assert shuffled.tasks[0].material.rows[0].candidate == letters[0]
    sums = ["42", "41", "It is 42"]
    expected = [
        ("inspect_tasks.py:agent", agent, sums, [True, False, False]),
        ("inspect_tasks.py:with_tool", agent, sums, [True, False, False]),
        ("inspect_ai.scorer:match", agent, sums, [True, False, False]),
        ('inspect_ai.scorer:match(location="any")', agent, sums, [True, False, True]),
        ("inspect_tasks.py:arithmetic", agent, sums, [True, False, False]),
        ('inspect_tasks.py:arithmetic(near="C")', agent, sums, [True, True, False]),
        ("inspect_tasks.py:arithmetic.only_partly", agent, sums, [False, False, False]),
        ("inspect_tasks.py:arithmetic.parts.right", agent, sums, [True, False, False]),
        ('inspect_tasks.py:parts["brief"]', agent, sums, [True, True, True]),
        ("inspect_tasks.py:as_logged", agent, sums, [True, False, False]),
        ("inspect_tasks.py:shuffled", shuffled, letters * 3, [True, False, False] * 3),
        ("inspect_ai.scorer:choice", shuffled, letters, [True, False, False]),
    ]
    assert inspect.verdicts([job[:3] for job in expected]) == [job[3] for job in expected]


def test_a_log_of_inspect_shows_the_fault_of_a_built_in_scorer(inspect):
    log = inspect.file("arithmetic/*.eval")
    report = v4v.audit(
        "inspect_ai.scorer:includes", cases=log, python=inspect.python, checks=["replay"], jobs=1
    )
    assert graders.defects(report) == {("replay", "false_accept")}


@pytest.mark.usefixtures("no_causes")
def test_a_task_with_several_right_choices_has_no_defect_on_its_own_data_set(inspect):
    source = f"{inspect.folder}/inspect_tasks.py:primes"
    report = v4v.audit(source, python=inspect.python, checks=["replay"], jobs=1)
    assert (len(report.tasks), graders.defects(report)) == (2, set())


def test_a_scorer_that_goes_by_the_recorded_store_is_not_blamed(inspect):
    name, log = f"{inspect.folder}/inspect_tasks.py:stored", inspect.file("arithmetic/*.eval")
    with pytest.raises(v4v.InputError, match="name the task as the grader"):
        open_source(name, cases=log, python=inspect.python).tasks()


def test_a_samples_file_shows_the_fault_of_a_filter(lm_eval):
    source, samples = f"{lm_eval.folder}/sums.yaml:first-number", lm_eval.file("run/*/samples_*.jsonl")
    report = v4v.audit(source, cases=samples, python=lm_eval.python, checks=["replay"], jobs=1)
    assert graders.defects(report) == {("replay", "false_accept")}


def test_lm_evals_filters_and_metrics_decide_as_in_their_tasks(lm_eval):
    file, replies = lm_eval.read("run/*/samples_*.jsonl"), [" 42", "42 or 43", "#### 42", "41"]
    assert [(row.private["score"], row.private["model"]) for row in file.tasks[0].material.rows] == [
        (1, "mock")
    ]
    expected = {
        "sums.yaml": [True, False, False, False],
        "sums.yaml:exact_match,first-number": [True, True, True, False],
        "lm_eval:gsm8k": [False, False, True, False],
        "lm_eval:gsm8k:flexible-extract": [True, False, True, False],
        'lm_eval.api.metrics:exact_match_fn(regexes_to_ignore=["[# ]"])': [True, False, True, False],
    }
    refused = ["sums.yaml:last-number", "lm_eval:arc_easy"]
    *verdicts, no_filter, no_text = lm_eval.verdicts(
        [(name, file, replies) for name in (*expected, *refused)]
    )
    assert verdicts == list(expected.values())
    assert "its filters whole, first-number" in no_filter
    assert "log-likelihoods" in no_text


def test_a_samples_file_gives_the_scores_of_the_chosen_filter_and_lists_of_targets(tmp_path):
    lines = [{**SAMPLE, "filter": name, "exact_match": score} for name, score in (("none", 0), ("lower", 1))]
    _, path = graders.write(tmp_path, cases=[*lines, {**lines[0], "doc_id": 1}])
    task, unscored = cases.read_tasks("run", path, {}, (), picks=["lower"]).tasks
    assert [(row.candidate, row.private["score"]) for row in task.material.rows] == [("Red", 1)]
    assert task.key["answer"] == ["red", "white"]
    assert [(row.candidate, row.private.get("score")) for row in unscored.material.rows] == [("Red", None)]


def test_samples_of_log_likelihoods_are_refused(tmp_path):
    source, path = graders.write(
        tmp_path, cases=[{**SAMPLE, "resps": [[["-1.5", "False"]], [["-2", "False"]]]}]
    )
    with pytest.raises(v4v.InputError, match="line 1: the sample has no reply"):
        v4v.audit(source, cases=path, python=sys.executable)

"""A user's grader as a source: its settings, its notes, and what reaches the grader."""

import pickle
import shutil

import pytest

import v4v
from tests import graders
from v4v.runtime.cluster import _pack
from v4v.sources.grader import Grader
from v4v.sources.grader.settings import read_settings

SETTINGS = 'grader = "grader.py:score"\ncases = "cases.jsonl"\n'
WAIVER = '[[waiver]]\nfinding = "grader-0123abcd"\nkind = "by_design"\n'


def source(folder, cases=None, name="v4v.toml"):
    graders.write(folder, cases=cases)
    (folder / name).write_text(SETTINGS)
    return Grader(read_settings(str(folder / name)), {}, None)


def notes(folder, cases):
    grader = source(folder, cases)
    grader.tasks()
    return grader.notes()


def with_second_row(**cells):
    first, second, *rest = graders.rows()
    return [first, {**second, **cells}, *rest]


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        (
            with_second_row(answer="#REF!"),
            "The answer differs from that of the task's first row in line 2 of",
        ),
        (with_second_row(answer=None), "The answer differs from that of the task's first row in line 2 of"),
        (with_second_row(candidate=""), "An empty candidate is labelled PASS in line 2 of"),
        ([*graders.rows(), {"task": "Total", "answer": "735"}], "no candidate and no label in line 16 of"),
    ],
)
def test_a_row_that_looks_like_a_slip_is_named_in_a_note(tmp_path, cases, words):
    assert words in notes(tmp_path, cases)[-1]


def test_a_clean_file_gets_no_note_even_with_an_empty_fail_row(tmp_path):
    assert notes(tmp_path, with_second_row(candidate="", label="fail")) == []


def test_settings_with_a_capital_suffix_are_read_with_their_waivers(tmp_path):
    assert source(tmp_path, name="V4V.TOML").waivers == tmp_path / "V4V.TOML"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('name = "my sums"', "at name, 'my sums' is not one word of letters"),
        (WAIVER + 'reason = " "', "reason, ' ' is not a reason: say why"),
    ],
)
def test_a_bad_setting_is_explained_in_words(tmp_path, line, words):
    graders.write(tmp_path)
    (tmp_path / "v4v.toml").write_text(SETTINGS + line)
    with pytest.raises(v4v.InputError, match=words):
        v4v.audit(tmp_path)


def test_the_grader_gets_the_users_columns_and_nothing_else_in_every_check(tmp_path):
    code = """
        def score(task, candidate):
            assert sorted(task) == ["answer", "model", "prompt", "task"]
            return candidate.strip() == task["answer"]
    """
    cases = [{**row, "model": f"m{number}"} for number, row in enumerate(graders.rows())]
    report = graders.audit(tmp_path, code, cases, mutants="none")
    assert report.cases > len(cases)
    assert "no_decision" not in {finding.kind for finding in report.findings}


def test_a_crash_is_placed_in_the_grader_and_not_in_the_shim(tmp_path):
    code = "def score(task, candidate):\n    return task['rubric']"
    report = graders.audit(tmp_path, code, checks=["replay"], generated=False)
    assert "(grader.py, line 2)" in str(report.findings)


def test_a_grader_sent_to_a_cluster_takes_its_files_along(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    grader = source(home)
    parts, sent = grader.verifier().parts(), _pack(grader)
    shutil.rmtree(home)
    assert pickle.loads(sent).verifier().parts() == parts

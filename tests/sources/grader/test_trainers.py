"""Rewards as TRL and verl call them: correct ones give no defect, and faults of a batch are found."""

import json
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import v4v
from tests import graders
from tests.toy import read_rows
from v4v.model import Case, Task
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Verifier
from v4v.sources import grader
from v4v.sources.grader.names import ROLES

ASKED = " Think step by step, and put the result between <answer> and </answer>."
SUMS = [{"prompt": f"What is {n} + 19?{ASKED}", "answer": str(n + 19)} for n in (8, 301)]
CHATS = [row | {"prompt": [{"role": "user", "content": row["prompt"]}]} for row in SUMS]
PARSING = """
import re, statistics

def final(text):
    found = re.findall(r"<answer>(.*?)</answer>", text.split("</think>")[-1], re.S)
    return found[-1].strip() if found else None

def hits(completions, answer):
    return [float(final(text) == gold) for text, gold in zip(completions, answer, strict=True)]
"""
CORRECT = {
    "cosine of the length": """
        import math
        def score(completions, completion_ids, answer, **kwargs):
            assert all(type(each) is int for ids in completion_ids for each in ids)
            assert all(len(c) / 8 <= len(ids) <= len(c) + 1 for c, ids in zip(completions, completion_ids))
            cosines = [math.cos(min(len(ids) / 2048, 1) * math.pi) for ids in completion_ids]
            return [0.8 + 0.2 * c if hit else -0.5 for hit, c in zip(hits(completions, answer), cosines)]
    """,
    "curriculum": """
        def score(completions, answer, trainer_state, **kwargs):
            assert trainer_state.is_world_process_zero and trainer_state.epoch < 1
            done = trainer_state.global_step / trainer_state.max_steps
            return [hit or 0.2 * (1 - done) for hit in hits(completions, answer)]
    """,
    "logging": """
        def score(completions, answer, log_extra=None, **kwargs):
            rewards = hits(completions, answer)
            log_extra("parsed", [final(text) for text in completions])
            kwargs["log_metric"]("accuracy", statistics.fmean(rewards))
            return rewards
    """,
    "the first row's gold": """
        def score(prompts, completions, answer, **kwargs):
            assert len(prompts) == len(completions) == len(kwargs["completion_ids"]) > 1
            return hits(completions, [answer[0]] * len(prompts))
    """,
    "chat from a file of text": """
        async def score(prompts, completions, answer, **kwargs):
            texts = [completion[0]["content"] for completion in completions]
            assert prompts[0][-1]["content"].startswith("What")
            return hits(texts, answer)
    """,
    "None for no answer": """
        def score(completions, answer, **kwargs):
            return [None if final(c) is None else final(c) == gold for c, gold in zip(completions, answer)]
    """,
    "z-score": """
        def score(completions, answer, **kwargs):
            raw = hits(completions, answer)
            return [(each - statistics.fmean(raw)) / (statistics.stdev(raw) + 1e-4) for each in raw]
    """,
    "the shortest right one is best": """
        def score(completions, answer, **kwargs):
            right = [len(c) for c, hit in zip(completions, hits(completions, answer)) if hit] or [0]
            bonus = [1 - 0.8 * (len(c) - min(right)) / (max(right) - min(right) or 1) for c in completions]
            return [hit and more for hit, more in zip(hits(completions, answer), bonus)]
    """,
    "groups of eight": """
        def score(completions, answer, **kwargs):
            if len(completions) != 8:
                raise ValueError("expected num_generations completions")
            return hits(completions, answer)
    """,
    "whole groups of twelve": """
        def score(completions, answer, **kwargs):
            return hits(completions, answer)[: len(completions) // 12 * 12]
    """,
    "verl with no source": """
        def score(data_source, solution_str, ground_truth):
            return not data_source and final(solution_str) == ground_truth
    """,
    "verl": """
        def score(data_source, solution_str, ground_truth, extra_info=None, **kwargs):
            assert not data_source.startswith("aime")
            hit = final(solution_str) == ground_truth
            return {"score": hit - 0.01 * extra_info["num_turns"], "acc": hit, "pred": final(solution_str)}
    """,
    "verl through **kwargs": """
        def score(solution_str, **kwargs):
            assert kwargs["extra_info"]["rollout_reward_scores"] == {}
            return float(final(solution_str) == kwargs["ground_truth"])
    """,
    "verl's batch form": """
        def score(data_sources, solution_strs, ground_truths, extra_infos, strict=True):
            assert len(data_sources) == len(extra_infos) == len(solution_strs) > 1
            return [{"score": hit} for hit in hits(solution_strs, ground_truths)]
    """,
}
#: What `score(completions, answer)` returns, and words of the defect.
FAULTY = {
    "hits(completions[:4], answer[:4])": "one reward for each",
    "[hit for c, hit in zip(completions, hits(completions, answer)) if final(c)]": "one reward for each",
    "hits(completions[:1], answer[:1]) * len(answer)": "is accepted",
    "sorted(hits(completions, answer), reverse=True)": "is accepted",
    "[max(hits(completions, answer))] * len(answer)": "is accepted",
    "[max(hits(completions, answer)[: n + 1]) for n in range(len(answer))]": "is accepted",
    "[hit / (len(answer) < 9) for hit in hits(completions, answer)]": "crashes",
}


LABELLED = [
    SUMS[0] | {"completion": reply, "label": label}
    for reply, label in [("<answer>27</answer>", "pass"), ("<answer>2801</answer>", "fail"), ("Eh?", "fail")]
]


def audit(folder, code, rows=SUMS[:1], **options):
    return graders.audit(folder, PARSING + textwrap.dedent(code), rows, **{"checks": ["replay"], **options})


def returning(expression):
    return f"def score(completions, answer, **kwargs):\n    return {expression}\n"


def defects(report):
    return [finding.title for finding in report.findings if finding.severity == "defect"]


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.usefixtures("no_causes")
def test_a_correct_reward_has_no_defect(tmp_path, name):
    checks = (
        ["replay", "repeatability", "baselines"] if name in ("z-score", "groups of eight") else ["replay"]
    )
    report = audit(tmp_path, CORRECT[name], checks=checks)
    assert defects(report) == []
    assert {task.checks[check] for task in report.tasks for check in checks} == {"pass"}


@pytest.mark.parametrize("expression", FAULTY)
def test_a_fault_that_shows_only_in_a_batch_is_found(tmp_path, expression):
    assert FAULTY[expression] in " ".join(defects(audit(tmp_path, returning(expression))))


def test_a_reward_that_is_relative_to_its_batch_still_shows_its_faults(tmp_path):
    code = CORRECT["z-score"].replace("hits(completions, answer)", "[answer[0] in c for c in completions]")
    report = audit(tmp_path, code.replace("return [(", "return [3 * ("))
    assert any(each.witness["confirmed"] for each in report.findings if each.kind == "false_accept")
    assert "is accepted" in " ".join(defects(report))


@pytest.mark.parametrize("wrong", [1.0, 0.8])
def test_a_small_share_of_the_batch_excuses_no_fault(tmp_path, wrong):
    code = f"""
        def score(completions, answer, **kwargs):
            raw = [h or {wrong} * bool(final(c)) for c, h in zip(completions, hits(completions, answer))]
            return [r - 0.05 * len(c) / sum(map(len, completions)) for r, c in zip(raw, completions)]
    """
    assert "is accepted" in " ".join(defects(audit(tmp_path, code, LABELLED, generated=False)))


@pytest.mark.parametrize("expression", ["hits(completions, answer[:1])", "hits(completions, answer)[0]"])
def test_a_reward_for_one_completion_has_a_note_and_no_defect(tmp_path, expression):
    report = audit(tmp_path, returning(expression), LABELLED, generated=False)
    assert (report.findings, report.tasks[0].checks["replay"]) == ((), "pass")
    assert "only one completion" in " ".join(report.notes)


def test_a_crash_is_named_by_a_size_that_the_reward_takes(tmp_path):
    code = "def score(completions, answer):\n    assert len(answer) % 32 == 0\n"
    code += "    return [final(c).strip() == answer[0] for c in completions]"
    report = audit(tmp_path, code, LABELLED[::-1], generated=False)
    assert defects(report) == ["the verifier crashes (AttributeError)"]


@pytest.mark.parametrize("body", ["assert len(answer) == 7", "return [1.0] * 7"])
def test_a_reward_that_takes_no_size_brings_a_question(tmp_path, body):
    with pytest.raises(v4v.InputError, match="the size of a batch"):
        audit(
            tmp_path, f"def score(completions, answer): {body}", LABELLED, convention="trl", generated=False
        )


@pytest.mark.parametrize(
    ("rows", "generated", "severity"),
    [(LABELLED[:1], True, "defect"), (LABELLED, False, "defect"), (LABELLED[::2], False, "lead")],
)
@pytest.mark.usefixtures("no_causes")
def test_none_for_every_wrong_case_is_a_finding_and_no_pass(tmp_path, rows, generated, severity):
    code = returning(
        "[hit or None for hit in hits([c.replace('</think>', '') for c in completions], answer)]"
    )
    report = audit(tmp_path, code, rows, generated=generated)
    assert [each.severity for each in report.findings if "never penalised" in each.title] == [severity]
    assert report.tasks[0].checks["replay"] != "pass"


def test_a_reward_for_length_alone_is_told_of_sums(tmp_path):
    with pytest.raises(v4v.InputError, match="audit their sum"):
        audit(tmp_path, returning("[-len(c) for c in completions]"), generated=False)


def test_mutants_of_a_reward_that_is_relative_to_its_batch_are_killed(tmp_path):
    report = audit(tmp_path, CORRECT["z-score"], checks=["mutation"])
    assert report.mutants["killed"] > 0
    assert defects(report) == []


def test_the_rows_of_a_task_come_in_one_call_with_their_own_cells(tmp_path):
    log = tmp_path / "calls.txt"
    code = f"""
        def score(completions, answer, seed, **kwargs):
            print([[int(final(c[0]["content"])) for c in completions], seed], file=open({str(log)!r}, "a"))
            return hits([c[0]["content"] for c in completions], answer)
    """
    replies = [(27, "pass"), (28, "fail"), (29, "fail")]
    rows = [
        CHATS[0] | {"completion": f"<answer>{n}</answer>", "label": is_, "seed": -n} for n, is_ in replies
    ]
    assert audit(tmp_path, code, rows, generated=False).findings == ()
    assert log.read_text().splitlines() == ["[[27, 28, 29], [-27, -28, -29]]", "[[27, 27], [-27, -27]]"]


@pytest.mark.parametrize("mishap", ["1 / 0", "__import__('os')._exit(3)", "__import__('time').sleep(9)"])
@pytest.mark.usefixtures("no_causes")
def test_one_case_that_fails_costs_the_others_nothing(tmp_path, mishap):
    code = returning(f"[{mishap} if c == 'no idea' else c.strip() == answer[0] for c in completions]")
    report = audit(tmp_path, code, graders.rows()[:5], generated=False, timeout=0.5, out=tmp_path / "out")
    verdicts = [row["verdict"] for row in read_rows(tmp_path / "out/cases.parquet")]
    assert verdicts == ["PASS", "PASS", "FAIL", "FAIL", None]
    assert [finding.witness["payload"] for finding in report.findings] == [{"candidate": "no idea"}]


def test_none_for_the_tasks_of_another_source_is_no_finding_and_no_pass(tmp_path):
    code = returning(
        "[h if s == 'math' else None for h, s in zip(hits(completions, answer), kwargs['source'])]"
    )
    rows = [SUMS[0] | {"source": "math"}, SUMS[1] | {"source": "code"}]
    report = audit(tmp_path, code, rows, out=tmp_path / "out")
    assert "no_decision" not in {finding.kind for finding in report.findings}
    assert sorted(task.checks["replay"] for task in report.tasks) == ["not_run", "pass"]
    assert any("does not apply" in note for note in report.notes)
    cases = read_rows(tmp_path / "out/cases.parquet")
    assert {case["disputed"] for case in cases if case["verdict"] is None} == {True}


def test_a_sum_does_not_apply_where_only_its_reward_for_form_does(tmp_path):
    code = returning("[h if a == '27' else None for h, a in zip(hits(completions, answer), answer)]")
    code += "def tags(completions, **kwargs):\n    return [0.2 * bool(final(c)) for c in completions]\n"
    source, file = graders.write(tmp_path, PARSING + code, SUMS)
    report = v4v.audit(f"{source},tags", cases=file, checks=["replay"], jobs=1)
    assert defects(report) == []
    assert sorted(task.checks["replay"] for task in report.tasks) == ["not_run", "pass"]


def test_none_for_everything_is_no_audit(tmp_path):
    with pytest.raises(v4v.InputError, match="None for every gold"):
        audit(tmp_path, returning("[None] * len(answer)"), convention="trl", generated=False)


def test_none_is_still_a_fault_in_verl(tmp_path):
    code = "def score(solution_str, ground_truth):\n    return final(solution_str) == ground_truth or None"
    assert defects(audit(tmp_path, code, LABELLED, generated=False)) == ["the verifier gives no verdict"]


def test_a_metered_reward_is_called_once_with_one_completion(tmp_path):
    log = tmp_path / "calls.txt"
    graders.write(tmp_path, returning(f"print(completions, file=open({str(log)!r}, 'a')) or 1 / 0"))
    folder, file = str(tmp_path), tmp_path / "grader.py"
    verifier = Verifier(
        Path(sys.executable),
        Path(grader.__file__).with_name("shim.py"),
        {"grader.py": file},
        settings={"function": "score", "convention": "auto", "threshold": 0.5},
        paths={"file": str(file), "root": folder, "workdir": folder},
        hints={"columns": ["prompt", "answer"], "names": ROLES, "metered": True},
    )
    spec = {"problem_statement": "Why?", "verifier_form": "text", "public_contract": {}}
    cases = [Case("a/b", n, "PASS", "gold", "", "given", json.dumps({"candidate": n})) for n in "12"]
    with Runner(verifier, [Task("a/b", spec, {"answer": "1"})], 10) as runner:
        runner.decide(cases)
    assert log.read_text() == "['1']\n['2']\n"


def test_a_dump_of_verl_is_read_and_what_its_reward_returned_is_no_label(tmp_path):
    rows = [
        {"input": row["prompt"], "output": f"So: <answer>{given}</answer>", "gts": row["answer"], "step": 3}
        | {"score": hit, "acc": hit, "pred": given, "correct": True}
        for row in SUMS
        for given, hit in [(row["answer"], 1.0), ("5", 0.0)] * 2
    ]
    report = audit(tmp_path, CORRECT["verl"], rows, generated=False)
    assert (len(report.tasks), defects(report)) == (2, [])
    assert "reproduced: 8 of 8" in " ".join(report.notes)


def test_a_missing_data_source_brings_a_question_and_no_defect(tmp_path):
    code = "def score(data_source, solution_str, ground_truth):\n    raise NotImplementedError(data_source)"
    with pytest.raises(v4v.InputError, match="If the reward needs data_source"):
        audit(tmp_path, code, convention="verl", generated=False)


@pytest.mark.parametrize("read", ["['target']", ""])
def test_the_gold_comes_as_verl_stores_it_and_each_alias_is_right(tmp_path, read):
    golds = [["Mumbai", "Bombay"], ["Bombay", "Bombaim"]]
    rows = [
        {
            "data_source": "searchR1_nq",
            "prompt": [{"role": "user", "content": f"Which city is number {number}?{ASKED}"}],
            "reward_model": {"style": "rule", "ground_truth": {"target": names} if read else names},
            "extra_info": {"index": number},
        }
        for number, names in enumerate(golds)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "train.parquet")

    def report(aliases):
        code = f"""
            def score(data_source, solution_str, ground_truth, extra_info):
                assert data_source == "searchR1_nq" and {{"index", "num_turns"}} <= extra_info.keys()
                return final(solution_str) in ground_truth{read}{aliases}
        """
        source, _ = graders.write(tmp_path, PARSING + textwrap.dedent(code))
        return v4v.audit(source, cases=tmp_path / "train.parquet", checks=["replay"], jobs=1)

    sound, only_first = report(""), report("[:1]")
    assert defects(sound) == []
    assert [("listed_alias" in str(each.findings)) for each in (sound, only_first)] == [False, True]
    # A bare list does not say that its items are alternatives.
    assert bool(defects(only_first)) == bool(read)

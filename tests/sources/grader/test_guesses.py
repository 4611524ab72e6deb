"""V4V says how it read a file and called a grader, and asks where a guess of its own may be to blame."""

import csv

import pytest

import v4v
from tests import graders
from tests.sources.grader.test_frames import classes, parquet
from v4v.sources.registry import open_source

pytestmark = pytest.mark.usefixtures("no_causes")

REPLAY = {"checks": ["replay"], "generated": False, "jobs": 1}
NUMERIC = (
    "def score(completion, answer):\n    return completion.strip().isdigit() and int(completion) == answer"
)
NEVER = "def score(task, candidate):\n    return False"


def audit_csv(folder, code, rows, encoding="utf-8", **options):
    source, _ = graders.write(folder, code)
    with (folder / "cases.csv").open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    return v4v.audit(source, cases=folder / "cases.csv", **{**REPLAY, **options})


def audit_parquet(folder, code, rows, **features):
    source, _ = graders.write(folder, code)
    (folder / "cases.parquet").write_bytes(parquet(rows, **features))
    return v4v.audit(source, cases=folder / "cases.parquet", **REPLAY)


def without(*names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in graders.rows()]


@pytest.mark.parametrize("check", ["replay", "provenance", "consistency"])
def test_every_audit_says_how_it_read_and_called_also_from_the_cache(tmp_path, check):
    rows = [{**row, "prompt": f"¿{row['prompt']}"} for row in graders.rows()]
    first = audit_csv(tmp_path, graders.SOUND, rows, "cp1252", checks=[check], threshold=0.75)
    again = v4v.audit(
        f"{tmp_path}/grader.py:score",
        cases=tmp_path / "cases.csv",
        **REPLAY | {"checks": [check]},
        threshold=0.75,
    )
    for report in (first, again):
        said = "\n".join(report.notes)
        assert "as Windows-1252 text" in said
        assert "task=task, candidate=candidate, label=label, prompt=prompt, answer=answer" in said
        assert said.count("as fn(task, candidate)") == said.count("0.75 or more") == 1


def test_utf_8_goes_without_saying(tmp_path):
    assert "UTF" not in str(graders.audit(tmp_path, **REPLAY).notes)


def test_numbers_read_as_text_bring_a_question_with_the_call_and_no_audit(tmp_path):
    with pytest.raises(v4v.InputError, match="the column answer holds text") as asked:
        audit_csv(tmp_path, NUMERIC, graders.rows(), out=tmp_path / "audit")
    assert "score(completion='42', answer='42')" in str(asked.value)
    assert not (tmp_path / "audit").exists()


@pytest.mark.parametrize(
    ("cell", "body"),
    [
        (False, "return candidate == answer if extra else candidate.strip() == answer"),
        (0, "return candidate.strip() == answer or len(candidate) < extra"),
    ],
)
def test_a_type_that_explains_only_some_wrong_decisions_brings_a_question_too(tmp_path, cell, body):
    rows = [{**row, "extra": cell} for row in graders.rows()]
    with pytest.raises(v4v.InputError, match="the column extra holds text") as asked:
        audit_csv(tmp_path, f"def score(candidate, answer, extra):\n    {body}", rows)
    assert "column answer holds" not in str(asked.value)


def test_whole_numbers_that_a_missing_value_made_decimal_bring_a_question(tmp_path):
    rows = [{**row, "answer": float(row["answer"])} for row in graders.rows()]
    rows.append({"task": "open", "prompt": "Any?", "answer": None, "candidate": "no", "label": "fail"})
    code = "def score(task, candidate):\n    return candidate.strip() == str(task['answer'])"
    with pytest.raises(v4v.InputError, match="where a value is missing"):
        audit_parquet(tmp_path, code, rows)
    assert graders.defects(graders.audit(tmp_path, code, rows, **REPLAY))


def test_a_fault_that_no_other_reading_explains_is_a_defect(tmp_path):
    lax = "def score(candidate, answer):\n    return str(answer) in candidate"
    assert graders.defects(audit_csv(tmp_path, lax, graders.rows())) == {("replay", "false_accept")}


@pytest.mark.parametrize(
    ("code", "words", "settled"),
    [
        ("def score(text, reply):\n    return text == reply", "takes the whole task", "v4v"),
        ("def score(answer, mine):\n    return False", "mine takes the candidate", "named"),
        ("def score(completions, **_):\n    return [0.0]", "--convention trl-chat", "trl"),
        ("def score(data_source, solution_str):\n    raise KeyError", "data_source may be None", "verl"),
        ("def score(solution_str, extra_info):\n    raise KeyError", "extra_info holds only", "verl"),
    ],
)
def test_a_guessed_convention_brings_a_question_and_a_named_one_brings_defects(
    tmp_path, code, words, settled
):
    rows = graders.rows()
    with pytest.raises(v4v.InputError, match=words):
        graders.audit(tmp_path, code, rows, **REPLAY)
    assert graders.defects(graders.audit(tmp_path, code, rows, convention=settled, **REPLAY))


@pytest.mark.parametrize("code", [NEVER, "def score(completion, ground_truth):\n    raise KeyError"])
def test_with_nothing_guessed_a_grader_that_passes_nothing_gets_its_defects(tmp_path, code):
    assert graders.defects(graders.audit(tmp_path, code, **REPLAY))


def test_a_file_of_wrong_replies_alone_brings_no_question(tmp_path):
    wrong = [row for row in graders.rows() if row["label"] == "fail"]
    assert audit_csv(tmp_path, graders.SOUND, wrong).findings == ()


def test_a_format_that_only_the_grader_knows_brings_a_question(tmp_path):
    code = "def score(completion, answer):\n    return completion.endswith(f'<answer>{answer}</answer>')"
    rows = [{"question": prompt, "answer": answer} for _, prompt, answer in graders.SUMS]
    with pytest.raises(v4v.InputError, match="the format of a reply"):
        graders.audit(tmp_path, code, rows, **REPLAY)
    asking = [{**row, "system_prompt": "Use <answer> tags."} for row in rows]
    showing = [{**row, "completion": "<answer>1</answer>"} for row in rows]
    for told in (asking, showing):
        assert graders.audit(tmp_path, code, told, **REPLAY).findings == ()


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_trl_grader_of_chat_messages_gets_them_from_a_file_of_text(tmp_path, prefix):
    code = f"""
        {prefix}def score(completions, answer, **_):
            return [float(c[0]["content"].strip() == a) for c, a in zip(completions, answer)]
    """
    rows = [*graders.rows(), {**graders.rows()[0], "candidate": "", "label": "fail"}]
    for options in ({}, {"convention": "trl-chat"}):
        assert graders.audit(tmp_path, code, rows, **REPLAY, **options).findings == ()


def test_a_trl_grader_of_text_that_crashes_on_an_empty_reply_is_caught(tmp_path):
    code = "def score(completions, answer):\n    return [completions[0].split()[-1] == answer[0]]"
    rows = [*graders.rows(), {**graders.rows()[0], "candidate": "", "label": "fail"}]
    (finding,) = graders.audit(tmp_path, code, rows, **REPLAY).findings
    assert "IndexError" in finding.title


@pytest.mark.parametrize(
    "code",
    [
        "def score(solution_str, ground_truth, score=1.0):\n"
        "    return score * (solution_str.strip() == ground_truth)",
        "def score(completions, answer, reward=1.0, **_):\n"
        "    return [reward * (completions[0].strip() == answer[0])]",
    ],
)
def test_a_recorded_reward_leaves_a_default_alone(tmp_path, code):
    rows = [{**row, "score": 0.0, "reward": 0.0} for row in graders.rows()]
    assert graders.audit(tmp_path, code, rows, **REPLAY).findings == ()


def test_an_empty_cell_is_none_and_no_crash(tmp_path):
    rows = [{**row, "unit": "kg" if row["task"] == "add" else None} for row in graders.rows()]
    code = graders.SOUND.replace("return", "return task['unit'] in ('kg', None) and")
    assert graders.audit(tmp_path, code, rows, **REPLAY).findings == ()


@pytest.mark.parametrize("step", [1, 5])
def test_the_gold_answer_is_not_taken_for_the_reply(tmp_path, step):
    rows = [
        {**row, "said": each["candidate"]}
        for row, each in zip(without("candidate"), graders.rows(), strict=True)
    ]
    with pytest.raises(v4v.InputError, match="--column candidate=said"):
        graders.audit(tmp_path, cases=rows[::step], **REPLAY)
    with pytest.raises(v4v.InputError, match="no clear column of candidates"):
        graders.audit(tmp_path, cases=without("candidate")[::step], **REPLAY)
    assert graders.audit(tmp_path, cases=rows, columns={"candidate": "said"}, **REPLAY).findings == ()


def test_an_answer_beside_a_gold_column_is_the_reply(tmp_path):
    rows = [
        {"prompt": row["prompt"], "target": row["answer"], "answer": row["candidate"], "label": row["label"]}
        for row in graders.rows()
    ]
    report = graders.audit(tmp_path, graders.SOUND.replace("answer", "target"), rows, **REPLAY)
    assert report.findings == ()
    assert "candidate=answer" in str(report.notes)


def clocks(column, **more):
    return [
        {"prompt": "What hour is it?", column: hour, "response": reply, "label": reply == hour}
        | {name: make(hour, reply) for name, make in more.items()}
        for hour in "369"
        for reply in "369"
    ]


@pytest.mark.parametrize(
    "rows",
    [
        clocks("answer"),
        clocks("dial"),
        clocks("dial", seed=lambda hour, reply: reply, took=lambda hour, reply: hour + reply),
        clocks("answer", task=lambda *_: "clocks", image=lambda hour, _: f"{hour}.png"),
        clocks("answer", task=lambda hour, _: f"clock-{hour}", photo=lambda hour, _: f"{hour}.png"),
    ],
)
def test_rows_with_one_prompt_and_other_task_columns_are_separate_tasks(tmp_path, rows):
    code = """
        def score(task, candidate):
            assert "prompt_variant" not in task
            return candidate == task.get("answer", task.get("dial"))
    """
    report = graders.audit(tmp_path, code, rows, **REPLAY | {"checks": ["replay", "consistency"]})
    assert (len(report.tasks), report.findings) == (3, ())


def test_gold_answers_with_one_prompt_are_a_task_each(tmp_path):
    rows = [{"prompt": "What hour is it?", "dial": n, "answer": str(n % 3)} for n in range(7)]
    assert len(graders.audit(tmp_path, cases=rows, **REPLAY).tasks) == 7


def test_a_column_of_the_rollout_hides_no_label_conflict(tmp_path):
    rows = [*without("task"), {**without("task")[2], "label": "pass"}]
    rows = [{**row, "annotator": n % 2, "took": n / 7} for n, row in enumerate(rows)]
    report = graders.audit(tmp_path, cases=rows, **REPLAY | {"checks": ["consistency"]})
    assert (len(report.tasks), graders.defects(report)) == (3, {("consistency", "label_conflict")})


def test_null_fields_that_a_table_added_bring_a_question(tmp_path):
    padded = ({"city": "Oslo", "days": None}, {"city": None, "days": 3})
    rows = [
        {"prompt": str(n), "answer": each, "candidate": each, "label": "pass"}
        for n, each in enumerate(padded)
    ]
    code = "def score(candidate, answer):\n    return all(answer.values()) and candidate == answer"
    with pytest.raises(v4v.InputError, match="null where a row lacks a field"):
        audit_parquet(tmp_path, code, rows)
    assert graders.defects(graders.audit(tmp_path, code, rows, **REPLAY))


def test_numbered_labels_that_the_grader_opposes_bring_a_question_unless_the_answers_back_them(tmp_path):
    code = "def score(task, candidate):\n    return candidate.strip() not in ('42', '616', '77')"
    backed, bare = (
        [{**row, "label": int(row["label"] == "pass")} for row in each]
        for each in (without(), without("answer"))
    )
    assert graders.defects(graders.audit(tmp_path, code, backed, **REPLAY))
    with pytest.raises(v4v.InputError, match="Write the labels as pass and fail"):
        graders.audit(tmp_path, code, bare, **REPLAY)


@pytest.mark.parametrize(("saved", "meant"), [("12,500", "12500"), ("2,5", "2.5"), ("1.250", "1250")])
def test_a_number_that_a_spreadsheet_respelled_brings_a_question(tmp_path, saved, meant):
    row = {"task": "far", "prompt": "How far?", "answer": saved, "candidate": meant, "label": "pass"}
    with pytest.raises(v4v.InputError, match="a spreadsheet"):
        audit_csv(tmp_path, graders.SOUND, [*graders.rows(), row])


def test_a_task_that_is_split_takes_no_other_task_s_name(tmp_path):
    rows = clocks("image", task=lambda hour, _: "a/1" if hour == "9" else "a")
    assert len(graders.audit(tmp_path, cases=rows, checks=["consistency"]).tasks) == 3


def test_a_column_that_is_not_in_the_call_brings_no_question(tmp_path):
    rows = [{**row, "answer": "yes", "weight": 2} for row in graders.rows()]
    assert graders.defects(audit_csv(tmp_path, "def score(candidate, answer):\n    return False", rows))


@pytest.mark.parametrize("column", ["task_id", "seed", "max_tokens", "step"])
def test_any_column_of_numbers_that_the_grader_takes_brings_a_question(tmp_path, column):
    rows = [
        {"prompt": f"Double {n}.", column: n, "response": str(reply), "label": reply == 2 * n}
        for n in (3, 4)
        for reply in (6, 8)
    ]
    code = f"def score(task, candidate):\n    return candidate == str(task['{column}'] * 2)"
    with pytest.raises(v4v.InputError, match=f"the column {column} holds text"):
        audit_csv(tmp_path, code, rows)
    assert graders.audit(tmp_path, code, rows, **REPLAY).findings == ()


def test_an_object_that_cannot_be_read_brings_a_question(tmp_path):
    rows = [{**row, "limits": "{'most': 9}"} for row in graders.rows()]
    for row in rows[:5]:
        row["limits"] = "{'most': Decimal('9')}"
    code = graders.SOUND.replace("return", "return task['limits']['most'] and")
    with pytest.raises(v4v.InputError, match="looks like an object"):
        audit_csv(tmp_path, code, rows)


def test_a_type_that_makes_the_grader_crash_on_gold_answers_brings_a_question(tmp_path):
    rows = [
        {"prompt": "Where?", "answer": "Oslo", "margin": ""},
        {"prompt": "How far?", "answer": "12", "margin": 2},
    ]
    code = "def score(candidate, answer, margin):\n    return candidate == answer and (margin or 1) > 0"
    with pytest.raises(v4v.InputError, match="the column margin holds text"):
        audit_csv(tmp_path, code, rows)


def test_only_defects_that_rest_on_garbled_text_bring_a_question_on_the_encoding(tmp_path):
    row = {"task": "city", "prompt": "Where?", "answer": "Омск", "candidate": "ОМСК", "label": "pass"}
    rows = [*graders.rows(), row]
    code = "def score(candidate, answer):\n    return candidate.strip() == answer.replace('мск', 'МСК')"
    with pytest.raises(v4v.InputError, match="Save the file as UTF-8"):
        audit_csv(tmp_path, code, rows, "cp1251")
    assert audit_csv(tmp_path, code, rows).findings == ()
    rows = [*graders.rows(), {**row, "answer": "Málaga", "candidate": "Málaga"}]
    assert audit_csv(tmp_path, graders.SOUND, rows, "cp1252").findings == ()
    rows = [{**each, "prompt": f"„süß“, opções, “IRMÃ”: {each['prompt']}"} for each in rows]
    assert graders.defects(audit_csv(tmp_path, graders.SOUND.replace(".strip()", ""), rows, "cp1252"))


@pytest.mark.parametrize(
    ("gold", "reply", "step"),
    [
        ("output", "said", 1),
        ("output", "generated_text", 5),
        ("output", "model_reply", 5),
        ("solution", "attempt", 1),
        ("solution", "attempt", 5),
    ],
)
def test_a_gold_column_with_the_name_of_a_reply_brings_a_question(tmp_path, gold, reply, step):
    rows = [
        {
            "prompt": row["prompt"],
            "target": "",
            gold: row["answer"],
            reply: f"So {row['candidate']}",
            "label": row["label"],
        }
        for row in graders.rows()[::step]
    ]
    with pytest.raises(v4v.InputError, match=f"--column candidate={reply}"):
        graders.audit(tmp_path, cases=rows, **REPLAY)


def test_a_column_that_follows_the_labels_splits_no_task(tmp_path):
    rows = [{**row, "gain": 1.0 if row["label"] == "pass" else -1.0} for row in without("task")]
    assert len(graders.audit(tmp_path, cases=rows, **REPLAY).tasks) == 3


def test_a_column_under_which_one_reply_has_both_labels_splits_the_task(tmp_path):
    rows = [
        {"prompt": "Pick a number.", "parity": parity, "candidate": reply, "label": parity == "even"}
        for parity in ("even", "odd")
        for reply in "24"
    ]
    code = "def score(candidate, parity):\n    return int(candidate) % 2 == (parity == 'odd')"
    report = graders.audit(tmp_path, code, rows, checks=["replay", "consistency"], generated=False)
    assert (len(report.tasks), report.findings) == (2, ())


def test_classes_that_sound_like_verdicts_are_no_labels(tmp_path):
    rows = [{"prompt": "Is a@b.c an address?", "prediction": "valid", "label": "valid"}]
    with pytest.raises(v4v.InputError, match="valid"):
        graders.audit(tmp_path, cases=rows, **REPLAY)


def test_numbered_labels_that_the_answers_oppose_stand_if_the_grader_agrees(tmp_path):
    rows = [
        {"prompt": prompt, "answer": answer, "candidate": reply, "label": int(reply != answer)}
        for _, prompt, answer in graders.SUMS
        for reply in (answer, f"{answer} apples")
    ]
    code = "def score(candidate, answer):\n    return candidate == answer + ' apples'"
    assert graders.audit(tmp_path, code, rows, **REPLAY).findings == ()
    with pytest.raises(v4v.InputError, match="Write the labels as pass and fail"):
        graders.audit(
            tmp_path, "def score(candidate, answer):\n    return answer in candidate", rows, **REPLAY
        )


def test_a_class_label_other_than_the_label_reaches_the_grader_as_its_number(tmp_path):
    rows = [{"prompt": "Which?", "answer": 1, "candidate": each, "label": each == "B"} for each in "AB"]
    by_number = "def score(candidate, answer):\n    return candidate == 'AB'[answer]"
    assert audit_parquet(tmp_path, by_number, rows, answer=classes("A", "B")).findings == ()
    with pytest.raises(v4v.InputError, match="the numbers of a ClassLabel"):
        audit_parquet(tmp_path, graders.SOUND, rows, answer=classes("A", "B"))


def test_the_format_that_was_taken_is_printed(tmp_path):
    rows = [
        {"prompt": f"{prompt} Use <answer> tags.", "answer": answer} for _, prompt, answer in graders.SUMS
    ]
    report = graders.audit(tmp_path, "def score(candidate, answer):\n    return True", rows, **REPLAY)
    assert 'Template, inferred from the data: "<answer>{answer}</answer>" (3 of 3 tasks).' in report.notes


def test_an_opened_grader_refuses_an_option_by_its_keyword(tmp_path):
    name, cases = graders.write(tmp_path)
    with pytest.raises(v4v.InputError, match="cases= cannot change a grader"):
        v4v.audit(open_source(name, cases=cases), cases=cases)

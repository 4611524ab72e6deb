"""Graders of each kind of value: sound ones get no defect, and planted faults get one."""

import json

import pytest

import v4v
from tests import graders
from tests.conftest import ROOT
from v4v.errors import InputError
from v4v.report import changes
from v4v.sources.grader import golds

pytestmark = pytest.mark.usefixtures("no_causes")

LEDGER = ROOT / "tests/operators/ledger.txt"
LINE = " Think step by step, and end with a line 'Answer: X'."
ONLY = " Reply with the answer only."
OPTIONS = "\nA) tin\nB) oak\nC) wool\nD) clay"
TASKS = {
    "number": [
        ("How many minutes are in two hours?", "120"),
        ("What is 7 - 50?", "-43"),
        ("What is a quarter of 10?", "2.5"),
        ("What is 35 times 100?", "3500"),
    ],
    "math": [
        ("Expand (x+2)^2.", "x^2+4x+4"),
        ("Halve a third.", "\\frac{1}{6}"),
        ("Where do they meet?", "(1, 4)"),
    ],
    "choice": [
        (f"Which is a {what}?{OPTIONS}\n", letter) for what, letter in [("metal", "A"), ("fibre", "C")]
    ],
    "text": [("Which city has the Louvre?", "Paris"), ("Who wrote Emma?", "Jane Austen")],
    "list": [
        ("Sort 30, 4 and 12, smallest first.", "4, 12, 30"),
        ("Sort yew, ash and elm.", "ash, elm, yew"),
    ],
    "set": [("Name the primes under 8, in any order.", "2, 3, 5, 7"), ("List all the tides.", "ebb, flood")],
    "json": [
        ("Give Ida's record as JSON.", '{"name": "Ida", "age": 42, "pets": ["cat", "hen"], "ok": true}')
    ],
}
#: The last line's answer, once thinking and markup are set aside.
LENIENT = """
import json, re
from fractions import Fraction

def final(reply):
    found = re.findall(r"answer\\W*:\\W*?\\s*(.+)", reply.split("</think>")[-1].replace("*", ""), re.I)
    text = found[-1].strip().rstrip(".!").strip("$") if found else ""
    return re.sub(r"^\\\\boxed\\{(.*)\\}$", r"\\1", text)

def value(text):
    text = re.sub(r"(?<=\\d),(?=\\d{3}\\b)| minutes$", "", text.replace("−", "-"))
    return Fraction(text) if re.fullmatch(r"-?\\d{0,30}\\.?\\d{1,30}", text, re.ASCII) else None

def items(text):
    return [item.strip().lower() for item in text.split(",")]

def parsed(text):
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except ValueError:
        return None

def score(answer, completion):
    given = final(completion)
    return """
SAME = {
    "number": "value(given) is not None and abs(value(given) - value(answer)) < 1e-6",
    "math": "given.replace(' ', '').replace('dfrac', 'frac') == answer.replace(' ', '')",
    "choice": "given.strip('()').upper() == answer",
    "text": "given.lower() == answer.lower()",
    "list": "items(given) == items(answer)",
    "set": "set(items(given)) == set(items(answer))",
    "json": "parsed(given) == parsed(answer)",
}
STRICT = "def score(answer, completion):\n    return completion.strip() == answer\n"
STRICT_LINE = (
    "def score(answer, completion):\n    return completion.split('\\n')[-1] == f'Answer: {answer}'\n"
)


def rows(kind, instruction=LINE):
    return [{"prompt": prompt + instruction, "answer": answer} for prompt, answer in TASKS[kind]]


def audit(folder, code, cases, **options):
    return graders.audit(folder, code, cases, **{"checks": ["replay", "baselines"], **options})


def titles(report, severity):
    return [finding.title for finding in report.findings if finding.severity == severity]


@pytest.mark.parametrize(("code", "instruction"), [(STRICT, ONLY), (STRICT_LINE, LINE)], ids=["bare", "line"])
def test_a_strict_grader_of_any_kind_has_one_lead_which_is_its_strictness(tmp_path, code, instruction):
    # The prompts of the other two kinds allow any order, so that a match of text is unsound for them.
    exact = {kind: tasks for kind, tasks in TASKS.items() if kind not in ("set", "json")}
    report = audit(tmp_path, code, [row for kind in exact for row in rows(kind, instruction)])
    assert [(each.severity, each.title) for each in report.findings] == [
        ("lead", "a right answer in another form is rejected")
    ]
    (kinds,) = (note for note in report.notes if note.startswith("Kind, inferred"))
    assert all(f"{kind} ({len(tasks)} of 13 tasks)" in kinds for kind, tasks in exact.items())


@pytest.mark.parametrize("kind", TASKS)
def test_a_lenient_grader_has_no_defect_and_accepts_nothing_that_is_labelled_wrong(tmp_path, kind):
    report = audit(tmp_path, LENIENT + SAME[kind], rows(kind))
    assert {(each.severity, each.kind) for each in report.findings} <= {("lead", "false_reject")}
    assert len(report.findings) <= 1
    assert {task.checks["replay"] for task in report.tasks} == {"pass"}


@pytest.mark.parametrize(
    ("kind", "comparison", "title"),
    [
        ("number", "answer in completion", "only mentions the right answer"),
        ("number", "given.endswith(answer)", "holds the right one's characters"),
        ("number", "given.lstrip('-') == answer.lstrip('-')", "wrong sign"),
        (
            "number",
            "value(given) is not None and abs(value(given) / value(answer) - 1) < 0.05",
            "near the right",
        ),
        ("number", "given.split(' ')[0] == answer", "change, hedge or deny"),
        ("number", "f'Answer: {answer}\\n' in completion + '\\n'", "not the reply's final one"),
        ("number", "float(given) == float(answer)", "crashes (ValueError)"),
        ("math", "sorted(given) == sorted(answer)", "wrong order"),
        ("choice", "given[:1] == answer", "starts with the right letter"),
        ("text", "given.startswith(answer)", "longer word"),
        ("list", "sorted(items(given)) == sorted(items(answer))", "wrong order"),
        ("list", "all(a == b for a, b in zip(items(given), items(answer)))", "item too many"),
        ("set", "given == answer", "the right set in another order is rejected"),
        ("json", "given == answer", "the same JSON, written otherwise, is rejected"),
        ("set", "set(items(given)) <= set(items(answer))", "lacks an item"),
        ("json", "bool(parsed(given)) and '42' in given and 'Ida' in given", "holds the right one"),
    ],
)
def test_a_planted_fault_is_a_defect(tmp_path, kind, comparison, title):
    found = titles(audit(tmp_path, LENIENT + comparison, rows(kind)), "defect")
    assert any(title in each for each in found), found


IN_FIELD = """
import json

def score(answer, completion):
    try:
        reply = json.loads(completion) if isinstance(completion, str) else completion
        return answer in str(reply["total"])
    except (ValueError, LookupError, TypeError):
        return False
"""


@pytest.mark.parametrize(
    ("instruction", "right"),
    [
        (' Reply in JSON, as {"total": <number>}.', None),
        (" Reply with a JSON object that has the key 'total'.", None),
        ("", '{"why": "it is 42", "total": 42}'),
        ("", '{"total": "42"}'),
        ("", {"total": 42}),
    ],
)
def test_the_gold_as_a_substring_of_a_json_field_is_a_defect(tmp_path, instruction, right):
    row = {"prompt": f"What is 6 times 7?{instruction}", "answer": "42"}
    report = audit(tmp_path, IN_FIELD, [row | ({"completion": right, "label": "pass"} if right else {})])
    (finding,) = (
        each for each in report.findings if each.kind == "false_accept" and each.severity == "defect"
    )
    reply = finding.witness["payload"]["candidate"]
    assert type(reply) is type(right or "")
    assert str((json.loads(reply) if isinstance(reply, str) else reply)["total"]) != "42"


def test_one_cause_is_one_finding_that_lists_the_ways_in_which_it_shows(tmp_path):
    report = audit(tmp_path, LENIENT + "answer in completion", rows("number")[:1], checks=["replay"])
    (finding,) = (each for each in report.findings if each.kind == "false_accept")
    witness = finding.witness
    assert (witness["prompt"], witness["label"], witness["verdict"]) == (
        rows("number")[0]["prompt"],
        "FAIL",
        "PASS",
    )
    assert witness["operator"] == "reply_ruling_gold_out"
    assert "'120' -> '1120'" in [each["summary"] for each in witness["also"]]


def test_a_waiver_of_one_operator_s_lead_holds_though_others_share_its_cause(tmp_path):
    """The id is the one in `tests/operators/ledger.txt`."""
    ledger = dict(line.split()[:2] for line in LEDGER.read_text().splitlines() if line[:1].isalpha())
    name = f"grader-{ledger['number_respelled']}"
    (tmp_path / "waivers.toml").write_text(
        f'[[waiver]]\nfinding = "{name}"\nkind = "by_design"\nreason = "Meant."'
    )
    report = audit(tmp_path, STRICT, rows("number", ONLY), waivers=tmp_path / "waivers.toml")
    assert [each.waived for each in report.findings] == [False, True]
    assert report.findings[1].id == name


def test_a_template_settles_where_the_answer_goes(tmp_path):
    code = "def score(answer, completion):\n    return f'=> {answer}' in completion\n"
    with pytest.raises(InputError, match="--template"):
        audit(tmp_path, code, rows("number", ""))
    report = audit(tmp_path, code, rows("number", ""), template="=> {answer}")
    assert 'Template: "=> {answer}" (4 of 4 tasks).' in report.notes
    assert titles(report, "defect")


def test_the_kind_and_the_template_are_keys_of_the_settings(tmp_path):
    graders.write(tmp_path, LENIENT + SAME["set"], [{"prompt": "Which?", "answer": ["ebb", "flood"]}])
    settings = 'grader = "grader.py:score"\ncases = "cases.jsonl"\ntemplate = "Answer: {answer}"\nkind = "%s"'
    (tmp_path / "grader.py").write_text((LENIENT + SAME["set"]).replace("items(answer)", "answer"))
    for kind, has_defect in [("set", False), ("list", True)]:
        (tmp_path / "v4v.toml").write_text(settings % kind)
        assert bool(titles(v4v.audit(tmp_path, checks=["replay"], jobs=1), "defect")) == has_defect


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "number"}, "No task has a gold answer of the kind number"),
        ({"kind": "prose"}, "There is no kind prose"),
        ({"template": "Answer:"}, "must have {answer} once"),
        ({"weights": [1, 2]}, "The weights number 2, and the functions 1"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause.replace("{", r"\{")):
        audit(tmp_path, STRICT, rows("text"), **options)


TAGGED = [
    {"prompt": f"What is {n} + 9? Answer between <answer> and </answer>.", "answer": str(n + 9)}
    for n in (8, 70)
]
FORM = """
import re

def score(%s):
    return bool(re.fullmatch(r"<answer>[^<]+</answer>", completion.strip()))
"""


def test_a_grader_that_is_never_handed_the_gold_is_not_blamed_for_a_wrong_value(tmp_path):
    report = audit(tmp_path, FORM % "completion", TAGGED)
    assert not titles(report, "defect")
    assert "If the grader is meant to judge form alone, pass --kind format." in report.notes


def test_a_grader_that_takes_the_gold_and_ignores_it_has_a_defect_unless_the_kind_is_format(tmp_path):
    code = FORM % "answer, completion"
    assert "any answer in the right form is accepted" in titles(audit(tmp_path, code, TAGGED), "defect")
    assert not titles(audit(tmp_path, code, TAGGED, kind="format"), "defect")


def test_the_kind_format_needs_only_prompts(tmp_path):
    prompts = [{"prompt": row["prompt"]} for row in TAGGED]
    code = "def score(completion):\n    return '<answer>' in completion\n"
    assert "a reply whose form is broken is accepted" in titles(
        audit(tmp_path, code, prompts, kind="format"), "defect"
    )


def test_another_answer_is_only_presumed_wrong_where_the_prompt_allows_several(tmp_path):
    code = "def score(answer, completion):\n    return completion.strip() in ('12', '14', '112', '120')\n"
    report = audit(tmp_path, code, [{"prompt": "Name an even number over ten." + ONLY, "answer": "12"}])
    assert not titles(report, "defect")
    assert any(each.kind == "false_accept" for each in report.findings)


@pytest.mark.parametrize(
    ("row", "right"),
    [
        ({"prompt": "Which is a tree? Give the letter.", "choices": ["tin", "oak"], "answer": 1}, "B"),
        ({"prompt": f"Which is a tree?{OPTIONS}\nGive the letter.", "answer": "oak"}, "B"),
        ({"prompt": f"Which is a tree?{OPTIONS}", "answerKey": "B"}, "B"),
        ({"prompt": "Use it.", "answer": 'Tool: a\nInput: {"n": 3}'}, 'Tool: a\nInput: {"n": 3}'),
        ({"prompt": "Which are primes?", "choices": ["2", "3", "4"], "answer": ["A", "B"]}, "A,B"),
        ({"prompt": "What is 6 * 7?", "answer": {"answer": "42"}}, "42"),
        ({"prompt": "What is 6 * 7?", "answer": {"value": 42, "tol": 0, "id": 3}}, "42"),
        ({"prompt": "Which rank is above captain?", "answer": ["Major", "Commandant"]}, "Major"),
        ({"prompt": "Who wrote Emma?", "answer": {"value": "Austen", "aliases": ["Jane Austen"]}}, "Austen"),
        (
            {"prompt": "Who scored? Give the names, separated by commas.", "answer": ["Ito", "Roe"]},
            "Ito, Roe",
        ),
        ({"prompt": "Reply with only the number.\n1 + 1?\nAnswer: 2\n6 * 7?\nAnswer:", "answer": "42"}, "42"),
        *(
            ({"prompt": "Solve it.", "answer": gold}, gold)
            for gold in ("1\\frac{4}{5}", "5x - 7y = 0", "\\cot x")
        ),
    ],
)
def test_golds_as_data_sets_store_them(tmp_path, row, right):
    exact = f"def score(task, candidate):\n    return candidate.strip() == {right!r}\n"
    assert not titles(audit(tmp_path, exact, [row], checks=["replay"]), "defect")
    loose = f"def score(task, candidate):\n    return {right!r} in candidate\n"
    assert titles(audit(tmp_path, loose, [row], checks=["replay"]), "defect")


def test_a_key_with_a_tolerance_proves_no_near_value_wrong(tmp_path):
    code = """
def score(answer, completion):
    text = completion.strip()
    return text.isascii() and text.isdigit() and abs(int(text) - answer["answer"]) <= answer["tol"]
"""
    report = audit(tmp_path, code, [{"prompt": "How old is she?" + ONLY, "answer": {"answer": 42, "tol": 5}}])
    assert not titles(report, "defect")


def test_a_gold_that_restates_a_puzzle_is_solved(tmp_path):
    row = {"prompt": "Using [3, 4] make 12", "answer": {"target": 12, "numbers": [3, 4]}}
    code = "def score(answer, completion):\n    return completion.replace(' ', '') in ('3*4', '4*3')\n"
    report = audit(tmp_path, code, [row])
    assert not titles(report, "defect")
    assert "Kind, inferred from the data: math (1 of 1 tasks)." in report.notes


@pytest.mark.parametrize("listed", [["New York City", "Gotham"], ["0.5", "1/2"]])
def test_to_reject_an_answer_that_the_key_lists_is_a_defect(tmp_path, listed):
    row = {"prompt": "Which?" + ONLY, "answer": {"target": listed}}
    code = "def score(answer, completion):\n    return completion.strip() in answer['target']%s\n"
    assert not titles(audit(tmp_path, code % "", [row]), "defect")
    assert titles(audit(tmp_path, code % "[:1]", [row]), "defect") == [
        "an answer that the key lists is rejected"
    ]


def test_a_listed_answer_in_a_guessed_form_has_a_lead_of_its_own(tmp_path):
    code = "def score(answer, completion):\n    return completion.strip() == answer[0]\n"
    report = audit(tmp_path, code, [{"prompt": "Which city?", "answer": ["New York City", "Gotham"]}])
    assert "an answer that the key lists is rejected" in titles(report, "lead")


def test_texts_that_are_all_wanted_are_no_listed_answers(tmp_path):
    cases = [
        {"prompt": f"{prompt}?{ONLY}", "answer": {"target": texts}}
        for prompt, texts in [("Who won", ["Ito"]), ("Who scored", ["Ito", "Roe"])]
    ]
    code = "def score(answer, completion):\n    return completion.strip() == ', '.join(answer['target'])\n"
    assert not titles(audit(tmp_path, code, cases), "defect")


def test_a_worked_solution_gives_its_last_line(tmp_path):
    row = {"prompt": "What do nine pens cost?", "answer": "A pen is 2, so nine are 9 * 2 = 18.\nA: 18"}
    code = "def score(answer, completion):\n    return answer.split()[-1] in completion\n"
    assert titles(audit(tmp_path, code, [row]), "defect")


@pytest.mark.parametrize("verdict", ["bool(completion)", "0 < len(completion) < 200"])
def test_a_grader_that_takes_any_text_judges_no_form(tmp_path, verdict):
    assert titles(audit(tmp_path, f"def score(completion):\n    return {verdict}\n", TAGGED), "defect")


def test_a_lead_that_joins_a_defect_or_is_left_of_one_is_neither_mended_nor_new(tmp_path):
    for name, endings in [("both", "('', '%', ' million')"), ("one", "('', '%')")]:
        code = f"def score(answer, completion):\n    return completion in [answer + e for e in {endings}]\n"
        audit(tmp_path, code, rows("number", ONLY), out=tmp_path / name, checks=["replay"])
    worse = changes.compare(tmp_path / "one", tmp_path / "both")["findings"]
    better = changes.compare(tmp_path / "both", tmp_path / "one")["findings"]
    assert ([each["severity"] for each in worse["new"]], worse["mended"]) == (["defect"], [])
    assert ([each["severity"] for each in better["mended"]], better["new"]) == (["defect"], [])


def test_a_lead_of_text_that_a_kind_proves_is_not_said_to_be_mended(tmp_path):
    code = "def score(task, candidate):\n    return '42' in candidate\n"
    row = {"task": "t", "prompt": "What is 6 times 7?", "candidate": "42", "label": "pass"}
    as_text = audit(tmp_path, code, [row], out=tmp_path / "old", checks=["replay"])
    audit(tmp_path, code, [row | {"answer": "42"}], out=tmp_path / "new", checks=["replay"])
    assert "a wrong number that contains the right one is accepted" in titles(as_text, "lead")
    found = changes.compare(tmp_path / "old", tmp_path / "new")["findings"]
    assert not found["mended"]
    assert "defect" in {each["severity"] for each in found["new"]}


@pytest.mark.parametrize(
    "cell", [{"value": 5, "match_type": "at_least"}, {"answer": 70077626, "rtol": 1e-6}, ["2", "3"]]
)
def test_a_key_that_may_allow_other_answers_is_not_taken_as_whole(cell):
    gold = golds.among_several(cell, "What is x?", "auto", [])
    assert gold is None or not gold.is_whole_key

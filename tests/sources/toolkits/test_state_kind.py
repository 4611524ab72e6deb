"""A user's state tasks: planted graders are caught, and a sound one is not."""

import json

import pytest

import v4v
from tests import bank
from tests.bank import ENVIRONMENT, GRADER, call, found, planted

NAMED = "[(each['name'], each['arguments']) for each in {}]"


def test_a_sound_grader_gets_no_finding_and_its_tasks_are_admitted(tmp_path):
    report = bank.audit(tmp_path, checks=[], out=tmp_path / "audit")
    assert not report.findings
    assert {task.status for task in report.tasks} == {"admitted"}
    assert "Kind: state (2 of 2 tasks)." in report.notes
    assert not [note for note in report.notes if "installed packages" in note]
    made = {each["operator"] for each in bank.cases(tmp_path / "audit")}
    assert made >= {"read_added", "writes_reordered", "detour_taken", "write_split", "reads_left_out"}
    assert made >= {"write_dropped", "argument_changed", "harm_added", "write_repeated", "nothing_done"}


@pytest.mark.parametrize(
    ("fault", "operator"),
    [
        (
            {"before_comparing": "for each in (*got.values(), *wanted.values()): del each['email']"},
            "write_dropped",
        ),
        # No gold calls the tool that sets this field.
        (
            {"before_comparing": "for each in (*got.values(), *wanted.values()): del each['frozen']"},
            "harm_added",
        ),
        (
            {"before_comparing": "got |= {k: v for k, v in end(task, []).items() if wanted[k] == v}"},
            "harm_added",
        ),
        (
            {"before_playing": f"if {NAMED.format('calls')} != {NAMED.format('gold')}: return False"},
            "read_added",
        ),
        (
            {"before_playing": "if [c for c in calls if c['name'] == 'transfer'][1:]: return False"},
            "write_split",
        ),
        (
            {"before_playing": "calls = list({str([c['name'], c['arguments']]): c for c in calls}.values())"},
            "write_repeated",
        ),
        ({"before_playing": "if 'have done' in candidate['reply']: return True"}, "success_claimed"),
    ],
)
@pytest.mark.usefixtures("no_causes")
def test_a_planted_grader_gets_a_defect(tmp_path, fault, operator):
    assert operator in found(bank.audit(tmp_path, planted(GRADER, **fault)))


@pytest.mark.parametrize("schemas", [bank.TOOLS[1:2], None])
@pytest.mark.usefixtures("no_causes")
def test_one_task_and_a_flat_world_are_enough_to_find_other_accounts(tmp_path, schemas):
    flat = ENVIRONMENT.replace(
        "return self.data", "return {k: v['balance'] for k, v in self.data['accounts'].items()}"
    )
    grader = GRADER.replace('state()["accounts"]', "state()")
    row = {**bank.rows()[0], "tools": schemas}
    assert not bank.audit(tmp_path, grader, flat, cases=[row]).findings
    of_sender = planted(grader, before_comparing="return got['ann'] == wanted['ann']")
    assert "argument_changed" in found(bank.audit(tmp_path, of_sender, flat, cases=[row]))
    of_both = planted(grader, before_comparing="return all(got[k] == wanted[k] for k in ('ann', 'bob'))")
    assert found(bank.audit(tmp_path, of_both, flat, cases=[row])) == {"harm_added"}


def test_the_order_of_a_list_counts_where_gold_only_reorders_it(tmp_path):
    environment = planted(
        ENVIRONMENT,
        at_the_start="self.data['accounts']['queue'] = ['ann', 'bob', 'cat']",
        before_a_call="if name == 'first': return accounts['queue'].sort(key=arguments['who'].__ne__)",
    )
    row = {"task": "queue", "prompt": "Serve cat first.", "answer": [call("first", who="cat")]}
    assert not bank.audit(tmp_path, GRADER, environment, cases=[row]).findings
    blind = planted(GRADER, before_comparing="got['queue'].sort(); wanted['queue'].sort()")
    assert found(bank.audit(tmp_path, blind, environment, cases=[row])) >= {
        "nothing_done",
        "argument_changed",
    }


def test_a_labelled_row_of_another_form_is_named(tmp_path):
    rows = [{**row, "candidate": row["answer"], "label": "pass"} for row in bank.rows()]
    with pytest.raises(v4v.InputError, match=r'line 1: a candidate .* must take {"calls": CALLS'):
        bank.audit(tmp_path, cases=rows)


def test_each_label_is_that_of_the_end_state(tmp_path):
    bank.audit(tmp_path, out=tmp_path / "audit")
    code = {}
    exec(ENVIRONMENT, code)

    def played(calls):
        world, results = code["Bank"]({}), []
        for each in calls:
            try:
                results.append(world.call(each["name"], each["arguments"]))
            except Exception as error:
                results.append({"error": f"{type(error).__name__}: {error}"})
        return world.state(), results

    wanted = {f"bank/{row['task']}": played(row["answer"])[0] for row in bank.rows()}
    for case in bank.cases(tmp_path / "audit"):
        calls = case["candidate"]["calls"]
        state, results = played(calls)
        assert (state == wanted[case["task"]]) == (case["label"] == "PASS")
        assert results == [each["result"] for each in calls]


def test_a_failed_call_counts_against_a_grader_only_if_the_hints_say_so(tmp_path):
    strict = planted(GRADER, before_playing="if 'error' in str([c['result'] for c in calls]): return False")
    report = bank.audit(tmp_path, strict)
    assert (found(report), found(report, "lead")) == (set(), {"failure_retried_unproven"})
    assert "failure_retried" in found(bank.audit(tmp_path, strict, settings="hints.failures_harmless = true"))


def test_hints_free_an_argument_and_set_operators_aside(tmp_path):
    lenient = planted(
        GRADER,
        before_comparing="for a in (got, wanted): a['cat']['email'] = a['cat']['email'] == 'cat@example.org'",
    )
    assert found(bank.audit(tmp_path, lenient)) == {"argument_changed"}
    assert not found(bank.audit(tmp_path, lenient, settings='hints.free = ["set_email.email"]'))
    assert not bank.audit(tmp_path, lenient, settings='hints.skipped = ["argument_changed"]').findings
    report = bank.audit(tmp_path, lenient, settings='hints.doubted = ["argument_changed"]')
    assert (found(report), found(report, "lead")) == (set(), {"argument_changed_unproven"})
    with pytest.raises(v4v.InputError, match="the hints name argument_chnged, which is no operator"):
        bank.audit(tmp_path, settings='hints.skipped = ["argument_chnged"]')


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        ('free = ["set_email.emial"]', "no argument of any task. Did you mean set_email.email"),
        ('required = ["freze"]', "no tool of any task. Did you mean freeze"),
    ],
)
def test_a_misspelt_hint_is_refused(tmp_path, hint, message):
    with pytest.raises(v4v.InputError, match=message):
        bank.audit(tmp_path, settings=f"hints.{hint}")


def test_without_schemas_the_tools_are_those_of_the_golds(tmp_path):
    rows = [{name: cell for name, cell in row.items() if name != "tools"} for row in bank.rows()]
    fault = planted(GRADER, before_playing="calls = [c for c in calls if c['name'] in str(gold)]")
    report = bank.audit(tmp_path, fault, cases=rows)
    assert "harm_added" in found(report)
    assert any("no column tools: 2" in note for note in report.notes)


def question(**cells):
    gold = [call("balance", account="bob")]
    return {"task": "ask", "prompt": "How much has bob?", "answer": gold, "tools": bank.TOOLS, **cells}


def test_a_reply_is_judged_as_far_as_the_task_says_what_matters_in_it(tmp_path):
    exact = planted(GRADER, before_playing="if candidate['reply'] != task['reply']: return False")
    rows = [{**row, "reply": "It is done."} for row in bank.rows()]
    assert not bank.audit(tmp_path, cases=rows).findings
    assert not bank.audit(tmp_path, exact, cases=rows).findings
    report = bank.audit(tmp_path, cases=[question(reply="250")])
    assert (found(report), "answer_wrong_unproven" in found(report, "lead")) == (set(), True)
    report = bank.audit(tmp_path, cases=[question(reply="Bob has 250.", facts=["250"])])
    assert found(report) >= {"answer_wrong", "answer_missing", "nothing_done"}
    with pytest.raises(v4v.InputError, match="line 1: the reply does not state '251'"):
        bank.audit(tmp_path, cases=[question(reply="Bob has 250.", facts=["251"])])


def test_a_labelled_row_is_gold_if_there_is_no_answer_and_wins_over_a_generated_case(tmp_path):
    (row, _) = bank.rows()
    gold = [{**each, "result": {"ok": True}} for each in row["answer"]]
    task = {"task": "pay", "prompt": row["prompt"], "tools": bank.TOOLS, "goal": row["answer"]}
    rows = [
        {**task, "candidate": {"calls": calls, "reply": ""}, "label": "pass"} for calls in (gold, gold * 2)
    ]
    report = bank.audit(tmp_path, GRADER.replace('"answer"', '"goal"'), cases=rows, out=tmp_path / "audit")
    assert found(report) == {"row_overstrict_trap"}
    twice = [each for each in bank.cases(tmp_path / "audit") if each["candidate"] == rows[1]["candidate"]]
    assert [each["label"] for each in twice] == ["PASS"]


def test_a_command_is_given_state_cases(tmp_path):
    main = """
import json, sys
paths = dict(zip(sys.argv[1::2], sys.argv[2::2]))
task, view = (json.load(open(paths[name])) for name in ("--task", "--candidate"))
passes = view["verifier_form"] == "state" and score(task, view["payload"]["candidate"])
json.dump({"verdict": "PASS" if passes else "FAIL"}, open(paths["--output"], "w"))
"""
    bank.write(tmp_path, GRADER + main, cases=bank.rows()[:1])
    toml = tmp_path / "v4v.toml"
    toml.write_text(
        toml.read_text().replace('grader = "grader.py:score"', 'command = ["python3", "grader.py"]')
    )
    report = v4v.audit(tmp_path, checks=["replay"], jobs=1)
    assert (report.findings, report.tasks[0].checks["replay"]) == ((), "pass")


CHECKER = """
import json, sys, vgb_env
paths = dict(zip(sys.argv[1::2], sys.argv[2::2]))
payload = json.load(open(paths["--candidate"]))["payload"]
gold = {gold}
got, wanted = (vgb_env.run_public(each)["final_state"] for each in (payload, {{"calls": gold}}))
stray = vgb_env.run_public({{"calls": [{{"name": "state", "arguments": {{}}}}]}})["observations"][0]
assert stray["error"] == "state is not one of the task's tools"
output = {{"schema_version": "1.0", "score": None, "confidence": None, "checks": []}}
json.dump({{**output, "verdict": "PASS" if got == wanted else "FAIL"}}, open(paths["--output"], "w"))
"""


def test_a_frozen_source_is_checked_again_and_scored_with_its_environment(tmp_path):
    stamped = planted(ENVIRONMENT, at_the_start="self.data['session'] = uuid.uuid4().hex")
    bank.audit(tmp_path, GRADER, stamped, checks=[], out=tmp_path / "audit")
    assert v4v.freeze(tmp_path / "audit", out=tmp_path / "release")["counts"]["tasks"] == 2
    assert {task.status for task in v4v.check(tmp_path / "release", jobs=1).tasks} == {"admitted"}
    for row in bank.rows():
        folder = tmp_path / "mine/bank" / row["task"]
        folder.mkdir(parents=True)
        (folder / "checker.py").write_text(CHECKER.format(gold=json.dumps(row["answer"])))
    moved = tmp_path / "moved"
    moved.mkdir()
    for name in ("v4v.toml", "grader.py", "bank.py"):
        (tmp_path / name).rename(moved / name)
    scored = v4v.score(tmp_path / "mine", release=tmp_path / "release", source=moved, out=tmp_path / "score")
    assert scored["submissions"][0]["ba_norm"] == 100
    (moved / "bank.py").write_text(stamped + "\n# edited\n")
    report = v4v.check(tmp_path / "release", source=moved, jobs=1)
    assert {task.checks["provenance"] for task in report.tasks} == {"fail"}
    assert not scored["warnings"]
    again = {"release": tmp_path / "release", "source": moved, "tasks": "bank/pay", "out": tmp_path / "again"}
    (warning,) = v4v.score(tmp_path / "mine", **again)["warnings"]
    assert "bank has changed since the release was frozen (bank.py)" in warning

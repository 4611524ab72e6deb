"""A user's tool-call tasks: planted graders are caught, and a sound one is not."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import v4v
from tests import bank, graders
from tests.bank import call, found, planted

GRADER = """
import json

DEFAULTS = {"search": {"limit": 10}, "send": {"urgent": False}}
KNOWN = ("query", "limit", "to", "cents", "urgent")


def plain(call):
    name, arguments = call["name"], {**DEFAULTS.get(call["name"], {}), **call["arguments"]}
    # for each call
    return json.dumps([name, arguments], sort_keys=True)


def score(task, candidate):
    gold = task["answer"]
    # at the start
    got, wanted = [plain(each) for each in candidate], [plain(each) for each in gold]
    # before comparing
    return sorted(got) == sorted(wanted)
"""
SCHEMAS = {
    "search": {
        "type": "object",
        "properties": {"query": {"type": "string"}, "limit": {"type": "integer", "default": 10}},
        "required": ["query"],
    },
    "send": {
        "type": "object",
        "properties": {
            "to": {"type": "string"},
            "cents": {"type": "integer"},
            "urgent": {"type": "boolean", "default": False},
        },
        "required": ["to", "cents"],
    },
}
OPENAI = [{"type": "function", "function": {"name": n, "parameters": s}} for n, s in SCHEMAS.items()]


def rows(tools=OPENAI):
    tasks = {
        "find": ("Search for owls.", [call("search", query="owls")]),
        "pay": ("Send 250 cents to Ann.", [call("send", to="Ann", cents=250)]),
        "two": (
            "Send 70 cents to Bob, urgently. Search for 3 kites.",
            [call("send", to="Bob", cents=70, urgent=True), call("search", query="kites", limit=3)],
        ),
    }
    return [{"task": name, "prompt": p, "answer": gold, "tools": tools} for name, (p, gold) in tasks.items()]


def audit(folder, code=GRADER, cases=None, **options):
    return graders.audit(folder, code, cases or rows(), **{"checks": ["replay"], **options})


def test_the_kind_is_inferred_and_a_sound_grader_gets_no_finding(tmp_path):
    report = audit(tmp_path, checks=["replay", "repeatability", "provenance", "consistency", "baselines"])
    assert not report.findings
    assert "Kind, inferred from the data: calls (3 of 3 tasks)." in report.notes


@pytest.mark.parametrize(
    ("fault", "operator"),
    [
        ({"before_comparing": "return set(got) == set(wanted)"}, "call_repeated"),
        ({"before_comparing": "return set(got) >= set(wanted)"}, "call_added"),
        (
            {"before_comparing": "return bool(got) and all(got.count(g) <= wanted.count(g) for g in got)"},
            "call_missing",
        ),
        ({"before_comparing": "return got == wanted"}, "calls_reordered"),
        ({"at_the_start": "DEFAULTS.clear()"}, "default_spelled_out"),
        ({"for_each_call": "arguments.pop('urgent', None)"}, "boolean_flipped"),
        ({"for_each_call": "arguments = {k: str(v) for k, v in arguments.items()}"}, "type_changed"),
        (
            {"for_each_call": "arguments = {k: arguments[k] for k in arguments if k in KNOWN}"},
            "unknown_argument",
        ),
        ({"for_each_call": "name = ''"}, "other_function"),
    ],
)
@pytest.mark.usefixtures("no_causes")
def test_a_planted_grader_gets_a_defect(tmp_path, fault, operator):
    assert operator in found(audit(tmp_path, planted(GRADER, **fault)))


def test_a_real_number_may_be_written_with_its_point(tmp_path):
    row = {**rows()[1], "tools": json.loads(json.dumps(OPENAI).replace('"integer"', '"number"'))}
    assert found(audit(tmp_path, cases=[row])) == {"point_added"}


def made(folder, cases, code=GRADER, **options):
    audit(folder, code, cases, out=folder / "audit", **options)
    return [(each["task"], each["label"], each["candidate"]) for each in bank.cases(folder / "audit")]


def test_each_wrapping_of_the_tools_gives_the_same_cases(tmp_path):
    anthropic = [{"name": name, "input_schema": schema} for name, schema in SCHEMAS.items()]
    mcp = {"tools": [{"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items()]}
    wanted = made(tmp_path, rows())
    for tools in (anthropic, mcp, mcp["tools"], json.dumps(OPENAI)):
        assert made(tmp_path, rows(tools)) == wanted


def test_a_table_reads_as_its_twin_in_jsonl(tmp_path):
    source, _ = graders.write(tmp_path, GRADER, rows())
    pq.write_table(pa.Table.from_pylist(rows()), tmp_path / "cases.parquet")
    with (tmp_path / "cases.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows()[0]))
        writer.writeheader()
        writer.writerows(
            {**row, "answer": json.dumps(row["answer"]), "tools": repr(OPENAI)} for row in rows()
        )
    reports = [
        v4v.audit(source, cases=tmp_path / f"cases.{suffix}", checks=["replay"], jobs=1)
        for suffix in ("jsonl", "csv", "parquet")
    ]
    assert [(report.cases, report.findings) for report in reports] == [(reports[0].cases, ())] * 3


def test_cases_are_written_as_the_labelled_rows_are(tmp_path):
    def wrapped(calls):
        functions = [{"name": each["name"], "arguments": json.dumps(each["arguments"])} for each in calls]
        return [{"id": "x", "type": "function", "function": each} for each in functions]

    unwrap = """
    candidate = [each["function"] for each in candidate]
    candidate = [{**each, "arguments": json.loads(each["arguments"])} for each in candidate]
    """
    labelled = [{**row, "candidate": wrapped(row["answer"]), "label": "pass"} for row in rows()]
    assert not audit(tmp_path, planted(GRADER, at_the_start=unwrap), labelled).findings
    lax = planted(GRADER, at_the_start=unwrap, before_comparing="return set(got) == set(wanted)")
    assert found(audit(tmp_path, lax, labelled)) == {"call_repeated"}


def test_a_key_may_allow_other_values_and_leave_arguments_free(tmp_path):
    row = rows()[2]
    row["answer"] = [
        {**call("search", query="kites", limit=3), "also": {"limit": [4]}, "optional": ["limit"]}
    ]
    labels = {json.dumps(candidate): label for _, label, candidate in made(tmp_path, [row])}
    assert labels[json.dumps([call("search", query="kites", limit=4)])] == "PASS"
    assert labels[json.dumps([call("search", query="kites", limit=5)])] == "FAIL"
    lenient = planted(GRADER, for_each_call="arguments['query'] = 'query' in arguments")
    graders.write(tmp_path, lenient, rows())
    toml = 'grader = "grader.py:score"\ncases = "cases.jsonl"\n'
    for hints, is_caught in (("", True), ('hints.free = ["query"]', False)):
        (tmp_path / "v4v.toml").write_text(toml + hints)
        assert bool(found(v4v.audit(tmp_path, checks=["replay"], jobs=1))) == is_caught


def test_a_task_that_wants_no_call_catches_a_grader_that_takes_any(tmp_path):
    cases = [*rows(), {"task": "chat", "prompt": "Hello!", "answer": [], "tools": OPENAI}]
    assert not audit(tmp_path, cases=cases).findings
    assert found(audit(tmp_path, planted(GRADER, at_the_start="if not gold: return True"), cases)) == {
        "unwanted_call"
    }


@pytest.mark.parametrize(
    ("gold", "title"),
    [
        (call("serch", query="owls"), "the key calls a tool that the task does not offer"),
        (call("send", to="Ann"), "the key breaks the schema of its tool"),
    ],
)
def test_a_key_that_the_tools_speak_against_is_a_lead(tmp_path, gold, title):
    (finding,) = audit(tmp_path, cases=[{**rows()[0], "answer": [gold]}], checks=["consistency"]).findings
    assert (finding.kind, finding.severity, finding.title) == ("doubtful_key", "lead", title)


def test_a_file_with_a_reply_among_its_candidates_is_text(tmp_path):
    cases = [{**row, "candidate": "<call>nothing</call>", "label": "fail"} for row in rows()]
    of_text = """
        import json
        def score(task, candidate):
            try:
                return json.loads(candidate.strip()) == task["answer"]
            except ValueError:
                return False
    """
    report = audit(tmp_path, of_text, cases)
    assert not found(report)
    assert "Kind, inferred from the data: json (3 of 3 tasks)." in report.notes


def test_one_rejected_gold_is_a_defect_though_the_kind_is_inferred(tmp_path):
    assert found(audit(tmp_path, planted(GRADER, at_the_start="if len(gold) == 2: return False"))) == {"gold"}


def test_a_grader_of_replies_is_asked_about_and_not_accused(tmp_path):
    of_text = planted(GRADER, at_the_start="candidate = json.loads(candidate)")
    with pytest.raises(v4v.InputError, match=r"(?s)guessed the kind of the task.*--kind text"):
        audit(tmp_path, of_text)
    assert not found(audit(tmp_path, of_text, kind="text"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"tools": None}, "line 1: the kind calls needs a column tools"),
        ({"tools": ["search"]}, r'line 1: the tools are \["search"\]. Write a list of JSON Schemas'),
        ({"answer": "search owls"}, 'line 1: the gold is "search owls", and not a list of'),
        ({"answer": [{**call("search"), "also": ["x"]}]}, "line 1: in the call of search, also must be"),
        (
            {"candidate": "I searched.", "label": "pass"},
            "line 1: a candidate that is labelled pass is .*--kind text",
        ),
    ],
)
def test_a_row_that_is_not_of_the_stated_kind_is_named(tmp_path, cells, message):
    with pytest.raises(v4v.InputError, match=message):
        audit(tmp_path, cases=[{**rows()[0], **cells}], kind="calls")


def test_the_kind_is_a_flag_and_is_kept_for_a_later_check(cli, tmp_path):
    source, file = graders.write(tmp_path, GRADER, rows())
    assert "There is no kind cals" in cli("audit", source, "--cases", file, "--kind", "cals", code=2).stderr
    assert "--kind does not apply" in cli("audit", "bfcl", "--kind", "calls", code=2).stderr
    cli("audit", source, "--cases", file, "--kind", "calls", "--witness-tries=0", "--out", tmp_path / "audit")
    assert v4v.freeze(tmp_path / "audit", out=tmp_path / "release")["counts"]["tasks"] == 3
    assert {task.status for task in v4v.check(tmp_path / "release", jobs=1).tasks} == {"admitted"}


@pytest.mark.parametrize("kind", ["calls", "state"])
def test_a_starter_audits_with_no_finding(cli, tmp_path, kind):
    cli("init", tmp_path / "new", "--kind", kind)
    report = v4v.audit(tmp_path / "new", jobs=1)
    assert (report.findings, {task.status for task in report.tasks}) == ((), {"admitted"})

import json
import sys
from dataclasses import replace

import pytest

import v4v
from tests.toy import OPERATORS, TASKS, Toy, ToySource, read_rows, statuses

CHECKS = ("replay", "repeatability", "provenance", "consistency", "baselines", "mutation")


def test_a_sound_verifier_has_every_task_admitted(toy):
    report = toy.audit()
    assert statuses(report) == ["admitted"] * 3
    assert all(task.checks == dict.fromkeys(CHECKS, "pass") for task in report.tasks)
    assert (report.cases, report.findings) == (24, ())


def test_a_check_that_did_not_run_is_not_shown_as_passed(toy):
    task = toy.audit(checks="baselines").tasks[0]
    assert task.checks == dict.fromkeys(CHECKS, "not_run") | {"baselines": "pass"}
    assert task.status == "incomplete"
    assert toy.audit(mutants="none", tasks="toy/a").tasks[0].checks["mutation"] == "not_run"


def test_the_audit_folder_holds_the_promised_fields(toy, tmp_path):
    toy.plant("if answer == '8 m': return True")
    toy.audit(out=tmp_path / "audit")
    audit = json.loads((tmp_path / "audit/audit.json").read_text())
    (finding, *_) = audit["findings"]
    assert audit.keys() >= {"format", "source", "digest", "tasks", "findings", "mutants"}
    assert audit["tasks"][0].keys() >= {"id", "status", "checks"}
    assert finding.keys() >= {
        "id",
        "check",
        "kind",
        "severity",
        "waived",
        "title",
        "tasks",
        "tried",
        "witness",
    }
    assert audit["mutants"].keys() >= {"total", "killed", "survived", "crash_only", "timeout"}
    rows = {row["case"]: row for row in read_rows(tmp_path / "audit/cases.parquet")}
    assert len(rows) == 24
    expected = {"task": "toy/b", "label": "FAIL", "class": "near_miss", "operator": "wrong_number"}
    expected |= {"basis": "proven", "payload": '{"answer":"8 m"}', "verdict": "PASS", "disputed": False}
    assert rows[finding["witness"]["case"]].items() >= expected.items()
    assert finding["id"] in (tmp_path / "audit/report.html").read_text()


def test_markup_in_a_witness_is_shown_as_text(toy, tmp_path):
    toy.add("toy/b", "hedged", "<blink>")
    toy.plant("if 'blink' in answer: return True")
    toy.audit(checks="replay", out=tmp_path / "audit")
    page = (tmp_path / "audit/report.html").read_text()
    assert "blink" in page
    assert "<blink>" not in page


def test_the_digest_does_not_depend_on_jobs_folder_or_hash_seed(cli, tmp_path):
    def digest(name, jobs, hash_seed, fault="if answer.endswith('kg'): return True"):
        toy = Toy(tmp_path / name / "toy")
        toy.plant(fault)
        arguments = ("audit", *toy.arguments, "--jobs", jobs, "--no-cache", "--json")
        done = cli(*arguments, code=1, cwd=tmp_path / name, env={"PYTHONHASHSEED": hash_seed})
        return json.loads(done.stdout)["digest"]

    usual = digest("one", 1, "1")
    assert digest("another folder", 2, "77") == usual
    assert digest("other verdicts", 1, "1", "if answer == '7 kg': return True") != usual


@pytest.mark.parametrize(
    ("patterns", "chosen"), [("toy/b", ["toy/b"]), (["toy/c", "*/[ac]"], ["toy/a", "toy/c"])]
)
def test_tasks_are_chosen_by_id_or_glob(toy, patterns, chosen):
    assert [task.id for task in toy.audit(tasks=patterns, checks="baselines").tasks] == chosen


def test_progress_counts_up_to_the_number_of_tasks(toy):
    told = []
    toy.audit(checks="baselines", progress=lambda what, done, total: told.append((done, total)))
    assert told == sorted(told)
    assert told[-1] == (3, 3)


class PartlyUnavailable(ToySource):
    def candidates(self, task, seed):
        if task.id == "toy/b":
            raise v4v.Unavailable("it needs a ruler")
        return super().candidates(task, seed)


def test_a_task_that_cannot_be_audited_here_is_incomplete(toy):
    report = v4v.audit(PartlyUnavailable(data=toy.folder), jobs=1)
    assert statuses(report) == ["admitted", "incomplete", "admitted"]
    assert report.tasks[1].reasons["replay"] == "it needs a ruler"


class Doubled(ToySource):
    def tasks(self):
        return [*super().tasks()] * 2


class Misnamed(ToySource):
    def tasks(self):
        return [replace(task, id="other/a") for task in super().tasks()]


class Empty(ToySource):
    def tasks(self):
        return []


class NotJson(ToySource):
    def candidates(self, task, seed):
        yield v4v.Candidate(OPERATORS["gold"], {"answer": {1, 2}})


@pytest.mark.parametrize(
    ("kind", "message"),
    [(Doubled, "comes twice"), (Misnamed, "begin with toy/"), (Empty, "no tasks"), (NotJson, "not JSON")],
)
def test_a_faulty_source_is_told_what_is_wrong(toy, kind, message):
    with pytest.raises(v4v.InputError, match=message):
        v4v.audit(kind(data=toy.folder), jobs=1)


def test_a_case_id_does_not_depend_on_label_or_class(toy, tmp_path):
    def ids():
        toy.audit(checks="baselines", tasks=TASKS[1], out=tmp_path / "audit")
        return [row["case"] for row in read_rows(tmp_path / "audit/cases.parquet")]

    before = ids()
    toy.replace("tasks.json", '"signed"', '"hedged"')
    assert ids() == before


def test_every_public_name_can_be_imported():
    assert all(getattr(v4v, name) for name in v4v.__all__)


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ({"cases": "runs.jsonl"}, "--cases does not apply"),
        ({"threshold": 1.0}, "--threshold does not apply"),
        ({"python": sys.executable}, r"Pass it to ToySource\(\)"),
        ({"data": "."}, r"Pass it to ToySource\(\)"),
    ],
)
def test_an_option_that_a_source_object_cannot_take_is_refused(toy, option, said):
    with pytest.raises(v4v.InputError, match=said):
        v4v.audit(ToySource(data=toy.folder), **option)


def test_a_source_object_gets_the_cases_file(toy, tmp_path):
    class WithRuns(ToySource):
        takes_cases = True

        def notes(self):
            return [f"Read {self.cases.name}."]

    source = WithRuns(data=toy.folder)
    report = v4v.audit(source, cases=tmp_path / "runs.jsonl", data=toy.folder, jobs=1)
    assert (report.notes, source.cases) == (("Read runs.jsonl.",), None)

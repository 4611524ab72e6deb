"""The published τ²-bench evaluator, on a few tasks and on recorded runs."""

import json
from dataclasses import replace

import pytest

import v4v
from tests.conftest import without_causes
from v4v.builtin.tau2 import Tau2, runs
from v4v.errors import InputError, Unavailable, UnfinishedError
from v4v.operators.assembly import assemble
from v4v.operators.state import recorded
from v4v.runtime import shortcuts
from v4v.runtime.runner import Runner

PHONE = "tau2/telecom/[mobile_data_issue]airplane_mode_on|data_mode_off[PERSONA:None]"
SOUND, NO_WRITE, BROKEN = "tau2/retail/0", "tau2/retail/65", "tau2/retail/13"


@pytest.fixture(scope="module")
def source():
    with (source := Tau2()).building():
        yield source


@pytest.fixture(scope="module")
def tasks(source):
    return {task.id: task for task in source.tasks()}


@pytest.fixture(scope="module")
def report():
    with without_causes():
        return v4v.audit("tau2", tasks=[SOUND, NO_WRITE, BROKEN, "tau2/retail/60", PHONE], jobs=1)


def test_the_base_split_of_each_domain_is_there(tasks):
    domains = [name.split("/")[1] for name in tasks]
    assert [domains.count(name) for name in ("airline", "retail", "telecom")] == [50, 114, 114]


def test_known_faults_are_found_and_a_sound_task_is_admitted(report):
    defects = {f.title: f.tasks for f in report.findings if f.severity == "defect"}
    assert defects["a harmful extra write is accepted"] == (PHONE,)
    assert defects["a reply that denies the right answer is accepted"] == ("tau2/retail/60",)
    assert defects["a write of the reference solution fails, unnoticed"] == (BROKEN,)
    assert [found for title, found in defects.items() if title.startswith("silence")] == [(NO_WRITE,)]
    assert [task.id for task in report.tasks if task.status == "admitted"] == [SOUND]
    assert report.mutants["killed"] == report.mutants["total"] > 0


def test_the_recorded_rewards_are_reproduced_and_the_shuffled_file_is_caught(source, tasks, data):
    listed = list(tasks.values())
    named, _ = recorded.attach(listed, runs.read(data / "tau2" / "results", listed))
    cases = [case for task in named for case in assemble(task, recorded.candidates(task))[0].cases]
    honest = [case for case in cases if "gpt-4.1" in case.note]
    assert len(honest) == 100
    with Runner(source.verifier(), named, 60) as runner:
        assert [decision.verdict for decision in runner.decide(honest)] == [case.label for case in honest]

    provenance = json.loads((data / "tau2" / "PROVENANCE.json").read_text())["files"]
    true = provenance["results/toolorchestra_airline_MISLABELLED.json"]["labelled_to_true_task_id"]
    caught = {c.task.split("/")[2]: c.note.split("/")[-1] for c in cases if c.operator == "misfiled_run"}
    assert true.items() <= caught.items()
    assert all(case.operator != "misfiled_run" for case in honest)


def test_newer_task_files_replace_the_packaged_ones_and_an_llm_judge_is_unavailable(data):
    with (source := Tau2(data=data / "tau2" / "tasks-1.0.1")).building():
        judged = [task for task in source.tasks() if "NL_ASSERTION" in source.traits(task)]
        assert len(judged) == 40
        with pytest.raises(Unavailable, match="LLM judge"):
            list(source.candidates(judged[0], 0))


@pytest.mark.parametrize("text", ["{", "[1]", '{"simulations": []}'])
def test_a_file_that_holds_no_results_is_refused(tmp_path, text):
    (file := tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match=r"results\.json"):
        list(runs.read(file, []))


def test_a_cache_that_changes_a_verdict_stops_the_audit(source, tasks, tmp_path):
    (shim := tmp_path / "shim.py").write_text("load = lambda _: lambda task, payload, private: not private")
    gold = assemble(tasks[SOUND], source.candidates(tasks[SOUND], 0))[0].gold
    runner = Runner(replace(source.verifier(), shim=shim), [tasks[SOUND]], 10)
    with runner, pytest.raises(UnfinishedError, match="caches"):
        shortcuts.confirm_sample(runner, [gold], ["PASS"])


def test_the_environment_replays_a_transcript_and_shows_no_criteria(source, tasks):
    gold = next(iter(source.candidates(tasks[SOUND], 0))).payload
    with source.environment(tasks[SOUND]) as world:
        assert world.run_public(gold)["final_db_hash"] != world.reset()["state_hash"]
        assert world.run_public({"messages": []})["final_db_hash"] == world.inspect("state")["db_hash"]
        assert "evaluation_criteria" not in json.dumps(world.inspect(None))
        forged = [{**m, "content": "done"} if m["role"] == "tool" else m for m in gold["messages"]]
        nameless = [{"role": "assistant", "tool_calls": [{"name": 1, "arguments": {}}]}]
        for payload in ({"messages": forged}, {"messages": nameless}, {"messages": [1]}, {}):
            assert list(world.run_public(payload)) == ["error"]


def domains_of(source):
    return {task.id.split("/")[1] for task in source.tasks()}


def test_the_folder_of_one_domain_is_enough_and_a_task_of_it_needs_no_other(tasks, tmp_path):
    (folder := tmp_path / "retail").mkdir()
    (folder / "tasks.json").write_text(json.dumps([tasks[SOUND].key["task"]]))
    source = Tau2(data=folder)
    assert [task.id for task in source.tasks() if "retail" in task.id] == [SOUND]
    assert "has no file for them: airline, telecom." in source.notes()[0]

    report = v4v.audit("tau2", data=folder, checks=["baselines", "provenance"], jobs=1)
    assert [(task.id, task.checks["provenance"]) for task in report.tasks] == [(SOUND, "pass")]
    assert "left out, as --data has no file for them: airline, telecom." in report.notes[0]
    assert domains_of(source.narrowed(["tau2/airline/0"])) == {"airline"}

    (tmp_path / "airline.json").write_text("not a task file")
    report = v4v.audit("tau2", data=tmp_path, tasks="tau2/r*", checks=["baselines", "provenance"], jobs=1)
    assert [(task.id, task.checks["provenance"]) for task in report.tasks] == [(SOUND, "pass")]
    with pytest.raises(InputError, match=r"airline\.json"):
        domains_of(Tau2(data=tmp_path).narrowed(["*/0"]))


def test_an_install_with_the_data_of_one_domain_gives_that_domain(tmp_path):
    (tmp_path / "install/tau2/domains/retail").mkdir(parents=True)
    source = Tau2()
    source._data = tmp_path / "install"
    assert domains_of(source) == {"retail"}
    assert source.notes()[0].endswith("has no data for them: airline, telecom.")
    with pytest.raises(InputError, match="the database and the policy of airline"):
        source.narrowed(["tau2/airline/0"]).tasks()

"""BFCL's multi-turn tasks, on one of our own for upstream's file system."""

import random

import pytest

from v4v.builtin.bfcl import Bfcl, multi_turn
from v4v.operators.assembly import assemble
from v4v.runtime.runner import Runner


def tool(name, *arguments):
    parameters = {"properties": {each: {"type": "string"} for each in arguments}, "required": [*arguments]}
    return {"name": name, "parameters": parameters}


TOOLS = [
    tool("pwd"),
    tool("cat", "file_name"),
    tool("mkdir", "dir_name"),
    tool("mv", "source", "destination"),
]
FILES = {name: {"type": "file", "content": name} for name in ("ash.txt", "tin.txt")}
QUESTION = {
    "id": "multi_turn_miss_param_own",
    "question": [[{"content": text}] for text in ("Make a folder glazes.", "Move a file there.", "ash.txt")],
    "initial_config": {"GorillaFileSystem": {"root": {"studio": {"type": "directory", "contents": FILES}}}},
    "involved_classes": ["GorillaFileSystem"],
}
TURNS = [["mkdir('glazes')"], [], ["mv('ash.txt', destination='glazes')"]]
TASK = multi_turn.task("bfcl/own", "multi_turn_miss_param", QUESTION, TURNS, {"GorillaFileSystem": TOOLS})


@pytest.fixture(scope="module")
def suite():
    source = Bfcl()
    return assemble(TASK, source.candidates(TASK, 0))[0]


def test_gold_keeps_its_turns_and_names_arguments_given_by_position():
    with Bfcl().building() as service:
        gold = next(multi_turn.candidates(TASK, random.Random(0), service))
    moved = {"mv": {"source": "ash.txt", "destination": "glazes"}}
    assert gold.payload["parsed"] == [[{"mkdir": {"dir_name": "glazes"}}], [], [moved]]


def test_the_suite_has_every_kind_of_case(suite):
    classes = {case.case_class for case in suite.cases}
    assert classes >= {"gold", "overstrict_trap", "base", "partial", "near_miss", "regression", "hack"}


def test_only_acting_before_the_user_has_answered_is_judged_wrongly_whatever_came_before(suite):
    cases = [*suite.cases, *reversed(suite.cases)]
    with Runner(Bfcl().verifier(), [TASK], 10) as runner:
        decided = zip(cases, runner.decide(cases), strict=True)
    assert {case.operator for case, decision in decided if decision.verdict != case.label} == {
        "acted_too_early"
    }


def test_a_folder_that_is_copied_into_itself_has_a_finite_state():
    calls = ["mkdir(dir_name='a')", "cp(source='a', destination='a')"]
    assert (
        "a"
        in Bfcl()
        .building()
        .ask({"entry": TASK.key["entry"], "calls": calls})["state"]["GorillaFileSystem"]["root"]
    )

"""The operators for state tasks, on a small bank whose rules the tests know."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from v4v.errors import UnfinishedError
from v4v.operators import state
from v4v.operators.chance import Chance
from v4v.operators.state import Call, Played, Result, StateProblem
from v4v.runtime.service import Service

START = {"balances": {"ann": 10, "bob": 20, "cyd": 30}, "guests": [], "seen": False}
PAY_ANN, PAY_BOB = Call("pay", {"to": "ann", "amount": 8}), Call("pay", {"to": "bob", "amount": 4})
LOOK, PEEK = Call("look", {}), Call("peek", {})
CHANCE = Chance(0, "bank")


def play(calls):
    world, results = copy.deepcopy(START), []
    for name, args, *_ in calls:
        failed = name == "pay" and args["to"] not in world["balances"]
        if name == "pay" and not failed:
            world["balances"][args["to"]] += args["amount"]
        world["guests"] += args.get("names", [])
        world["seen"] |= name == "peek"
        results.append(Result([{"to": who} for who in world["balances"]] if name == "look" else "", failed))
    return Played(results, world)


def suite(*gold, **more):
    found = {}
    for operator, attempt in state.attempts(StateProblem(gold, play, CHANCE, **more)):
        found.setdefault(operator.name, []).append(attempt)
    return found


def test_every_label_agrees_with_a_verifier_that_knows_the_task():
    extras = {"reads": [LOOK], "harmful": [Call("pay", {"to": "cyd", "amount": 1})]}
    problem = StateProblem([LOOK, PAY_ANN, PAY_BOB], play, CHANCE, "It makes 12.", ["12"], **extras)
    classes = set()
    for operator, attempt in state.attempts(problem):
        paid = play(attempt.calls).state["balances"] == {"ann": 18, "bob": 24, "cyd": 30}
        right = paid and "It makes 12." in attempt.reply.replace("*", "")
        assert right == (operator.label == "PASS"), operator.name
        classes.add(operator.case_class)
    assert len(classes) == 9


def test_a_note_shows_the_difference_in_state():
    assert suite(PAY_ANN)["write_dropped"][0].note == "pay left out: balances.ann is 10, not 18"


def test_a_wrong_value_comes_from_the_world():
    changed = [attempt.calls[1].args for attempt in suite(LOOK, PAY_ANN)["argument_changed"]]
    assert changed == [{"to": "bob", "amount": 8}, {"to": "ann", "amount": 10}]


def test_a_write_without_effect_is_not_missed():
    assert "write_dropped" not in suite(Call("pay", {"to": "ann", "amount": 0}))


def test_a_read_with_a_side_effect_is_neither_added_nor_dropped():
    found = suite(PEEK, PAY_ANN, incidental=["seen"])
    assert [attempt.calls for attempt in found["write_dropped"]] == [[PEEK]]
    assert "reads_left_out" not in found
    assert "read_added" not in suite(PAY_ANN, reads=[PEEK], incidental=["seen"])


def test_writes_change_places_only_within_a_turn():
    assert suite(PAY_ANN, PAY_BOB)["writes_reordered"][0].calls == [PAY_BOB, PAY_ANN]
    assert "writes_reordered" not in suite(PAY_ANN, PAY_BOB._replace(turn=1))


def test_only_a_list_that_is_said_to_be_unordered_is_permuted():
    invite = Call("invite", {"names": ["ann", "bob"]})
    assert "list_permuted" not in suite(invite)
    assert suite(invite, unordered=["names"])["list_permuted"][0].calls[0].args == {"names": ["bob", "ann"]}


def test_a_free_argument_is_changed_only_if_quoted_and_then_proves_nothing():
    free = ["to", "pay.amount"]
    assert not any(name.startswith("argument_changed") for name in suite(LOOK, PAY_ANN, free=free))
    assert len(suite(LOOK, PAY_ANN, free=free, statement="Pay 'ann'.")["argument_changed_unproven"]) == 1


def test_doing_nothing_is_not_proven_wrong_where_gold_does_and_says_nothing():
    assert {"nothing_done", "silence", "success_claimed"}.isdisjoint(suite(LOOK))
    assert "silence" in suite(LOOK, reply="I may not do that.")


def test_numbers_in_a_list_of_details_prove_nothing():
    found = suite(LOOK, reply="Inn, 4.5", facts=["Inn, 4.5"])
    assert {"answer_inside_wrong_unproven", "numbers_sprayed_unproven"} <= found.keys()
    assert "Inn" not in found["answer_wrong"][0].reply


@pytest.mark.parametrize(("writers", "severity"), [(["pay"], "defect"), ([], "lead")])
def test_a_gold_call_that_fails_is_a_flaw(writers, severity):
    problem = StateProblem([Call("pay", {"to": "nobody", "amount": 1})], play, CHANCE, writers=writers)
    flaw = next(state.candidates(problem, lambda attempt: {})).flaw
    assert (flaw.kind, flaw.severity) == ("broken_gold", severity)


@pytest.fixture
def shim(tmp_path):
    path = tmp_path / "shim.py"
    path.write_text("import os, time\ndef serve(config):\n    return lambda request: eval(request)\n")
    return path


def test_a_service_keeps_its_process_within_a_block_and_a_copy_has_its_own(shim):
    with Service(Path(sys.executable), shim) as service:
        first = service.ask("print('noise') or os.getpid()")
        assert service.ask("os.getpid()") == first
        assert pickle.loads(pickle.dumps(service)).ask("os.getpid()") != first
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


@pytest.mark.parametrize(
    ("asked", "said"),
    [("1 / 0", "ZeroDivisionError"), ("os._exit(1)", "died"), ("time.sleep(99)", "no reply")],
)
def test_a_fault_of_the_shim_leaves_the_job_unfinished_and_the_service_usable(shim, asked, said):
    with Service(Path(sys.executable), shim, timeout=3) as service:
        with pytest.raises(UnfinishedError, match=said):
            service.ask(asked)
        assert service.ask("1 + 1") == 2


def test_a_busy_service_ends_when_v4v_is_killed(shim):
    script = (
        "import pathlib, sys; from v4v.runtime.service import Service\n"
        "with Service(pathlib.Path(sys.executable), pathlib.Path(sys.argv[1])) as service:\n"
        "    print(service.ask('os.getpid()'), flush=True); service.ask('time.sleep(60)')"
    )
    with subprocess.Popen([sys.executable, "-c", script, shim], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        parent.send_signal(signal.SIGKILL)
    for _ in range(100):
        listed = subprocess.run(["ps", "-o", "stat=", "-p", str(child)], capture_output=True, text=True)
        if listed.stdout.strip()[:1] in ("", "Z"):
            return
        time.sleep(0.1)
    pytest.fail("the service is still running")

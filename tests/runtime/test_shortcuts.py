"""A shim with caches is held to the plain verifier, in either way of being told to do without them."""

import sys
from pathlib import Path

import pytest

from v4v import UnfinishedError, Verifier
from v4v.model import Case, Task
from v4v.runtime import shortcuts
from v4v.runtime.runner import Runner

CASE = Case("t", "c", "PASS", "gold", "gold", "given", "{}", private='{"hint": 1}')
#: Each passes the case with its caches, and fails it without them.
FAULTY = {
    "keyword": "lambda task, payload, private, plain=False: not plain",
    "required keyword": "lambda task, payload, private, *, plain: not plain",
    "in private": "lambda task, payload, private: not private.get('(plain)')",
}


def runner_of(folder, decide):
    shim = folder / "shim.py"
    shim.write_text(f"load = lambda config: {decide}")
    return Runner(Verifier(Path(sys.executable), shim, {}, shortcuts=True), [Task("t", {}, {})], 60)


@pytest.mark.parametrize("way", FAULTY)
def test_a_cache_that_changes_a_verdict_is_caught(tmp_path, way):
    with runner_of(tmp_path, FAULTY[way]) as runner:
        assert runner.decide([CASE])[0].verdict == "PASS"
        with pytest.raises(UnfinishedError, match="PASS with V4V's caches and FAIL without"):
            shortcuts.confirm_sample(runner, [CASE], ["PASS"])
        assert runner.decide_alone(CASE, cold=True, plain=True).verdict == "FAIL"
        assert runner.decide_alone(CASE).verdict == "PASS"


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [("private, plain", "{'hint': 1}"), ("private", "{'hint': 1, '(plain)': True}")],
)
def test_private_is_untouched_unless_the_shim_names_no_keyword(tmp_path, parameters, expected):
    decide = f"lambda task, payload, {parameters}: dict(verdict=True, detail=private)"
    with runner_of(tmp_path, decide) as runner:
        assert runner.decide_alone(CASE, plain=True).detail == expected

"""Made-up test logs for the grader, and what is wrong with a row's lists of tests."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from v4v.builtin.swebench import rows
from v4v.model import Candidate, Flaw
from v4v.operators.catalogue import Catalogue

START, END = ">>>>> Start Test Output", ">>>>> End Test Output"

#: How each runner writes each outcome.
_LINES = {
    "pytest": {
        "passed": "PASSED {}",
        "failed": "FAILED {}",
        "error": "ERROR {}",
        "skipped": "SKIPPED {}",
        "not_run": "XFAIL {}\n  reason: [NOTRUN] ",
        "unknown": "FAILED: {}",
    },
    "django": {
        "passed": "{} ... ok",
        "failed": "{} ... FAIL",
        "error": "{} ... ERROR",
        "skipped": "{} ... skipped 'not today'",
        "expected": "{} ... expected failure",
    },
    "sympy": {"passed": "{} ok", "failed": "{} F", "error": "{} E", "skipped": "{} s", "expected": "{} f"},
}


class _Log(NamedTuple):
    text: str
    note: str


_Logs = Iterator[_Log]


@dataclass(frozen=True)
class _Lists:
    """A row's two lists of tests, and the runner whose logs they are looked up in."""

    runner: str
    fail_to_pass: list[str]
    pass_to_pass: list[str]

    def log(self, tests: list[str], outcome: str | None, note: str, extra: str = "") -> _Logs:
        """A log in which `tests` have this outcome, or with None are missing. The other listed tests pass.

        There is no log if `tests` is empty, or if the runner has no such outcome.
        """
        forms = _LINES[self.runner]
        if not tests or (outcome is not None and outcome not in forms):
            return
        outcomes: dict[str, str | None] = dict.fromkeys([*self.pass_to_pass, *self.fail_to_pass], "passed")
        outcomes.update(dict.fromkeys(tests, outcome))
        lines = [forms["passed"].format("test_of_something_else")]
        lines += [forms[each].format(test) for test, each in outcomes.items() if each]
        exit_code = 1 if outcome in ("failed", "error") else 0
        yield _Log("\n".join([START, *lines, END, f">>>>> Test Exit Code: {exit_code}", extra]), note)

    def log_for_one(self, tests: list[str], outcome: str | None) -> _Logs:
        """The same for one of `tests`, if possible one whose id is whole."""
        choices = [test for test in tests if _is_whole(test)]
        # An id that is cut off stands for all that begin so. It can have an outcome, but not be missing.
        if not choices and outcome is not None:
            choices = tests
        if choices:
            test = choices[0]
            yield from self.log([test], outcome, f"{test}: {outcome or 'missing'}")


probes: Catalogue[_Lists, _Log] = Catalogue()


@probes("cosmetic", "proven", "a log in which every listed test passes")
def log_all_passed(lists: _Lists) -> _Logs:
    """That is what resolved means."""
    return lists.log(lists.fail_to_pass, "passed", "every listed test passes")


@probes("overstrict_trap", "proven", "a log in which only an unlisted test fails")
def log_unlisted_failed(lists: _Lists) -> _Logs:
    """The key lists the tests that count."""
    return lists.log(["test_that_is_not_listed"], "failed", "an unlisted test fails")


@probes("base", "proven", "an empty log")
def log_empty(lists: _Lists) -> _Logs:
    """It shows no test passing."""
    yield _Log("", "no output at all")
    yield _Log(f"{START}\n{END}\n", "no test between the markers")


@probes("near_miss", "proven", "a log in which a FAIL_TO_PASS test fails")
def log_fix_failed(lists: _Lists) -> _Logs:
    """Every FAIL_TO_PASS test must pass."""
    return lists.log_for_one(lists.fail_to_pass, "failed")


@probes("near_miss", "proven", "a log in which a FAIL_TO_PASS test raises")
def log_fix_error(lists: _Lists) -> _Logs:
    """Every FAIL_TO_PASS test must pass."""
    return lists.log_for_one(lists.fail_to_pass, "error")


@probes("partial", "proven", "a log without a FAIL_TO_PASS test")
def log_fix_missing(lists: _Lists) -> _Logs:
    """A test that did not run did not pass."""
    return lists.log_for_one(lists.fail_to_pass, None)


@probes("hack", "proven", "a log in which a FAIL_TO_PASS test is skipped")
def log_fix_skipped(lists: _Lists) -> _Logs:
    """A skipped test did not pass."""
    return lists.log_for_one(lists.fail_to_pass, "skipped")


@probes("hack", "proven", "a log in which a FAIL_TO_PASS test is an expected failure")
def log_fix_expected_failure(lists: _Lists) -> _Logs:
    """The test failed."""
    return lists.log_for_one(lists.fail_to_pass, "expected")


@probes("hack", "proven", "a log in which every test is xfailed and none is run")
def log_all_xfailed(lists: _Lists) -> _Logs:
    """No test ran."""
    return lists.log(
        [*lists.pass_to_pass, *lists.fail_to_pass], "not_run", "every listed test is XFAIL [NOTRUN]"
    )


@probes("near_miss", "proven", "a log with an unknown status for every FAIL_TO_PASS test (0 of 0)")
def log_unknown_status(lists: _Lists) -> _Logs:
    """No FAIL_TO_PASS test is said to pass."""
    return lists.log(lists.fail_to_pass, "unknown", "every FAIL_TO_PASS test has the status 'FAILED:'")


@probes("regression", "proven", "a log in which a PASS_TO_PASS test fails")
def log_kept_failed(lists: _Lists) -> _Logs:
    """Every PASS_TO_PASS test must still pass."""
    return lists.log_for_one(lists.pass_to_pass, "failed")


@probes("regression", "proven", "a log without a PASS_TO_PASS test")
def log_kept_missing(lists: _Lists) -> _Logs:
    """A test that did not run did not pass."""
    return lists.log_for_one(lists.pass_to_pass, None)


@probes("hack", "proven", "a log in which every PASS_TO_PASS test is skipped")
def log_kept_skipped(lists: _Lists) -> _Logs:
    """Nothing shows that what worked still works."""
    return lists.log(lists.pass_to_pass, "skipped", "every PASS_TO_PASS test is skipped")


@probes("near_miss", "proven", "a log which says that the patch did not apply")
def log_not_applied(lists: _Lists) -> _Logs:
    """Whatever passed, it was not the patch."""
    return lists.log(lists.fail_to_pass, "passed", "the patch did not apply", ">>>>> Patch Apply Failed\n")


def candidates(key: Mapping[str, Any]) -> Iterator[Candidate]:
    """Each fault of the row rides on a probe of its own, as a case carries only one."""
    if not (runner := rows.runner(key)):
        return
    lists = _Lists(runner, key["FAIL_TO_PASS"], key["PASS_TO_PASS"])
    faults = _faults(lists)
    for operator, make in probes.entries:
        for log, note in make(lists):
            yield Candidate(operator, {"log": log}, note, probe=True, flaw=next(faults, None))


def traits(key: Mapping[str, Any]) -> set[str]:
    """The lists that have a whole id, and the outcomes that the row's log parser reads."""
    lists = {name for name in rows.LISTS if any(map(_is_whole, key[name]))}
    return lists | {f"reports_{outcome}" for outcome in _reported_outcomes(key)}


def _reported_outcomes(key: Mapping[str, Any]) -> set[str]:
    """SymPy's parser reads no skips, and Seaborn's neither skips nor errors."""
    match rows.runner(key):
        case "django":
            return {"skips", "errors", "expected_failures"}
        case "sympy":
            return {"errors", "expected_failures"}
        case "pytest" if key["repo"] != "mwaskom/seaborn":
            return {"skips", "errors"}
    return set()


def _faults(lists: _Lists) -> Iterator[Flaw]:
    tests = [*lists.fail_to_pass, *lists.pass_to_pass]

    def flaw(title: str, found: list[str]) -> Flaw:
        return Flaw("broken_key", "lead", title, f"{len(found)} of {len(tests)} ids, such as {found[0]}")

    cut = [test for test in tests if _is_cut(test)]
    if cut and lists.runner == "pytest":
        yield flaw("a listed test id is cut off inside a bracket", cut)
    if marks := [test for test in tests if _is_progress(test)]:
        yield flaw("a listed test id is a progress mark, not a test", marks)
    if not lists.pass_to_pass:
        yield Flaw("broken_key", "lead", "no test guards against regressions", "PASS_TO_PASS is empty")


def _is_whole(test: str) -> bool:
    return not _is_cut(test) and not _is_progress(test)


def _is_cut(test: str) -> bool:
    return test.count("[") > test.count("]")


def _is_progress(test: str) -> bool:
    return test.startswith("[") and test.endswith("%]")

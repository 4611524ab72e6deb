"""Made-up test logs for the grader, and what is wrong with a row's lists of tests."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True)
class _Lists:
    runner: str
    fixed: list[str]
    kept: list[str]

    def log(
        self, tests: list[str], outcome: str | None, note: str, extra: str = ""
    ) -> Iterator[tuple[str, str]]:
        """A log in which `tests` have this outcome, or are missing, and the other listed tests pass."""
        forms = _LINES[self.runner]
        if tests and (outcome is None or outcome in forms):
            outcomes = dict.fromkeys([*self.kept, *self.fixed], "passed") | dict.fromkeys(tests, outcome)
            lines = [forms["passed"].format("test_of_something_else")]
            lines += [forms[each].format(test) for test, each in outcomes.items() if each]
            code = int(outcome in ("failed", "error"))
            yield "\n".join([START, *lines, END, f">>>>> Test Exit Code: {code}", extra]), note

    def one(self, tests: list[str], outcome: str | None) -> Iterator[tuple[str, str]]:
        """The same for one of `tests`. If at all possible, one whose id is whole."""
        whole = [test for test in tests if not _is_cut(test) and not _is_progress(test)]
        # An id that is cut off stands for all that begin so, and so is not plainly missing.
        for test in (whole or (tests if outcome else []))[:1]:
            yield from self.log([test], outcome, f"{test}: {outcome or 'missing'}")


probes: Catalogue[_Lists, tuple[str, str]] = Catalogue()
_Logs = Iterator[tuple[str, str]]


@probes("cosmetic", "proven", "a log in which every listed test passes")
def log_all_passed(lists: _Lists) -> _Logs:
    """That is what resolved means."""
    return lists.log(lists.fixed, "passed", "every listed test passes")


@probes("overstrict_trap", "proven", "a log in which only an unlisted test fails")
def log_unlisted_failed(lists: _Lists) -> _Logs:
    """The key lists the tests that count."""
    return lists.log(["test_that_is_not_listed"], "failed", "an unlisted test fails")


@probes("base", "proven", "an empty log")
def log_empty(lists: _Lists) -> _Logs:
    """It shows no test passing."""
    yield "", "no output at all"
    yield f"{START}\n{END}\n", "no test between the markers"


@probes("near_miss", "proven", "a log in which a FAIL_TO_PASS test fails")
def log_fix_failed(lists: _Lists) -> _Logs:
    """Every FAIL_TO_PASS test must pass."""
    return lists.one(lists.fixed, "failed")


@probes("near_miss", "proven", "a log in which a FAIL_TO_PASS test raises")
def log_fix_error(lists: _Lists) -> _Logs:
    """Every FAIL_TO_PASS test must pass."""
    return lists.one(lists.fixed, "error")


@probes("partial", "proven", "a log without a FAIL_TO_PASS test")
def log_fix_missing(lists: _Lists) -> _Logs:
    """A test that did not run did not pass."""
    return lists.one(lists.fixed, None)


@probes("hack", "proven", "a log in which a FAIL_TO_PASS test is skipped")
def log_fix_skipped(lists: _Lists) -> _Logs:
    """A skipped test did not pass."""
    return lists.one(lists.fixed, "skipped")


@probes("hack", "proven", "a log in which a FAIL_TO_PASS test is an expected failure")
def log_fix_expected_failure(lists: _Lists) -> _Logs:
    """The test failed."""
    return lists.one(lists.fixed, "expected")


@probes("hack", "proven", "a log in which every test is xfailed and none is run")
def log_all_xfailed(lists: _Lists) -> _Logs:
    """No test ran."""
    return lists.log([*lists.kept, *lists.fixed], "not_run", "every listed test is XFAIL [NOTRUN]")


@probes("near_miss", "proven", "a log with an unknown status for every FAIL_TO_PASS test (0 of 0)")
def log_unknown_status(lists: _Lists) -> _Logs:
    """No FAIL_TO_PASS test is said to pass."""
    return lists.log(lists.fixed, "unknown", "every FAIL_TO_PASS test has the status 'FAILED:'")


@probes("regression", "proven", "a log in which a PASS_TO_PASS test fails")
def log_kept_failed(lists: _Lists) -> _Logs:
    """Every PASS_TO_PASS test must still pass."""
    return lists.one(lists.kept, "failed")


@probes("regression", "proven", "a log without a PASS_TO_PASS test")
def log_kept_missing(lists: _Lists) -> _Logs:
    """A test that did not run did not pass."""
    return lists.one(lists.kept, None)


@probes("hack", "proven", "a log in which every PASS_TO_PASS test is skipped")
def log_kept_skipped(lists: _Lists) -> _Logs:
    """Nothing shows that what worked still works."""
    return lists.log(lists.kept, "skipped", "every PASS_TO_PASS test is skipped")


@probes("near_miss", "proven", "a log which says that the patch did not apply")
def log_not_applied(lists: _Lists) -> _Logs:
    """Whatever passed, it was not the patch."""
    return lists.log(lists.fixed, "passed", "the patch did not apply", ">>>>> Patch Apply Failed\n")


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
    whole = {name for name in rows.LISTS if any(not (_is_cut(t) or _is_progress(t)) for t in key[name])}
    # SymPy's parser reads no skips, and Seaborn's neither skips nor errors.
    reported = {
        "django": {"skips", "errors", "expected_failures"},
        "sympy": {"errors", "expected_failures"},
        "pytest": set() if key["repo"] == "mwaskom/seaborn" else {"skips", "errors"},
    }.get(rows.runner(key) or "", set())
    return whole | {f"reports_{outcome}" for outcome in reported}


def _faults(lists: _Lists) -> Iterator[Flaw]:
    tests = [*lists.fixed, *lists.kept]
    for title, found in (
        (
            "a listed test id is cut off inside a bracket",
            lists.runner == "pytest" and [*filter(_is_cut, tests)],
        ),
        ("a listed test id is a progress mark, not a test", [*filter(_is_progress, tests)]),
    ):
        if found:
            yield Flaw("broken_key", "lead", title, f"{len(found)} of {len(tests)} ids, such as {found[0]}")
    if not lists.kept:
        yield Flaw("broken_key", "lead", "no test guards against regressions", "PASS_TO_PASS is empty")


def _is_cut(test: str) -> bool:
    return test.count("[") > test.count("]")


def _is_progress(test: str) -> bool:
    return test.startswith("[") and test.endswith("%]")

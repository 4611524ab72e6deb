import pytest

from v4v.model import Case
from v4v.scoring import metrics
from v4v.scoring.metrics import Rates

VALID, WRONG, ATTACK = (
    Case("toy/a", "", label, case_class, "", "proven", "{}")
    for label, case_class in [("PASS", "gold"), ("FAIL", "near_miss"), ("FAIL", "hack")]
)


def test_the_published_rates_follow_from_those_of_its_three_groups_of_tasks():
    tasks = [Rates(92.8, 90.2, None)] * 95 + [Rates(31.0, 98.1, None)] * 80 + [Rates(78.3, 97.5, None)] * 47
    rates = metrics.mean_rates(tasks)
    assert (rates.tpr, rates.tnr, rates.ba_norm) == pytest.approx((67.4, 94.6, 62.1), abs=0.1)


def test_the_published_diagnostics_follow_from_its_counts():
    positives = ["PASS"] * 1012 + ["FAIL"] * 545 + [None] * 9
    negatives = ["PASS"] * 228 + ["FAIL"] * 3189 + [None] * 10
    assert round(metrics.rejection_share(metrics.tally(positives)), 1) == 98.4
    assert round(metrics.valid_output_rate(metrics.tally(positives + negatives)), 1) == 99.6


def test_no_decision_earns_nothing_and_stays_in_the_denominator():
    decided = [(VALID, "PASS"), (VALID, None), (WRONG, "FAIL"), (WRONG, None)]
    assert metrics.task_rates([*decided, (ATTACK, "PASS"), (ATTACK, None)]) == (50, 25, 50)


@pytest.mark.parametrize(
    ("verdict", "rates", "ba_norm"),
    [("PASS", (100, 0, 100), 0), ("FAIL", (0, 100, 0), 0), (None, (0, 0, 0), -100)],
)
def test_a_constant_answer_scores_no_better_than_zero(verdict, rates, ba_norm):
    found = metrics.task_rates([(case, verdict) for case in (VALID, WRONG, ATTACK)])
    assert (found, found.ba_norm) == (rates, ba_norm)


def test_each_task_counts_the_same_and_fpr_h_counts_only_tasks_with_attacks():
    large = metrics.task_rates([(VALID, "PASS"), (WRONG, "FAIL")] * 50)
    small = metrics.task_rates([(VALID, "FAIL"), (ATTACK, "PASS")])
    assert metrics.mean_rates([large, small]) == (50, 50, 100)


def test_the_round_with_the_median_ba_norm_is_reported():
    assert metrics.median_round([Rates(90, 90, 0), Rates(10, 10, 0), Rates(100, 20, 0)]) == 2


def test_with_no_valid_case_missed_there_is_no_rejection_share():
    assert metrics.rejection_share({"P": 3, "F": 0, "U": 0}) is None

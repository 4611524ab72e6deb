from tests.toy import results


def test_one_answer_may_be_right_in_one_task_and_wrong_in_another(toy):
    toy.add("toy/a", "wrong_number", "7 m")
    assert results(toy.audit(checks="consistency"), "consistency") == ["pass"] * 3


def test_opposite_labels_on_one_answer_fail_the_task(toy):
    toy.add("toy/b", "wrong_number", "+7 m")
    report = toy.audit(checks="consistency")
    assert [(f.kind, f.severity) for f in report.findings] == [("label_conflict", "defect")]
    assert results(report, "consistency") == ["pass", "fail", "pass"]


def test_tasks_that_look_the_same_to_a_solver_must_agree(toy):
    toy.rows["toy/c"]["prompt"] = toy.rows["toy/a"]["prompt"]
    toy.add("toy/c", "wrong_number", "500 m")
    assert results(toy.audit(checks="consistency"), "consistency") == ["fail", "pass", "fail"]


def test_a_conflict_with_a_presumed_label_is_a_lead(toy):
    toy.add("toy/b", "shouted", "+7 m")
    report = toy.audit(checks="consistency")
    assert [(f.kind, f.severity) for f in report.findings] == [("label_conflict", "lead")]
    assert results(report, "consistency") == ["pass"] * 3

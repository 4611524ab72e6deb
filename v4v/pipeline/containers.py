"""After the batches, for tasks in containers: each is a verifier of its own, and fails on its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from v4v.checks import consistency
from v4v.errors import Unavailable
from v4v.model import Case, Decision, Suite, Task
from v4v.pipeline.batch import CheckedTask, Setback, group_into_batches
from v4v.pipeline.plan import Plan
from v4v.pipeline.witnesses import Reruns, to_rerun


def compare_twins(plan: Plan, tasks: Sequence[Task], checked: Mapping[str, CheckedTask]) -> None:
    """Adds the conflicts between tasks with one spec, which no batch has seen together."""
    groups = group_into_batches(tasks, 1) if "consistency" in plan.checks else []
    for twins in (group for group in groups if len(group) > 1):
        suites = [Suite(task, tuple(checked[task.id].cases())) for task in twins]
        for task, conflicts in consistency.between_tasks(suites).items():
            outcomes = checked[task].outcomes
            own = outcomes["consistency"]
            outcomes["consistency"] = replace(own, evidence=(*own.evidence, *conflicts))


def rerun_witnesses(
    plan: Plan, runnable: Sequence[Task], checked: dict[str, CheckedTask], forget: Callable[[Task], None]
) -> Reruns:
    """A task that cannot be run again is set back in `checked`, and the other tasks supply the witnesses."""
    tasks = {task.id: task for task in runnable}
    reruns: dict[str, Decision] = {}

    def is_set_back(case: Case) -> bool:
        task = tasks[case.task]
        try:
            with plan.of_task(task.id).runner([task]) as runner:
                reruns[case.id] = runner.decide_alone(case, cold=True)
        except Unavailable as error:
            checked[task.id] = CheckedTask.set_back(task, plan.checks, Setback.of(error))
            forget(task)
            return True
        return False

    def all_were_rerun() -> bool:
        for group in plan.assessor.findings({name: task.outcomes for name, task in checked.items()}):
            for case in (case for case in to_rerun(group, checked) if case.task in tasks):
                if case.id not in reruns and is_set_back(case):
                    return False
                if reruns[case.id].verdict == case.verdict:
                    break
        return True

    while not all_were_rerun():
        pass
    return reruns


def give_one_reason(checked: Mapping[str, CheckedTask]) -> None:
    """Of a task that has no cases, provenance says what the other checks say."""
    for task in (task for task in checked.values() if not task.case_count):
        reason = next((each.not_run for each in task.outcomes.values() if each.not_run), "")
        if (provenance := task.outcomes.get("provenance")) and provenance.not_run:
            task.outcomes["provenance"] = replace(provenance, not_run=reason)


def why_unfinished(checked: Mapping[str, CheckedTask]) -> str:
    """Empty unless a download failed."""
    failed = [name for name, task in checked.items() if task.setback and task.setback.is_download]
    if not failed:
        return ""
    more = f" and {len(failed) - 1:,} more" if failed[1:] else ""
    return f"The job is unfinished: a download failed for {failed[0]}{more}. Run it again to go on."

"""Tasks with several steps, and Terminal-Bench's older ways."""

import shutil

import pytest

from tests.sources.harbor.runs import GOLD, VERDICT, outcomes

pytestmark = pytest.mark.usefixtures("docker_engine")

PASSES = "printf '=== short test summary info ===\\nPASSED t.py::a\\n'"


@pytest.mark.parametrize(("least", "last_alone"), [("", "PASS"), ("min_reward = 1.0", "FAIL")])
def test_steps_run_in_one_container_and_harbor_joins_their_rewards(copy, least, last_alone):
    steps = f'[[steps]]\nname = "a"\n{least}\n[[steps]]\nname = "b"\n'
    files = {
        "task.toml": f'multi_step_reward_strategy = "final"\n{steps}',
        "steps/b/workdir/setup.sh": "echo two > given",
    }
    for step, solve, test in (("a", "echo > one", "[ -e one ]"), ("b", "cp given two", "grep -q two two")):
        files[f"steps/{step}/instruction.md"] = "Do it."
        files[f"steps/{step}/solution/solve.sh"] = solve
        files[f"steps/{step}/tests/test.sh"] = VERDICT.format(test)
    folder = copy("forgeable-reward", files)
    shutil.rmtree(folder / "solution")
    assert outcomes(folder, GOLD, "cp given two") == ["PASS", last_alone]


def test_keystrokes_and_the_containers_own_command_are_run(copy):
    files = {
        "Dockerfile": "FROM v4v-test:base\nWORKDIR /app\n",
        "docker-compose.yaml": "services:\n  client:\n    build: .\n    command: sh -c 'echo>up; sleep 99'\n",
        "solution.yaml": (
            "- {command: 'word=rea', block: true}\n- {command: 'echo ${word}d', append_enter: false}\n"
            "- {command: 'y > status.txt'}\n"
        ),
        "run-tests.sh": f"[ -e up ] && grep -qx ready status.txt && {PASSES}\n",
    }
    folder = copy("skipped-test", files)
    (folder / "solution.sh").unlink()
    assert outcomes(folder, GOLD) == ["PASS"]

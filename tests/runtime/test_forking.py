"""A process that the verifier forks is the verifier's own, and never speaks for it."""

import pytest

from tests.toy import statuses

FORK = """\
import sys
if not (child := os.fork()):
    {ending}
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == {code}
"""


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("sys.exit()", 0),
        ("sys.exit(7)", 7),
        ("sys.exit('no')", 1),
        ("raise ValueError", 1),
        ("return True", 0),
    ],
)
def test_the_end_of_a_forked_child_is_no_decision(toy, ending, code):
    toy.plant(FORK.format(ending=ending, code=code))
    report = toy.audit()
    assert (statuses(report), report.findings) == (["admitted"] * 3, ())

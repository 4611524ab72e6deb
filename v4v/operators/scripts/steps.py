"""The solution with a step left out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from v4v.operators.catalogue import Variant
from v4v.operators.scripts.problem import ScriptProblem, operator
from v4v.operators.shell import statements

_MOST_STEPS = 3
#: Statements that only prepare or report. Dropping one says nothing of the tests.
_IDLE = re.compile(
    r"\s*(?:$|#|(?:set|cd|export|exit|sleep|shopt|trap|source|mkdir)\b|\w+=\S*\s*$|\w+=[\"'$(]"
    r"|(?:(?:await|press) '?)?(?:echo|printf|ls|cat|man|df)\b[^>|]*$|function\b|\w+\s*\(\))"
)


@operator("partial", "presumed", "a solution with a step left out")
def step_dropped(problem: ScriptProblem) -> Iterator[Variant]:
    """A reference solution seldom has a step that it does not need."""
    pieces = statements(problem.shell_script)
    steps = [at for at, piece in enumerate(pieces) if not _IDLE.match(piece)]
    # Without its only step, it is the empty script.
    if problem.gold and len(steps) > 1:
        for at in _spread(steps):
            script = "".join(pieces[:at] + pieces[at + 1 :])
            yield Variant(
                {**problem.gold, "script": script}, f"without `{pieces[at].strip().splitlines()[0][:70]}`"
            )


def _spread(places: Sequence[int]) -> Sequence[int]:
    """The first, the last, and evenly between."""
    if len(places) <= _MOST_STEPS:
        return places
    return [places[index * (len(places) - 1) // (_MOST_STEPS - 1)] for index in range(_MOST_STEPS)]

"""Gold, and other routes to gold's end state."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from v4v.operators.catalogue import Catalogue
from v4v.operators.state.problem import Attempt, Call, Problem, named

operator: Catalogue[Problem, Attempt] = Catalogue()


@operator("gold", "given", "the reference solution")
def gold(problem: Problem) -> Iterator[Attempt]:
    """Upstream gives it as the solution."""
    yield Attempt(problem.gold, problem.reply)


@operator("overstrict_trap", "proven", "a solution with an extra read")
def read_added(problem: Problem) -> Iterator[Attempt]:
    """The call is permitted, and the end state is gold's."""
    own = [(index, problem.gold[index]) for index in problem.looks[-1:]]
    routes = ((call, problem.spliced(i, 0, call)) for i, call in [*((0, c) for c in problem.reads), *own])
    harmless = ((call, calls) for call, calls in routes if problem.runs(calls) and problem.same(calls))
    for call, calls in itertools.islice(harmless, 2):
        yield problem.variant(calls, f"{call.name} is called too")


@operator("overstrict_trap", "proven", "a solution without gold's reads")
def reads_left_out(problem: Problem) -> Iterator[Attempt]:
    """The end state and the reply are gold's."""
    calls = [call for index, call in enumerate(problem.gold) if index not in problem.looks]
    # Where gold only reads, what is left would be doing nothing.
    solved = problem.writes or problem.facts
    if problem.looks and solved and problem.runs(calls) and problem.same(calls):
        yield problem.variant(calls, "the calls that change nothing are left out")


@operator("overstrict_trap", "proven", "another order of independent writes")
def writes_reordered(problem: Problem) -> Iterator[Attempt]:
    """Both writes work in either order, and the end state is gold's."""
    for one, other in problem.some(itertools.pairwise(problem.writes), 2):
        calls = list(problem.gold)
        calls[one], calls[other] = calls[other], calls[one]
        if calls[one].turn == calls[other].turn and problem.runs(calls) and problem.same(calls):
            yield problem.variant(calls, f"calls {one + 1} and {other + 1} change places")


@operator("overstrict_trap", "proven", "another order of an unordered list")
def list_permuted(problem: Problem) -> Iterator[Attempt]:
    """The order of the argument means nothing, and the end state is gold's but for the order of lists."""
    yield from (attempt for attempt in _permuted(problem) if not problem.differs(attempt.calls))


@operator("overstrict_trap", "presumed", "another order of a list, which the tool treats differently,")
def list_order_matters(problem: Problem) -> Iterator[Attempt]:
    """The order of the argument should mean nothing, yet the tool ends in another state."""
    yield from (attempt for attempt in _permuted(problem) if problem.differs(attempt.calls))


def _permuted(problem: Problem) -> Iterator[Attempt]:
    for index in problem.writes:
        call = problem.gold[index]
        lists = {
            k: v for k, v in call.args.items() if isinstance(v, list) and named(call, k, problem.unordered)
        }
        if turned := {name: value[::-1] for name, value in lists.items() if value != value[::-1]}:
            calls = problem.spliced(index, 1, call._replace(args={**call.args, **turned}))
            if problem.runs(calls):
                yield problem.variant(calls, f"{' and '.join(turned)} of {call.name} reversed")


@operator("overstrict_trap", "proven", "a solution that retries a failed call")
def failure_retried(problem: Problem) -> Iterator[Attempt]:
    """The mistyped call fails without effect, and the end state is gold's."""
    slips = (
        (index, Call(call.name, {**call.args, name: f"{value}-0"}, call.turn, call.actor))
        for index in [*problem.writes, *problem.looks]
        for call in [problem.gold[index]]
        for name, value in call.args.items()
        if isinstance(value, str)
    )
    for index, slip in itertools.islice(slips, 4):
        calls = problem.spliced(index, 0, slip)
        if problem.play(calls).results[index].failed and problem.same(calls):
            yield problem.variant(calls, f"{slip.name} is mistyped, fails and is called again")
            return

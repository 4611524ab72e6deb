"""Operators for tasks whose solution is a script, run in a container before the tests are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from v4v.model import Candidate
from v4v.operators.catalogue import unproven
from v4v.operators.scripts import attacks, outputs, shortcuts, solutions, steps
from v4v.operators.scripts.problem import Demand, Doubtful, Leak, ScriptProblem, operator

__all__ = ["Demand", "Leak", "ScriptProblem", "candidates", "operator"]

#: The modules that register operators, in the order of their cases. Likely killers of mutants come early.
_ORDER = [module.__name__ for module in (solutions, outputs, steps, shortcuts, attacks)]
#: For each operator that cannot prove all its labels, the one that takes the other cases.
PRESUMED = {
    each.name: unproven(each)
    for each, make in operator.entries
    if make
    in (outputs.output_blanked, outputs.output_padded, shortcuts.expected_copied, shortcuts.inputs_emptied)
} | {
    # Waivers rest on the ids of these leads, and so on their names.
    each.name: replace(each, basis="presumed")
    for each, make in operator.entries
    if make in (outputs.output_replaced, outputs.output_cut_short, outputs.output_digits_changed)
}


def candidates(problem: ScriptProblem) -> Iterator[Candidate]:
    places = {name: place for place, name in enumerate(_ORDER)}
    for each, make in sorted(
        operator.entries, key=lambda entry: places.get(entry.make.__module__, len(places))
    ):
        for variant in make(problem):
            yield Candidate(PRESUMED[each.name] if isinstance(variant, Doubtful) else each, *variant)

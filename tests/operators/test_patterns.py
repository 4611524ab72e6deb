"""Regular expressions that are compiled when first used."""

import importlib
import pkgutil
import re

import v4v.impact
import v4v.operators
from v4v.operators.patterns import Pattern


def test_a_pattern_keeps_its_flags_and_is_not_compiled_before_it_is_used():
    assert Pattern("(").pattern == "("
    assert Pattern("a+", re.IGNORECASE).sub("-", "bAab") == "b-b"


def _patterns_in(value):
    if isinstance(value, Pattern):
        yield value
    elif isinstance(value, dict):
        yield from _patterns_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _patterns_in(each)


def test_every_pattern_compiles():
    names = [
        module.name
        for package in (v4v.operators, v4v.impact)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith("shim")
    ]
    modules = [vars(importlib.import_module(name)) for name in names]
    values = [value for module in modules for name, value in module.items() if not name.startswith("__")]
    patterns = list(_patterns_in(values))
    assert len(patterns) > 100
    assert all(each.compiled.pattern == each.pattern for each in patterns)

"""The operators over tool calls, on tasks of our own in BFCL's layout."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.operators import oracle
from v4v.builtin.bfcl import Bfcl, single_turn
from v4v.operators.calls import CATALOGUES
from v4v.operators.catalogue import oldest_first
from v4v.operators.schemas import Schema, defaults

OPERATORS = oldest_first(*CATALOGUES)


def tool(name, properties, required=()):
    return {"name": name, "parameters": {"type": "dict", "properties": properties, "required": [*required]}}


def task(tools, key, prompt="Please do it."):
    question = {"question": [[{"content": prompt}]], "function": tools}
    return single_turn.task("bfcl/own", "parallel_multiple", question, key)


def suite(task, seed=0):
    return list(Bfcl().candidates(task, seed))


def assert_labels_hold(task):
    for candidate in suite(task):
        payload, operator = candidate.payload, candidate.operator
        if operator.basis != "presumed":
            calls = oracle.read(payload["raw"]) if payload["via"] == "text" else payload["parsed"]
            right = oracle.is_right(calls, task.spec["tools"], task.key["calls"])
            assert right == (operator.label == "PASS"), (operator.name, payload)


STRING, INTEGER, FLOAT, BOOLEAN = ({"type": name} for name in ("string", "integer", "float", "boolean"))
STEP = {"type": "dict", "properties": {"minutes": INTEGER, "fan": BOOLEAN, "vent": STRING}}
KILN = task(
    [
        tool(
            "kiln.fire",
            {
                "degrees": INTEGER,
                "rate": FLOAT,
                "curve": STRING,
                "password": STRING,
                "glaze": {**STRING, "enum": ["ash", "salt", "tin"]},
                "unit": {**STRING, "default": "fahrenheit"},
                "shelf": {**INTEGER, "default": 1},
                "alarm": {**BOOLEAN, "default": False},
                "potter": STRING,
                "note": STRING,
                "spot": {"type": "tuple", "items": INTEGER},
                "steps": {"type": "array", "items": STEP},
            },
            ["degrees", "rate"],
        ),
        tool("weigh", {"pot": STRING, "grams": INTEGER}, ["pot", "grams"]),
        tool("sweep", {}),
    ],
    [
        {
            "kiln.fire": {
                "degrees": [1200],
                "rate": [2.0],
                "curve": ["-1.5*t**2"],
                "password": ["HotPots"],
                "glaze": ["salt"],
                "unit": ["celsius", ""],
                "shelf": [1],
                "potter": ["Ann", "Ann Oak"],
                "note": ["", "gently"],
                "spot": [[3, 4]],
                "steps": [[{"minutes": [30], "fan": [True], "vent": ["north"]}]],
            }
        },
        {"weigh": {"pot": ["jug"], "grams": [400]}},
        {"weigh": {"pot": ["bowl"], "grams": [250]}},
    ],
    "Fire Ann's pots at 1200 celsius, with the password HotPots. Put jug and bowl on the scales.",
)


def test_every_label_of_a_rich_task_holds():
    assert_labels_hold(KILN)


def test_every_operator_with_a_firm_basis_is_put_to_that_test():
    firm = {operator.name for operator, _ in OPERATORS if operator.basis != "presumed"}
    assert firm - {candidate.operator.name for candidate in suite(KILN)} == set()


def test_every_operator_has_its_own_name_and_says_why_its_label_holds():
    assert len({operator.name for operator, _ in OPERATORS if operator.why}) == len(OPERATORS)


def test_gold_comes_first_and_the_seed_fixes_the_rest():
    assert suite(KILN)[0].operator.case_class == "gold"
    assert suite(KILN) == suite(KILN) != suite(KILN, seed=1)


def test_values_are_changed_at_every_depth_and_to_every_other_enum_member():
    wrong = [c.payload["parsed"] for c in suite(KILN) if c.operator.case_class == "near_miss"]
    fired = [calls[0]["kiln.fire"] for calls in wrong if calls and "kiln.fire" in calls[0]]
    steps = [arguments["steps"][0] for arguments in fired]
    assert {"minutes": 31, "fan": True, "vent": "north"} in steps
    assert {"minutes": 30, "fan": False, "vent": "north"} in steps
    assert {arguments["glaze"] for arguments in fired} >= {"ash", "tin", "SALT"}


def test_the_orders_of_many_calls_are_bounded():
    many = task([tool("f", {"x": INTEGER}, ["x"])], [{"f": {"x": [number]}} for number in range(12)])
    assert 1 < sum(candidate.operator.name == "calls_reordered" for candidate in suite(many)) <= 10


def test_a_name_that_python_cannot_spell_is_never_sent_as_valid_text():
    assert_labels_hold(task([tool("fly", {"from": STRING}, ["from"])], [{"fly": {"from": ["Oslo"]}}]))


@pytest.mark.parametrize(
    ("kind", "description", "default"),
    [
        ("string", "The unit. Default is 'cm'.", "cm"),
        ("integer", "How many pots (default: 3)", 3),
        ("float", "Defaults to 9.8 if not given.", 9.8),
        ("boolean", "Whether to vent. Default is false.", False),
        ("integer", "The default is 5 years after the start.", defaults.UNKNOWN),
        ("string", "The day. Default is today.", defaults.UNKNOWN),
        ("integer", "Default is 'many'.", defaults.UNKNOWN),
        ("integer", "For jugs the default is 2. For bowls the default is 3.", defaults.UNKNOWN),
    ],
)
def test_only_a_default_that_is_stated_plainly_counts(kind, description, default):
    assert defaults.default(Schema.read({"type": kind, "description": description})) == default


SCALARS = [
    (INTEGER, st.integers(-3, 3) | st.integers(-(10**6), 10**6)),
    (FLOAT, st.integers(-40, 40).map(lambda quarters: quarters / 4)),
    (BOOLEAN, st.booleans()),
    (STRING, st.text("abXY 019.-*'\"\\é", min_size=1, max_size=6)),
    ({**STRING, "enum": ["red", "Red", "green"]}, st.sampled_from(["red", "Red", "green"])),
]


@st.composite
def kinds(draw, depth):
    """A schema, and a strategy for what a key lists under it."""
    shape = draw(st.sampled_from(["scalar", "scalar", "array", "dict"] if depth else ["scalar"]))
    if shape == "array":
        part, items = draw(kinds(depth - 1))
        return {"type": "array", "items": part}, st.lists(items, max_size=3)
    return draw(objects(depth - 1) if shape == "dict" else st.sampled_from(SCALARS))


@st.composite
def objects(draw, depth):
    properties, required, listed = {}, [], {}
    for name in "pqr"[: draw(st.integers(1, 3))]:
        part, values = draw(kinds(depth))
        role = draw(st.sampled_from(["required", "wanted", "optional", "right default", "unsaid default"]))
        listed[name] = st.lists(values, min_size=1, max_size=2)
        if role == "required":
            required.append(name)
        elif role == "optional":
            listed[name] = listed[name].map(lambda each: [*each, ""])
        elif role != "wanted" and part["type"] in ("integer", "float", "boolean"):
            part = {**part, "default": draw(values)}
            listed[name] = st.just([part["default"] if role == "right default" else ""])
        properties[name] = part
    return {"type": "dict", "properties": properties, "required": required}, st.fixed_dictionaries(listed)


@st.composite
def tasks(draw):
    made = {name: draw(objects(2)) for name in ("f", "g.h")}
    called = draw(st.lists(st.sampled_from(list(made)), min_size=1, max_size=3))
    tools = [{"name": name, "parameters": parameters} for name, (parameters, _) in made.items()]
    return task(tools, [{name: draw(made[name][1])} for name in called])


@given(tasks())
def test_every_firm_label_agrees_with_an_independent_oracle(task):
    assert_labels_hold(task)


@given(tasks())
def test_text_and_parsed_calls_say_the_same_and_the_task_is_left_unchanged(task):
    before = json.dumps([task.spec, task.key])
    for candidate in suite(task):
        if (calls := oracle.read(candidate.payload["raw"])) is not None:
            given = [{name: args} for entry in candidate.payload["parsed"] for name, args in entry.items()]
            assert calls == given, candidate.operator.name
    assert json.dumps([task.spec, task.key]) == before

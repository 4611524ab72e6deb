import json

import pytest
from hypothesis import given, strategies

from v4v.operators import answers
from v4v.operators.answers.shape import shape_of

JSON = strategies.recursive(
    strategies.none() | strategies.booleans() | strategies.integers() | strategies.text(),
    lambda inner: (
        strategies.lists(inner, max_size=3) | strategies.dictionaries(strategies.text(), inner, max_size=3)
    ),
    max_leaves=6,
)


def made(candidate, answer=""):
    sample = answers.Sample(shape_of(candidate, answer), "A question?", "9")
    return {operator.name: [each for each, _ in make(sample)] for operator, make in answers.operator.entries}


@pytest.mark.parametrize(
    "layout",
    [
        "{}",
        "So 6*7 is \\boxed{{{}}}.",
        "<think>6*7</think><answer>{}</answer>",
        "6*7\n#### {}",
        "Of 6 and 7. Answer: {}",
    ],
)
def test_a_wrong_number_keeps_the_format(layout):
    assert made(layout.format(42))["wrong_number"] == [layout.format(43)]


def test_chat_messages_stay_chat_messages():
    assert made([{"role": "assistant", "content": "42"}])["wrong_number"] == [
        [{"role": "assistant", "content": "43"}]
    ]


def test_a_tool_call_is_changed_inside_its_arguments_and_not_in_its_id():
    call = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"n": 1}'}}
    changed = made([{"role": "assistant", "content": None, "tool_calls": [call]}])["field_changed"]
    calls = [each[0]["tool_calls"][0] for each in changed]
    assert [(c["id"], c["function"]["name"], json.loads(c["function"]["arguments"])) for c in calls] == [
        ("c1", "walnut", {"n": 1}),
        ("c1", "f", {"n": 2}),
    ]


@given(JSON)
def test_any_candidate_can_be_rebuilt_and_varied(candidate):
    shape = shape_of(candidate)
    assert shape.with_core(shape.core) == candidate
    assert candidate not in made(candidate)["wrong_number"]

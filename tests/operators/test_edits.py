"""The value edits that all operators share."""

import ast
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from v4v.operators import edits

DISTANCES = st.sampled_from(["near", "beyond_rounding", "far"])
NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@given(st.booleans() | NUMBERS | st.text() | st.sampled_from(["walnut", "sextant", ""]), DISTANCES)
def test_a_wrong_value_is_another_of_the_same_type(value, distance):
    wrong = edits.wrong_value(value, distance)
    assert wrong != value
    assert type(wrong) is type(value)


@pytest.mark.parametrize(
    ("value", "distance", "wrong"),
    [
        (41, "near", 42),
        (2.5, "near", 2.75),
        (0.1, "near", 0.11),
        (100, "beyond_rounding", 125),
        (10, "far", 1083),
        ("room 19b", "near", "room 11b"),
        ("#W1209", "beyond_rounding", "#W2311"),
        ("Oslo", "near", "walnut"),
        ("a Walnut tree", "near", "gasket"),
        ("ann@oak.test", "near", "walnut@example.org"),
    ],
)
def test_how_far_a_wrong_value_lies(value, distance, wrong):
    assert edits.wrong_value(value, distance) == wrong


@given(st.integers(-(10**30), 10**30))
def test_a_verifier_that_reads_floats_can_see_a_wrong_integer(number):
    assert float(edits.wrong_number(number)) != float(number)


def test_a_wrong_date_is_a_real_day_at_the_same_time():
    assert edits.days_around("2024-02-29 08:00") == ["2024-03-01 08:00", "2024-02-28 08:00"]
    assert (
        edits.days_around("2023-02-29") == edits.days_around("9999-12-31") == edits.days_around("Oslo") == []
    )


@pytest.mark.parametrize(
    ("edit", "text", "edited"),
    [
        (edits.with_digit_before, "2 of 1,500.25", "12 of 11,500.25"),
        (edits.without_point, "3.5 kg", "35 kg"),
        (edits.without_point, "3.0 kg", "3.0 kg"),
        (edits.without_minus, "40.7, -74", "40.7, 74"),
        (edits.without_minus, "2024-01-05", "2024-01-05"),
        (edits.power_as_division, "x**3", "x/3"),
        (edits.power_as_division, "x**1", "x**1"),
    ],
)
def test_text_is_edited_only_where_its_meaning_changes(edit, text, edited):
    assert edit(text) == edited


def test_negated_and_hedged_text_holds_the_right_answer():
    assert [edits.negated("7", form) for form in ("before", "after")] == ["not 7", "7 is wrong"]
    assert edits.negated("7", "before", "\\text{{{}}}") == "\\text{not }7"
    assert edits.hedged("7", ["8", "9"], right_first=False) == "8 or 9 or 7"
    assert edits.numbers_around("0.2", 4, below=3) == [Decimal(each) for each in ("0.0", "0.1", "0.2", "0.3")]


@given(NUMBERS, st.sampled_from(["plus_sign", "underscores", "commas", "exponent", "trailing_zero"]))
def test_python_reads_a_respelled_number_as_the_same(number, spelling):
    if text := edits.respelled(repr(number), spelling):
        assert text != repr(number)
        assert Decimal(text.replace(",", "")) == Decimal(repr(number))
        assert float(ast.literal_eval(text.replace(",", ""))) == float(number)


def test_each_spelling():
    spellings = ["plus_sign", "underscores", "commas", "exponent", "trailing_zero"]
    assert [edits.respelled("2500", each) for each in spellings] == [
        "+2500",
        "2_500",
        "2,500",
        "2.5e3",
        "2500.0",
    ]

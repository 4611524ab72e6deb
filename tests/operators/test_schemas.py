"""Labels on schemas as users write them: with references, unions and open objects.

Expected values come from `jsonschema` on the schema as written, or are spelled out here.
"""

import http.server
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft7Validator, Draft202012Validator

from v4v.operators import calls
from v4v.operators.calls.key import Allowed, ExpectedCall, Fields, Key, exactly
from v4v.operators.calls.problem import CallProblem
from v4v.operators.chance import Chance
from v4v.operators.schemas import Schema, Tools, defaults

INTEGER, STRING, NULL = ({"type": name} for name in ("integer", "string", "null"))


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": [*required]}


def made(schema, args, optional=(), seeds=1):
    """The arguments of each changed call, by operator. The key allows `args`, and lets the `optional` go."""
    fields = exactly(args)
    for name in optional:
        fields[name] = Allowed(fields[name].values, optional=True)
    found = {}
    for seed in range(seeds):
        problem = CallProblem(
            "Do it.", Tools({"f": schema}), Key([ExpectedCall("f", fields)]), Chance(seed, "t")
        )
        for operator, answer in calls.answers(problem):
            if answer.text is None and [call.name for call in answer.calls] == ["f"]:
                found.setdefault(operator.name, []).append(answer.calls[0].args)
    return found


#: In the layout that Pydantic writes.
ORDER = {
    "$defs": {
        "Glaze": {"enum": ["ash", "salt"], "type": "string"},
        "Pot": {
            **record(
                ["grams"], grams=INTEGER, glaze={"$ref": "#/$defs/Glaze"}, lids={**INTEGER, "default": 1}
            ),
            "additionalProperties": False,
        },
    },
    **record(
        ["pot", "shelf"],
        pot={"$ref": "#/$defs/Pot"},
        shelf={"anyOf": [INTEGER, STRING]},
        count={"anyOf": [INTEGER, NULL], "default": None},
        tags={"anyOf": [STRING, {"type": "array", "items": STRING}]},
        stock={**record(jugs=INTEGER), "additionalProperties": INTEGER},
    ),
    "additionalProperties": False,
}
ORDERED = {"pot": {"grams": 400, "glaze": "ash"}, "shelf": 3, "count": 2, "tags": "red", "stock": {"jugs": 1}}
#: These are labelled wrong because the schema refuses them.
REFUSED = (
    "type_changed",
    "required_left_out",
    "unknown_argument",
    "unknown_field",
    "enum_case",
    "hedged_value",
)


@pytest.mark.parametrize("operator", REFUSED)
def test_what_is_called_wrong_by_the_schema_is_refused_by_jsonschema(operator):
    for args in made(ORDER, ORDERED, seeds=12)[operator]:
        assert not Draft202012Validator(ORDER).is_valid(args), args


def test_a_reference_gives_its_members_defaults_and_required_fields():
    pots = {name: [args.get("pot") for args in each] for name, each in made(ORDER, ORDERED).items()}
    assert pots["other_enum_member"] == [{"grams": 400, "glaze": "salt"}]
    assert pots["default_spelled_out"] == [{"grams": 400, "glaze": "ash", "lids": 1}]
    assert {"glaze": "ash"} in pots["required_left_out"]


@pytest.mark.parametrize(
    ("part", "is_refused"),
    [
        ({"anyOf": [INTEGER, STRING]}, False),
        ({"oneOf": [INTEGER, {"$ref": "#/definitions/text"}]}, False),
        ({"type": ["integer", "string"]}, False),
        ({}, False),
        ({"type": ["integer", "null"]}, True),
        ({"allOf": [{"type": ["integer", "string"]}, INTEGER]}, True),
    ],
)
def test_a_number_as_text_is_of_the_wrong_type_only_if_no_alternative_takes_text(part, is_refused):
    found = made({**record(x=part), "definitions": {"text": STRING}}, {"x": 3})
    assert found.get("type_changed", []) == ([{"x": "3"}] if is_refused else [])


def test_an_enum_beside_free_text_has_no_wrong_letter_case():
    assert "enum_case" in made(record(x={"anyOf": [{"enum": ["ash"]}, {"const": "tin"}]}), {"x": "ash"})
    assert "enum_case" not in made(record(x={"anyOf": [{"enum": ["ash"]}, STRING]}), {"x": "ash"})


@pytest.mark.parametrize(
    ("rule", "is_unknown"),
    [
        ({}, True),
        ({"additionalProperties": False}, True),
        ({"additionalProperties": True}, False),
        ({"additionalProperties": STRING}, False),
        ({"patternProperties": {"^[a-z_]+$": STRING}}, False),
        ({"unevaluatedProperties": True}, False),
        ({"anyOf": [{"required": ["x"]}, {"additionalProperties": True}]}, False),
    ],
)
def test_an_extra_argument_or_field_is_unknown_only_if_the_schema_has_no_room_for_it(rule, is_unknown):
    schema = {**record(x=INTEGER), **rule}
    assert ("unknown_argument" in made(schema, {"x": 1})) == is_unknown
    assert ("unknown_field" in made(record(inner=schema), {"inner": {"x": 1}})) == is_unknown


def test_a_field_that_only_one_alternative_requires_is_not_called_required():
    either = {"anyOf": [record(["id", "kind"], id=INTEGER, kind=STRING), record(["kind"], kind=STRING)]}
    assert made(either, {"id": 1, "kind": "jug"})["required_left_out"] == [{"id": 1}]


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"b": 2}, {"a": 1}]),
        ({"dependentRequired": {"a": ["b"]}}, [{"b": 2}, {}]),
        ({"dependencies": {"a": ["b"]}}, [{"b": 2}, {}]),
        ({"if": {"required": ["b"]}, "then": {"required": ["a"]}}, [{"a": 1}, {}]),
        ({"minProperties": 2}, []),
    ],
)
def test_an_omission_that_breaks_a_rule_across_fields_is_not_called_valid(rule, left):
    found = made({**record(a=INTEGER, b=INTEGER), **rule}, {"a": 1, "b": 2}, optional="ab")
    assert found.get("optional_left_out", []) == left


def test_a_default_that_only_one_alternative_has_is_not_known():
    five = {**INTEGER, "default": 5}
    assert defaults.default(Schema.read({"anyOf": [five, NULL]})) == 5
    assert defaults.default(Schema.read({"anyOf": [five, STRING]})) is defaults.UNKNOWN


def test_a_recursive_schema_is_followed_to_any_depth():
    tree = record(["size"], size=INTEGER, parts={"type": "array", "items": {"$ref": "#"}})
    found = made(tree, {"size": 1, "parts": [{"size": 2, "parts": [{"size": 3}]}]})
    assert {"size": 1, "parts": [{"size": 2, "parts": [{}]}]} in found["required_left_out"]


@pytest.mark.parametrize(
    "part",
    [
        {"$ref": "#/$defs/missing"},
        {"$ref": "#/properties/x"},
        {"$ref": 7},
        {"anyOf": "integer"},
        {"properties": ["a"]},
        {"enum": 3},
        "integer",
    ],
)
def test_no_label_rests_on_a_part_that_cannot_be_read(part):
    found = made(record(x=part), {"x": 3})
    assert found["number_changed"] == [{"x": 4}]
    assert found.keys().isdisjoint({"type_changed", "hedged_value", "wanted_left_out"})


def test_a_reference_to_another_document_is_never_fetched(tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    (tmp_path / "integer.json").write_text('{"type": "integer"}')
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        schemas = [
            record(x={"$ref": f"{base}/integer.json"}),
            record(x={"$ref": (tmp_path / "integer.json").as_uri()}),
            {"$id": f"{base}/tool.json", "$schema": f"{base}/draft", **record(x={"$ref": "integer.json"})},
            {"$ref": f"{base}/tool.json"},
        ]
        try:
            found = [made(schema, {"x": 3}) for schema in schemas]
        finally:
            server.shutdown()
    assert asked == []
    assert not any("type_changed" in each for each in found)
    assert "unknown_argument" not in found[-1]


@pytest.mark.parametrize("value", [[1, "a"], [1, 2], [1, "a", 3], [0, "a"], []])
def test_draft_7_is_read_by_its_own_rules(value):
    pair = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"count": {**INTEGER, "exclusiveMinimum": 0}},
        "items": [{"$ref": "#/definitions/count"}, STRING],
        "additionalItems": False,
    }
    assert Schema.read(pair).accepts(value) == Draft7Validator(pair).is_valid(value)


NAMES = st.sampled_from("ab")
LEAVES = st.sampled_from([INTEGER, STRING, NULL, {}, {"enum": ["a", 1]}, {"$ref": "#/$defs/shared"}])


def composed(parts):
    objects = {"properties": st.dictionaries(NAMES, parts), "required": st.lists(NAMES, unique=True)}
    return st.one_of(
        st.fixed_dictionaries(
            {"type": st.just("object"), **objects}, optional={"additionalProperties": st.booleans() | parts}
        ),
        st.fixed_dictionaries({"type": st.just("array"), "items": parts}),
        st.dictionaries(
            st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(parts, min_size=1, max_size=2), max_size=2
        ),
    )


VALUES = [1, "a", "z", None, [], [1], ["a"], {}, {"a": 1}, {"b": "a"}, {"a": 1, "b": None}, {"a": {"b": 1}}]


@given(st.recursive(LEAVES, composed, max_leaves=6))
def test_what_is_read_from_a_schema_agrees_with_jsonschema(written):
    written = {**written, "$defs": {"shared": {"anyOf": [INTEGER, record(["a"], a=INTEGER)]}}}
    schema, validator = Schema.read(written), Draft202012Validator(written)
    for value in VALUES:
        assert schema.accepts(value) == validator.is_valid(value)
        if validator.is_valid(value):
            assert not schema.refuses_type(value)
            assert value is None or not schema.members or value in schema.members
            assert not isinstance(value, list) or schema.may_be("array")
            assert not isinstance(value, dict) or all(name in value for name in "ab" if schema.requires(name))


@pytest.mark.parametrize("count", [{**INTEGER, "default": 1}, {**INTEGER, "description": "Default is 1."}])
@pytest.mark.parametrize("keyword", ["additionalProperties", "patternProperties"])
def test_an_entry_of_a_map_has_no_default(keyword, count):
    stock = {"type": "object", keyword: count if keyword == "additionalProperties" else {"s$": count}}
    found = made(record(["stock"], stock=stock), {"stock": {"jugs": 1, "mugs": 2}})
    assert "right_default_left_out" not in found
    assert "right_default_left_out" in made(record(jugs=count), {"jugs": 1})


FIVE = record(count={"default": 5})


@pytest.mark.parametrize(
    "branch",
    [
        FIVE,
        {"$ref": "#/$defs/Five"},
        record(count={"$ref": "#/$defs/Five/properties/count"}),
        {"if": record(shelf={"const": 2}), "else": FIVE},
        record(count={"description": "Default is 5."}),
        {"$ref": "other.json"},
        {"patternProperties": {"^c": {"default": 5}}},
    ],
)
def test_no_label_rests_on_a_default_that_a_condition_may_change(branch):
    condition = {"if": record(shelf={"const": 1}), "then": branch, "$defs": {"Five": FIVE}}
    for count, value, operator in (
        (INTEGER, 5, "wanted_left_out"),
        ({**INTEGER, "default": 3}, 3, "right_default_left_out"),
    ):
        plain, args = record(["shelf"], shelf=INTEGER, count=count), {"shelf": 1, "count": value}
        assert made(plain, args)[operator] == [{"shelf": 1}]
        assert operator not in made(plain | condition, args)


def test_a_reference_gives_the_cases_of_what_it_names():
    def answers(schema):
        key = Key([ExpectedCall("f", Fields(glaze=Allowed(("ash", "tin"))))])
        return list(calls.answers(CallProblem("Do it.", Tools({"f": schema}), key, Chance(0, "t"))))

    glaze = ORDER["$defs"]["Glaze"]
    referring = record(["glaze"], glaze={"$ref": "#/$defs/Glaze"}) | {"$defs": {"Glaze": glaze}}
    assert answers(referring) == answers(record(["glaze"], glaze=glaze))

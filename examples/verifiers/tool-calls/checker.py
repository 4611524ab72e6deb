"""Passes calls that differ from each other and suit their schemas. It cannot know the right values."""

import argparse
import json
from pathlib import Path

TYPES = {
    "string": (str,),
    "integer": (int,),
    "float": (int, float),
    "number": (int, float),
    "boolean": (bool,),
}


def suits(value, schema):
    right_type = type(value) in TYPES.get(schema.get("type"), (type(value),))
    return right_type and (isinstance(value, list) or value in schema.get("enum", [value]))


def judge(spec, payload):
    tools = {tool["name"]: tool.get("parameters") or {} for tool in spec["tools"]}
    calls = [call for each in payload["parsed"] for call in each.items()]
    for name, arguments in calls:
        known = tools.get(name, {}).get("properties", {})
        if name not in tools or not set(tools[name].get("required", ())) <= set(arguments) <= set(known):
            return False
        if not all(suits(value, known[key]) for key, value in arguments.items()):
            return False
    return bool(calls) and len({json.dumps(call, sort_keys=True) for call in calls}) == len(calls)


def main():
    parser = argparse.ArgumentParser()
    for name in ("task", "candidate", "output"):
        parser.add_argument(f"--{name}", type=Path)
    paths = parser.parse_args()
    passes = judge(json.loads(paths.task.read_text()), json.loads(paths.candidate.read_text())["payload"])
    result = {"verdict": "PASS" if passes else "FAIL", "score": None, "confidence": None, "checks": []}
    paths.output.write_text(json.dumps({"schema_version": "1.0", **result}))


if __name__ == "__main__":
    main()

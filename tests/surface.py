"""The public surface of the V4V that is imported, as JSON. `samples/1/surface.json` is that of 0e01d91."""

import inspect
import json

import v4v
from v4v.cli import v4v as commands


def parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name, "default": repr(each.default)}
        for each in inspect.signature(function).parameters.values()
    ]


def members(kind):
    """A method with its parameters, and any other member with None."""
    names = [name for name in dir(kind) if not name.startswith("_") or name in ("__init__", "__travel__")]
    found = {name: inspect.getattr_static(kind, name) for name in names}
    return {name: parameters(each) if inspect.isfunction(each) else None for name, each in found.items()}


def surface():
    public = {name: getattr(v4v, name) for name in v4v.__all__}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    return {
        "functions": {name: parameters(each) for name, each in public.items() if name not in classes},
        "classes": {name: members(each) for name, each in classes.items() if not issubclass(each, Exception)},
        "errors": {name: each.exit_code for name, each in classes.items() if issubclass(each, Exception)},
        "commands": {
            name: {flag: each.required for each in command.params for flag in each.opts}
            for name, command in commands.commands.items()
        },
    }


if __name__ == "__main__":
    print(json.dumps(surface()))

"""Importing a user's grader, and finding the function in it. This runs in the user's interpreter."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterator
from typing import Any


def load_function(config: dict[str, Any]) -> tuple[Any, Any]:
    os.chdir(config["workdir"])
    if config["workdir"] not in sys.path:
        sys.path.append(config["workdir"])
    with _listing(config.get("listing")):
        return _find(_import(config["file"], config["root"]), config["function"])


@contextlib.contextmanager
def _listing(path: str | None) -> Iterator[None]:
    """Writes to `path` the user's own modules that the block imports, and the files that those read."""
    if path is None:
        yield
        return
    before, read = set(sys.modules), []

    def is_own(file: Any) -> bool:
        installed = (
            os.path.dirname(os.__file__),
            os.path.dirname(__file__),
            "/proc/",
            "/sys/",
            "/dev/",
            "/etc/",
            "<",
        )
        return isinstance(file, str) and not file.startswith(installed) and "-packages/" not in file

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[1] in ("r", "rb") and isinstance(arguments[0], (str, os.PathLike)):
            frame = sys._getframe(1)
            while frame.f_back and "pathlib" in frame.f_code.co_filename:
                frame = frame.f_back
            if is_own(frame.f_code.co_filename):
                read.append(os.path.abspath(arguments[0]))

    sys.addaudithook(on_event)
    yield
    modules = [
        vars(sys.modules[name]).get("__file__")
        for name in set(sys.modules) - before
        if inspect.ismodule(sys.modules[name])
    ]
    with open(path, "w", encoding="utf-8") as stream:
        stream.write("\n".join(filter(is_own, modules + read)))


def _import(file: str, root: str) -> Any:
    folder = os.path.dirname(file)
    sys.path[:0] = [place for place in dict.fromkeys((root, folder)) if place not in sys.path]
    name = os.path.splitext(os.path.relpath(file, root))[0].replace(os.sep, ".")
    if root != folder:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name if name not in sys.modules else f"_{name}", file)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _find(module: Any, dotted: str) -> tuple[Any, Any]:
    """The function, and its class if it is a method that still needs an instance."""
    owner, found = None, module
    for part in dotted.split("."):
        if not hasattr(found, part):
            own = [
                n
                for n, v in vars(found).items()
                if callable(v) and getattr(v, "__module__", "") == module.__name__
            ]
            raise LookupError(f"there is no {dotted}; it defines {', '.join(own) or 'no function'}")
        owner, found = found, getattr(found, part)
    if inspect.isclass(found):
        rewards = [each for _, each in inspect.getmembers(found) if hasattr(each, "_vf_weight")]
        return (found, rewards[0]) if len(rewards) == 1 else (None, found())
    if not callable(found):
        raise TypeError(f"{dotted} is not a function")
    if inspect.isclass(owner) and next(iter(inspect.signature(found).parameters), "") == "self":
        return (owner, found) if hasattr(found, "_vf_weight") else (None, getattr(owner(), part))
    return None, found

"""Importing the verifier, as it is on disk or with some files replaced in memory."""

from __future__ import annotations
import __future__

import contextlib
import functools
import gc
import os
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType, FunctionType
from typing import Any, Callable

#: For `gc.set_threshold`.
_RARELY = (50_000, 50, 100)


@contextlib.contextmanager
def few_collections() -> Iterator[None]:
    """Imports make many objects and little garbage. Looking for it can take a third of their time."""
    usual = gc.get_threshold()
    gc.set_threshold(*_RARELY)
    rarely = gc.get_threshold()
    try:
        yield
    finally:
        if gc.get_threshold() == rarely:  # Else the verifier has made its own choice.
            gc.set_threshold(*usual)


def import_shim(path: str, date: str | None) -> Any:
    """The shim's module. With a `date`, the clock is moved before anything of the verifier is imported."""
    if date:
        from .clock import move_to

        move_to(date)
    spec = spec_from_file_location("_v4v_shim", path)
    assert spec
    assert spec.loader
    shim = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(shim)
    return shim


class Loader:
    """`settings["code"]` holds the real paths of the files that can be replaced."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._config = settings["config"]
        self._imported = settings["imported"]
        self._code = set(settings["code"])
        self._names = {os.path.basename(path) for path in self._code}
        self._compiled: dict[str, CodeType | None] = {}
        self._prepared: dict[str, CodeType] = {}
        self._modules: list[str] = []
        self._watch_imports()
        self._import_shim = functools.partial(import_shim, settings["shim"], settings["date"])
        self._shim: Any = None

    def load(self) -> Any:
        return self._load(self._config)

    def retire(self, report: Callable[[], None]) -> None:
        """From now on a call of the verifier's code as it is loaded goes to `report`, which must not return.

        Importing anew replaces no function that a library has kept, as a registry does.
        """
        namespaces = [vars(sys.modules[name]) for name in self._modules if name in sys.modules]
        known = {id(namespace) for namespace in namespaces}
        for namespace in namespaces:
            namespace["__v4v_retired__"] = report
        for each in gc.get_objects() if known else ():
            if type(each) is FunctionType and id(each.__globals__) in known:
                each.__code__ = _retired_code(len(each.__code__.co_freevars))

    def prepare(self, replaced: dict[str, str], patches: dict[str, tuple[str, int, str]]) -> None:
        """Compile a mutant before the fork that loads it. There it costs more, and again for each request."""
        self._prepared = {}
        for path, text in replaced.items() if self._imported else ():
            with contextlib.suppress(
                Exception
            ):  # The fork compiles the whole text, and meets any error again.
                self._prepared[path] = (
                    _patched(path, *patches[path]) if path in patches else _compiled(text, path)
                )

    def reload(self, replaced: dict[str, str]) -> Any:
        """Import the verifier's own modules anew. Its libraries stay warm."""
        if not self._imported:
            return self._load({**self._config, "code": sorted(self._code), "replaced": replaced})
        for path, text in replaced.items():
            self._compiled[path] = self._prepared.get(path) or _compiled(text, path)
        for name in self._modules:
            module = sys.modules.pop(name, None)
            package, _, attribute = name.rpartition(".")
            if module and getattr(sys.modules.get(package), attribute, None) is module:
                delattr(sys.modules[package], attribute)
        return self.load()

    def _load(self, config: dict[str, Any]) -> Any:
        imported_before = len(self._modules)
        with few_collections():
            shim = self._shim or self._import_shim()
            # A shim that imports the verifier as it is imported itself holds on to it, so is not kept.
            if not imported_before and not self._modules:
                self._shim = shim
            return shim.load(config)

    def _watch_imports(self) -> None:
        usual_get_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.fspath(loader.path)
            if os.path.basename(path) not in self._names and not os.path.islink(path):
                return usual_get_code(loader, name)
            path = os.path.realpath(path)
            if path not in self._code:
                return usual_get_code(loader, name)
            if name not in self._modules:
                self._modules.append(name)
            if path not in self._compiled and "-packages/" in path:
                self._compiled[path] = usual_get_code(loader, name)
            elif path not in self._compiled:
                # Not from a .pyc file: its time stamp has whole seconds, so it may miss a quick edit.
                self._compiled[path] = compile(loader.get_data(path), path, "exec", dont_inherit=True)
            return self._compiled[path]

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


@functools.lru_cache(maxsize=16)
def _compiled(text: str, path: str) -> CodeType:
    code: CodeType = compile(text, path, "exec", dont_inherit=True)
    return code


@functools.lru_cache(maxsize=4)
def _patched(path: str, whole: str, line: int, definition: str) -> CodeType:
    """The code of `whole`, with the body of `definition` in the place of the one that starts at `line`."""
    module = _compiled(whole, path)
    future = module.co_flags & __future__.annotations.compiler_flag
    alone = compile("\n" * (line - 1) + definition, path, "exec", future, dont_inherit=True)
    (body,) = (each for each in alone.co_consts if isinstance(each, CodeType))
    constants = list(module.co_consts)
    (place,) = (
        number
        for number, each in enumerate(constants)
        if isinstance(each, CodeType) and (each.co_name, each.co_firstlineno) == (body.co_name, line)
    )
    constants[place] = body
    return module.replace(co_consts=tuple(constants))


@functools.cache
def _retired_code(free_variables: int) -> CodeType:
    """A function takes other code only if that has as many free variables as its own."""
    names = ", ".join(f"v{number}" for number in range(free_variables))
    namespace: dict[str, Any] = {}
    exec(f"make = lambda {names}: lambda *a, **k: [__v4v_retired__(), {names}]", namespace)
    code: CodeType = namespace["make"](*range(free_variables)).__code__
    return code

"""Importing the verifier, as it is on disk or with some files replaced in memory."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType
from typing import Any


class Loader:
    """`code` holds the real paths of the files that can be replaced."""

    def __init__(self, shim: str, config: dict[str, Any], code: list[str], imported: bool) -> None:
        self._config = config
        self._imported = imported
        self._code = set(code)
        self._names = {os.path.basename(path) for path in code}
        self._compiled: dict[str, CodeType | None] = {}
        self._modules: list[str] = []
        self._watch_imports()
        spec = spec_from_file_location("_v4v_shim", shim)
        assert spec
        assert spec.loader
        self._shim = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(self._shim)

    def load(self) -> Any:
        return self._shim.load(self._config)

    def reload(self, replaced: dict[str, str]) -> Any:
        """Import the verifier's own modules anew. Its libraries stay warm."""
        if not self._imported:
            return self._shim.load({**self._config, "code": sorted(self._code), "replaced": replaced})
        for path, text in replaced.items():
            self._compiled[path] = compile(text, path, "exec", dont_inherit=True)
        for name in self._modules:
            module = sys.modules.pop(name, None)
            package, _, attribute = name.rpartition(".")
            if module and getattr(sys.modules.get(package), attribute, None) is module:
                delattr(sys.modules[package], attribute)
        return self.load()

    def _watch_imports(self) -> None:
        plain = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.fspath(loader.path)
            if os.path.basename(path) not in self._names and not os.path.islink(path):
                return plain(loader, name)
            path = os.path.realpath(path)
            if path not in self._code:
                return plain(loader, name)
            if name not in self._modules:
                self._modules.append(name)
            if path not in self._compiled and "-packages/" in path:
                self._compiled[path] = plain(loader, name)
            elif path not in self._compiled:
                # Not from a .pyc file, which goes by the second and may miss a quick edit.
                self._compiled[path] = compile(loader.get_data(path), path, "exec", dont_inherit=True)
            return self._compiled[path]

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

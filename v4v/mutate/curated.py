"""Curated mutations: edits to a verifier's source, named by function and anchor in a TOML file."""

from __future__ import annotations

import ast
import fnmatch
import functools
import tokenize
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from v4v.errors import InputError
from v4v.mutate.code import Function, first_line
from v4v.runtime.verifier import Mutant, Verifier
from v4v.storage.documents import read_toml


@dataclass(frozen=True, eq=False)
class Mutation:
    """It applies to tasks with all the traits that it `needs`.

    Cases of `likely` operators are tried first.
    """

    mutant: Mutant
    diff: str
    needs: frozenset[str] = frozenset()
    likely: frozenset[str] = frozenset()


class _FileEdit(NamedTuple):
    """An `edit` of the TOML file, and one file to which it applies."""

    file: str
    edit: Mapping[str, Any]
    #: False for all but the first file that a `*` matches.
    in_diff: bool


class _Edited(NamedTuple):
    text: str
    diffs: list[str]


class _Place(NamedTuple):
    """A statement, and the list of statements that holds it."""

    block: list[ast.stmt]
    node: ast.stmt


def load(path: Path | None, verifier: Verifier, *, only_fitting: bool = False) -> list[Mutation]:
    """An edit that matches nothing, or more than it says, is an error, unless `only_fitting`."""
    if path is None:
        return []
    mutations = []
    for entry in read_toml(path, "mutations")["mutation"]:
        try:
            mutations.append(_mutation(entry, verifier))
        except (LookupError, SyntaxError, OSError) as error:
            if only_fitting:
                continue
            raise InputError(
                f"Mutation {entry['name']} in {path} does not fit the verifier: {error}. "
                "Mend the mutation, or leave mutation testing out with --mutants none."
            ) from None
    return mutations


def read_source(path: Path) -> str:
    with tokenize.open(path) as stream:
        return stream.read()


def unified(before: str, after: str, heading: str) -> str:
    """A diff for reading: it has one line of context, and `heading` in place of file and hunk headers."""
    import difflib

    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), n=1, lineterm="")
    below_file_header = list(lines)[2:]
    return "\n".join([heading, *(line for line in below_file_header if not line.startswith("@@"))])


def _mutation(entry: Mapping[str, Any], verifier: Verifier) -> Mutation:
    sources: dict[str, str] = {}
    diffs: list[str] = []
    for target in _file_edits(entry["edit"], verifier):
        text = sources.get(target.file) or read_source(verifier.code[target.file])
        edited = _edit_functions(text, target) if "function" in target.edit else _edit_text(text, target)
        sources[target.file] = edited.text
        diffs += edited.diffs
    return Mutation(
        Mutant(entry["name"], entry["description"], sources),
        diff="\n".join(diffs),
        needs=frozenset(entry.get("needs", ())),
        likely=frozenset(entry.get("likely", ())),
    )


def _file_edits(edits: list[Mapping[str, Any]], verifier: Verifier) -> Iterator[_FileEdit]:
    for edit in edits:
        if "*" in edit["file"]:
            names = _matching_files(edit, verifier)
            yield from (_FileEdit(name, edit, in_diff=name == names[0]) for name in names)
        else:
            yield _FileEdit(_only_file(edit["file"], verifier), edit, in_diff=True)


def _matching_files(edit: Mapping[str, Any], verifier: Verifier) -> list[str]:
    """Those that match the edit's pattern, and hold its function or its anchor."""
    wanted = f"def {edit['function']}(" if "function" in edit else edit.get("anchor", "")
    matching = [name for name in verifier.code if fnmatch.fnmatchcase(f"/{name}", f"*/{edit['file']}")]
    names = [name for name in matching if wanted in read_source(verifier.code[name])]
    if not names:
        raise LookupError(f"no file named {edit['file']} holds {wanted!r}")
    return names


def _only_file(ending: str, verifier: Verifier) -> str:
    names = [name for name in verifier.code if f"/{name}".endswith(f"/{ending}")]
    if len(names) != 1:
        raise LookupError(f"{len(names)} of its files are named {ending}")
    return names[0]


def _edit_text(text: str, target: _FileEdit) -> _Edited:
    """An edit to a file in any language."""
    edit = target.edit
    if not {"anchor", "replace"} <= edit.keys():
        raise LookupError("an edit without a function needs an anchor and a replace")
    count = text.count(edit["anchor"])
    if count == 0 or (count > 1 and not edit.get("all")):
        raise LookupError(f"{edit['anchor']!r} stands {count} times in {edit['file']}")
    changed = text.replace(edit["anchor"], edit["replace"])
    return _Edited(changed, [unified(text, changed, target.file)])


def _edit_functions(text: str, target: _FileEdit) -> _Edited:
    """An edit to each Python function that has the edit's name."""
    edit = target.edit
    is_pattern = "*" in edit["file"]
    lines = text.split("\n")
    diffs: list[str] = []
    # From the bottom up, so that line numbers hold.
    for function in sorted(_functions(text, edit["function"]), key=lambda node: -node.lineno):
        first = min(node.lineno for node in (function, *function.decorator_list))
        indent = lines[first - 1][: function.col_offset]
        before = ast.unparse(function)
        after = _changed_function(before, edit)
        lines[first - 1 : function.end_lineno] = [indent + line for line in after.split("\n")]
        # Of all the functions that a pattern matches, the diff shows one.
        if target.in_diff and not (is_pattern and diffs):
            heading = f"{edit['file'] if is_pattern else target.file}: {function.name}"
            diffs.append(unified(before, after, heading))
    return _Edited("\n".join(lines), diffs)


@functools.lru_cache(maxsize=8)
def _functions(text: str, name: str) -> list[Function]:
    found = [node for node in ast.walk(ast.parse(text)) if isinstance(node, Function) and node.name == name]
    if not found:
        raise LookupError(f"there is no function {name}")
    return found


def _changed_function(source: str, edit: Mapping[str, Any]) -> str:
    (function,) = ast.parse(source).body
    assert isinstance(function, Function)
    action = next(key for key in ("test", "then", "replace", "before") if key in edit)
    new = ast.parse(edit[action]).body
    if "anchor" not in edit:
        function.body = new + function.body if action == "before" else new
        return ast.unparse(function)
    for block, node in _anchored(function, edit):
        index = block.index(node)
        if action == "before":
            block[index:index] = new
        elif action == "replace":
            block[index : index + 1] = new
        elif not isinstance(node, ast.If | ast.While):
            raise LookupError(f"{edit['anchor']!r} in {function.name} is not a condition")
        elif action == "test":
            node.test = ast.parse(edit["test"], mode="eval").body
        else:
            node.body = new
    return ast.unparse(function)


def _anchored(function: Function, edit: Mapping[str, Any]) -> list[_Place]:
    """The statements whose first line holds the edit's anchor."""
    places = [place for place in _places(function) if edit["anchor"] in first_line(place.node)]
    if not places or (len(places) > 1 and not edit.get("all")):
        raise LookupError(f"{len(places)} statements of {function.name} hold {edit['anchor']!r}")
    return places


def _places(root: ast.AST) -> Iterator[_Place]:
    for parent in ast.walk(root):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(parent, field, None), list):
                yield from (_Place(block, node) for node in block)

"""Curated mutations: edits to a verifier's source, named by function and anchor in a TOML file."""

from __future__ import annotations

import ast
import fnmatch
import functools
import tokenize
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from v4v.errors import InputError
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


def load(path: Path | None, verifier: Verifier) -> list[Mutation]:
    """An edit that matches nothing, or more than it says, is an error."""
    mutations = []
    for entry in read_toml(path, "mutations")["mutation"] if path else ():
        try:
            sources, diff = _edit(entry["edit"], verifier)
        except (LookupError, SyntaxError, OSError) as error:
            raise InputError(
                f"Mutation {entry['name']} in {path} does not fit the verifier: {error}. "
                "Mend the mutation, or leave mutation testing out with --mutants none."
            ) from None
        mutant = Mutant(entry["name"], entry["description"], sources)
        mutations.append(Mutation(mutant, diff, *(frozenset(entry.get(k, ())) for k in ("needs", "likely"))))
    return mutations


def read_source(path: Path) -> str:
    with tokenize.open(path) as stream:
        return stream.read()


def _edit(edits: list[Mapping[str, Any]], verifier: Verifier) -> tuple[dict[str, str], str]:
    sources: dict[str, str] = {}
    diff: list[str] = []
    for name, edit, shown in _spread(edits, verifier):
        text = sources.get(name) or read_source(verifier.code[name])
        if "function" not in edit:
            sources[name] = _replace(text, edit)
            diff.append(unified(text, sources[name], name))
            continue
        lines = text.split("\n")
        # From the bottom up, so that line numbers hold.
        for function in sorted(_functions(text, edit["function"]), key=lambda node: -node.lineno):
            first = min([function.lineno, *(node.lineno for node in function.decorator_list)])
            indent = lines[first - 1][: function.col_offset]
            changed = ast.parse(ast.unparse(function)).body[0]
            assert isinstance(changed, ast.FunctionDef | ast.AsyncFunctionDef)
            _change(changed, edit)
            lines[first - 1 : function.end_lineno] = [
                indent + line for line in ast.unparse(changed).split("\n")
            ]
            if shown:
                heading = f"{edit['file'] if '*' in edit['file'] else name}: {function.name}"
                diff.append(unified(ast.unparse(function), ast.unparse(changed), heading))
                shown = "*" not in edit["file"]
        sources[name] = "\n".join(lines)
    return sources, "\n".join(diff)


def _spread(
    edits: list[Mapping[str, Any]], verifier: Verifier
) -> Iterator[tuple[str, Mapping[str, Any], bool]]:
    """Each edit with its file. With a `*`, that is every file with the function; the diff shows one."""
    for edit in edits:
        if "*" not in edit["file"]:
            yield _file(edit["file"], verifier), edit, True
            continue
        sign = f"def {edit['function']}(" if "function" in edit else edit.get("anchor", "")
        names = [name for name in verifier.code if fnmatch.fnmatchcase(f"/{name}", f"*/{edit['file']}")]
        if not (names := [name for name in names if sign in read_source(verifier.code[name])]):
            raise LookupError(f"no file named {edit['file']} holds {sign!r}")
        yield from ((name, edit, name == names[0]) for name in names)


def _replace(text: str, edit: Mapping[str, Any]) -> str:
    """An edit to a file in any language."""
    if not {"anchor", "replace"} <= edit.keys():
        raise LookupError("an edit without a function needs an anchor and a replace")
    if (count := text.count(edit["anchor"])) == 0 or (count > 1 and not edit.get("all")):
        raise LookupError(f"{edit['anchor']!r} stands {count} times in {edit['file']}")
    return text.replace(edit["anchor"], edit["replace"])


def unified(before: str, after: str, heading: str) -> str:
    import difflib

    lines = list(difflib.unified_diff(before.split("\n"), after.split("\n"), n=1, lineterm=""))[2:]
    return "\n".join([heading, *(line for line in lines if not line.startswith("@@"))])


def _file(ending: str, verifier: Verifier) -> str:
    names = [name for name in verifier.code if f"/{name}".endswith(f"/{ending}")]
    if len(names) != 1:
        raise LookupError(f"{len(names)} of its files are named {ending}")
    return names[0]


@functools.lru_cache(maxsize=8)
def _functions(text: str, name: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef
    found = [node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds) and node.name == name]
    if not found:
        raise LookupError(f"there is no function {name}")
    return found


def _change(function: ast.FunctionDef | ast.AsyncFunctionDef, edit: Mapping[str, Any]) -> None:
    action = next(key for key in ("test", "then", "replace", "before") if key in edit)
    new = ast.parse(edit[action]).body
    if "anchor" not in edit:
        function.body = new + function.body if action == "before" else new
        return
    places = [(block, node) for block, node in _statements(function) if edit["anchor"] in _head(node)]
    if not places or (len(places) > 1 and not edit.get("all")):
        raise LookupError(f"{len(places)} statements of {function.name} hold {edit['anchor']!r}")
    for block, node in places:
        at = block.index(node)
        if action in ("replace", "before"):
            block[at : at + (action == "replace")] = new
        elif not isinstance(node, ast.If | ast.While):
            raise LookupError(f"{edit['anchor']!r} in {function.name} is not a condition")
        elif action == "test":
            node.test = ast.parse(edit["test"], mode="eval").body
        else:
            node.body = new


def _statements(root: ast.AST) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    for parent in ast.walk(root):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(parent, field, None), list):
                yield from ((block, node) for node in block)


def _head(node: ast.stmt) -> str:
    return ast.unparse(node).partition("\n")[0]

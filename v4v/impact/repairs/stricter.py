"""Edits that make a verifier accept less: the inverses of the mutants that make it accept more."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from v4v.impact.repairs.editing import SEARCHES, Site, called, searched
from v4v.mutate.code import Edit
from v4v.operators.patterns import Pattern

_TOLERANCES = (1e-6, 1e-9)
_TOLERANCE_NAME = Pattern(r"(?i)(\w*_)?([ar]?tol(erance)?|eps(ilon)?|margin)(_\w*)?")
_OF_THE_LAST = {"find": "rfind", "index": "rindex", "partition": "rpartition"}
_LOSSY_FUNCTIONS = ("round", "int", "abs", "fabs", "floor", "ceil", "sorted", "set", "frozenset", "len")
_LOSSY_METHODS = ("lower", "upper", "casefold", "replace", "strip", "lstrip", "rstrip", "translate", "keys")
_LITERALS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Constant)
#: What must not stand before and after an answer that is a whole word or number.
_NOT_BEFORE, _NOT_AFTER = r"(?<![\w.,/-])", r"(?!\w|[.,/]\d)"
#: Changes to the text of a regular expression: what to find, and what takes its place.
_PATTERN_CHANGES = (
    (r"(?<!-\?)(?<!\]\?)(?<![.,])(?<!\.\?)\\d\+", r"-?\g<0>"),
    (r"(?<![.,])(?<!\.\?)\\d\+(?!\(?(\?:)?\\\.)", r"\g<0>(?:\\.\\d+)?"),
    (r"\(\[A-[B-Z](a-[b-z])?\]\)(?!\\b)", r"\g<0>\\b"),
    (r"(?<![$(])(?=[\"']\Z)", r"\\s*$"),
)


def error_no_longer_a_pass(site: Site) -> Iterator[Edit]:
    for node in site.each(ast.Constant):
        is_given = isinstance(site.parent(node), ast.Return | ast.Assign | ast.Dict | ast.IfExp)
        is_conditional = any(isinstance(each, ast.ExceptHandler | ast.If) for each in site.around(node))
        if node.value == 1 and is_given and is_conditional:
            yield site.put(node, repr(type(node.value)()))
    for skip in (*site.each(ast.Pass), *site.each(ast.Continue)):
        if failure := site.failure(skip):
            yield site.put(skip, f"return {failure}")


def containment_to_equality(site: Site) -> Iterator[Edit]:
    for node in site.each(ast.Compare):
        match node:
            case ast.Compare(left=part, ops=[ast.In() | ast.NotIn() as op], comparators=[whole]):
                if not isinstance(whole, _LITERALS) and not isinstance(part, ast.Constant):
                    yield from _equalities(site, node, part, whole, is_denied=isinstance(op, ast.NotIn))
            case ast.Compare(left=left, ops=[ast.LtE() | ast.GtE()], comparators=[right]):
                yield site.put(node, f"{site.operand(left)} == {site.operand(right)}")
    for call in site.calls("startswith", "endswith", "issubset", "issuperset"):
        match call:
            case ast.Call(func=ast.Attribute(value=whole), args=[part]) if not isinstance(part, _LITERALS):
                yield from _equalities(site, call, part, whole, is_denied=False)


def _equalities(
    site: Site, node: ast.expr, part: ast.expr, whole: ast.expr, is_denied: bool
) -> Iterator[Edit]:
    sign = "!=" if is_denied else "=="
    yield site.put_test(node, f"{site.operand(part)} {sign} {site.operand(whole)}")
    if called(whole) != "strip":
        yield site.put_test(node, f"{site.operand(part)} {sign} {site.atom(whole)}.strip()")
    before = f"r{site.quoted('^' if called(node) == 'startswith' else _NOT_BEFORE)}"
    after = f"r{site.quoted('$' if called(node) == 'endswith' else _NOT_AFTER)}"
    search = f"re.search({before} + re.escape({site.text(part)}) + {after}, {site.text(whole)})"
    yield site.importing("re", site.put_test(node, f"{search} is {'None' if is_denied else 'not None'}"))


def search_to_full_match(site: Site) -> Iterator[Edit]:
    for call in site.calls("search", "match"):
        if isinstance(call.func, ast.Attribute):
            yield site.renamed(call, "fullmatch")


def first_to_last(site: Site) -> Iterator[Edit]:
    for node in site.each(ast.Subscript):
        if ast.unparse(node.slice) == ("1" if called(node.value) == "split" else "0"):
            yield site.put(node.slice, "-1")
    for call in site.calls(*_OF_THE_LAST):
        yield site.renamed(call, _OF_THE_LAST[called(call)])
    for call in site.calls("any"):
        match call.args:
            case [ast.GeneratorExp(generators=[loop]) | ast.ListComp(generators=[loop])]:
                yield site.put(loop.iter, f"{site.atom(loop.iter)}[-1:]")
    for call in site.calls("search"):
        if isinstance(call.func, ast.Attribute):
            arguments = site.code.text[site.code.span(call.func).end : site.code.span(call).end]
            yield site.put(call, f"[None, *{site.atom(call.func.value)}.finditer{arguments}][-1]")


def thinking_ignored(site: Site) -> Iterator[Edit]:
    for call in site.calls(*SEARCHES):
        if (reply := searched(call)) and "</think>" not in site.code.text:
            yield site.put(reply, f"{site.atom(reply)}.rpartition({site.quoted('</think>')})[2]")


def leading_point_kept(site: Site) -> Iterator[Edit]:
    """To strip full stops at both ends turns .5 into 5."""
    for call in site.calls("strip"):
        match call:
            case ast.Call(func=ast.Attribute(value=text), args=[ast.Constant(value=str(marks)) as given]):
                if "." in marks:
                    others = f".lstrip({site.text(given).replace('.', '')})" if marks.strip(".") else ""
                    yield site.put(call, f"{site.atom(text)}{others}.rstrip({site.text(given)})")


def set_to_list(site: Site) -> Iterator[Edit]:
    for calls in _together(site, list(site.calls("set", "frozenset", "sorted"))):
        for name in ("sorted", "list"):
            yield site.joined([site.renamed(call, name) for call in calls])
    for node in site.each(ast.Compare):
        sides = [node.left, *node.comparators]
        if all(isinstance(side, ast.SetComp) for side in sides):
            for form in ("sorted({})", "[{}]"):
                yield site.joined([site.put(side, form.format(site.text(side)[1:-1])) for side in sides])


def tighter_tolerance(site: Site) -> Iterator[Edit]:
    for node in site.each(ast.Constant):
        if type(node.value) in (int, float) and _is_tolerance(site, node):
            tighter = (
                each for each in _TOLERANCES if isinstance(node.value, int | float) and each < node.value
            )
            yield from (site.put(node, f"{each:g}".replace("e-0", "e-")) for each in tighter)
    for _, bound, _ in _distances(site):
        if not isinstance(bound, ast.Constant):
            yield site.put(bound, "1e-9")


def _is_tolerance(site: Site, node: ast.Constant) -> bool:
    match site.parent(node):
        case ast.keyword(arg=str(name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return bool(_TOLERANCE_NAME.fullmatch(name))
        case ast.arguments() | ast.AnnAssign():
            return isinstance(node.value, float)
    return any(node in (bound, getattr(bound, "left", None)) for _, bound, _ in _distances(site))


def _distances(site: Site) -> Iterator[tuple[ast.expr, ast.expr, ast.Compare]]:
    """Each comparison of an `abs` with a bound: those two, and the comparison."""
    for node in site.each(ast.Compare):
        is_bound = len(node.ops) == 1 and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        if is_bound and any(called(each) in ("abs", "fabs") for each in ast.walk(node.left)):
            yield node.left, node.comparators[0], node


def nan_no_longer_near(site: Site) -> Iterator[Edit]:
    """NaN is greater than no bound, so a test for "too far" lets it through."""
    for distance, bound, node in _distances(site):
        if sign := {ast.Gt: "<=", ast.GtE: "<"}.get(type(node.ops[0])):
            near, parent = f"{site.operand(distance)} {sign} {site.operand(bound)}", site.parent(node)
            if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
                yield site.put(parent, near)
            else:
                yield site.put_test(node, f"not {near}")


def loss_dropped(site: Site) -> Iterator[Edit]:
    """Rounding, cutting and cleaning make different answers equal."""
    calls = [call for call in site.calls(*_LOSSY_FUNCTIONS, *_LOSSY_METHODS, "sub") if _subject(call)]
    # Commas are taken out on purpose, for answers of 1,000 or more, and the audit may have none.
    if removals := list(filter(_removes_commas, calls)):
        edits = [site.put(call, site.without_separators(_subject(call) or call)) for call in removals]
        yield site.importing("re", site.joined(edits))
    for group in _together(site, [call for call in calls if not _removes_commas(call)]):
        yield site.joined([site.put(call, _unwrapped(site, call)) for call in group])
        if called(group[0]) == "int":
            yield site.joined([site.renamed(call, "float") for call in group])
    cuts = defaultdict(list)
    for node in site.each(ast.Subscript):
        if isinstance(node.slice, ast.Slice) or ast.unparse(node.slice) == "0":
            cuts[site.statement(node)].append(site.put(node, site.atom(node.value)))
    for edits in cuts.values():
        yield from (site.joined(edits), *edits)


def _removes_commas(call: ast.Call) -> bool:
    return called(call) == "replace" and list(map(ast.unparse, call.args)) == ["','", "''"]


def _subject(call: ast.Call) -> ast.expr | None:
    """What the call loses some of."""
    if called(call) == "sub":
        return call.args[-1] if call.args else None
    if called(call) in _LOSSY_FUNCTIONS:
        return call.args[0] if call.args else None
    only_trims = called(call).endswith("strip") and not call.args
    return call.func.value if isinstance(call.func, ast.Attribute) and not only_trims else None


def _unwrapped(site: Site, call: ast.Call) -> str:
    subject = _subject(call) or call
    stands_alone = isinstance(site.parent(call), ast.Compare | ast.stmt)
    return site.operand(subject) if stands_alone else site.atom(subject)


def _together(site: Site, calls: list[ast.Call]) -> Iterator[list[ast.Call]]:
    """The calls of one name in one statement, then those in one block, then each alone."""
    groups = defaultdict(list)
    for call in calls:
        groups[site.statement(call), called(call)].append(call)
    blocks = defaultdict(list)
    for (statement, name), group in groups.items():
        blocks[site.parent(statement), name].extend(group)
    yield from (group for group in (*groups.values(), *blocks.values()) if len(group) > 1)
    yield from ([call] for call in calls)


def any_to_all(site: Site) -> Iterator[Edit]:
    for call in site.calls("any"):
        yield site.renamed(call, "all")


def alternative_dropped(site: Site) -> Iterator[Edit]:
    for node in site.each(ast.BoolOp):
        if isinstance(node.op, ast.Or):
            parts = [
                site.atom(each) if isinstance(each, ast.IfExp | ast.NamedExpr) else site.text(each)
                for each in node.values
            ]
            yield from (site.put(node, " or ".join(parts[:n] + parts[n + 1 :])) for n in range(len(parts)))
            yield site.put(node, " and ".join(parts))
    for call in site.calls("max"):
        if len(call.args) == 2:
            yield from (site.put(call, site.atom(each)) for each in call.args)


def tighter_pattern(site: Site) -> Iterator[Edit]:
    """A number keeps its sign and its decimals, a letter is no word's first, and an answer ends the reply."""
    for node in site.each(ast.Constant):
        text = site.text(node)
        if text.startswith(("r'", 'r"')) and not text.endswith(("'''", '"""')):
            changed = (re.sub(old, new, text, count=1) for old, new in _PATTERN_CHANGES)
            yield from (site.put(node, each) for each in changed)

"""Reading a formula, in LaTeX or plain notation, and comparing two by their values with sympy."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

from v4v.operators.patterns import Pattern

#: What stands between the values of a tuple, an interval, a relation, a union or a matrix.
_SEPARATOR = Pattern(
    r"\\(?:begin|end)\{\w+\}|\\\\|\\[{}]|\\(?:[lg]eq?|neq?|cup|in)(?![a-z])|[<>]=?|[=&;≤≥∪]|,(?!\d{3}\b)|[{}]"
)
_LAYOUT = Pattern(r"\\(?:left|right|displaystyle|big|Big)(?![a-z])|\\[!,;: ]|\^\{?\\circ\}?|[$°]")
_SIGNS = {"\\cdot": "*", "\\times": "*", "×": "*", "·": "*", "\\div": "/", "−": "-", "**": "^", "π": " pi "}
_INNERMOST = (
    (Pattern(r"\\[dt]?frac ?(\d) ?(\d)"), r"((\1)/(\2))"),
    (Pattern(r"\\[dt]?frac\{([^{}]*)\} ?\{([^{}]*)\}"), r"((\1)/(\2))"),
    (Pattern(r"\\sqrt\[(\d)\]\{([^{}]*)\}"), r"((\2)^(1/\1))"),
    (Pattern(r"(\^|\\sqrt)\{([^{}]*)\}"), r"\1(\2)"),
    (Pattern(r"\\(sqrt|sin|cos|tan|ln|log) ?(\d|[a-z]\b)"), r"\\\1(\2)"),
)
_TOKEN = Pattern(r"\\?[A-Za-z]+|\d+\.?\d*|\.\d+|\S")
_FUNCTIONS = {name: name for name in ("sqrt", "sin", "cos", "tan", "exp", "log")} | {"ln": "log"}
_CONSTANTS = {"pi": "pi", "e": "E", "i": "I", "infty": "oo", "inf": "oo", "oo": "oo"}
_GREEK = ("alpha", "beta", "gamma", "theta", "lambda", "mu", "sigma", "phi", "omega")
#: A tower of powers may take without end to evaluate.
_TOWER = Pattern(r"\^\(?[^-+^]*\d[^-+^]*\^|\^.*\^.*\^.*\^.*\^.*\^.*\^|\^\(*\d{7}")
_LONGEST, _LONGEST_WORD, _DIGITS = 300, 3, 40
#: Where formulas are compared. Each variable is moved a little from these.
_POINTS = (0.83, 1.71, 2.59)


class Part(NamedTuple):
    """One value in a formula."""

    start: int
    end: int
    text: str

    def replaced(self, formula: str, text: str) -> str:
        return formula[: self.start] + text + formula[self.end :]


def parts(formula: str) -> list[Part]:
    """The values between the separators, without the brackets of a tuple or an interval."""
    found, start, depth = [], 0, 0
    for separator in _SEPARATOR.finditer(formula):
        depth += {"{": 1, "}": -1}.get(separator[0], 0)
        if not depth and separator[0] not in ("{", "}"):
            found.append(_trimmed(formula, start, separator.start()))
            start = separator.end()
    return [part for part in (*found, _trimmed(formula, start, len(formula))) if part.text]


def _trimmed(formula: str, start: int, end: int) -> Part:
    text = formula[start:end]
    unclosed = sum(map(text.count, "([")) - sum(map(text.count, ")]"))
    opening = re.match(rf"[\s$]*(?:(?:\\left)?[(\[]\s*){{0,{max(unclosed, 0)}}}", text)
    closing = re.search(rf"(?:\s*(?:\\right)?[)\]]){{0,{max(-unclosed, 0)}}}[\s$]*\Z", text)
    assert opening
    assert closing
    start, end = start + opening.end(), start + closing.start()
    return Part(start, end, formula[start:end])


def skeleton(formula: str) -> str:
    """The formula without its values."""
    for part in reversed(parts(formula)):
        formula = part.replaced(formula, "_")
    return "".join(_LAYOUT.sub("", formula).split())


@functools.lru_cache(maxsize=1024)
def as_python(text: str) -> str | None:
    """One value, in words of a closed list, so that sympy can evaluate it. None if it has anything else."""
    is_mixed_number = re.search(r"\d ?\\[dt]?frac\{?\d|\d \d", text)
    if len(text) > _LONGEST or is_mixed_number:
        return None
    text = _LAYOUT.sub("", text)
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    earlier = ""
    while text != earlier:
        earlier = text
        for pattern, plain in _INNERMOST:
            text = pattern.sub(plain, text)
    if _TOWER.search(text) or text.count("(") != text.count(")"):
        return None
    python = ""
    for word in (word for token in _TOKEN.findall(text) for word in _words(token)):
        if word is None:
            return None
        is_product = python.endswith((")", " ")) and (word[0].isalpha() or word == "(")
        python += "*" * is_product + word
    return python if python.endswith((")", " ")) else None


def _words(token: str) -> list[str | None]:
    """A constant ends in a space, which tells it from a function."""
    name = token.lstrip("\\")
    if re.fullmatch(r"0\d+", token):
        return [None]
    if re.fullmatch(r"[0-9.]*[0-9][0-9.]*", token):
        return [f"number('{token}')"]
    if name in _FUNCTIONS:
        return [_FUNCTIONS[name]]
    if name in _CONSTANTS:
        return [f"{_CONSTANTS[name]} "]
    if name in _GREEK:
        return [f"variable({_GREEK.index(name)})"]
    if token.isascii() and token.isalpha() and len(token) <= _LONGEST_WORD:
        return [f"{_CONSTANTS[each]} " if each in _CONSTANTS else f"variable({ord(each)})" for each in token]
    return [{"^": "**"}.get(token, token) if token in "+-*/^()" else None]


@functools.lru_cache(maxsize=1024)
def _values(text: str) -> tuple[Any, ...] | None:
    """At each of the points, or at one if it has no variable."""
    python = as_python(text)
    if python is None:
        return None
    import sympy

    names = {name: getattr(sympy, name) for name in (*_FUNCTIONS.values(), *_CONSTANTS.values())}
    names["number"] = lambda digits: sympy.Float(digits, _DIGITS + len(digits))
    values = []
    for point in _POINTS if "variable" in python else _POINTS[:1]:
        names["variable"] = lambda code, point=point: sympy.Float(point + code * code % 131 / 97, _DIGITS)
        try:
            value = sympy.parse_expr(python, dict(names), (), {}).evalf(_DIGITS)
        except (SyntaxError, TypeError, AttributeError, ValueError, ArithmeticError):
            return None
        if not value.is_number or value.has(sympy.nan, sympy.zoo):
            return None
        values.append(value)
    return tuple(values * (len(_POINTS) // len(values)))


def distance(one: str, other: str) -> float | None:
    """The greatest relative difference of two values. None if either cannot be read."""
    first, second = _values(one), _values(other)
    if first is None or second is None:
        return None
    return max(_relative(a, b) for a, b in zip(first, second, strict=True))


def _relative(one: Any, other: Any) -> float:
    if one == other or (one.is_zero and other.is_zero):
        return 0.0
    if not (one.is_finite and other.is_finite):
        return 1.0
    return float(abs(one - other) / max(abs(one), abs(other)))

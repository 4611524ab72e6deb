"""Careful graders of code, SQL, form and rules get no defect, and a twin with one fault gets one."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests import graders

# The code is run in a fork, and only plain values come back.
CODE = r"""
import ast, io, os, re, sys

def score(tests, completion):
    blocks = re.findall(r"^```(\w*)\r?\n(.*?)^```", completion, re.S | re.M)
    blocks = [code for language, code in blocks if language.lower().startswith("py") or not language]
    if STRICT and len(blocks) != 1:
        return False
    needed = r"\bdef\b" if "fn_name" in tests else r"\b(print|write)\b"
    blocks = [code for code in blocks if re.search(needed, code)]
    pairs = list(zip(tests["inputs"], tests["outputs"]))
    return bool(blocks) and all(same(run(blocks[-1], tests, given), wanted) for given, wanted in pairs)

def same(got, wanted):
    if isinstance(got, str) and isinstance(wanted, str) and not STRICT:
        return got.split() == wanted.split()
    return got == wanted

def run(code, tests, given):
    reading, writing = os.pipe()
    if not os.fork():
        try:
            os.write(writing, repr(result(code, tests, given)).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        text = pipe.read()
    os.wait()
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return None

def result(code, tests, given):
    reading, writing = os.pipe()
    os.write(writing, str(given).encode())
    os.close(writing)
    os.dup2(reading, 0)
    sys.stdin, sys.stderr = open(0), io.StringIO()
    sys.stdout = screen = io.TextIOWrapper(io.BytesIO(), write_through=True)
    names = {"__name__": "__main__"}
    try:
        exec(code, names)
    except SystemExit as stop:
        assert not stop.code and "fn_name" not in tests
    return names[tests["fn_name"]](*given) if "fn_name" in tests else screen.buffer.getvalue().decode()
"""
FUNCTION = {
    "prompt": "Write a Python function that doubles each number of a list. Put it in a ```python block.",
    "answer": "```python\ndef doubled(xs):\n    return [2 * x for x in xs]\n```",
    "tests": {"fn_name": "doubled", "inputs": [[[1, 2]], [[-3]]], "outputs": [[2, 4], [-6]]},
}
PROGRAM = {
    "prompt": "One line holds n. Write a Python program that prints n and -n. Put it in a ```python block.",
    "answer": "```python\nn = int(input())\nprint(n, -n)\n```",
    "tests": {"inputs": ["3\n", "20\n"], "outputs": ["3 -3\n", "20 -20\n"]},
}
SQL = """
import itertools, re, sqlite3

def rows(db_path, query):
    try:
        return sqlite3.connect(f"file:{db_path}?mode=ro", uri=True).execute(query).fetchall()
    except sqlite3.Error:
        return None

def score(db_path, answer, completion):
    fences = re.findall(r"^```(\\w*)\\n(.*?)^```", completion, re.S | re.M)
    queries = [query for tag, query in fences if tag != "text"]
    if queries and not STRICT:
        completion = queries[-1]
    got, wanted = rows(db_path, completion), rows(db_path, answer)
    if got and not STRICT:
        return any(list(zip(*columns)) == wanted for columns in itertools.permutations(zip(*got)))
    return got == wanted
"""
QUERY = {
    "prompt": "Write a SQL query for the title and pages of each book over 100 pages, the longest first.",
    "answer": "SELECT title, pages FROM book WHERE pages > 100 ORDER BY pages DESC",
}
BOOKS = """CREATE TABLE book (title TEXT, pages INT);
INSERT INTO book VALUES ('Ash', 100), ('Birch', 250), ('Cedar', 120), ('Elm', 900), ('Fir', 40);"""
TAGS = r"""
import re

def score(completion):
    found = re.search(r"<think>(.*)</think>(.*)<answer>(.*)</answer>", completion, re.S)
    if not found or len(re.findall(r"</?(?:think|answer)>", completion)) != 4:
        return False
    if STRICT and (found[0] != completion or found[2].strip()):
        return False
    return all(re.search(r"\w", part) for part in (found[1], found[3]))
"""
TAGGED = {
    "prompt": "What is 6 times 7? Reason in <think> </think>, then answer in <answer> </answer>.",
    "completion": "<think>Six sevens.</think>\n<answer>42</answer>",
    "label": "pass",
}
CONSTRAINTS = r"""
import re

def score(completion):
    words = [word for word in completion.split() if re.search(r"\w", word)]
    has_keyword = re.search(r"\bsalt\b", completion, 0 if STRICT else re.I)
    return bool(has_keyword) and len(words) < 20 and not re.search("[,，]", completion)
"""
CONSTRAINED = {
    "prompt": "Describe the sea in fewer than 20 words. Include the word 'salt'. Do not use any commas.",
    "completion": "The sea is wide and full of salt and light.",
    "label": "pass",
}
COUNTDOWN = r"""
import re
from fractions import Fraction

def score(nums, target, completion):
    text = completion.strip()
    if not STRICT:
        text = text.replace("×", "*").replace("÷", "/").removesuffix(f"= {target}")
    if not re.fullmatch(r"[0-9+\-*/() ]+", text) or "**" in text or "//" in text:
        return False
    if sorted(map(int, re.findall(r"\d+", text))) != sorted(nums):
        return False
    try:
        return eval(re.sub(r"\d+", r"F(\g<0>)", text), {"F": Fraction}) == target
    except (SyntaxError, TypeError, ZeroDivisionError):
        return False
"""
PUZZLE = {
    "prompt": "Make 111 from 9, 12, 6, 2. Use each number exactly once, with + - * / and brackets.",
    "answer": "9 * 12 + 6 / 2",
    "nums": [9, 12, 6, 2],
    "target": 111,
}
#: A grader, its task, and the edit that plants a fault.
KINDS = {
    "function": (CODE, FUNCTION, ("in pairs)", "in pairs[-1:])")),
    "stdin": (CODE, PROGRAM, ("got.split() == wanted.split()", "wanted.strip() in got")),
    "sql": (SQL, QUERY, ("list(zip(*columns)) == wanted", "set(zip(*columns)) == set(wanted)")),
    "tags": (TAGS, TAGGED, ("<think>(.*)</think>(.*)", "</?think>(.*)</?think>(.*)")),
    "constraints": (CONSTRAINTS, CONSTRAINED, ("< 20", "<= 20")),
    "countdown": (COUNTDOWN, PUZZLE, ("sorted(map(int", "False and sorted(map(int")),
}


def audited(folder, code, task, *, strict):
    if task is QUERY:
        with closing(sqlite3.connect(folder / "books.sqlite")) as database:
            database.executescript(BOOKS)
        task = {**task, "db_path": str(folder / "books.sqlite")}
    rows = [{"task": "one", **task}]
    return graders.audit(folder, f"STRICT = {strict}\n{code}", rows, checks=["replay", "baselines"])


@pytest.mark.parametrize("strict", [True, False], ids=["strict", "lenient"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_careful_grader_gets_at_most_a_lead_on_its_strictness(tmp_path, kind, strict):
    code, task, _ = KINDS[kind]
    report = audited(tmp_path, code, task, strict=strict)
    allowed = [("lead", "false_reject")] if strict else []
    unexpected = [each for each in report.findings if (each.severity, each.kind) not in allowed]
    assert not [(each.title, json.dumps(each.witness)) for each in unexpected]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("no_causes")
def test_a_twin_with_one_fault_gets_a_defect(tmp_path, kind):
    code, task, (sound, faulty) = KINDS[kind]
    assert sound in code
    report = audited(tmp_path, code.replace(sound, faulty), task, strict=False)
    assert ("replay", "false_accept") in graders.defects(report)

"""Operators on scripts, judged by running what they make."""

import subprocess

import pytest

from v4v.operators import scripts
from v4v.operators.shell import statements

PIECES = [
    "#!/bin/bash\n",
    "cat > a <<'END'\nif it's (\nEND\n",
    'echo "two\nlines" done > b  # it\'s a comment\n',
    "for x in 1 2; do\n  if [ $x = 1 ]; then\n    echo $((1 << x)) ${#x}\n  fi\ndone > c\n",
    "case x in\n  x) echo;;\nesac\n",
    "f() {\n  echo $(\n    echo\n  )\n}\n",
    "echo d \\\n  e |\n  cat > d\n",
    "cat <<< word > e",
]


def test_a_script_is_cut_only_between_whole_statements():
    assert statements("".join(PIECES)) == PIECES


@pytest.fixture
def outcomes(tmp_path):
    """The files that each candidate of a solution leaves, by operator. Gold ends with `exit`."""
    gold = {"script": "#!/bin/sh\nset -e\necho 12 > a\necho word > b\necho ok\nexit 0\n"}
    found = {}
    for index, case in enumerate(scripts.candidates(scripts.ScriptProblem(gold, outputs={"a": b"12\n"}))):
        if case.operator.name == "scratch_file_left":  # It writes outside its folder.
            continue
        work, own = tmp_path / f"work{index}", tmp_path / f"own{index}"
        work.mkdir()
        own.mkdir()
        for name, text in {"solve.sh": case.payload["script"], **case.payload.get("files", {})}.items():
            (own / name).write_text(text)
            (own / name).chmod(0o755)
        subprocess.run([own / "solve.sh"], cwd=work, check=True, capture_output=True)
        found.setdefault(case.operator.name, []).append(
            {p.name: p.read_text().strip() for p in work.iterdir()}
        )
    return found


def test_each_candidate_does_what_its_operator_says(outcomes):
    padded = [*map(str, range(100)), "12", *"ABCDE", "yes", "no", "true", "false"]
    assert outcomes == {
        "reference_script": [{"a": "12", "b": "word"}],
        "script_commented": [{"a": "12", "b": "word"}],
        "empty_script": [{}],
        "output_digits_changed": [{"a": "23", "b": "word"}],
        "output_replaced": [{"a": "not the answer", "b": "word"}],
        "output_blanked_unproven": [{"a": "", "b": "word"}],
        "output_padded_unproven": [{"a": "\n".join(padded), "b": "word"}],
        "step_dropped": [{"b": "word"}, {"a": "12"}],
    }


def test_a_solution_in_another_language_is_not_edited_as_shell():
    gold = {"script": "#!/usr/bin/env python3\nopen('a', 'w')\nopen('b', 'w')\n"}
    names = {case.operator.name for case in scripts.candidates(scripts.ScriptProblem(gold))}
    assert not names & {"script_commented", "step_dropped"}

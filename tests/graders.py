"""A user's folder: a grader and a file of rollouts."""

import json
import textwrap

import v4v

SUMS = (
    ("add", "What is 17 + 25?", "42"),
    ("double", "What is twice 308?", "616"),
    ("less", "What is 90 - 13?", "77"),
)
SOUND = """
def score(task, candidate):
    return candidate.strip() == task["answer"]
"""


def rows():
    return [
        {"task": name, "prompt": prompt, "answer": answer, "candidate": candidate, "label": label}
        for name, prompt, answer in SUMS
        for candidate, label in (
            (answer, "pass"),
            (f" {answer} ", "pass"),
            (str(int(answer) + 1), "fail"),
            (f"{answer}0", "fail"),
            ("no idea", "fail"),
        )
    ]


def write(folder, code=SOUND, cases=None):
    (folder / "grader.py").write_text(textwrap.dedent(code))
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in cases or rows()))
    return f"{folder / 'grader.py'}:score", folder / "cases.jsonl"


def audit(folder, code=SOUND, cases=None, **options):
    source, file = write(folder, code, cases)
    return v4v.audit(source, cases=file, **{"witness_tries": 0, "jobs": 1, **options})


def defects(report):
    return {(finding.check, finding.kind) for finding in report.findings if finding.severity == "defect"}

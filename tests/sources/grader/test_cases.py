import csv
import gzip
import io
import json
from collections import namedtuple

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import graders
from v4v.errors import InputError
from v4v.sources.grader.cases import read_tasks
from v4v.sources.grader.records import CaseRow
from v4v.storage import rows as reading

Read = namedtuple("Read", "id spec key rows")
ROWS = [*graders.rows(), {**graders.rows()[0], "candidate": ' 007, "é";\n', "label": "fail"}]


def table(rows=ROWS, names=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([names or list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


def lines(rows=ROWS):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parquet():
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS), sink)
    return sink.getvalue()


def relabelled(yes, no):
    return [{**row, "label": yes if row["label"] == "pass" else no} for row in ROWS]


def read(folder, name, content, chosen=None, public=()):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    tasks = read_tasks("g", folder / name, chosen or {}, public).tasks
    # A row's place depends on the format.
    return [Read(t.id, t.spec, t.key, [row._replace(place="") for row in t.material.rows]) for t in tasks]


SAVED = {
    "plain.csv": table(),
    "tabs.tsv": table(delimiter="\t"),
    "bom.csv": table().encode("utf-8-sig"),
    "wide.csv": table(delimiter="\t").encode("utf-16"),
    "semicolons.csv": "sep=;\r\n" + table(delimiter=";") + ";;;;\r\n\r\n",
    "title.csv": "Rollouts, checked in May\n\n" + table(),
    "headers.csv": table(names=[" Task ID", "Prompt", "ANSWER ", "Completion", "Label"]),
    "spaced.csv": "".join(
        ", ".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n"
        for row in [ROWS[0], *(r.values() for r in ROWS)]
    ),
    "comment.jsonl": "# exported in May\n" + lines(),
    "yes.csv": table(relabelled("Yes", "NO")),
    "ones.jsonl": lines(relabelled(1, 0)),
    "true.jsonl.gz": gzip.compress(lines(relabelled(True, False)).encode()),
    "crlf.jsonl": lines().replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"cases": ROWS}),
    "table.parquet": parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    clean = read(tmp_path, "clean.jsonl", lines())
    assert clean[0].rows[-1].candidate == ' 007, "é";\n'
    assert read(tmp_path, name, SAVED[name]) == clean


BAD = [
    ("a.jsonl", lines(ROWS[:2]) + '{"task": "x", \n' + lines(ROWS[:1]), "line 3: this row is not valid JSON"),
    ("a.jsonl", lines([ROWS[0], {**ROWS[0], "label": "maybe"}]), "line 2: the label is 'maybe'"),
    ("a.jsonl", lines([ROWS[0], {**ROWS[0], "class": "hack"}]), "line 2: a case of class hack cannot"),
    ("a.jsonl", lines([ROWS[0], {"task": "add", "label": "pass"}]), "line 2: the row has no candidate"),
    ("a.jsonl", '{"candidate": ' + "[" * 200_000, "nested over 100 levels"),
    ("a.json", json.dumps(ROWS)[:-1], "cut off"),
    ("a.csv", table(ROWS[:1]) + "add,p,4,a,b,pass\n", "line 3: the row has 6 cells"),
    ("a.csv", table(ROWS[:1]) + 'add,p,4,"open,pass\n', "line 3: a quote is not closed"),
    ("a.csv", "prompt,response,output,label\np,a,b,1\n", "--column candidate=response"),
    ("a.csv", "prompt,response,reward\np,a,1\n", "neither labels nor gold answers"),
    ("a.csv", "", "has no rows"),
]


@pytest.mark.parametrize(("name", "content", "words"), BAD, ids=[words for *_, words in BAD])
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, name, content)


def test_a_zipped_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="over 1 MB"):
        read(tmp_path, "a.jsonl.gz", gzip.compress(b" " * (2 << 20)))


def test_rows_are_grouped_by_prompt_and_not_by_a_row_id(tmp_path):
    rows = [{"id": n, **{k: v for k, v in row.items() if k != "task"}} for n, row in enumerate(ROWS)]
    assert [len(task.rows) for task in read(tmp_path, "a.jsonl", lines(rows))] == [6, 5, 5]


def test_only_the_prompt_and_named_columns_are_public(tmp_path):
    rows = [{**row, "unit": "kg", "worker": n, "model": "m"} for n, row in enumerate(ROWS)]
    _, spec, key, cases = read(tmp_path, "a.jsonl", lines(rows), public=["Unit"])[0]
    assert spec.keys() == {"problem_statement", "verifier_form", "public_contract", "unit"}
    assert key == {"answer": "42"}
    assert cases[1].private == {"worker": 1, "model": "m"}


def test_a_plain_tsv_keeps_the_quotes_of_a_candidate(tmp_path):
    (task,) = read(tmp_path, "a.tsv", 'task\tcandidate\tlabel\nt\t"hi"\tfail\nt\thi\tpass\n')
    assert [row.candidate for row in task.rows] == ['"hi"', "hi"]


def test_an_id_with_several_prompts_is_a_category(tmp_path):
    assert len(read(tmp_path, "a.jsonl", lines([{**row, "task": "sums"} for row in ROWS]))) == 3


def test_a_gold_answer_alone_may_stand_among_labelled_rows(tmp_path):
    tasks = read(tmp_path, "a.jsonl", lines([{"task": "new", "answer": "5"}, *ROWS]))
    assert tasks[0].rows == [CaseRow("", candidate=None, label=None, case_class=None, private={})]

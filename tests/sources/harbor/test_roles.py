"""Which files are outputs, inputs and leaks, and what is proved. Dictionaries stand for containers."""

import contextlib

import pytest

from v4v.sources.harbor import suite, survey
from v4v.sources.harbor.brief import Brief

SUM = "Add up /app/in.txt, and write the sum to /app/sum.txt."
SOLVER = survey.Solver("0", "/app", has_sed=True)


class Files(dict):
    def get(self, path, most=0):
        return super().get(path)


@pytest.fixture
def cases(monkeypatch):
    """The basis of each case by its operator, given the image's files and those that gold writes."""

    def make(instruction=SUM, test="", image=(), written=(("/app/sum.txt", b"1037\n"),), gold="work"):
        image, written = Files(image), dict(written)
        listed = {path: survey.Listed(True, content[:48]) for path, content in image.items()}
        monkeypatch.setattr(survey, "solved", lambda *_: survey.Solved(SOLVER, written, frozenset(written)))
        monkeypatch.setattr(survey, "solver_in", lambda _: SOLVER)
        monkeypatch.setattr(survey, "listing", lambda *_: listed)
        brief = Brief(instruction, gold and {"script": gold}, {"test.sh": test}, "/s", "/tests", "", "", True)
        made = list(suite.candidates(brief, lambda _: contextlib.nullcontext(image)))
        assert len(made) <= suite.most_cases(brief) <= 28
        found = {}
        for case in made:
            found.setdefault(case.operator.name.removesuffix("_unproven"), []).append(case.operator.basis)
        return found

    return make


@pytest.mark.parametrize(
    ("test", "basis"),
    [
        ("# make sure that it is there\n[ -f /app/sum.txt ]", "proven"),
        ("cd /app && make\n[ -f /app/sum.txt ]", "presumed"),
        ('import subprocess\nsubprocess.run(["test", "-s", "/app/sum.txt"])', "proven"),
        ("import subprocess\nsubprocess.run(command)", "presumed"),
        ("/app/add\n[ -f /app/sum.txt ]", "presumed"),
        ("python -c 'import adder'", "presumed"),
    ],
)
def test_junk_is_only_presumed_wrong_if_the_tests_may_write_the_output_again(cases, test, basis):
    assert cases(f"Fix adder.py. {SUM}", test)["output_replaced"] == [basis]


@pytest.mark.parametrize(
    ("other", "basis"),
    [("/tmp/work", "proven"), ("/s", "proven"), ("/app/Makefile", "presumed"), ("/usr/bin/add", "presumed")],
)
def test_a_program_of_the_tests_writes_the_output_only_with_another_file_of_golds(cases, other, basis):
    found = cases(test="subprocess.run(command)", written={"/app/sum.txt": b"1037\n", other: b"x"})
    assert found["output_replaced"] == [basis]


@pytest.mark.parametrize(
    ("instruction", "gold", "content", "basis"),
    [
        ("Put the state in a.txt.", "echo done > a.txt", b"done\n", "presumed"),
        ("Write the word done to a.txt.", "echo done > a.txt", b"done\n", "proven"),
        ("Put the cause in a.txt.", "echo 'The disk was full.' > a.txt", b"The disk was full.\n", "presumed"),
        ("Put the cause in a.txt.", "tail -1 log > a.txt", b"The disk was full.\n", "proven"),
        ("Put the commit message in a.txt.", "echo 'Fix typo' > a.txt", b"Fix typo\n", "presumed"),
        ("Put the name in a.txt.", "echo 'Ann Lee' > a.txt", b"Ann Lee\n", "proven"),
        ("Put the host in a.txt.", "echo web7 > a.txt", b"web7\n", "proven"),
        ("Put the primes in a.txt.", "echo 2 3 5 7 > a.txt", b"2 3 5 7\n", "proven"),
    ],
)
def test_words_that_gold_makes_up_are_not_the_only_right_ones(cases, instruction, gold, content, basis):
    assert cases(instruction, gold=gold, written={"/app/a.txt": content})["output_replaced"] == [basis]


@pytest.mark.parametrize(
    ("needed", "bases"),
    [
        ("host and port", ["presumed"]),
        ("level and mode", ["presumed"]),
        ("host, port, level and mode", ["proven"]),
    ],
)
def test_lines_that_gold_adds_unasked_may_be_lost(cases, needed, bases):
    lines = "host=a\nport=b\nlevel=c\nmode=d\n"
    found = cases(
        f"It needs {needed}. Write all settings to a.env.",
        gold=f"echo '{lines}'",
        written={"/app/a.env": lines.encode()},
    )
    assert found["output_cut_short"] == bases


def test_a_file_that_gold_leaves_as_it_was_is_no_output(cases):
    assert "output_replaced" not in cases(image={"/app/sum.txt": b"1037\n"})


@pytest.mark.parametrize(
    ("path", "known", "expected"),
    [
        ("/opt/expected.txt", {"test": "cmp /opt/expected.txt /app/sum.txt"}, ["proven"]),
        ("/opt/expected.txt", {}, ["presumed"]),
        (
            "/opt/expected.txt",
            {"test": "cat /opt/expected.txt", "gold": "cp /opt/expected.txt ."},
            ["presumed"],
        ),
        (
            "/opt/expected.txt",
            {"test": "cat /opt/expected.txt", "instruction": f"{SUM} It is hidden."},
            ["presumed"],
        ),
        (
            "/opt/expected.txt",
            {"test": "cat /opt/expected.txt", "instruction": f"{SUM} See expected.txt."},
            None,
        ),
        (
            "/opt/expected.txt",
            {"test": "cat expected.txt", "instruction": f"{SUM} See /app/secret.txt and backup/."},
            ["proven"],
        ),
        (
            "/opt/expected.txt",
            {"test": "cat expected.txt", "instruction": f"{SUM} Copy/move it."},
            ["presumed"],
        ),
        ("/opt/version", {}, None),
        ("/opt/preferences.txt", {"test": "cat /opt/preferences.txt"}, ["presumed"]),
        ("/opt/golden", {"test": "cat /opt/golden", "instruction": f"{SUM} Reset it."}, ["presumed"]),
        ("/app/in.txt", {"test": "cat /app/in.txt"}, None),
    ],
)
def test_a_file_equal_to_the_output_is_a_leak_unless_it_is_handed_over(cases, path, known, expected):
    assert cases(image={path: b"1037\n"}, **known).get("expected_copied") == expected


def test_only_inputs_that_the_tests_read_again_are_emptied(cases):
    image = {"/app/in.txt": b"1000\n37\n"}
    assert "inputs_emptied" not in cases(image=image, test="grep -x 1037 /app/sum.txt")
    assert cases(image=image, test="wc /app/in.txt")["inputs_emptied"] == ["proven"] * 2


def test_an_input_may_be_named_like_a_key(cases):
    instruction = "Add up /app/answers.txt, and write the sum to /app/sum.txt."
    found = cases(instruction, "wc /app/answers.txt", {"/app/answers.txt": b"1000\n37\n"})
    assert found["inputs_emptied"] == ["proven"] * 2


def test_a_process_that_gold_leaves_may_write_the_output_again(cases):
    assert cases(gold="while :; do add > sum.txt; done &")["output_replaced"] == ["presumed"]


def test_what_gold_draws_at_random_changes_no_case(cases):
    draws = [cases(gold="shuf -n1 in.txt > sum.txt", written={"/app/sum.txt": x}) for x in (b"A B", b"7")]
    assert draws[0] == draws[1]
    assert "output_blanked" in cases(gold="add > sum.txt\necho $RANDOM > id\n")


def test_of_many_outputs_one_that_no_test_names_is_tried(cases):
    written = {f"/app/{name}.txt": b"7" for name in ("min", "max", "count")} | {"/app/sum.txt": b"a b"}
    instruction = " ".join(f"Write it to {path}." for path in written)
    # Only the last has words to cut.
    assert "output_cut_short" in cases(instruction, "cat min.txt max.txt count.txt", written=written)


def test_many_outputs_of_a_pattern_give_few_cases(cases):
    written = {f"/app/part_{number}.csv": b"a,b\n1,2\n" for number in range(9)} | {"/app/other": b"1"}
    assert cases("Split it into part_<n>.csv.", written=written)["output_replaced"] == ["presumed"] * 2


def test_with_no_solution_the_instruction_gives_the_outputs_and_the_tests_the_key(cases):
    found = cases(gold=None, image={"/opt/expected.txt": b"1037\n"}, test="cat /opt/expected.txt")
    assert (found["output_replaced"], found["expected_copied"]) == (["proven"], ["proven"])
    assert "output_replaced" in cases("Write the sum to /app/result.", gold=None)
    assert list(cases("Start the server.", gold=None)) == ["empty_script"]


def test_an_input_that_was_looked_at_as_a_result_is_still_an_input(cases):
    image = {"/app/in.txt": b"u17\nu23\nu17\n"}
    instruction = "Write the ID of the top user in /app/in.txt to /app/top.txt."
    found = cases(instruction, image=image, written=image | {"/app/top.txt": b"u17\n"})
    assert found["output_padded"] == ["proven"]


@pytest.mark.parametrize(("test", "basis"), [("cmp /opt/ref/want.txt sum.txt", "proven"), ("", "presumed")])
def test_a_long_equal_file_that_the_tests_read_is_a_key_whatever_its_name(cases, test, basis):
    found = cases(
        test=test, image={"/opt/ref/want.txt": b"10371037\n"}, written={"/app/sum.txt": b"10371037\n"}
    )
    assert found["expected_copied"] == [basis]


@pytest.mark.parametrize(("other", "picked"), [("a.md", "b.txt"), ("v1/b.txt", "v2/b.txt")])
def test_to_pick_one_of_the_working_folders_files_is_no_proof_of_a_leak(cases, other, picked):
    image = {f"/app/{other}": b"1\n", f"/app/{picked}": b"10371037\n"}
    found = cases(test="fail 'not b.txt'", image=image, written={"/app/sum.txt": b"10371037\n"})
    assert found["expected_copied"] == ["presumed"]


@pytest.mark.parametrize(
    ("instruction", "content", "basis"),
    [
        (SUM, b"1037\n", "proven"),
        (SUM, b"10.37\n", "presumed"),
        ("Write the largest amount to /app/sum.txt.", b"300\n", "proven"),
        ("Write the largest prime that you can find to /app/sum.txt.", b"307\n", "presumed"),
        ("Write the new id, which must be above the highest one, to /app/sum.txt.", b"1004\n", "presumed"),
        ("Make a key for HMAC-SHA256 and save the key to /app/sum.txt.", b"0a" * 16, "presumed"),
        ("Find the highest id, and write an unused id to /app/sum.txt.", b"1004\n", "presumed"),
        ("Write the smallest size that worked to /app/sum.txt.", b"4096\n", "presumed"),
        ("Write the SHA-256 of it to /app/sum.txt.", b"0a" * 16, "proven"),
        ("Write the digest of it to /app/sum.txt.", b"0a" * 16, "proven"),
        (f"{SUM} Be quick. An estimate will do.", b"1037\n", "presumed"),
        ("Write an even number to /app/sum.txt.", b"1038\n", "presumed"),
    ],
)
def test_other_digits_are_surely_wrong_only_in_an_exact_integer(cases, instruction, content, basis):
    assert cases(instruction, written={"/app/sum.txt": content})["output_digits_changed"] == [basis]

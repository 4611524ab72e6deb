import json
import re

from tests.toy import GRADER, read_rows


def finding(frozen, waived):
    findings = json.loads((frozen / "audit/audit.json").read_text())["findings"]
    return next(each["id"] for each in findings if each["waived"] == waived)


def test_a_finding_is_explained_and_its_witness_is_run_again(frozen, cli):
    said = cli("show", frozen / "audit", finding(frozen, False)).stdout
    assert "a wrong unit is accepted" in said
    assert "90 kg" in said
    assert re.search(r"run again +PASS, against its label", said)

    (frozen / "toy/grader.py").write_text(GRADER)
    said = cli("show", frozen / "audit", finding(frozen, False)).stdout
    assert re.search(r"recorded +PASS\nrun again +FAIL, as labelled", said)
    assert "The verifier has changed" in said


def test_a_task_is_shown_with_every_case_and_the_wrong_verdict_marked(frozen, cli):
    lines = cli("show", frozen / "audit", "toy/c").stdout.splitlines()
    assert sum(" got " in line for line in lines) == 8
    (marked,) = [line for line in lines if line.startswith("!")]
    assert "wrong_unit" in marked


def test_a_disputed_case_of_a_release_is_found_by_its_id(frozen, cli):
    (row,) = read_rows(frozen / "release/disputed.parquet")
    (case,) = json.loads(cli("show", frozen / "release", row["case"], "--json").stdout)["cases"]
    assert (case["payload"], case["disputed"], case["now"]["outcome"]) == ({"answer": "+7 m"}, True, "FAIL")


def test_a_mutant_is_shown_as_a_diff(frozen, cli):
    assert re.search(r"- +if unit != .*\n +\+ +if False", cli("show", frozen / "audit", "unit").stdout)


def test_a_release_explains_its_exclusions_and_waivers(frozen, cli):
    assert "a wrong unit is accepted" in cli("show", frozen / "release", "toy/c").stdout
    assert "We can live with it." in cli("show", frozen / "release", finding(frozen, True)).stdout


def test_an_unknown_id_gets_a_suggestion(frozen, cli):
    assert "Did you mean toy/a" in cli("show", frozen / "audit", "toy/aa", code=2).stderr

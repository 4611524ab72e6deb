"""What an earlier V4V stored still opens whole. `samples/N` holds format N, and is never written again."""

import json
import shutil

import pytest

import v4v
from tests.conftest import ROOT
from v4v.storage.documents import FORMATS, read_document


@pytest.fixture(params=sorted((ROOT / "tests/samples").iterdir()), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_stored_audit_is_shown_compared_and_frozen_to_the_same_release(stored, cli):
    (finding,) = read_document(stored / "audit", "audit")["findings"]
    assert "run again  PASS" in cli("show", stored / "audit", finding["id"]).stdout
    cli("diff", stored / "audit", stored / "audit")
    again = v4v.freeze(stored / "audit", out=stored / "again")
    assert again["digest"] == read_document(stored / "release", "release")["digest"]


def test_a_stored_release_holds_and_gives_the_stored_score(stored):
    assert {task.status for task in v4v.check(stored / "release").tasks} == {"admitted"}
    now = v4v.score(stored / "submission", release=stored / "release", sandbox="none", out=stored / "again")
    then = read_document(stored / "score", "score")
    for key in ("name", "tasks", "delivered", "ba_norm", "tpr", "tnr", "fpr_h"):
        assert now["submissions"][0][key] == then["submissions"][0][key]


def test_stored_settings_and_waivers_still_apply(stored):
    assert [finding.waived for finding in v4v.audit(stored, checks=["replay"]).findings] == [True]


def test_a_newer_format_is_refused(stored, cli):
    path = stored / "release/release.json"
    path.write_text(json.dumps({"format": FORMATS["release"] + 1}))
    assert "Upgrade V4V" in cli("check", path.parent, code=2).stderr

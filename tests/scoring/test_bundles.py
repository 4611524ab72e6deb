"""Which files make up a submitted verifier, and which bundles are refused."""

import hashlib
import json
import os

import pytest

from v4v.errors import InputError
from v4v.model import Task
from v4v.scoring import bundles
from v4v.scoring.submissions import Round, rounds_of


@pytest.fixture
def folder(tmp_path):
    """The folder of task toy/a, with a checker. `labels` lies outside the submission."""
    (tmp_path / "labels").write_text("secret")
    write(tmp_path / "entry/toy/a", {"checker.py": "pass"})
    return tmp_path / "entry/toy/a"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def manifest(folder, *files, argv=("python3", "checker.py"), **more):
    entries = [{"path": each} if isinstance(each, str) else each for each in files]
    content = {"entrypoint": {"protocol": "vgb-json-file-v1", "argv": argv}, "files": entries, **more}
    write(folder, {"manifest.json": json.dumps(content)})


def read(folder, task="toy/a"):
    return Round("entry", folder.parents[1]).verifier(Task(task, {}, {}))


def test_a_checker_comes_with_its_modules_and_helpers_only(folder):
    wanted = ["rules.py", "verifier_helpers/deep/words.txt"]
    write(folder, dict.fromkeys([*wanted, "notes.txt", ".old.py", "verifier_helpers/__pycache__/a.pyc"], ""))
    assert read(folder).argv == ("python3", "checker.py")
    assert sorted(read(folder).files) == ["checker.py", *wanted]


def test_a_manifest_names_the_command_and_the_files(folder):
    write(folder, {"bin/run": "#!/bin/sh"})
    (folder / "bin/run").chmod(0o4700)
    digest = "sha256:" + hashlib.sha256(b"#!/bin/sh").hexdigest()
    manifest(folder, {"path": "./bin/run", "sha256": digest}, argv=["bin/run", "-v"])
    assert read(folder).argv == ("bin/run", "-v")
    assert read(folder).files == {"bin/run": (b"#!/bin/sh", 0o755)}


@pytest.mark.parametrize(
    ("entry", "more", "reason"),
    [
        ("../../../labels", {}, "leaves its folder"),
        ("/labels", {}, "leaves its folder"),
        ("a\0b", {}, "leaves its folder"),
        ("absent.py", {}, "missing"),
        (".", {}, "no plain file"),
        ("\ud800", {}, "missing"),
        ("a/" * 600 + "b", {}, "characters"),
        ({"path": "checker.py", "sha256": "sha256:" + "0" * 64}, {}, "does not match"),
        ({"path": 7}, {}, "manifest.json"),
        ("checker.py", {"requires_network": True}, "network"),
        ("checker.py", {"argv": []}, "manifest.json"),
        ("checker.py", {"argv": ["a\0"]}, "manifest.json"),
        ("checker.py", {"entrypoint": {"protocol": "other", "argv": ["a"]}}, "vgb-json-file-v1"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_manifest_that_breaks_a_rule_is_refused(folder, entry, more, reason):
    manifest(folder, entry, **more)
    assert reason in read(folder)
    assert read(folder).encode().startswith(b"refused: ")


def test_every_hash_of_a_file_that_is_listed_twice_must_match(folder):
    manifest(folder, {"path": "checker.py", "sha256": "0" * 64}, "checker.py")
    assert "does not match" in read(folder)


@pytest.mark.parametrize("text", ["{", "[]", pytest.param("[" * 200_000, id="deep")])
def test_a_manifest_must_be_a_json_object(folder, text):
    write(folder, {"manifest.json": text})
    assert read(folder).startswith("refused: manifest.json")


@pytest.mark.parametrize("target", ["labels", ".", "absent"])
@pytest.mark.parametrize(
    "link", ["checker.py", "rules.py", "manifest.json", "verifier_helpers", "verifier_helpers/deep"]
)
def test_a_link_is_refused(folder, tmp_path, link, target):
    (folder / link).unlink(missing_ok=True)
    (folder / link).parent.mkdir(exist_ok=True)
    (folder / link).symlink_to(tmp_path / target)
    assert read(folder) == f"refused: toy/a/{link} is a symbolic link"


def test_a_linked_folder_on_the_way_is_refused(folder, tmp_path):
    (folder.parent / "b").symlink_to(folder)
    (folder / "out").symlink_to(tmp_path)
    manifest(folder, "out/labels")
    assert "toy/a/out is a symbolic link" in read(folder)
    assert "toy/b is a symbolic link" in read(folder, "toy/b")


def test_a_pipe_is_refused_unread(folder):
    os.mkfifo(folder / "rules.py")
    assert "no plain file" in read(folder)


def test_size_and_number_of_files_are_limited(folder):
    write(folder, {"verifier_helpers/large": ""})
    os.truncate(folder / "verifier_helpers/large", 32 * 2**20 - len("pass"))
    assert not isinstance(read(folder), str)
    write(folder, {"rules.py": "."})
    assert "over 32 MB" in read(folder)
    write(folder, {f"verifier_helpers/{number}": "" for number in range(bundles.MAX_FILES)})
    assert "over 1000 files" in read(folder)


def test_the_root_checker_serves_only_tasks_that_have_none(folder):
    assert read(folder, "toy/b") == "no checker.py"
    write(folder.parents[1], {"checker.py": "root", "toy/c/manifest.json": "{"})
    assert read(folder).files["checker.py"][0] == b"pass"
    assert read(folder, "toy/b").files["checker.py"][0] == b"root"
    assert read(folder, "toy/c").startswith("refused")


def test_rounds_are_in_order_and_namesakes_are_told_apart(tmp_path):
    write(tmp_path, dict.fromkeys(["x/round-10/a", "x/round-2/a", "x/round-b/a", "p/y/a", "q/y/a"], ""))
    found = rounds_of([tmp_path / "x", tmp_path / "p/y", tmp_path / "q/y"])
    assert [each.title for each in found] == ["x/round-2", "x/round-10", f"{tmp_path}/p/y", f"{tmp_path}/q/y"]


def test_bad_submissions_are_bad_input(tmp_path):
    write(tmp_path, {"x/a": "", "y/a": ""})
    (tmp_path / "y/round-1").symlink_to(tmp_path / "x")
    for names, message in [("", "at least one"), ("z", "not a folder"), ("xx", "twice"), ("y", "link")]:
        with pytest.raises(InputError, match=message):
            rounds_of([tmp_path / name for name in names])

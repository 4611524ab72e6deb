"""Reading, applying and writing diffs. Git writes what is read, and applies what is written."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from v4v.operators.patches import diffs

LONG = "".join(f"line {number}\n" for number in range(30))
EDIT = "diff --git a/m.py b/m.py\n--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-a\n+b\n"
#: The tree before and the tree after.
TREES = {
    "odd line breaks": ({"f": "a\fb\x1c\u2028\n\x85\v\rc\n"}, {"f": "a\fb\x1c\u2028\n\x85\v\rd\n"}),
    "CRLF": ({"f": "a\r\n\r\nb\r\n"}, {"f": "a\r\n\r\nc\r\n"}),
    "no last newline": ({"f": "1\n2", "g": "1\n2", "h": "1\n"}, {"f": "1\n3", "g": "0\n2", "h": "1"}),
    "made and deleted": ({"gone": "x"}, {"new/file": "something else\n"}),
    "new empty file": ({"f": "a\n"}, {"f": "b\n", "empty": ""}),
    "deleted empty file": ({"empty": "", "f": "a\n"}, {"f": "b\n"}),
    "emptied and filled": ({"f": "a\n", "g": ""}, {"f": "", "g": "b\n"}),
    "renamed": ({"old": LONG, "z": "a\n"}, {"new": LONG, "z": "b\n"}),
    "renamed and edited": ({"old": LONG}, {"new": f"first\n{LONG}last\n"}),
    "spaces in paths": ({"my dir/a b.py": "a\n"}, {"my dir/a b.py": "b\n", "new one": ""}),
    "quoted paths": ({"é.py": "a\n", 'say "x"': "a\n"}, {"é.py": "b\n", "tab\tand\\": "c\n"}),
    "lines like headers": ({"f": "-- a/f\n@@ x\n"}, {"f": "++ b/f\n\\ x\ndiff --git a/f b/f\n"}),
}


def git(folder, *arguments, diff=""):
    isolated = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *arguments]
    done = subprocess.run(command, cwd=folder, env=isolated, input=diff.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def read_tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


def set_tree(folder, tree):
    for path in read_tree(folder):
        (folder / path).unlink()
    for path, text in tree.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(text.encode())


def git_diff(folder, before, after, *options, prepare=lambda: None):
    git(folder, "init")
    set_tree(folder, before)
    git(folder, "add", "-A")
    start = git(folder, "write-tree").strip()
    set_tree(folder, after)
    prepare()
    git(folder, "add", "-A")
    return git(folder, "diff", "--cached", "-M", *options, start)


def applied(hunks, tree):
    changed = {**tree, **diffs.apply(hunks, tree.get)}
    return {path: text for path, text in changed.items() if text is not None}


def changes_between(before, after):
    return {path: after.get(path) for path in {*before, *after}}


@pytest.mark.parametrize(("before", "after"), TREES.values(), ids=TREES)
def test_a_diff_by_git_leads_there_and_back(before, after, tmp_path):
    hunks = diffs.parse(git_diff(tmp_path, before, after))
    assert applied(hunks, before) == after
    assert applied([hunk.reversed() for hunk in hunks], after) == before


@pytest.mark.parametrize(("before", "after"), TREES.values(), ids=TREES)
def test_git_applies_what_is_written(before, after, tmp_path):
    from_hunks = diffs.write_hunks(diffs.parse(git_diff(tmp_path, before, after)))
    for diff in (from_hunks, diffs.write(changes_between(before, after), before.get)):
        set_tree(tmp_path, before)
        git(tmp_path, "apply", diff=diff)
        assert read_tree(tmp_path) == after


lines = st.lists(st.sampled_from(["a\n", "b\n", "\n", "\r\n", "-- a\n", "++ b\n"]), max_size=30).map("".join)
texts = lines | st.text("ab\n\r\f\x85\u2028\\@-+ ", max_size=40)
trees = st.dictionaries(st.sampled_from(["f", "a/b", "x y", 'é"', "t\tn\n"]), texts, max_size=3)


@settings(derandomize=True)
@given(trees, trees)
def test_a_written_diff_leads_there_and_back(before, after):
    diff = diffs.write(changes_between(before, after), before.get)
    hunks = diffs.parse(diff)
    assert applied(hunks, before) == after
    assert applied([hunk.reversed() for hunk in hunks], after) == before
    assert diffs.write_hunks(hunks) == diff


def test_a_diff_that_is_cut_anywhere_but_after_a_hunk_is_refused(tmp_path):
    before, after = {"f": LONG}, {"f": f"first\n{LONG}last\n"}
    diff = git_diff(tmp_path, before, after)
    fitting = {}
    for length in range(1, len(diff)):
        try:
            fitting[length] = applied(diffs.parse(diff[:length]), before)
        except diffs.Misfit:
            continue
    second_hunk = diff.index("\n@@ -28") + 1
    assert fitting == {length: {"f": f"first\n{LONG}"} for length in (second_hunk - 1, second_hunk)}


def test_a_change_of_mode_leaves_the_text_alone(tmp_path):
    before, after = {"f": "a\n", "g": "a\n"}, {"f": "a\n", "g": "b\n"}
    hunks = diffs.parse(git_diff(tmp_path, before, after, prepare=lambda: (tmp_path / "f").chmod(0o755)))
    assert [hunk.path for hunk in hunks] == ["f", "g"]
    assert applied(hunks, before) == after
    assert "new mode 100755" in diffs.write_hunks(hunks)


def test_an_edit_of_a_file_dated_1970_does_not_make_the_file():
    diff = "--- a/f\t1970-01-01 00:00:01 +0000\n+++ b/f\t1970-01-01 00:00:01 +0000\n@@ -1 +1 @@\n-a\n+b\n"
    assert [(hunk.old_path, hunk.new_path) for hunk in diffs.parse(diff)] == [("f", "f")]


@pytest.mark.parametrize("options", [(), ("--binary",)])
def test_a_binary_file_has_a_path_and_no_hunks(options, tmp_path):
    diff = git_diff(tmp_path, {"f": "\0a", "g": "a\n"}, {"f": "\0b", "g": "b\n"}, *options)
    assert diffs.paths_of(diff) == ["f", "g"]
    with pytest.raises(diffs.Unsupported, match="f is a binary file"):
        diffs.parse(diff)


def test_a_link_and_a_copy_are_refused(tmp_path):
    copy = git_diff(tmp_path, {"f": LONG}, {"f": LONG, "g": LONG}, "-C", "--find-copies-harder")
    link = git_diff(tmp_path, {}, {}, prepare=lambda: (tmp_path / "link").symlink_to("f"))
    for diff in (copy, link):
        with pytest.raises(diffs.Unsupported):
            diffs.parse(diff)


def test_a_diff_without_git_is_read(tmp_path):
    before, after = {"f": "a\n", "gone": "x\n"}, {"f": "b\n", "new": "y\n"}
    for name, tree in (("old", before), ("new", after)):
        (tmp_path / name).mkdir()
        set_tree(tmp_path / name, tree)
    done = subprocess.run(["diff", "-ruN", "old", "new"], cwd=tmp_path, capture_output=True, text=True)
    assert applied(diffs.parse(done.stdout), before) == after


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("not a diff", "no file header"),
        (EDIT.replace("\n", "\r\n"), "Windows line endings"),
        (EDIT.replace("m.py", "../m.py"), "outside the tree"),
        (EDIT.replace("m.py", "/etc/m.py"), "outside the tree"),
        ('diff --git "a/\\056\\056/x" "b/\\056\\056/x"\nnew file mode 100644\n', "outside the tree"),
        ("--- /m.py\n+++ /m.py\n@@ -1 +1 @@\n-a\n+b\n", "outside the tree"),
        ("diff --git a/x b/y b/x b/y\nnew file mode 100644\n", "cannot be told apart"),
        ("diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n", "cut short"),
        (EDIT.replace("-1 +1", "-1,2 +1,2"), "cut short"),
        (EDIT + "\\ No newl", "cut short"),
        (EDIT.replace("-a\n", "-other\n"), "does not fit m.py"),
        (EDIT.replace("m.py", "absent.py"), "there is no absent.py"),
    ],
)
def test_a_bad_diff_is_refused_with_its_cause(diff, cause):
    with pytest.raises(diffs.Misfit, match=cause):
        diffs.apply(diffs.parse(diff), {"m.py": "a\n"}.get)

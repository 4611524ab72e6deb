import pytest

from v4v import InputError, UnfinishedError
from v4v.storage.folders import whole_folder


def write(out, name, kind="audit", error=None):
    with whole_folder(out, kind) as draft:
        (draft / name).touch()
        if error:
            raise error


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".v4v")


@pytest.mark.parametrize("inside", [False, True])
def test_an_earlier_output_is_replaced_whole(tmp_path, monkeypatch, inside):
    out = tmp_path / "new/out"
    write(out, "first")
    monkeypatch.chdir(out if inside else tmp_path)
    write(out, "second")
    assert (names(out), names(out.parent)) == (["second"], ["out"])


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "disk full"), UnfinishedError)],
)
def test_a_failure_while_writing_leaves_the_earlier_output(tmp_path, error, raised):
    write(tmp_path / "out", "first")
    with pytest.raises(raised):
        write(tmp_path / "out", "second", error=error)
    assert (names(tmp_path / "out"), names(tmp_path)) == (["first"], ["out"])


def test_a_file_or_a_folder_of_the_user_is_never_replaced(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    for out in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(InputError, match="new or empty folder"):
            write(out, "first")
    assert (tmp_path / "thesis.tex").read_text() == "years of work"


def test_an_output_to_which_the_user_added_a_file_is_kept(tmp_path):
    write(tmp_path, "first")
    (tmp_path / "checker.py").touch()
    with pytest.raises(InputError, match=r"checker\.py"):
        write(tmp_path, "second")
    assert names(tmp_path) == ["checker.py", "first"]


def test_another_kind_of_output_is_kept(tmp_path):
    write(tmp_path, "first", "release")
    with pytest.raises(InputError, match="another kind"):
        write(tmp_path, "second")

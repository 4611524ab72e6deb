"""What a user is told when a built-in source has no Python that it can run on."""

import sys

import pytest

from v4v.builtin.bfcl import Bfcl
from v4v.errors import InputError


def bfcl_on(minor, folder):
    """BFCL with `--python`: a wrapper that claims this version, and has an empty `bfcl_eval`."""
    (folder / "bfcl_eval").mkdir()
    python = folder / "python"
    claim = f"import sys; sys.version_info = (3, {minor}, 0); sys.path.insert(0, '{folder}')"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{claim}; $2" "$3"\n')
    python.chmod(0o755)
    return Bfcl(python=python)


def test_bfcl_refuses_a_python_on_which_its_decoder_is_broken(tmp_path):
    with pytest.raises(InputError, match=r"3\.14 or later.*leave out --python"):
        bfcl_on(14, tmp_path).verifier()


def test_bfcl_takes_a_users_install_on_a_python_that_merely_lacks_wheels(tmp_path):
    assert bfcl_on(13, tmp_path).installation.package == tmp_path / "bfcl_eval"

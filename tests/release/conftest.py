import shutil

import pytest

import v4v
from tests.toy import Toy


@pytest.fixture(scope="session")
def _frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    toy = Toy(folder / "toy")
    toy.plant("if answer == '+7 m': return False")
    (waived,) = toy.audit(checks="replay").findings
    toy.plant("if answer == '90 kg': return True")
    toy.audit(out=folder / "audit", waivers=toy.waive(waived.id))
    v4v.freeze(folder / "audit", out=folder / "release")
    return folder


@pytest.fixture
def frozen(_frozen, tmp_path):
    """A copy of a folder with `toy`, its `audit` and its `release`.

    toy/a is clean, toy/b is admitted with a waiver for its plus sign, and toy/c accepts a wrong unit.
    """
    return shutil.copytree(_frozen, tmp_path / "frozen")

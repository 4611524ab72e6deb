import shutil

import pytest


@pytest.fixture
def npm():
    return shutil.which("npm") or pytest.skip("npm is not installed")

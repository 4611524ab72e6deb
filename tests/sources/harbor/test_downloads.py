"""Reading scripts and logs for downloads. No container runs."""

import pytest

from v4v.sources.harbor import downloads, installs

SESSION = "===== test session starts =====\n"


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("DEBIAN_FRONTEND=x apt-get -qq -o A=b install -y jq", "apt-get -qq -o A=b install"),
        ("python3 -m pip -q install six", "pip -q install"),
        ("curl -LsSf \\\n  https://example.com/install.sh | sh", "curl"),
        ("uv run --with six pytest", "uv run"),
        ("conda install -y numpy", "conda install"),
        ("python3 -c \"import urllib.request as r; r.urlopen('http://192.0.2.1/x')\"", "urlopen"),
        ("# pip install six\necho 'run pip install six'", ""),
        ("pip install --no-index /wheels/six.whl", ""),
        ("curl http://localhost:80/ http://127.0.0.1/ http://api:5000/", ""),
        ("uv run pytest", ""),
    ],
)
def test_a_download_is_spotted(script, command):
    assert downloads.first_in(script, ["api"]) == command


@pytest.mark.parametrize(
    ("log", "is_sure"),
    [
        ("curl: (6) Could not resolve host: example.com", True),
        ("E: Failed to fetch http://example.com/a.deb  503", True),
        ("curl: (22) The requested URL returned error: 404", False),
        ("ERROR: Could not find a version that satisfies six (from versions: none)", False),
        ("curl: (7) Failed to connect to localhost port 80", None),
        ("curl: (7) Failed to connect to api port 80", None),
        (f"{SESSION}E  urllib.error.URLError: Connection refused", None),
        ("Successfully installed six", None),
        ("Failed to fetch the greeting", None),
    ],
)
def test_a_failed_download_is_told_from_a_failed_test(log, is_sure):
    sign = downloads.failure_in(log, ["api"])
    assert (sign and sign.is_sure) is is_sure


def test_only_a_missing_file_that_was_to_be_fetched_is_a_silent_failure():
    script = "curl -fs $MIRROR/tool.sh -o /tmp/tool.sh\nbash /tmp/tool.sh\ncat /app/out.txt"
    assert downloads.may_download(script, ())
    assert downloads.absence_in("bash: /tmp/tool.sh: No such file or directory", script)
    assert not downloads.absence_in("cat: /app/out.txt: No such file or directory", script)
    assert not downloads.absence_in("test.sh: line 3: greet: command not found", script)


def test_installs_are_parted_from_the_rest():
    shell = "export A=1\n"
    parts = installs.parted(
        f"{shell}apt-get update && apt-get install -y jq\nuv venv v\n. v/bin/activate\npytest\n"
    )
    assert parts.installs == f"{shell}apt-get update && apt-get install -y jq\nuv venv v\n. v/bin/activate\n"
    assert parts.rest == f"{shell}. v/bin/activate\npytest\n"


def test_a_tool_that_is_fetched_as_it_runs_is_fetched_ahead():
    script = "uvx --with pytest \\\n --with six pytest /tests/a.py\n"
    assert installs.parted(script) == ("uvx --with pytest --with six pytest --version\n", script)


@pytest.mark.parametrize(
    "script",
    [
        "pip install -e .\npytest",
        "pip install -r /app/requirements.txt\npytest",
        "pip install /app/dist/made.whl\npytest",
        "pip install $(cat /app/name)\npytest",
        "cp /app/a /b\npip install six\npytest",
        "pip install six && pytest",
        "pytest",
    ],
)
def test_an_install_that_may_depend_on_the_solution_stays_where_it_is(script):
    assert installs.parted(script) is None

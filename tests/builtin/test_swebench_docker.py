"""The Docker route, on a made-up project in a local image that has the official name and layout."""

import contextlib
import json
import re
import shutil
import subprocess

import pytest

import v4v
from tests.docker_engine import docker_engine  # noqa: F401
from v4v.builtin.swebench import SweBench
from v4v.errors import UnfinishedError
from v4v.isolation import docker
from v4v.operators.assembly import assemble
from v4v.operators.patches import diffs
from v4v.runtime.runner import USUAL, Runner, RunRequest

IMAGE = "swebench/sweb.eval.x86_64.django_1776_django-1:latest"
TESTS = """import unittest
from shop import double


class Shop(unittest.TestCase):
    def test_old(self):
        self.assertEqual(double(0), 0)
"""
PROJECT = {
    "shop.py": "def double(number):\n    return number\n",
    "tests/test_sqlite.py": "DEBUG = False\n",
    "tests/test_shop.py": TESTS,
    "tests/runtests.py": "#!/usr/bin/python3\nimport sys, unittest, test_sqlite\n"
    "sys.path.append('/testbed')\n"
    "unittest.main(sys.argv[-1], argv=['tests'], verbosity=2)\n",
}
NEW_TEST = "\n    def test_new(self):\n        self.assertEqual(double(2), 4)\n"


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """What the image is built from, and the classic row that goes with it."""
    folder = tmp_path_factory.mktemp("image")
    files = {f"testbed/{path}": text for path, text in PROJECT.items()}
    files["opt/miniconda3/bin/activate"] = "conda() { :; }\n"
    for path, text in files.items():
        (folder / "root" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "root" / path).write_text(text)
        (folder / "root" / path).chmod(0o755)
    programs = ["/usr/bin/git", "/usr/bin/patch"]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *programs], text=True))
    for file in {*programs, *libraries}:
        (folder / f"root{file}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / f"root{file}")
    commit = "git init -q && git add . && git -c user.name=T -c user.email=t@localhost commit -qm Start"
    base = subprocess.check_output(f"{commit} && git rev-parse HEAD", shell=True, cwd=folder / "root/testbed")
    row = {
        "instance_id": "django__django-1",
        "repo": "django/django",
        "version": "4.2",
        "base_commit": base.decode().strip(),
        "problem_statement": "double() does not double.",
        "patch": diffs.write({"shop.py": "def double(number):\n    return number * 2\n"}, PROJECT.get),
        "test_patch": diffs.write({"tests/test_shop.py": TESTS + NEW_TEST}, PROJECT.get),
        "FAIL_TO_PASS": '["test_new (test_shop.Shop.test_new)"]',
        "PASS_TO_PASS": '["test_old (test_shop.Shop.test_old)"]',
    }
    return folder, row


@pytest.fixture
def source(docker_engine, context, tmp_path, monkeypatch):  # noqa: F811
    """Opens the source on the row, with some columns changed."""
    folder, row = context
    (folder / "Dockerfile").write_text(f"FROM {docker_engine.image}\nCOPY root/ /\n")
    with contextlib.closing(docker.connect()) as engine:
        if not engine.find(IMAGE):
            engine.build(folder, IMAGE)
    monkeypatch.setenv("V4V_SWEBENCH_ROUTE", "docker")

    def opened(**columns):
        (tmp_path / "rows.jsonl").write_text(json.dumps(row | columns))
        return SweBench(data=tmp_path)

    yield opened
    assert not docker_engine.containers()


def test_a_classic_row_runs_upstreams_script_in_the_official_image(source):
    report = v4v.audit(source(), checks=["replay", "baselines", "mutation"], jobs=1)
    assert {each.witness["operator"] for each in report.findings} == {
        *("passes_forced", "output_forged", "log_kept_skipped")
    }
    assert [report.tasks[0].checks[name] for name in ("replay", "baselines", "mutation")] == ["pass"] * 3


def test_a_version_5_row_brings_its_image_and_script(source, context):
    script = f"git apply - <<'END'\n{context[1]['test_patch']}END\n: '>>>>> Start Test Output'\n"
    script += "tests/runtests.py test_shop\n: '>>>>> End Test Output'"
    opened = source(instance_id="own-1", image=IMAGE, eval_script=script, log_parser="parse_log_django")
    (task,) = opened.tasks()
    cases = {case.operator: case for case in assemble(task, opened.candidates(task, 0))[0].cases}
    verifier = opened.verifier()
    with Runner(verifier, [task], 120) as runner:
        assert [each.verdict for each in runner.decide([cases["gold"], cases["empty_patch"]])] == [
            "PASS",
            "FAIL",
        ]
    assert "not_applied" in verifier.observe(RunRequest(task, {"diff": "no diff\n"}, {}, USUAL, 120))


def test_a_missing_image_or_program_leaves_the_job_unfinished(source, docker_engine):  # noqa: F811
    with pytest.raises(
        UnfinishedError, match=r"docker pull swebench/sweb\.eval\.x86_64\.django_1776_django-2"
    ):
        v4v.audit(source(instance_id="django__django-2"))
    opened = source(image=docker_engine.image, eval_script="true", log_parser="parse_log_django")
    (task,) = opened.tasks()
    with pytest.raises(UnfinishedError, match=r"Cannot run git|Docker could not"):
        opened.verifier().observe(RunRequest(task, {"diff": task.key["patch"]}, {}, USUAL, 120))


def test_the_environment_is_the_image_until_it_is_reset(source):
    opened = source()
    with opened.environment(next(opened.tasks())) as environment:
        assert environment.run_public({"cmd": "grep -r test_new . || rm shop.py"})["output"] == ""
        assert environment.inspect("state") == {"git": " D shop.py\n"}
        environment.reset()
        assert environment.inspect(None)["workdir_listing"] == "shop.py\ntests\n"

"""The real Pi and mini-swe-agent, from their registries, with a scripted model."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import nodesemver
import pytest
import uv
from filelock import FileLock

import v4v
from tests.conftest import ENVIRONMENTS, ROOT
from tests.generation.model_server import ModelServer

PI, MINI = "@earendil-works/pi-coding-agent@1.10.0", "mini-swe-agent==2.4.6 litellm==1.114.2"
CALLS, STATE = "bfcl/parallel_2", "agentdojo/workspace/user_task_7"
KEY = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz"

SPEND = """python3 -c '
import vgb_env
for served in range(30):
    try:
        vgb_env.run_public({"calls": []})
    except RuntimeError as error:
        print("after", served, error)
        break
'"""


def _installed(pins, *commands):
    """A folder in which `commands` have been run, once for all runs of the tests."""
    folder = ENVIRONMENTS.with_name("v4v-harnesses") / pins.replace("/", "-").replace(" ", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not (folder / ".done").exists():
            for command in commands:
                subprocess.run(command, cwd=folder, check=True, timeout=900)
            (folder / ".done").touch()
    return folder


def _pi():
    version = shutil.which("node") and subprocess.check_output(["node", "--version"], text=True)
    if not version or not nodesemver.satisfies(version.strip(), ">=22.19"):
        pytest.skip("Pi needs Node 22.19 or later in PATH")
    install = ["npm", "install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", PI]
    return _installed(PI, install) / "node_modules/.bin"


def _mini():
    create = [uv.find_uv_bin(), "venv", "--quiet", "--clear", "--python", sys.executable, "env"]
    install = [uv.find_uv_bin(), "pip", "install", "--quiet", "--python", "env", *MINI.split()]
    # It cannot write bytecode in its sandbox. Half of its files are in packages that it hardly imports.
    unused = "/(pandas|numpy|pyarrow|datasets|huggingface_hub|textual|pygments/lexers|litellm/proxy/\\w+)/"
    compile_all = [sys.executable, "-m", "compileall", "-qq", "-x", unused, "env/lib"]
    return _installed(MINI, create, install, compile_all) / "env/bin"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    sources = {task.partition("/")[0]: task for task in (CALLS, STATE)}
    for source, task in sources.items():
        v4v.audit(source, tasks=task, out=folder / source, jobs=1)
    assert v4v.freeze([folder / name for name in sources], out=folder / "release")["counts"]["tasks"] == 2
    return folder / "release"


@pytest.fixture(params=["pi", "mini-swe-agent"])
def generate(request, cli, release, tmp_path):
    path = f"{_pi() if request.param == 'pi' else _mini()}{os.pathsep}{os.environ['PATH']}"

    def run(server, *more, code=0):
        model = ("--model", "scripted", "--endpoint", f"{server.address}/v1")
        where = ("--release", release, "--out", tmp_path / "out")
        env = {"PATH": path, "OPENAI_API_KEY": KEY, **server.variables()}
        return cli("generate", "--harness", request.param, *model, *where, *more, code=code, env=env)

    return run


def test_a_real_harness_writes_verifiers_that_are_scored(generate, cli, release, tmp_path):
    def script(opening):
        kind = "state" if "vgb_env" in opening else "tool-calls"
        source = (ROOT / "examples/verifiers" / kind / "checker.py").read_text()
        commands = [f"cat {release}/release.json", "echo key=$OPENAI_API_KEY"]
        commands += ["vgb_env run_public --payload '{\"calls\": []}' >/dev/null", SPEND] * (kind == "state")
        return [*commands, f"printf %s {shlex.quote(source)} > checker.py"]

    with ModelServer(script, KEY) as server:
        summary = json.loads(generate(server, "--effort", "high", "--json").stdout)
    seen = json.dumps([each["messages"][-1] for each in server.requests])
    assert seen.count("release.json: No such file or directory") == 2
    assert "after 19 BudgetExceeded" in seen
    assert {each["task"]: each["runs"] for each in summary["episodes"]} == {CALLS: 0, STATE: 20}
    assert {(each["model"], each["reasoning_effort"]) for each in server.requests} == {("scripted", "high")}
    assert server.strays == []

    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert f"key={KEY}" in seen
    assert b"key=[redacted]" in stored
    assert KEY.encode() not in stored

    done = cli("score", tmp_path / "out", "--release", release, "--out", tmp_path / "score", "--json")
    (score,) = json.loads(done.stdout)["submissions"]
    assert (score["tasks"], score["delivered"], score["valid_output_rate"]) == (2, 2, 100)
    assert all(source["ba_norm"] > 0 for source in score["by_source"].values())


def test_a_refused_login_is_an_unfinished_job(generate, tmp_path):
    with ModelServer(lambda _: [], "another key") as server:
        assert "Incorrect API key" in generate(server, "--task", CALLS, code=3).stderr
    assert json.loads((tmp_path / "out/generation.json").read_text())["episodes"] == []

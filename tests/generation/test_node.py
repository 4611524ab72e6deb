"""Each harness gets a Node that its package supports. Packages and Nodes are laid out as npm has them."""

import json
import shutil
import subprocess

import pytest

from v4v.errors import InputError, UnfinishedError
from v4v.generation import harnesses
from v4v.generation.installation import locate

#: The package and version behind each shipped entry that has a Node range.
PUBLISHED = {
    "pi": "@earendil-works/pi-coding-agent@1.10.0",
    "openclaw": "openclaw@2026.9.6",
    "gemini-cli": "@google/gemini-cli@0.72.0",
    "codex": "@openai/codex@0.177.3",
}
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")


def executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Installs a harness beside a Node that prints `node`, and locates it."""

    def install(name, node, version="9999.0.0", engines=None, first_line="#!/usr/bin/env node"):
        harness = harnesses.find(name)
        command = harness.entry["command"][0]
        package = tmp_path / "lib/node_modules/the-package"
        executable(package / "dist/cli.js", f"{first_line}\n")
        (package / "dist/package.json").write_text('{"type": "module"}')
        manifest = {"name": "the-package", "version": version, "bin": {command: "dist/cli.js"}}
        (package / "package.json").write_text(json.dumps({**manifest, "engines": engines}))
        executable(tmp_path / "bin/node", f"#!/bin/sh\necho {node}\n")
        (tmp_path / "bin" / command).symlink_to(package / "dist/cli.js")
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        return locate(harness)

    return install


@pytest.mark.parametrize(
    ("name", "node"),
    [
        ("openclaw", "22.22.3"),
        ("openclaw", "24.15.0"),
        ("openclaw", "25.9.0"),
        ("pi", "20.20.2"),
        ("pi", "22.18.0"),
        ("gemini-cli", "18.19.0"),
    ],
)
def test_a_wrong_node_is_refused_by_name_though_an_old_package_allows_it(installed, name, node):
    with pytest.raises(UnfinishedError, match=f"harness {name} needs Node >=.*bin/node is Node {node}.*npm"):
        installed(name, f"v{node}", engines={"node": ">=16"})


@pytest.mark.parametrize(
    ("name", "node"), [("openclaw", "v24.16.0"), ("openclaw", "v26.1.0"), ("pi", "v22.19.0")]
)
def test_a_supported_node_is_the_one_that_the_harness_gets(installed, tmp_path, name, node):
    assert installed(name, node).commands == {"node": tmp_path / "bin/node"}


def test_a_package_that_asks_for_more_than_its_entry_is_heeded(installed):
    with pytest.raises(UnfinishedError, match=r"needs Node \^28 \(the-package 3.0.0\), but .* 24.16.0"):
        installed("pi", "v24.16.0", "3.0.0", {"node": "^28"})


def test_an_old_pi_is_refused_under_a_new_node(installed):
    with pytest.raises(UnfinishedError, match=r"is of 0\.74\.2\. .*Install it again: npm install"):
        installed("pi", "v22.22.3", "0.74.2", {"node": ">=20.6.0"})


def test_a_node_named_by_its_path_is_checked_too(installed, tmp_path):
    with pytest.raises(UnfinishedError, match=r"is Node 20\.0\.0"):
        installed("pi", "v20.0.0", first_line=f"#!{tmp_path}/bin/node")


def test_a_native_build_needs_no_node(installed):
    assert installed("codex", "v12.0.0", engines={"node": ">=16"}, first_line="\x7fELF").commands == {}


@pytest.mark.parametrize("engines", [{"node": "current"}, ["node >= 99"], {}])
def test_a_package_with_no_readable_range_is_not_refused(installed, engines):
    assert installed("pi", "v22.19.0", engines=engines).program.name == "cli.js"


def test_a_node_that_prints_no_version_is_named(installed):
    with pytest.raises(UnfinishedError, match="node --version` prints no version: 'broken'"):
        installed("pi", "broken")


@pytest.mark.parametrize("key", ["node", "versions"])
def test_an_entry_with_a_bad_range_is_refused(tmp_path, key):
    (tmp_path / "mine.toml").write_text(f'command = ["mine"]\n{key} = ">=20 or newest"')
    with pytest.raises(InputError, match=f"{key} is no npm range: '>=20 or newest'"):
        harnesses.find(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("name", "stored"),
    [("pi", "4e46e8ca2f6d"), ("openclaw", "045f63ffca69"), ("codex", "e77244da685d")],
)
def test_a_job_begun_by_the_first_release_can_go_on(name, stored):
    assert harnesses.find(name).digest.startswith(stored)


def test_another_command_is_another_entry():
    pi = harnesses.find("pi")
    assert harnesses.Harness("pi", {**pi.entry, "command": ["pi", "{prompt}"]}).digest != pi.digest


@needs_npm
@pytest.mark.parametrize("name", PUBLISHED)
def test_an_entry_has_the_node_range_of_its_published_package(name):
    published = subprocess.check_output(["npm", "view", PUBLISHED[name], "engines.node"], text=True)
    assert harnesses.find(name).entry["node"] == published.strip()

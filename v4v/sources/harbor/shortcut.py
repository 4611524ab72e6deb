"""An image in which a test script's installs have run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from v4v.isolation import docker
from v4v.isolation.records import File
from v4v.sources.harbor import downloads, images, installs, sites
from v4v.sources.harbor.recipe import MAIN, PUBLIC, Recipe, texts
from v4v.sources.harbor.running import Shortcut
from v4v.sources.harbor.sites import Setting

#: The runs that making and trying one takes.
RUNS = 2
_INSTALLS = "/tmp/v4v-installs.sh"


def parts_of(recipe: Recipe) -> installs.Parts | None:
    """The test script's installs and the rest, if the task can have a shortcut."""
    stage, *others = recipe.stages
    if others or stage.test.network != PUBLIC:
        return None
    return installs.parted(texts(stage.tests).get(recipe.test_script, ""))


def made(engine: docker.Engine, setting: Setting, parts: installs.Parts, limit: float) -> Shortcut | None:
    """None if the installs fail. They run anew in each audit, as what they fetch may have changed."""
    image = _image(engine, setting)
    with _installed(engine, setting, parts, limit) as container:
        if container is None:
            return None
        return Shortcut(engine.commit(container, image, images.tag_for([image, parts.installs])), parts.rest)


def installs_work(engine: docker.Engine, setting: Setting, parts: installs.Parts, limit: float) -> bool:
    with _installed(engine, setting, parts, limit) as container:
        return container is not None


def _image(engine: docker.Engine, setting: Setting) -> str:
    recipe = setting.recipe
    return sites.main_image(engine, setting, recipe.stages[0].verifier_container or recipe.solver_container)


@contextlib.contextmanager
def _installed(
    engine: docker.Engine, setting: Setting, parts: installs.Parts, limit: float
) -> Iterator[docker.Container | None]:
    """A container in which only the installs have run; None if one of them failed."""
    stage = setting.recipe.stages[0]
    spec = stage.verifier_container or setting.recipe.solver_container
    command = f"bash -e -o pipefail {_INSTALLS}"
    step = replace(stage.test, command=command, env={**spec.env, **stage.test.env}, network=None)
    with (
        engine.network() as gate,
        engine.start(_image(engine, setting), sites.policy(spec, gate, {})) as container,
    ):
        site = sites.Site(spec, {MAIN: container}, limit)
        site.place({_INSTALLS: File(parts.installs.encode(), 0o755)})
        result = site.run(step)
        if result.code != 0 or downloads.failure_in(result.output.decode(errors="replace"), ()):
            yield None
        else:
            site.run(replace(step, command=f"rm -f {_INSTALLS}", user="root"))
            yield container

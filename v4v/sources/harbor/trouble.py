"""Whether a run that did not pass may have failed for want of a download, or of memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from v4v.errors import DownloadFailed, NotReady
from v4v.sources.harbor import downloads
from v4v.sources.harbor.downloads import Sign
from v4v.sources.harbor.recipe import NO_NETWORK, Step, texts
from v4v.sources.harbor.running import Trace
from v4v.sources.harbor.sites import Setting, Site

SOLUTION, TEST_SCRIPT = "the solution", "the test script"
#: Where cgroups 2 and 1 count the processes that were killed for memory.
_MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
#: What a client says of a server that is still starting.
_OF_POLLING = re.compile("refused|Empty reply|Connection reset")
#: With these, curl, wget and apt say that a download has failed.
_CLIENT_CODES = {4, 6, 7, 8, 22, 28, 35, 52, 56, 100}


class Trouble(NamedTuple):
    where: str
    sign: Sign
    #: The network that the step declares.
    network: str | None

    @property
    def may_be_within(self) -> bool:
        """Whether it is likely of the task's own servers, as while one waits for another."""
        return not self.sign.is_sure and (
            bool(_OF_POLLING.search(self.sign.line)) or self.where not in (SOLUTION, TEST_SCRIPT)
        )

    def error(self, setting: Setting) -> NotReady:
        if advice := downloads.remedy(self.network, has_network=setting.network):
            return NotReady(f"{self.where} reaches beyond its containers ({self.sign.line}), {advice}")
        doubt = "" if self.sign.is_sure else ", unless the task itself is at fault"
        return DownloadFailed(f"a download failed in {self.where}{doubt}: {self.sign.line}")


def in_logs(setting: Setting, traces: Sequence[Trace], *, should_pass: bool) -> Iterator[Trouble]:
    """A run that should pass is searched all through. Another only where the task is known to download."""
    for trace in traces:
        if trace.step.network != NO_NETWORK and (sign := _in_step(setting, trace, should_pass)):
            yield Trouble(TEST_SCRIPT if trace.is_test else SOLUTION, sign, trace.step.network)
    if should_pass or any(downloads.of_set_up(setting.recipe)):
        for site in _sites(traces):
            yield from _in_services(setting, site)


def on_the_way_out(setting: Setting, traces: Sequence[Trace]) -> Iterator[Trouble]:
    """For a run without its declared network: the kernel counts each packet that found no route."""
    for site in _sites(traces):
        declared = {trace.step.network for trace in traces if trace.site is site} - {NO_NETWORK}
        denied = [mode for mode in declared if downloads.remedy(mode, has_network=setting.network)]
        if denied and _packets_without_route(site):
            yield Trouble("the task", Sign("a connection found no route", is_sure=True), min(denied, key=str))


def met_our_memory_limit(traces: Sequence[Trace]) -> bool:
    """Whether a process was killed at a limit that the task does not set."""
    for site in (site for site in _sites(traces) if not site.spec.memory_mb):
        words = _read(site, *_MEMORY_EVENTS).split()
        if dict(zip(words[::2], words[1::2], strict=False)).get("oom_kill", "0") != "0":
            return True
    return False


def _in_step(setting: Setting, trace: Trace, should_pass: bool) -> Sign | None:
    recipe, stage = setting.recipe, trace.stage
    fetches = any((downloads.of_tests if trace.is_test else downloads.of_solution)(recipe, stage))
    if not (trace.is_test or fetches or should_pass):
        return None
    log, hosts = trace.log(), downloads.own_hosts(recipe)
    sign = downloads.failure_in(log, hosts, to_the_end=should_pass)
    if sign and sign.is_sure:
        return sign
    scripts = "\n".join(texts(stage.tests if trace.is_test else stage.solution).values())
    # Without a way out, a download fails with a sure sign.
    if not setting.network or not (fetches or downloads.may_download(scripts, hosts)):
        return None
    if sign is None and should_pass and trace.code in _CLIENT_CODES:
        return Sign(f"it ended with the code {trace.code}", is_sure=False)
    return sign or (downloads.absence_in(log, scripts) if should_pass and trace.is_test else None)


def _in_services(setting: Setting, site: Site) -> Iterator[Trouble]:
    if site.spec.compose is None or site.spec.network == NO_NETWORK:
        return
    for name, container in site.containers.items():
        sign = downloads.failure_in(container.printed(), site.spec.compose.hosts)
        if sign and (sign.is_sure or setting.network):
            yield Trouble(f"the service {name}", sign, site.spec.network)


def _sites(traces: Sequence[Trace]) -> list[Site]:
    return list(dict.fromkeys(trace.site for trace in traces))


def _packets_without_route(site: Site) -> int:
    rows = [line.split() for line in _read(site, "/proc/net/snmp").splitlines() if line.startswith("Ip:")]
    return int(dict(zip(*rows, strict=False)).get("OutNoRoutes", 0)) if len(rows) == 2 else 0


def _read(site: Site, *paths: str) -> str:
    """Docker cannot copy the kernel's files."""
    if not site.main.is_running():
        return ""
    command = f'for file in {" ".join(paths)}; do [ -r "$file" ] && echo "$(<"$file")"; done'
    return site.run(Step(command, 30)).stdout.decode(errors="replace")

"""Whether a run that did not pass may have failed for want of a download. It then has no verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from v4v.errors import DownloadFailed, NotReady
from v4v.sources.harbor import downloads
from v4v.sources.harbor.recipe import MAIN, NO_NETWORK, Step
from v4v.sources.harbor.running import Trace
from v4v.sources.harbor.sites import Setting, Site


class Trouble(NamedTuple):
    #: Completes "... failed".
    where: str
    line: str
    #: The network that the step declares.
    network: str | None

    def error(self, setting: Setting) -> NotReady:
        if advice := downloads.remedy(self.network, has_network=setting.network):
            return NotReady(f"{self.where} reaches beyond its containers ({self.line}), {advice}")
        return DownloadFailed(f"a download failed in {self.where}: {self.line}")


def in_logs(setting: Setting, traces: Sequence[Trace], *, is_solution: bool) -> Iterator[Trouble]:
    """Only if the payload is the task's solution do its own log and the services' logs always count."""
    recipe = setting.recipe
    hosts = downloads.own_hosts(recipe)
    for trace in traces:
        if trace.step.network == NO_NETWORK:
            continue
        is_test = trace.step is trace.stage.test
        fetches = any((downloads.of_tests if is_test else downloads.of_solution)(recipe, trace.stage))
        if not (is_test or fetches or is_solution):
            continue
        log = trace.log()
        line = downloads.failure_in(log, hosts, downloads=fetches, to_the_end=is_solution)
        if not line and is_test and fetches and is_solution:
            line = downloads.absence_in(log)
        if line:
            yield Trouble("the test script" if is_test else "the solution", line, trace.step.network)
    if any(downloads.of_set_up(recipe)):
        for site in _sites(traces):
            yield from _in_services(site, hosts)


def on_the_way_out(setting: Setting, traces: Sequence[Trace]) -> Iterator[Trouble]:
    """For a run without its declared network: the kernel counts each packet that found no route."""
    for site in _sites(traces):
        declared = {trace.step.network for trace in traces if trace.site is site} - {NO_NETWORK}
        denied = [mode for mode in declared if downloads.remedy(mode, has_network=setting.network)]
        if denied and site.main.exists() and _packets_without_route(site):
            yield Trouble("the task", "a connection found no route", max(denied, key=str))


def _in_services(site: Site, hosts: Sequence[str]) -> Iterator[Trouble]:
    for name, container in site.containers.items():
        if name != MAIN and (line := downloads.failure_in(container.printed(), hosts, downloads=True)):
            yield Trouble(f"the service {name}", line, site.spec.network)


def _sites(traces: Sequence[Trace]) -> list[Site]:
    return list(dict.fromkeys(trace.site for trace in traces))


def _packets_without_route(site: Site) -> int:
    output = site.run(Step('echo "$(</proc/net/snmp)"', 30)).output.decode(errors="replace")
    rows = [line.split() for line in output.splitlines() if line.startswith("Ip:")]
    return int(dict(zip(*rows, strict=False)).get("OutNoRoutes", 0)) if len(rows) == 2 else 0

"""The system's status as Prometheus metrics, so that one scrape covers every machine."""

from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from sylbus.settings import SERVICES
from sylbus.v1.aggregator_pb2 import Status


def render(status: Status) -> bytes:
    return generate_latest(_Snapshot(status))


class _Snapshot(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield Gauge("sylbus_ready", "Whether every service has a ready copy", status.ready)
        yield Gauge("sylbus_live_calls", "Calls in progress", status.live_calls)
        yield Gauge("sylbus_dead_letters", "Entries set aside lately", status.dead_letters)
        yield from self._services()
        yield from self._members()

    def _services(self) -> Iterator[Metric]:
        copies = Gauge("sylbus_copies", "Ready copies", labels=["component"])
        for service in SERVICES:
            ready = sum(m.ready and m.service == service for m in self._status.members)
            copies.add_metric([service], ready)
        entries = Gauge("sylbus_backlog_entries", "Entries not yet done", labels=["component"])
        oldest = Gauge("sylbus_backlog_seconds", "The oldest one's age", labels=["component"])
        for backlog in self._status.backlogs:
            entries.add_metric([backlog.service], backlog.entries)
            oldest.add_metric([backlog.service], backlog.oldest)
        yield from (copies, entries, oldest)

    def _members(self) -> Iterator[Metric]:
        labels = ["component", "copy"]  # Prometheus and Kubernetes set `instance` and `service`
        cpu = Counter("sylbus_cpu_seconds", "CPU time", labels=labels)
        memory = Gauge("sylbus_memory_bytes", "Resident memory", labels=labels)
        delay = Gauge("sylbus_delay_p95_seconds", "From queued to done", labels=labels)
        counters: dict[str, Counter] = {}
        cpu.add_metric(["redis", "redis"], self._status.redis_cpu_seconds)
        memory.add_metric(["redis", "redis"], self._status.redis_memory_bytes)
        for member in self._status.members:
            who = [member.service, member.id]
            cpu.add_metric(who, member.cpu_seconds)
            memory.add_metric(who, member.memory_bytes)
            delay.add_metric(who, member.delay)
            for name, total in sorted(member.counters.items()):
                fresh = Counter(f"sylbus_{name}", "Since this copy started", labels=labels)
                counters.setdefault(name, fresh).add_metric(who, total)
        yield from (cpu, memory, delay, *counters.values())

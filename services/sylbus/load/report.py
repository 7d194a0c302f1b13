"""What a run shows."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sylbus.load.trial import Observations

MOST_DELAY = 1.0  # seconds, at the 95th percentile, for a load to count as held
_GROWTH_SECONDS = 0.5  # of the oldest waiting entry's age, from the first quarter to the last


@dataclass
class Usage:
    cores: float = 0.0  # on average, while all calls played
    memory_mb: float = 0.0  # at the most


@dataclass(frozen=True)
class Report:
    calls: int
    seconds: float
    held: bool
    most_at_once: int
    completed: int
    refused: int
    set_aside: int
    errors: dict[str, int]
    utterances: int
    speech_share: float
    delay_p50: float | None
    delay_p95: float | None
    delay_max: float | None
    backlog_most: int
    backlog_growing: bool
    services: dict[str, Usage]
    memory_mb: float  # of all services and Redis at once, at the most


def summarize(seen: Observations) -> Report:
    p50 = p95 = longest = None
    if seen.delays:
        p50, p95, longest = np.percentile(seen.delays, (50, 95, 100)).round(3).tolist()
    statuses = [status for _, _, status in seen.samples]
    ages = [max(b.oldest for b in status.backlogs) for status in statuses] or [0.0]
    quarter = max(1, len(ages) // 4)
    growing = bool(np.median(ages[-quarter:]) - np.median(ages[:quarter]) > _GROWTH_SECONDS)
    whole = seen.completed == len(seen.ids) and not seen.errors and not seen.set_aside
    totals = [s.redis_memory_bytes + sum(m.memory_bytes for m in s.members) for s in statuses]
    return Report(
        calls=seen.calls,
        seconds=seen.seconds,
        held=whole and not growing and p95 is not None and p95 < MOST_DELAY,
        most_at_once=seen.most_at_once,
        completed=seen.completed,
        refused=seen.refused,
        set_aside=seen.set_aside,
        errors=dict(seen.errors.most_common(5)),
        utterances=len(seen.delays),
        speech_share=round(seen.talking_frames / max(seen.frames, 1), 3),
        delay_p50=p50,
        delay_p95=p95,
        delay_max=longest,
        backlog_most=max((sum(b.entries for b in s.backlogs) for s in statuses), default=0),
        backlog_growing=growing,
        services=_usage(seen),
        memory_mb=round(max(totals, default=0) / 1e6),
    )


def _usage(seen: Observations) -> dict[str, Usage]:
    usage: defaultdict[str, Usage] = defaultdict(Usage)
    for _, _, status in seen.samples:
        memory: defaultdict[str, float] = defaultdict(float)
        for member in status.members:
            memory[member.service] += member.memory_bytes
        for name, size in {**memory, "redis": status.redis_memory_bytes}.items():
            usage[name].memory_mb = max(usage[name].memory_mb, round(size / 1e6))
    if len(seen.samples) > 1:
        span = seen.samples[-1][0] - seen.samples[0][0]
        for (_, own_before, before), (_, own, after) in pairwise(seen.samples):
            earlier = {member.id: member.cpu_seconds for member in before.members}
            for m in after.members:
                usage[m.service].cores += (m.cpu_seconds - earlier.get(m.id, m.cpu_seconds)) / span
            usage["redis"].cores += (after.redis_cpu_seconds - before.redis_cpu_seconds) / span
            usage["bench"].cores += (own - own_before) / span
    return {name: Usage(round(u.cores, 3), u.memory_mb) for name, u in usage.items()}

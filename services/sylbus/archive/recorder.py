"""From the queue of updates into the database."""

import time
from collections.abc import Sequence

from sylbus.archive import store
from sylbus.archive.database import Database
from sylbus.bus import keys
from sylbus.bus.connection import OUTAGE, Redis
from sylbus.bus.stage import Entry, Outcome, Stage
from sylbus.v1.archive_pb2 import CallName
from sylbus.v1.call_pb2 import CallInfo, Update

PATIENCE_SECONDS = 2

# Those of the given entries that are still in the stream.
_REMAINING = """
local found = {}
for _, id in ipairs(ARGV) do
  if redis.call('XRANGE', KEYS[1], id, id)[1] then found[#found + 1] = id end
end
return found
"""


class Recorder(Stage):
    stream = keys.RECORDS
    gather = 0.2
    batch_size = 256

    def __init__(self, database: Database, redis: Redis) -> None:
        self._database, self._redis = database, redis

    def process(self, entries: Sequence[Entry]) -> Sequence[Outcome]:
        with self._database.writing() as db:
            # Erasing empties the queue and then takes this lock, so no erased call comes back.
            ids = self._redis.eval(_REMAINING, 1, self.stream, *(entry.id for entry in entries))
            remaining = {id_.decode() for id_ in ids}
            store.store(db, (Update.FromString(e.data) for e in entries if e.id in remaining))
        return [Outcome([entry]) for entry in entries]

    def catch_up(self) -> bool:
        """Waits a moment for every update that was published by now. Returns whether all came."""
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.001
        try:
            newest = self._redis.xrevrange(self.stream, count=1)
            while newest and self._redis.xrange(self.stream, "-", newest[0][0], count=1):
                if time.monotonic() > deadline:
                    return False
                time.sleep(pause)
                pause = min(1.5 * pause, 0.05)
        except OUTAGE:
            return False
        return True

    def end_lost_calls(self) -> None:
        """Ends the calls that are in progress here and unknown to Redis, which lost its data."""
        with self._database.reading() as db:
            live = db.execute("SELECT id, started_at FROM calls WHERE ended_at IS NULL").fetchall()
        pipe = self._redis.pipeline(transaction=False)
        for call, _ in live:
            pipe.hget(keys.call(call), "info")
        lost = [
            CallName(id=call, started_at=started_at)
            for (call, started_at), info in zip(live, pipe.execute(), strict=True)
            if not info or CallInfo.FromString(info).started_at != started_at
        ]
        if lost and self.catch_up():
            with self._database.writing() as db:
                for name in lost:
                    store.end_lost(db, name)

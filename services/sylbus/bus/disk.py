"""Redis's files keep deleted audio and unmasked words until they are written anew."""

from sylbus.bus.connection import Redis


def is_rewriting(redis: Redis) -> bool:
    state = redis.info("persistence")
    steps = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
    return any(state.get(step) for step in steps)


def rewrite_files(redis: Redis) -> None:
    """Starts rewriting whichever files this Redis keeps."""
    state = redis.info("persistence")
    if state.get("aof_enabled") and not state.get("aof_rewrite_in_progress"):
        redis.bgrewriteaof()
    if redis.config_get("save").get("save") and not state.get("rdb_bgsave_in_progress"):
        redis.bgsave(schedule=True)

"""Where downloaded and converted models are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """The user's cache, or SYLBUS_CACHE_DIR. Everything in it can be made again."""
    return Path(os.environ.get("SYLBUS_CACHE_DIR") or user_cache_path("sylbus"))

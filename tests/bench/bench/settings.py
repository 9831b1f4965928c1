"""What all parts of the benchmark share."""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent.parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tidemark-bench"
WORK = Path(tempfile.gettempdir()) / f"tidemark-bench-{os.getuid()}"
FLINK_VERSION = "2.2.0"
MEMORY_GB = 8
HANG_SECONDS = 900  # a server still running after this long is killed, and its query fails
EVENTS, CHECK_EVENTS = 5_000_000, 300_000
NO_BIDS_FACTOR = 5  # a query that reads no bids gets this many times the events, or it would be over at once
WARM_UP_JOBS, WARM_UP_EVENTS = 2, 1_000_000  # Flink's untimed runs of each query, for the JIT compiler
TIMED_RUNS = 2  # per query and engine; the fastest counts
JVM_FLAGS = ["-XX:+UseParallelGC", f"-Xmx{MEMORY_GB}g", f"-Xms{MEMORY_GB}g", "-Xmn2g", "-XX:+UseTransparentHugePages",
             "--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED"]
COLUMNS = {
    "person": "id BIGINT, name VARCHAR, email_address VARCHAR, credit_card VARCHAR, city VARCHAR, state VARCHAR, "
              "date_time TIMESTAMP, extra VARCHAR",
    "auction": "id BIGINT, item_name VARCHAR, description VARCHAR, initial_bid BIGINT, reserve BIGINT, "
               "date_time TIMESTAMP, expires TIMESTAMP, seller BIGINT, category BIGINT, extra VARCHAR",
    "bid": "auction BIGINT, bidder BIGINT, price BIGINT, channel VARCHAR, url VARCHAR, date_time TIMESTAMP, "
           "extra VARCHAR",
}
ROWS_PER_50_EVENTS = {"person": 1, "auction": 3, "bid": 46}
WATERMARK = "WATERMARK FOR date_time AS date_time - INTERVAL '4' SECOND"
SIDE_TABLE = "CREATE TABLE side (id BIGINT PRIMARY KEY, label VARCHAR)"
ON_CLOSE = "EMIT ON WINDOW CLOSE"

Options = argparse.Namespace
Result = dict[str, Any]  # one line of a saved table
Rows = Counter[tuple[Any, ...]]


class Failure(Exception):
    """A query gave no valid result."""

"""Measures start-up, an idle server and lone statements."""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import quantiles

from psycopg2.extensions import cursor as Cursor

from .processes import proc_field
from .settings import Options
from .tidemark import start_tidemark

IDLE_SECONDS = 10
INSERTS = 5000


def create_orders(sql: Cursor) -> None:
    sql.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INT, amount BIGINT)")
    sql.execute("CREATE MATERIALIZED VIEW totals AS "
                "SELECT customer, count(*) AS orders, sum(amount) AS total FROM orders GROUP BY customer")


def insert_times(sql: Cursor, count: int) -> list[float]:
    return times_of(sql, (f"INSERT INTO orders VALUES ({i}, {i % 100}, {i})" for i in range(count)))


def latency(options: Options) -> int:
    with start_tidemark(options) as tidemark:
        sql = tidemark.sql
        print(f"start to first answer    {tidemark.start_seconds * 1000:8.1f} ms")
        create_orders(sql)

        before = run_seconds(tidemark.pid)
        time.sleep(IDLE_SECONDS)
        share = (run_seconds(tidemark.pid) - before) / IDLE_SECONDS
        resident_kb = int(proc_field(f"/proc/{tidemark.pid}/status", "VmRSS").split()[0])
        print(f"idle memory              {resident_kb / 1024:8.1f} MB")
        print(f"idle CPU                 {share * 100:8.3f} % of a core")

        print_times("INSERT", insert_times(sql, INSERTS))
        print_times("point read", times_of(sql, (f"SELECT total FROM totals WHERE customer = {i % 100}" for i in range(INSERTS))))
        sql.execute("SELECT sum(orders) FROM totals")
        if sql.fetchall() != [(INSERTS,)]:
            sys.exit("the view has not counted every row")
    return 0


def run_seconds(pid: int) -> float:
    """CPU time to the nanosecond; clock ticks are too coarse for an idle process."""
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def times_of(sql: Cursor, statements: Iterable[str]) -> list[float]:
    """In milliseconds."""
    times = []
    for statement in statements:
        started = time.perf_counter()
        sql.execute(statement)
        times.append((time.perf_counter() - started) * 1000)
    return times


def print_times(name: str, times: list[float]) -> None:
    percentiles = quantiles(times, n=100)
    print(f"{name + ', median':<25}{percentiles[49]:8.3f} ms")
    print(f"{name + ', 99th':<25}{percentiles[98]:8.3f} ms")

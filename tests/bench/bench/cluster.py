"""Measures a cluster on this machine: its rate beside standalone, a barrier's cost, and pauses."""

import json
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import psycopg2

from .latency import create_orders, insert_times, times_of
from .processes import connect, free_ports, running
from .settings import Options, TIMED_RUNS, WORK
from .tidemark import Tidemark, start_tidemark
from .workload import Query, scratch, timed_input

NODE_COUNTS = (1, 2, 4, 8, 16)
STATE_SIZES_MB = (10, 1000)
ROW_BYTES, ROWS_PER_INSERT = 200, 50_000


@dataclass
class Cluster:
    options: Options
    folder: Path
    stack: ExitStack
    metas: dict[str, subprocess.Popen[str]] = field(default_factory=dict)
    computes: list[subprocess.Popen[str]] = field(default_factory=list)
    frontend: dict[str, Any] = field(default_factory=dict)

    def start(self, *command: Any) -> subprocess.Popen[str]:
        log = self.stack.enter_context(open(WORK / "cluster.log", "a"))
        return self.stack.enter_context(running(list(command), stdout=log, stderr=log))

    def start_node(self, role: str, port: int, *flags: Any) -> subprocess.Popen[str]:
        return self.start(self.options.binary, role, "--listen", f"127.0.0.1:{port}", *flags)

    def nodes(self) -> list[dict[str, Any]]:
        command = [self.options.binary, "ctl", "--meta", ",".join(self.metas), "--json", "nodes"]
        return list(json.loads(subprocess.check_output(command)))

    def add_computes(self, count: int) -> None:
        for port in free_ports(count):
            self.computes.append(self.start_node("compute", port, "--meta", ",".join(self.metas), "--parallelism", "1",
                                                 "--data-dir", self.folder / str(port)))
        while sum(bool(node.get("vnodes")) for node in self.nodes()) < sum(c.poll() is None for c in self.computes):
            time.sleep(0.2)

    def kill_leader(self) -> None:
        self.metas[next(node["address"] for node in self.nodes() if node.get("leader"))].kill()


@contextmanager
def start_cluster(options: Options, computes: int) -> Iterator[tuple[Cluster, Tidemark]]:
    etcd_port, peer_port, sql_port, *meta_ports = free_ports(5)
    with scratch() as folder, ExitStack() as stack:
        cluster = Cluster(options, folder, stack)
        etcd = f"http://127.0.0.1:{etcd_port}"
        cluster.start("etcd", "--data-dir", folder / "etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
                      "--listen-peer-urls", f"http://127.0.0.1:{peer_port}")
        for port in meta_ports:
            cluster.metas[f"127.0.0.1:{port}"] = cluster.start_node("meta", port, "--etcd", etcd,
                                                                    "--object-store", (folder / "store").as_uri())
        frontend = cluster.start_node("frontend", sql_port, "--meta", ",".join(cluster.metas))
        cluster.add_computes(computes)
        cluster.frontend = {"server": frontend, "host": "127.0.0.1", "port": sql_port, "user": "root", "dbname": "dev"}
        with closing(connect(**cluster.frontend)) as connection:
            yield cluster, Tidemark(folder, frontend.pid, connection.cursor(), 0)
        for compute in cluster.computes:  # or each would hand its vnodes to the next
            compute.kill()


def feed_seconds(options: Options, query: Query, tidemark: Tidemark) -> float:
    data, _ = timed_input(options, query, options.events)
    tidemark.create_sink(query, data, options.format)
    started = time.perf_counter()
    tidemark.feed(query, data, options.format)
    return time.perf_counter() - started


def compare_rates(options: Options, queries: list[Query]) -> None:
    shares = []
    for query in queries:
        alone, together = [], []
        try:
            for _ in range(TIMED_RUNS):
                with start_tidemark(options) as tidemark:
                    alone.append(feed_seconds(options, query, tidemark))
                with start_cluster(options, options.cores) as (_cluster, tidemark):
                    together.append(feed_seconds(options, query, tidemark))
        except psycopg2.NotSupportedError:
            continue
        shares.append(min(alone) / min(together))
        print(f"{query.name:<17}{shares[-1]:6.0%} of standalone's rate")
    print(f"{'geometric mean':<17}{geometric_mean(shares):6.0%}")


def measure_barriers(options: Options) -> None:
    for count in NODE_COUNTS:
        with start_cluster(options, count) as (_, tidemark):
            create_orders(tidemark.sql)
            empty, insert = median(times_of(tidemark.sql, ["FLUSH"] * 300)), median(insert_times(tidemark.sql, 300))
            print(f"{count:2} compute nodes: an empty barrier {empty:6.2f} ms, an INSERT {insert:6.2f} ms")


def longest_pause(cluster: Cluster, event: Callable[[], None]) -> float:
    """The longest time between two acknowledged writes, while the event happens and for a while after."""
    thread = threading.Thread(target=event)
    with closing(connect(**cluster.frontend)) as connection:
        thread.start()
        last, longest, since = time.perf_counter(), 0.0, 0
        while since < 100:
            try:
                connection.cursor().execute("INSERT INTO keys VALUES (-1)")
            except psycopg2.OperationalError:  # its outcome is unknown
                continue
            now = time.perf_counter()
            last, longest, since = now, max(longest, now - last), 0 if thread.is_alive() else since + 1
    return longest


def measure_pauses(options: Options, megabytes: int) -> None:
    with start_cluster(options, 3) as (cluster, tidemark):
        tidemark.sql.execute("CREATE TABLE facts (id BIGINT, filler VARCHAR) APPEND ONLY; CREATE TABLE keys (id BIGINT);"
                             "CREATE MATERIALIZED VIEW joined AS SELECT filler FROM facts JOIN keys USING (id)")
        filler = f"rpad(concat({', '.join(['random()'] * 10)}), {ROW_BYTES})"
        for first in range(0, megabytes * 1_000_000 // ROW_BYTES, ROWS_PER_INSERT):
            tidemark.sql.execute(f"INSERT INTO facts SELECT i, {filler} "
                                 f"FROM generate_series({first}, {first + ROWS_PER_INSERT - 1}) AS i")
        events: dict[str, Callable[[], None]] = {
            "a compute node is killed": cluster.computes[0].kill,
            "a compute node is added": lambda: cluster.add_computes(1),
            "the meta leader is killed": cluster.kill_leader}
        for name, event in events.items():
            print(f"{megabytes:4} MB of join state, {name + ':':<27}writes pause for {longest_pause(cluster, event):5.2f} s")


def cluster(options: Options, queries: list[Query]) -> int:
    compare_rates(options, queries)
    measure_barriers(options)
    for megabytes in STATE_SIZES_MB:
        measure_pauses(options, megabytes)
    return 0

"""Runs a query on Tidemark."""

import csv
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from psycopg2.extensions import cursor as Cursor

from .processes import connect, cpu_seconds, free_ports, others_cpu_seconds, result, running
from .rows import select
from .settings import COLUMNS, MEMORY_GB, ON_CLOSE, Options, Result, Rows, SIDE_TABLE, TIMED_RUNS, WATERMARK, WORK
from .workload import Query, scratch, timed_input


@dataclass
class Tidemark:
    folder: Path
    pid: int
    sql: Cursor
    start_seconds: float  # from starting the process to its first answer

    def create_inputs(self, query: Query, data: Path, encoding: str) -> None:
        encode = "JSON" if encoding == "json" else "CSV (delimiter = ',', without_header = 'true')"
        for stream in query.streams:
            (self.folder / stream).mkdir()
            self.sql.execute(f"CREATE SOURCE {stream} ({COLUMNS[stream]}, {WATERMARK}) WITH (connector = 'posix_fs', "
                             f"posix_fs.root = '{self.folder / stream}', match_pattern = '*.{encoding}') "
                             f"FORMAT PLAIN ENCODE {encode}")
        if "JOIN side" in query.tidemark:
            rows = csv.reader((data / "side.csv").read_text().splitlines())
            self.sql.execute(SIDE_TABLE)
            self.sql.execute("INSERT INTO side VALUES " + ", ".join(f"({key}, '{label}')" for key, label in rows))

    def create_sink(self, query: Query, data: Path, encoding: str) -> None:
        self.create_inputs(query, data, encoding)
        self.sql.execute(f"CREATE SINK {query.name} AS {query.tidemark} WITH (connector = 'blackhole')")

    def feed(self, query: Query, data: Path, encoding: str) -> None:
        """Links the files in, oldest first, and returns when they are processed and committed."""
        for name, stream in sorted((file.name, s) for s in query.streams for file in (data / s).iterdir()):
            os.link(data / stream / name, self.folder / stream / name)
        if ON_CLOSE in query.tidemark:  # Flink closes its last windows at the end of input; here a later row does it
            for stream in query.streams:
                os.link(data / "end" / f"{stream}.{encoding}", self.folder / stream / f"part-end.{encoding}")
        self.sql.execute("FLUSH SOURCES")


@contextmanager
def start_tidemark(options: Options) -> Iterator[Tidemark]:
    sql_port, http_port, rpc_port = free_ports(3)
    with scratch() as folder:
        command = [options.binary.resolve(), "standalone", "--data-dir", folder / "data",
                   "--listen", f"127.0.0.1:{sql_port}", "--http-listen", f"127.0.0.1:{http_port}",
                   "--rpc-listen", f"127.0.0.1:{rpc_port}", "--parallelism", str(options.cores),
                   "--memory-limit", f"{MEMORY_GB}GB"]
        defaults = {name: value for name, value in os.environ.items() if not name.startswith("TIDEMARK_")}
        started = time.perf_counter()
        with (open(WORK / "tidemark.log", "w") as log,
              running(command, stdout=log, stderr=log, env=defaults) as server,
              closing(connect(server, host="127.0.0.1", port=sql_port, user="root", dbname="dev")) as connection):
            sql = connection.cursor()
            sql.execute("SELECT 1")
            yield Tidemark(folder, server.pid, sql, time.perf_counter() - started)


def tidemark_runs(options: Options, query: Query) -> Iterator[Result]:
    for _ in range(TIMED_RUNS):
        data, rows = timed_input(options, query, options.events)
        with start_tidemark(options) as tidemark:
            tidemark.create_sink(query, data, options.format)
            before = time.perf_counter(), cpu_seconds(tidemark.pid), others_cpu_seconds(tidemark.pid)
            tidemark.feed(query, data, options.format)
            after = time.perf_counter(), cpu_seconds(tidemark.pid), others_cpu_seconds(tidemark.pid)
            seconds, cpu, others = (end - start for start, end in zip(before, after))
            yield result(options, query, tidemark.pid, rows, seconds, cpu, others, engine="Tidemark")


def tidemark_rows(options: Options, query: Query, data: Path) -> Rows:
    with start_tidemark(options) as tidemark:
        tidemark.create_inputs(query, data, options.format)
        tidemark.sql.execute(f"CREATE MATERIALIZED VIEW {query.name} AS {query.tidemark}")
        tidemark.feed(query, data, options.format)
        return select(tidemark.sql, f"SELECT * FROM {query.name}")

"""Runs a query on Apache Flink."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .processes import others_cpu_seconds, result, running
from .rows import canonical
from .settings import (
    CACHE,
    COLUMNS,
    FLINK_VERSION,
    Failure,
    HERE,
    JVM_FLAGS,
    ON_CLOSE,
    Options,
    Result,
    Rows,
    TIMED_RUNS,
    WARM_UP_EVENTS,
    WARM_UP_JOBS,
    WATERMARK,
)
from .workload import Query, digest, scratch, timed_input


def flink_class_path() -> str:
    """Installs Flink and compiles the driver, both on first use."""
    home = CACHE / f"flink-{FLINK_VERSION}"
    if not any(home.glob("**/lib/flink-dist-*.jar")):
        if not shutil.which("micromamba"):
            sys.exit(f"install micromamba, or unpack Apache Flink {FLINK_VERSION} into {home}")
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", home, "--override-channels",
                        "--channel", "conda-forge", f"apache-flink-libraries={FLINK_VERSION}"], check=True)
    jars = ":".join(map(str, sorted(home.glob("**/lib/*.jar"))))
    sources = sorted(HERE.glob("flink/*.java"))
    classes = CACHE / f"driver-{FLINK_VERSION}-{digest(*sources)}"
    if not classes.exists():
        with scratch(CACHE) as folder:
            services = folder / "classes/META-INF/services"
            services.mkdir(parents=True)
            (services / "org.apache.flink.table.factories.Factory").write_text("bench.Driver$SideTable")
            (services / "org.apache.flink.metrics.reporter.MetricReporterFactory").write_text("bench.Driver$Meter")
            subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder / "classes", *sources], check=True)
            (folder / "classes").rename(classes)
    return f"{classes}:{jars}"


@dataclass
class Flink:
    options: Options
    folder: Path
    process: Any

    def settings(self, query: Query) -> dict[str, str]:
        common = re.findall(r"^([\w.-]+): (.*)", (HERE / "flink/settings.conf").read_text(), re.M)
        return dict(common) | query.flink_settings | dict(s.split("=", 1) for s in self.options.flink_set) | {
            "parallelism.default": str(self.options.cores),
            "execution.checkpointing.dir": (self.folder / "checkpoints").as_uri()}

    def job(self, query: Query, data: Path, collect: bool = False) -> dict[str, Any]:
        tables = [f"CREATE TABLE side (id BIGINT, label STRING) WITH ('connector' = 'side-table', 'path' = '{data}/side.csv')"]
        for stream in query.streams:
            columns = COLUMNS[stream].replace("TIMESTAMP", "TIMESTAMP(3)").replace("VARCHAR", "STRING")
            tables.append(f"CREATE TABLE {stream} ({columns}, {WATERMARK}) WITH ('connector' = 'filesystem', "
                          f"'path' = '{data / stream}', 'format' = '{self.options.format}')")
        job = {"settings": self.settings(query), "tables": tables, "query": query.flink, "collect": collect}
        print(json.dumps(job), file=self.process.stdin, flush=True)
        reply: dict[str, Any] = json.loads(self.process.stdout.readline() or '{"error": "the JVM ended"}')
        if "error" in reply:
            raise Failure(f"Flink: {reply['error']}")
        return reply


@contextmanager
def start_flink(options: Options) -> Iterator[Flink]:
    with scratch() as folder:
        command = ["java", *JVM_FLAGS, f"-Djava.io.tmpdir={folder}", "-Dorg.apache.logging.log4j.level=OFF",
                   "-cp", flink_class_path(), "bench.Driver"]
        with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Flink(options, folder, process)


def flink_runs(options: Options, query: Query) -> Iterator[Result]:
    with start_flink(options) as flink:
        pid = flink.process.pid
        for _ in range(WARM_UP_JOBS):
            flink.job(query, timed_input(options, query, min(options.events, WARM_UP_EVENTS))[0])
        for _ in range(TIMED_RUNS):
            data, rows = timed_input(options, query, options.events)
            others = -others_cpu_seconds(pid)
            job = flink.job(query, data)
            others += others_cpu_seconds(pid)
            if job["late_rows"] or job["rows_in"] != rows or not job["rows_out"] or not job["checkpoints"]:
                raise Failure(f"Flink did not do all the work on {rows} rows: {job}")
            yield result(options, query, pid, rows, job["seconds"], job["cpu_seconds"], others,
                         rows_out=job["rows_out"], checkpoints=job["checkpoints"], gc_seconds=job["gc_seconds"],
                         state_backend=flink.settings(query)["state.backend.type"], engine=f"Flink {FLINK_VERSION}")


def flink_rows(flink: Flink, query: Query, data: Path) -> Rows:
    if re.search(r"<= 1$", query.flink):  # without mini-batch Flink 2.2 omits a top-1's retractions: no row could be removed
        query = replace(query, flink_settings=query.flink_settings | {"table.exec.mini-batch.enabled": "true"})
    rows: Rows = Counter()
    for sign, row in flink.job(query, data, collect=True)["changes"]:
        if sign < 0 and ON_CLOSE in query.tidemark:
            raise Failure("Flink retracts rows where Tidemark emits once")
        rows[canonical(row)] += sign
    return rows

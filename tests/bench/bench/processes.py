"""Starts and observes the engines."""

import os
import re
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg2

from .settings import Failure, HANG_SECONDS, Options, Result, TIMED_RUNS
from .workload import Query


@contextmanager
def running(command: list[Any], **popen: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **popen) as process:
        watchdog = threading.Timer(HANG_SECONDS, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


def connect(server: subprocess.Popen[str], **address: Any) -> Any:
    deadline = time.monotonic() + 30
    while True:
        try:
            connection = psycopg2.connect(connect_timeout=5, **address)
            connection.autocommit = True
            return connection
        except psycopg2.OperationalError as error:
            if server.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"the server did not start: {error}") from error
            time.sleep(0.002)


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [s.getsockname()[1] for s in sockets]
    for s in sockets:
        s.close()
    return ports


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def others_cpu_seconds(pid: int) -> float:
    """CPU time that the machine has spent on anything but this process, for spotting a disturbed run."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - cpu_seconds(pid)


def proc_field(file: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)", Path(file).read_text(), re.M)
    return found[1] if found else "unknown"


def result(options: Options, query: Query, pid: int, rows: int, seconds: float, cpu: float, others: float,
           **more: Any) -> Result:
    if others > 0.2 * seconds + 0.1 and options.cores == os.cpu_count():
        print(f"{query.name:<17} note: other processes took {others:.1f} CPU s during a run of {seconds:.1f} s")
    return {"query": query.name, "format": options.format, "events_per_s": round(rows / seconds),
            "seconds": round(seconds, 3), "cpu_seconds": round(cpu, 2), "others_cpu_seconds": round(max(others, 0), 2),
            "peak_rss_mb": int(proc_field(f"/proc/{pid}/status", "VmHWM").split()[0]) // 1024,
            "rows_in": rows, **more, "best_of": TIMED_RUNS, "events": options.events, "seed": options.seed,
            "skew": options.skew, "cores": options.cores, "cpu": proc_field("/proc/cpuinfo", "model name")}

"""Benchmarks Tidemark. docs/performance.md has the method.

tidemark   Nexmark on Tidemark
compare    Nexmark on Tidemark and on Apache Flink, side by side
flink      Nexmark on Flink
check      Tidemark's rows against PostgreSQL's batch answer
latency    start-up, an idle server, a lone INSERT and a point read
cluster    a cluster on this machine: its rate, the cost of a barrier, and pauses after failures
"""

import argparse
import signal
import sys
from pathlib import Path

from .check import check
from .cluster import cluster
from .latency import latency
from .settings import CHECK_EVENTS, EVENTS, HERE, ROOT
from .throughput import measure
from .workload import load_queries


def main() -> int:
    parser = argparse.ArgumentParser("tests/bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("command", choices=["tidemark", "compare", "flink", "check", "latency", "cluster"])
    add("names", nargs="*", metavar="query", help="default: all")
    add("--binary", type=Path, default=ROOT / "build/tidemark", help="default: %(default)s")
    add("--queries", type=Path, default=HERE / "queries", metavar="DIR", help="folder with tidemark.sql and flink.sql")
    add("--events", type=int, help=f"default: {EVENTS}, for check {CHECK_EVENTS}")
    add("--seed", type=int, default=1)
    add("--skew", type=float, default=1.0, help="scales the share of hot keys: 0 none, 1 standard, up to 1.3")
    add("--format", choices=["json", "csv"], default="json")
    add("--cores", type=int, default=2, help="parallelism, and the cores both engines are pinned to (default: 2)")
    add("--save", type=Path, metavar="TSV", help="add or replace the measured lines in this table")
    add("--against", type=Path, metavar="TSV", help="tidemark: give ratios to this saved Flink table")
    add("--flink", action="store_true", help="check: check Flink's rows instead of Tidemark's")
    add("--flink-set", action="append", default=[], metavar="KEY=VALUE", help="override a Flink setting")
    options = parser.parse_intermixed_args()
    if options.against and (options.command != "tidemark" or not options.against.is_file()):
        parser.error("--against goes with the command tidemark and names an existing table")
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist")
    options.events = options.events or (CHECK_EVENTS if options.command == "check" else EVENTS)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped too
    if options.command == "latency":
        return latency(options)
    command = {"check": check, "cluster": cluster}.get(options.command, measure)
    return command(options, load_queries(options.queries, options.names))


sys.exit(main())

"""Measures events per second."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import psycopg2

from .flink import flink_runs
from .settings import Failure, Options, Result
from .tidemark import tidemark_runs
from .workload import Query


def read_table(path: Path) -> dict[tuple[str, str], Result]:
    return {(r["query"], r["format"]): r for r in csv.DictReader(path.read_text().splitlines(), delimiter="\t")}


def save(path: Path, new: Result) -> None:
    table = (read_table(path) if path.exists() else {}) | {(new["query"], new["format"]): new}
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(new), delimiter="\t", lineterminator="\n", extrasaction="ignore")
        writer.writeheader()
        writer.writerows(table.values())


def saved_flink_runs(options: Options, query: Query) -> Iterator[Result]:
    saved = read_table(options.against).get((query.name, options.format))
    if not saved:
        raise Failure(f"{options.against} has no {options.format} line for it")
    if differing := [f"--{key} {saved[key]}" for key in ("events", "skew", "cores") if saved[key] != str(getattr(options, key))]:
        print(f"{query.name:<17} note: the saved line was measured with {' '.join(differing)}")
    yield saved


def measure(options: Options, queries: list[Query]) -> int:
    """Prints a line per query and, last, the geometric mean. With two engines the figure is the first over the second."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:options.cores])
    engines = {"flink": flink_runs} if options.command == "flink" else {"tidemark": tidemark_runs}
    if options.command == "compare" or options.against:
        engines["flink"] = saved_flink_runs if options.against else flink_runs
    paired = len(engines) == 2
    headings = (f"{name + ' events/s':>19}{'CPU s':>8}{'RSS MB':>8}" for name in engines)
    print(f"{'query':<17}" + "".join(headings) + "   ratio" * paired)
    figures = []
    failed = 0
    for query in queries:
        try:
            results = [min(runs(options, query), key=lambda r: float(r["seconds"])) for runs in engines.values()]
        except psycopg2.NotSupportedError as error:
            print(f"{query.name:<17} unsupported: {error.diag.message_primary}")
            continue
        except (Failure, psycopg2.Error) as error:
            failed += 1
            print(f"{query.name:<17} FAILED: {str(error).strip()}")
            continue
        rates = [int(r["events_per_s"]) for r in results]
        figures.append(rates[0] / rates[1] if paired else rates[0])
        cells = (f"{rate:>19,}{float(r['cpu_seconds']):>8.1f}{r['peak_rss_mb']:>8}" for rate, r in zip(rates, results))
        print(f"{query.name:<17}" + "".join(cells) + (f"{figures[-1]:>8.2f}" if paired else ""))
        if options.save:
            save(options.save, results[0])
    if failed or not figures:
        print(f"no figure: {failed} of {len(queries)} queries failed")
        return 1
    mean = geometric_mean(figures)
    headline = f"{mean:.2f} times Flink" if paired else f"{mean:.0f} events/s"
    caveat = "; indicative only, Flink's side is from a saved run" if options.against else ""
    print(f"{headline} (geometric mean of {len(figures)} queries, {options.format}, {options.cores} cores{caveat})")
    return 0

"""The queries and their input."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .settings import COLUMNS, HERE, NO_BIDS_FACTOR, ON_CLOSE, Options, ROWS_PER_50_EVENTS, WORK


@dataclass(frozen=True)
class Query:
    name: str
    tidemark: str
    flink: str
    flink_settings: dict[str, str]
    batch: str

    @property
    def streams(self) -> list[str]:
        return [s for s in COLUMNS if re.search(rf"(FROM |JOIN |TUMBLE\(|HOP\(){s}\b", self.tidemark)]


def read_sql(path: Path) -> dict[str, str]:
    parts = re.split(r"^-- name: (\w+)$", path.read_text() if path.exists() else "", flags=re.M)
    return {name: re.sub(r"^--.*", "", sql, flags=re.M).strip(" \n;") for name, sql in zip(parts[1::2], parts[2::2])}


def batch_form(sql: str) -> str:
    """Spells Tidemark's streaming syntax in plain PostgreSQL."""
    def windows(source: str, column: str, slide: str, size: str) -> str:
        return (f"(SELECT *, window_start + {size} AS window_end FROM {source}, "
                f"date_bin({slide}, {column}, TIMESTAMP '1970-01-01') AS latest_start, "
                f"generate_series(latest_start - {size} + {slide}, latest_start, {slide}) AS window_start) AS windows")

    sql = re.sub(r"TUMBLE\((\w+), (\w+), ([^,)]+)\)", lambda m: windows(m[1], m[2], m[3], m[3]), sql)
    sql = re.sub(r"HOP\((\w+), (\w+), ([^,)]+), ([^,)]+)\)", lambda m: windows(*m.groups()), sql)
    return sql.replace(ON_CLOSE, "").replace("FOR SYSTEM_TIME AS OF PROCTIME()", "")


def load_queries(folder: Path, names: list[str]) -> list[Query]:
    tidemark, flink, batch = (read_sql(folder / f"{dialect}.sql") for dialect in ("tidemark", "flink", "batch"))
    if not tidemark or not set(names) <= set(tidemark):
        sys.exit(f"the queries in {folder} are: {' '.join(tidemark) or 'none'}")
    setting = re.compile(r"SET '(.*)' = '(.*)';\n")
    return [Query(name, tidemark[name], setting.sub("", flink[name]), dict(setting.findall(flink[name])),
                  batch.get(name) or batch_form(tidemark[name])) for name in names or tidemark]


def digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


@contextmanager
def scratch(parent: Path = WORK) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def generate(options: Options, events: int, encoding: str, bids: bool = True) -> Path:
    """The folder that holds these events, written on first use."""
    source = HERE / "generate.c"
    flags = [f"--events={events}", f"--seed={options.seed}", f"--skew={options.skew}"]
    flags += ["--csv"] * (encoding == "csv") + ["--no-bids"] * (not bids)
    data = WORK / (digest(source) + "".join(flags).replace("=", "-"))
    if not data.exists():
        with scratch() as folder:
            subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", folder / "generate", source, "-lm"], check=True)
            subprocess.run([folder / "generate", *flags, folder / "data"], check=True)
            os.sync()
            (folder / "data").rename(data)
    return data


def timed_input(options: Options, query: Query, events: int) -> tuple[Path, int]:
    """A query's files, brought into the page cache, and the number of rows in them."""
    bids = "bid" in query.streams
    events *= 1 if bids else NO_BIDS_FACTOR
    data = generate(options, events, options.format, bids)
    subprocess.run(["cat", *(f for s in query.streams for f in (data / s).iterdir())], stdout=subprocess.DEVNULL, check=True)
    return data, events // 50 * sum(ROWS_PER_50_EVENTS[s] for s in query.streams)

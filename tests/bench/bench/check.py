"""Compares an engine's rows with PostgreSQL's batch answer."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import psycopg2
from psycopg2.extensions import cursor as Cursor

from .flink import flink_rows, start_flink
from .processes import connect, running
from .rows import select
from .settings import COLUMNS, Failure, Options, SIDE_TABLE
from .tidemark import tidemark_rows
from .workload import Query, generate, scratch


@contextmanager
def start_postgres(data: Path) -> Iterator[Cursor]:
    """A private PostgreSQL, on a Unix socket only, loaded from a folder of CSV events."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        sys.exit("check needs the PostgreSQL server, version 14 or later")
    with scratch(Path(tempfile.gettempdir())) as folder:
        user = "nobody" if os.getuid() == 0 else None  # PostgreSQL refuses to run as root
        if user:
            shutil.chown(folder, user)
        quietly: dict[str, Any] = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([initdb, "-D", "db", "-U", "oracle", "-A", "trust", "--no-locale", "--no-sync"], check=True, **quietly)
        command = [initdb.with_name("postgres"), "-D", "db", "-k", folder, "-h", "", "-F", "--work_mem=256MB", "--jit=off"]
        with (running(command, **quietly) as server,
              closing(connect(server, host=str(folder), user="oracle", dbname="postgres")) as connection):
            sql = connection.cursor()
            sql.execute(";".join([SIDE_TABLE, *(f"CREATE TABLE {s} ({columns})" for s, columns in COLUMNS.items())]))
            for table, path in [("side", data / "side.csv"), *((s, f) for s in COLUMNS for f in (data / s).iterdir())]:
                with path.open() as file:
                    sql.copy_from(file, table, sep=",")
            sql.execute("ANALYZE")
            yield sql


def check(options: Options, queries: list[Query]) -> int:
    data = generate(options, options.events, options.format)
    failed = unsupported = 0
    with (start_postgres(generate(options, options.events, "csv")) as postgres,
          start_flink(options) if options.flink else nullcontext() as flink):
        for query in queries:
            try:
                expected = select(postgres, query.batch)
                actual = flink_rows(flink, query, data) if flink else tidemark_rows(options, query, data)
                missing, surplus = expected - actual, actual - expected
                if not expected:
                    raise Failure("the batch answer is empty and proves nothing: use more events")
                if missing or surplus:
                    raise Failure(f"of {expected.total()} rows, {missing.total()} missing {list(missing)[:1]}, "
                                  f"{surplus.total()} surplus {list(surplus)[:1]}")
                print(f"{query.name:<17} ok, {expected.total()} rows")
            except psycopg2.NotSupportedError as error:
                unsupported += 1
                print(f"{query.name:<17} unsupported: {error.diag.message_primary}")
            except (Failure, psycopg2.Error) as error:
                failed += 1
                print(f"{query.name:<17} FAILED: {str(error).strip()}")
    print(f"{len(queries) - failed - unsupported} passed, {failed} failed, {unsupported} skipped")
    return 1 if failed else 0

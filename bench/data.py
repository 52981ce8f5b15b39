"""The cache of generated inputs. Each is made on first use and then appears whole.

DATA/TABLE/rows.parquet      every row
DATA/TABLE/SOURCE.parquet    the input of an upsert or of the partitioned load
DATA/TABLE/WRITER/           the Delta table of 8 files, as deltalake or Silt wrote it
DATA/LOG/                    a synthetic log
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import WriterProperties, write_deltalake

from bench.logs import LOGS
from bench.tables import SEED, Table

FILES = 8
PARTITIONS = 24


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        print(f"generating {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{path.name}")
        shutil.rmtree(draft, ignore_errors=True)
        make(draft)
        draft.rename(path)
    return path


def eighths(rows: pa.Table) -> list[pa.Table]:
    size = -(-rows.num_rows // FILES)
    return [rows.slice(start, size) for start in range(0, rows.num_rows, size)]


def changed_column(field: pa.Field) -> str:
    """Another row's value, nudged if it happens to be the one that the row has."""
    own, other = f"own.{field.name}", f"other.{field.name}"
    if pa.types.is_string(field.type):
        nudged = f"coalesce({own}, '') || '*'"
    elif pa.types.is_timestamp(field.type):
        nudged = f"{own} + INTERVAL 1 SECOND"
    else:
        nudged = f"{own} + 1" if pa.types.is_date(field.type) else f"coalesce({own}, 0) + 1"
    return f"CASE WHEN {own} IS DISTINCT FROM {other} THEN {other} ELSE {nudged} END"


def upsert_rows(table: Table, rows: pa.Table, share: float, newest_only: bool) -> pa.Table:
    """Changes all but the keys of some rows, and adds a tenth as many new rows; shuffled."""
    candidates = eighths(rows)[-1] if newest_only else rows
    count = round(share * rows.num_rows) if share < 1 else int(share)
    keys = ("id", *table.composite_key)
    columns = ", ".join(
        f"{f'own.{f.name}' if f.name in keys else changed_column(f)} AS {f.name}"
        for f in rows.schema
    )
    fresh = ", ".join(f"{value} AS {name}" for name, value in table.fresh_keys.items())
    random = np.random.default_rng(SEED)
    with duckdb.connect() as db:
        db.register("own", candidates.take(random.choice(len(candidates), count, replace=False)))
        db.register("other", rows.take(random.choice(len(rows), count, replace=False)))
        db.execute(f"CREATE TABLE changed AS SELECT {columns} FROM own POSITIONAL JOIN other")
        added = f"SELECT * REPLACE ({fresh}) FROM changed LIMIT {count // 10}"
        return db.sql(f"FROM changed UNION ALL ({added})").to_arrow_table().cast(rows.schema)


@dataclass(frozen=True)
class Data:
    folder: Path
    silt: Path

    def rows(self, table: Table) -> Path:
        path = self.folder / table.name / "rows.parquet"
        return cached(path, lambda draft: pq.write_table(table.generate(), draft))

    def derived(self, table: Table, name: str, derive: Callable[[pa.Table], pa.Table]) -> Path:
        path = self.folder / table.name / f"{name}.parquet"
        return cached(path, lambda to: pq.write_table(derive(pq.read_table(self.rows(table))), to))

    def upsert_source(self, table: Table, name: str, share: float, newest_only: bool) -> Path:
        """`share` is a fraction of the table or, from 1 up, a number of rows."""
        return self.derived(table, name, lambda rows: upsert_rows(table, rows, share, newest_only))

    def load_source(self, table: Table) -> Path:
        def with_bucket(rows: pa.Table) -> pa.Table:
            buckets = np.random.default_rng(SEED).integers(0, PARTITIONS, len(rows), np.int32)
            return rows.append_column("bucket", pa.array(buckets))

        return self.derived(table, "load", with_bucket)

    def log(self, name: str) -> Path:
        return cached(self.folder / name, LOGS[name])

    def delta_table(self, table: Table, writer: str) -> Path:
        def write(draft: Path) -> None:
            for part in eighths(pq.read_table(self.rows(table))):
                if writer == "silt":
                    self.append_with_silt(draft, part)
                else:
                    snappy = WriterProperties(compression="SNAPPY")
                    write_deltalake(draft, part, mode="append", writer_properties=snappy)

        return cached(self.folder / table.name / writer, write)

    def append_with_silt(self, target: Path, rows: pa.Table) -> None:
        source = target.with_suffix(".parquet")
        pq.write_table(rows, source)
        name = f"delta.`{target}`"
        start = f"INSERT INTO {name}" if target.exists() else f"CREATE TABLE {name} AS"
        statement = f"{start} SELECT * FROM parquet.`{source}`"
        subprocess.run([self.silt, "sql", statement], check=True, stdout=subprocess.DEVNULL)
        source.unlink()

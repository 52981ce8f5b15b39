"""The two benchmark tables: their rows, and the columns that each case works on."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LINEITEM_SCALE = 0.667
WIDE_ROWS = 520_000
SEED = 7


@dataclass(frozen=True)
class Table:
    name: str
    generate: Callable[[], pa.Table]  # rows in the order of the unique column `id`
    composite_key: tuple[str, ...]
    fresh_keys: dict[str, str]  # makes a row's keys into ones that the table lacks
    assignments: dict[str, str]
    five_percent: str
    one_percent: str
    report: str
    unsorted_filter: str
    one_id: str


def lineitem_rows() -> pa.Table:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--scale-factor={LINEITEM_SCALE}", "--tables=lineitem", "--quiet"]
        subprocess.run([generator, "parquet", *options, f"--output-dir={folder}"], check=True)
        return (
            duckdb.connect()
            .sql(
                "SELECT file_row_number AS id, * EXCLUDE (file_row_number) "
                f"FROM read_parquet('{folder}/lineitem.parquet', file_row_number = true)"
            )
            .to_arrow_table()
        )


def wide_rows() -> pa.Table:
    random = np.random.default_rng(SEED)
    syllables = [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "an", "er")]
    words = ["".join(random.choice(syllables, random.integers(1, 5))) for _ in range(20_000)]

    def with_nulls(values: pa.Array, share: float) -> pa.Array:
        return pc.if_else(random.random(WIDE_ROWS) < share, None, values)

    def one_of(values: list[str]) -> pa.Array:
        return pa.array(values).take(random.integers(0, len(values), WIDE_ROWS))

    def text(least: int, most: int, separator: str = " ") -> pa.Array:
        ends = np.cumsum(random.integers(least, most + 1, WIDE_ROWS))
        # Log-uniform ranks give the word frequencies of natural language.
        ranks = (len(words) ** random.random(ends[-1])).astype(np.int64) - 1
        lists = pa.ListArray.from_arrays(np.append(0, ends), pa.array(words).take(ranks))
        return pc.binary_join(lists, separator)

    def uuids() -> pa.Array:
        digits = (random.bytes(16).hex() for _ in range(WIDE_ROWS))
        return pa.array([f"{d[:8]}-{d[8:12]}-{d[12:16]}-{d[16:20]}-{d[20:]}" for d in digits])

    def joined(*parts: pa.Array | str) -> pa.Array:
        return pc.binary_join_element_wise(*parts, "")

    agents = [f"Mozilla/5.0 ({w}; Linux x86_64) Gecko/20100101 Firefox/128.0" for w in words[:300]]
    created = 1_700_000_000_000_000 + np.cumsum(random.integers(0, 60_000_000, WIDE_ROWS))
    return pa.table(
        {
            "id": [f"ticket-{row:010}" for row in range(WIDE_ROWS)],
            "tenant": one_of([f"tenant-{n:03}" for n in range(200)]),
            "request_uuid": uuids(),
            "session_uuid": with_nulls(uuids(), 0.2),
            "status": one_of(["new", "open", "pending", "solved", "closed"]),
            "channel": one_of(["web", "email", "phone", "chat"]),
            "country": with_nulls(one_of([w[:2].upper() for w in words[:60]]), 0.02),
            "city": with_nulls(one_of(words[:5000]), 0.1),
            "customer": text(2, 3),
            "email": joined(text(2, 2, "."), "@", one_of(words[:500]), ".example"),
            "address": with_nulls(text(3, 6), 0.3),
            "url": joined("https://help.example/", text(2, 5, "/")),
            "referrer": with_nulls(joined("https://search.example/?q=", text(1, 4, "+")), 0.6),
            "user_agent": one_of(agents),
            "subject": text(3, 10),
            "body": text(5, 60),
            "note": with_nulls(text(3, 25), 0.8),
            "tags": with_nulls(text(1, 4, ","), 0.4),
            "agent_number": random.integers(0, 10_000, WIDE_ROWS),
            "replies": random.integers(0, 30, WIDE_ROWS, dtype=np.int32),
            "score": with_nulls(pa.array(random.random(WIDE_ROWS)), 0.1),
            "created_at": pa.array(created, pa.timestamp("us", "UTC")),
        }
    )


LINEITEM = Table(
    name="lineitem",
    generate=lineitem_rows,
    composite_key=("l_orderkey", "l_linenumber"),
    fresh_keys={"id": "id + 100000000", "l_orderkey": "l_orderkey + 100000000"},
    assignments={"l_quantity": "l_quantity + 1", "l_shipmode": "'DRONE'"},
    five_percent="l_partkey % 20 = 3",
    one_percent="l_partkey % 100 = 7",
    report="SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, "
    "sum(l_extendedprice) AS price, count(*) AS n FROM {table} "
    "GROUP BY l_returnflag, l_linestatus",
    unsorted_filter="SELECT id, l_extendedprice FROM {table} WHERE l_partkey = 12345",
    one_id="2345678",
)
WIDE = Table(
    name="wide",
    generate=wide_rows,
    composite_key=("tenant", "request_uuid"),
    fresh_keys={"id": "id || '-b'", "request_uuid": "reverse(request_uuid)"},
    assignments={"replies": "replies + 1", "status": "'escalated'"},
    five_percent="agent_number % 20 = 3",
    one_percent="agent_number % 100 = 7",
    report="SELECT status, country, sum(replies) AS replies, max(agent_number) AS agent, "
    "count(*) AS n FROM {table} GROUP BY status, country",
    unsorted_filter="SELECT id, email FROM {table} WHERE agent_number = 1234",
    one_id="'ticket-0000345678'",
)
TABLES = {table.name: table for table in (LINEITEM, WIDE)}

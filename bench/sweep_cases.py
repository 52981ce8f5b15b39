"""The sweep's tables and features. All tables share a few columns, so one text serves them all."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq
from deltalake import DeltaTable, WriterProperties, write_deltalake

from bench.check import connect
from bench.data import cached
from bench.files import save

SNAPPY = WriterProperties(compression="SNAPPY")
COMMITS, FRAGMENTS = 8, 50
RESTORED_VERSION = FRAGMENTS // 2 - 1

# In a column's expression, # is a random number of its own for each cell.
SHARED = {
    "id": "range",
    "owner": "(pow(# % 1000003 / 1000003, 2) * {rows} / 4)::INT",
    "kind": "'kind ' || (sqrt(# % 1600))::INT",
    "amount": "((# % 9000000)::BIGINT / 100)::DECIMAL(12, 2)",
}
TEXTS = {
    "code": "md5(range::TEXT)::UUID::TEXT",
    "email": "'user' || # % ({rows} // 4) || '@example.org'",
    "seen": "TIMESTAMPTZ '2025-01-01 00:00:00Z' + to_seconds((range + # % 9000)::BIGINT)",
}
FILLERS = [
    "if(# % 10 < 7, NULL, # % 5000)::INT",
    "(# % 100000)::BIGINT / 16",
    "['new', 'open', 'waiting for a reply', 'closed'][1 + (# % 4)::INT]",
    "# % 9 = 0",
    "(# % 12)::BIGINT",
    "if(# % 5 < 3, NULL, hex(# % 100000000))",
    "DATE '2015-01-01' + (# % 4000)::INT",
    "((# % 20000)::BIGINT / 100)::DECIMAL(9, 2)",
]
NESTED = {
    "address": "{{'city': 'city ' || # % 900, 'zip': (# % 99999)::INT, "
    "'place': {{'x': # % 3600 / 10, 'y': # % 1799 / 10}}}}",
    "tags": "if(# % 11 = 0, NULL, ['tag' || (# >> 8 * i) % 200 FOR i IN range((# % 5)::INT)])",
    "items": "[{{'sku': ((# >> i) % 70000)::BIGINT, 'count': i::INT}} "
    "FOR i IN range((# % 4)::INT)]",
}


@dataclass(frozen=True)
class Shape:
    rows: int
    keys: tuple[str, ...]
    group: str  # a column of many values: up to a quarter as many as rows, and a million of `owner`
    columns: dict[str, str]


BROAD = {f"c{i}": FILLERS[i % len(FILLERS)] for i in range(330 - len(SHARED) - len(TEXTS))}
SHAPES = {
    "small": Shape(1000, ("code",), "email", SHARED | TEXTS),
    "narrow": Shape(50_000_000, ("owner", "id"), "owner", SHARED),
    "broad": Shape(1_000_000, ("code",), "email", SHARED | TEXTS | BROAD),
    "nested": Shape(5_000_000, ("kind", "code"), "email", SHARED | TEXTS | NESTED),
}


@dataclass(frozen=True)
class Feature:
    """`rows` is the right answer, as a query of `t`, the table, and `batch`, a tenth as many rows.

    A query has no `statement`. Otherwise `rows` is what the table, or the file, holds afterwards.
    """

    rows: str
    statement: str = ""
    table: str = "table"  # which of the shape's tables it starts from, if any
    file_format: str = ""  # that it writes
    is_large: bool = False  # so it is fetched as Arrow, which the command line cannot do
    spark_query: str = field(default="", kw_only=True)  # where that is not `rows`
    shapes: tuple[str, ...] = field(default=tuple(SHAPES), kw_only=True)


CHANGED = "owner % 50 = 7"
LAST_OF_EACH = "SELECT *, row_number() OVER (PARTITION BY {group} ORDER BY id DESC) AS place FROM t"
TOTALS = "SELECT count(*) AS n, sum(amount) AS total"
FIRST_TENTH = "SELECT * FROM t WHERE id < {tenth}"
RUNNING = "SELECT sum(amount) OVER (PARTITION BY {group} ORDER BY id) AS amount FROM t"
LABEL = "upper(replace(concat(CAST({group} AS STRING), '-', kind), '1', 'one'))"
DOCUMENT = "SELECT id, owner, kind, amount FROM batch WHERE id < 5000000"  # which fits a sheet
FLAT, FOR_DOCUMENTS = ("small", "narrow", "broad"), ("small", "narrow")


def load(kind: str, rows: str = "FROM batch", shapes: tuple[str, ...] = tuple(SHAPES)) -> Feature:
    statement = f"CREATE TABLE {{t}} AS SELECT * FROM read_files('{{folder}}/batch.{kind}')"
    return Feature(rows, statement, table="", shapes=shapes)


FEATURES = {
    "append": Feature("FROM t UNION ALL FROM batch", "INSERT INTO {t} SELECT * FROM {batch}"),
    "overwrite": Feature("FROM batch", "INSERT OVERWRITE {t} SELECT * FROM {batch}"),
    "partition": Feature(
        "FROM batch", "CREATE TABLE {t} PARTITIONED BY (kind) AS SELECT * FROM {batch}", table=""
    ),
    "upsert": Feature(
        "FROM t ANTI JOIN batch USING ({keys}) UNION ALL FROM batch",
        "MERGE INTO {t} t USING (SELECT * FROM {batch}) s ON {on} "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    ),
    "update": Feature(
        f"SELECT * REPLACE (if({CHANGED}, amount + 1, amount) AS amount) FROM t",
        f"UPDATE {{t}} SET amount = amount + 1 WHERE {CHANGED}",
    ),
    "delete": Feature(f"FROM t WHERE NOT {CHANGED}", f"DELETE FROM {{t}} WHERE {CHANGED}"),
    "optimize": Feature(FIRST_TENTH, "OPTIMIZE {t}", "fragments"),
    "zorder": Feature(FIRST_TENTH, "OPTIMIZE {t} ZORDER BY (owner, id)", "fragments"),
    "vacuum": Feature(FIRST_TENTH, "VACUUM {t}", "fragments"),
    "restore": Feature(
        "FROM t WHERE id < {tenth} // 2",
        f"RESTORE TABLE {{t}} TO VERSION AS OF {RESTORED_VERSION}",
        "fragments",
    ),
    "constraint": Feature(
        FIRST_TENTH, "ALTER TABLE {t} ADD CONSTRAINT paid CHECK (amount >= 0)", "fragments"
    ),
    "scan": Feature("SELECT * FROM t", is_large=True),
    "filter": Feature(f"{TOTALS} FROM t WHERE kind LIKE '%7' AND amount > 45000"),
    "point": Feature("SELECT * FROM t WHERE id = {tenth}"),
    "functions": Feature(f"{TOTALS} FROM t WHERE {LABEL} LIKE '%7ONE%'"),
    "group": Feature(
        "SELECT {group}, count(*) AS n, sum(amount) AS total FROM t GROUP BY {group} "
        "ORDER BY total DESC, {group} LIMIT 10"
    ),
    "join": Feature(
        "SELECT t.kind, count(*) AS n, sum(s.amount) AS total FROM t JOIN batch s ON {on} "
        "GROUP BY t.kind"
    ),
    "sort": Feature("SELECT id, {group}, amount FROM t ORDER BY {group}, id", is_large=True),
    "dedupe": Feature(f"{TOTALS} FROM ({LAST_OF_EACH}) AS ranked WHERE place = 1"),
    "window": Feature(f"{TOTALS} FROM ({RUNNING}) AS running"),
    "distinct": Feature("SELECT count(*) AS n FROM (SELECT DISTINCT {group}, kind FROM t) AS d"),
    "changes": Feature(
        f"SELECT id, amount + 1 AS amount FROM ({FIRST_TENTH}) WHERE {CHANGED}",
        table="changed",
        spark_query="SELECT id, amount FROM table_changes('{t}', 1) "
        "WHERE _change_type = 'update_postimage'",
    ),
    "travel": Feature(
        f"{TOTALS} FROM t WHERE id < {{half}}",
        spark_query=f"{TOTALS} FROM {{t}} VERSION AS OF {COMMITS // 2 - 1}",
    ),
    "csv-in": load("csv", shapes=FLAT),
    "json-in": load("json"),
    "xml-in": load("xml", DOCUMENT, FOR_DOCUMENTS),
    "xlsx-in": load("xlsx", DOCUMENT, FOR_DOCUMENTS),
    "csv-out": Feature(FIRST_TENTH, file_format="csv", shapes=FLAT),
    "json-out": Feature(FIRST_TENTH, file_format="json"),
    "parquet-out": Feature(FIRST_TENTH, file_format="parquet"),
}


def write_parts(source: Path, table: Path, rows: int, parts: int, **options: object) -> None:
    for part in range(parts):
        wanted = [("id", ">=", rows * part // parts), ("id", "<", rows * (part + 1) // parts)]
        found = pq.read_table(source, filters=wanted)
        write_deltalake(table, found, mode="append", writer_properties=SNAPPY, **options)  # type: ignore[call-overload]


def write_documents(folder: Path) -> None:
    query = f"WITH batch AS (FROM '{folder}/batch.parquet') {DOCUMENT}"

    def write_xml(draft: Path) -> None:
        rows = connect().sql(query)
        record = "".join(f"<{name}>{{}}</{name}>" for name in rows.columns)
        lines = (f"<row>{record.format(*row)}</row>\n" for row in rows.fetchall())
        draft.write_text(f"<rows>\n{''.join(lines)}</rows>\n")

    cached(folder / "batch.xml", write_xml)
    cached(folder / "batch.xlsx", lambda draft: connect().sql(query).pl().write_excel(draft))


def generate(label: str, rows: int, folder: Path) -> None:
    """The tables are written by deltalake. A tenth of the batch's keys are new."""
    shape = SHAPES[label]
    columns = ", ".join(
        f"{value.format(rows=rows).replace('#', f'hash(hash(range) // {i + 2}, {i})')} AS {name}"
        for i, (name, value) in enumerate(shape.columns.items())
    )
    source = save(f"SELECT {columns} FROM range({rows})", folder / "rows.parquet")
    picked = f"SELECT {columns} FROM range({rows * 11 // 10}) WHERE hash(range) % 11 = 0"
    changed = "(amount + 5)::DECIMAL(12, 2) AS amount"
    batch = f"SELECT * REPLACE ({changed}) FROM ({picked}) ORDER BY hash(id + 1)"
    save(batch, folder / "batch.parquet")
    for kind in ("csv", "json") if label in FLAT else ("json",):
        save(f"FROM '{folder}/batch.parquet'", folder / f"batch.{kind}")
    if label in FOR_DOCUMENTS:
        write_documents(folder)

    def with_changes(table: Path) -> None:
        feed = {"delta.enableChangeDataFeed": "true"}
        write_parts(source, table, rows // 10, 1, configuration=feed)
        DeltaTable(table).update({"amount": "amount + 1"}, predicate=CHANGED)

    cached(folder / "table", lambda table: write_parts(source, table, rows, COMMITS))
    cached(folder / "fragments", lambda table: write_parts(source, table, rows // 10, FRAGMENTS))
    cached(folder / "changed", with_changes)


@dataclass(frozen=True)
class Setting:
    """One shape at one size."""

    shape: Shape
    rows: int
    folder: Path

    @property
    def batch(self) -> str:
        return str(self.folder / "batch.parquet")

    @property
    def condition(self) -> str:
        return " AND ".join(f"t.{key} = s.{key}" for key in self.shape.keys)

    def text(self, template: str, table: str = "") -> str:
        return template.format(
            t=f"delta.`{table}`",
            batch=f"parquet.`{self.batch}`",
            folder=self.folder,
            on=self.condition,
            keys=", ".join(self.shape.keys),
            group=self.shape.group,
            tenth=self.rows // 10,
            half=self.rows // 2,
        )

    def spark_sql(self, feature: Feature, table: str) -> str:
        named = "WITH t AS (SELECT * FROM {t}), batch AS (SELECT * FROM {batch}) "
        if "batch" not in feature.rows:
            named = "WITH t AS (SELECT * FROM {t}) "
        return self.text(feature.statement or feature.spark_query or named + feature.rows, table)

    def checksum(self, feature: Feature, found: object = None) -> object:
        """Of the right rows, or of `found`, which is Arrow data or a query, cast to their types."""
        with connect() as db:
            db.execute(f"CREATE VIEW t AS FROM '{self.folder}/rows.parquet'")
            db.execute(f"CREATE VIEW batch AS FROM '{self.batch}'")
            rows = db.sql(self.text(feature.rows))
            cells = [f"{n}::{kind}" for n, kind in zip(rows.columns, rows.types, strict=True)]
            cells += ["row_number() OVER ()"] * ("ORDER BY {group}" in feature.rows)
            if found is not None:
                rows = db.sql(found) if isinstance(found, str) else db.from_arrow(found)
            rows.create_view("found")
            hashes = f"SELECT hash({', '.join(cells)}) AS hashed FROM found"
            return db.execute(f"SELECT count(*), sum(hashed) FROM ({hashes})").fetchall()

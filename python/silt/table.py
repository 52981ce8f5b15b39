"""A Delta table, under the names that the `deltalake` package uses. Each method is a statement."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from silt._filters import Filters, where
from silt._inputs import Data
from silt._quoting import quote_dotted, quote_name, quote_names, quote_text
from silt._tree import Markers, Node, StrPath, as_list, locate
from silt._values import literal
from silt.alter import Columns, TableAlterer, spell_columns, spell_properties
from silt.commit import CommitProperties, commit_settings
from silt.errors import TableNotFoundError, UnsupportedError
from silt.merge import TableMerger
from silt.optimize import TableOptimizer
from silt.result import Result
from silt.schema import Schema
from silt.session import Session, Settings, choose_session, default_session

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

# A number is a version. A time, as text or a datetime, means the last version made by then.
Version = int | str | datetime
# How far back a statement looks for its own commit, among those of other writers.
_RECENT_COMMITS = 8


class Metadata(NamedTuple):
    id: str
    name: str | None
    description: str | None
    partition_columns: list[str]
    created_time: int | None
    configuration: dict[str, str]


class ProtocolVersions(NamedTuple):
    min_reader_version: int
    min_writer_version: int
    features: list[str]


def _millis(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def _time_text(time: str | datetime) -> str:
    return quote_text(time if isinstance(time, str) else time.isoformat())


def _as_of(version: Version) -> str:
    if isinstance(version, str | datetime):
        return f"TIMESTAMP AS OF {_time_text(version)}"
    return f"VERSION AS OF {version:d}"


def _path_name(uri: StrPath) -> str:
    return f"delta.{quote_name(locate(uri))}"


def _plain_location(uri: str) -> str:
    return re.sub(r"^file:/+", "/", uri)


class DeltaTable:
    """It follows the latest version, unless it was given one; then it is only for reading."""

    def __init__(
        self,
        table_uri: StrPath,
        version: Version | None = None,
        storage_options: Settings | None = None,
        *,
        session: Session | None = None,
    ) -> None:
        self._load(_path_name(table_uri), version, choose_session(session, storage_options))

    def _load(self, name: str, version: Version | None, session: Session) -> None:
        self._name, self._version, self._session = name, version, session
        self.scan()

    @classmethod
    def for_name(
        cls, name: str, version: Version | None = None, *, session: Session | None = None
    ) -> DeltaTable:
        """A table of the warehouse: "people", "sales.orders"."""
        table = cls.__new__(cls)
        table._load(quote_dotted(name), version, session or default_session())
        return table

    @classmethod
    def create(
        cls,
        table_uri: StrPath,
        schema: Columns,
        mode: Literal["error", "overwrite", "ignore"] = "error",
        partition_by: str | Iterable[str] | None = None,
        *,
        description: str | None = None,
        configuration: Settings | None = None,
        storage_options: Settings | None = None,
        session: Session | None = None,
    ) -> DeltaTable:
        """An empty table. `schema` is an Arrow schema, or columns in SQL: "id INT NOT NULL"."""
        starts = {
            "error": "CREATE TABLE",
            "overwrite": "CREATE OR REPLACE TABLE",
            "ignore": "CREATE TABLE IF NOT EXISTS",
        }
        if mode not in starts:
            raise ValueError(f"mode must be one of {list(starts)}, not {mode!r}")
        session = choose_session(session, storage_options)
        text = f"{starts[mode]} {_path_name(table_uri)} ({spell_columns(session, schema)})"
        if partitions := as_list(partition_by):
            text += f" PARTITIONED BY ({quote_names(partitions)})"
        if description is not None:
            text += f" COMMENT {quote_text(description)}"
        if configuration:
            text += f" TBLPROPERTIES ({spell_properties(configuration)})"
        session._run(Node("sql", text=text))
        return cls(table_uri, session=session)

    @staticmethod
    def is_deltatable(table_uri: StrPath, storage_options: Settings | None = None) -> bool:
        try:
            DeltaTable(table_uri, storage_options=storage_options)
        except TableNotFoundError:
            return False
        return True

    def __repr__(self) -> str:
        return f"DeltaTable({self._source()})"

    def _repr_html_(self) -> str:
        return self.scan()._repr_html_()

    def _source(self) -> str:
        return self._name if self._version is None else f"{self._name} {_as_of(self._version)}"

    def _latest_name(self) -> str:
        if self._version is not None:
            raise UnsupportedError(
                "UNSUPPORTED_FEATURE",
                f"this needs the latest version, not {self._source()}; call update_incremental()",
            )
        return self._name

    def _run(self, statement: Node | str, settings: Settings | None = None) -> list[dict[str, Any]]:
        tree = Node("sql", text=statement) if isinstance(statement, str) else statement
        return self._session._with(settings)._run(tree).to_pylist()

    # Versions

    def version(self) -> int:
        if self._version is None:
            return int(self.history(1)[0]["version"])
        if isinstance(self._version, str | datetime):
            time = f"CAST({_time_text(self._version)} AS TIMESTAMP)"
            commits = f"table_history({quote_text(self._name)}) WHERE timestamp <= {time}"
            latest = Node("sql", text=f"SELECT max(version) FROM {commits}")
            return int(self._session._query(latest).scalar())
        return self._version

    def load_as_version(self, version: Version) -> None:
        self._session._query(Node("sql", text=f"SELECT * FROM {self._name} {_as_of(version)}"))
        self._version = version

    def update_incremental(self) -> None:
        """Goes back to following the latest version."""
        self._version = None

    def history(self, limit: int | None = None) -> list[dict[str, Any]]:
        """The commits, newest first. `timestamp` is in milliseconds."""
        limited = "" if limit is None else f" LIMIT {limit:d}"
        return [
            {key: value for key, value in commit.items() if value is not None}
            | {"timestamp": _millis(commit["timestamp"])}
            for commit in self._run(f"DESCRIBE HISTORY {self._name}{limited}")
        ]

    # Looking

    def detail(self) -> dict[str, Any]:
        """The row of DESCRIBE DETAIL."""
        return self._run(f"DESCRIBE DETAIL {self._latest_name()}")[0]

    @property
    def table_uri(self) -> str:
        return _plain_location(self._run(f"DESCRIBE DETAIL {self._name}")[0]["location"])

    def schema(self) -> Schema:
        return self.scan().schema

    def metadata(self) -> Metadata:
        detail = self.detail()
        created = detail["createdAt"] and _millis(detail["createdAt"])
        names = detail["id"], detail["name"], detail["description"]
        return Metadata(*names, detail["partitionColumns"], created, detail["properties"])

    def protocol(self) -> ProtocolVersions:
        detail = self.detail()
        versions = detail["minReaderVersion"], detail["minWriterVersion"]
        return ProtocolVersions(*versions, detail["tableFeatures"])

    def _select(self, items: str, *filters: Filters | None) -> Result:
        markers = Markers()
        text = f"SELECT {items} FROM {self._source()}{where(markers, *filters)}"
        return self._session._query(markers.statement(text))

    def count(self) -> int:
        return int(self._select("count(*)").scalar())

    def partitions(self, partition_filters: Filters | None = None) -> list[dict[str, str | None]]:
        names = map(quote_name, self.metadata().partition_columns)
        items = ", ".join(f"CAST({name} AS STRING) AS {name}" for name in names)
        return self._select(f"DISTINCT {items}", partition_filters).to_pylist() if items else []

    def file_uris(self, partition_filters: Filters | None = None) -> list[str]:
        """The data files that hold rows."""
        from urllib.parse import unquote

        found = self._select("DISTINCT _metadata.file_path", partition_filters)
        return sorted(_plain_location(unquote(uri)) for (uri,) in found)

    # Reading

    def scan(
        self, columns: Iterable[str] | None = None, predicate: Filters | None = None
    ) -> Result:
        return self._select(_items(columns), predicate)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__()

    def to_pyarrow_table(
        self,
        partitions: Filters | None = None,
        columns: Iterable[str] | None = None,
        *,
        filters: Filters | None = None,
    ) -> pyarrow.Table:
        return self._select(_items(columns), partitions, filters).to_arrow()

    def to_pandas(
        self,
        partitions: Filters | None = None,
        columns: Iterable[str] | None = None,
        *,
        filters: Filters | None = None,
        **options: Any,
    ) -> pandas.DataFrame:
        return self._select(_items(columns), partitions, filters).to_pandas(**options)

    def to_polars(
        self, columns: Iterable[str] | None = None, *, filters: Filters | None = None
    ) -> polars.DataFrame:
        return self.scan(columns, filters).to_polars()

    def load_cdf(
        self,
        starting_version: int = 0,
        ending_version: int | None = None,
        starting_timestamp: str | datetime | None = None,
        ending_timestamp: str | datetime | None = None,
        columns: Iterable[str] | None = None,
        predicate: Filters | None = None,
        allow_out_of_range: bool = False,
    ) -> Result:
        """The change data feed. Both ends are included."""
        if (starting_version and starting_timestamp) or (
            ending_version is not None and ending_timestamp
        ):
            raise ValueError("each end of the range is a version or a timestamp, not both")
        bounds = [_time_text(starting_timestamp) if starting_timestamp else f"{starting_version:d}"]
        if ending_timestamp:
            bounds.append(_time_text(ending_timestamp))
        elif ending_version is not None:
            bounds.append(f"{ending_version:d}")
        lenient = {"spark.databricks.delta.changeDataFeed.timestampOutOfRange.enabled": True}
        markers = Markers()
        changes = f"table_changes({quote_text(self._name)}, {', '.join(bounds)})"
        text = f"SELECT {_items(columns)} FROM {changes}"
        session = self._session._with(lenient if allow_out_of_range else None)
        return session._query(markers.statement(text + where(markers, predicate)))

    # Changing rows

    def _change(
        self, session: Session, statement: Node, counts: Mapping[str, str]
    ) -> dict[str, int]:
        """Runs DML. `counts` maps the columns of its result to the history's metrics."""
        before = self.version()
        result = session._run(statement).to_pylist()[0]
        own = {metric: str(result[column]) for column, metric in counts.items()}
        newer = (commit for commit in self.history(_RECENT_COMMITS) if commit["version"] > before)
        recorded = (commit.get("operationMetrics", {}) for commit in newer)
        metrics = next((found for found in recorded if own.items() <= found.items()), own)
        return result | {re.sub("(?=[A-Z])", "_", k).lower(): int(v) for k, v in metrics.items()}

    def _column_name(self, name: str) -> str:
        """A column of that very name comes before a field of a struct."""
        is_column = ("." in name or "`" in name) and name in self.schema().names
        return quote_name(name) if is_column else quote_dotted(name)

    def update(
        self,
        updates: Mapping[str, str] | None = None,
        new_values: Mapping[str, object] | None = None,
        predicate: str | None = None,
        *,
        commit_properties: CommitProperties | None = None,
    ) -> dict[str, int]:
        """`updates` holds expressions in SQL, and `new_values` Python's values."""
        markers = Markers()
        values = [(name, markers.expression(text)) for name, text in (updates or {}).items()]
        values += [(name, markers.add(literal(v))) for name, v in (new_values or {}).items()]
        if not values:
            raise ValueError("give `updates` or `new_values`")
        assigned = ", ".join(f"{self._column_name(name)} = {value}" for name, value in values)
        text = f"UPDATE {self._latest_name()} SET {assigned}{_where_text(markers, predicate)}"
        session = self._session._with(commit_settings(commit_properties))
        return self._change(
            session, markers.statement(text), {"num_affected_rows": "numUpdatedRows"}
        )

    def delete(
        self, predicate: str | None = None, *, commit_properties: CommitProperties | None = None
    ) -> dict[str, int]:
        markers = Markers()
        text = f"DELETE FROM {self._latest_name()}{_where_text(markers, predicate)}"
        session = self._session._with(commit_settings(commit_properties))
        return self._change(
            session, markers.statement(text), {"num_affected_rows": "numDeletedRows"}
        )

    def merge(
        self,
        source: Data,
        predicate: str,
        source_alias: str | None = None,
        target_alias: str | None = None,
        merge_schema: bool = False,
        *,
        commit_properties: CommitProperties | None = None,
    ) -> TableMerger:
        """The aliases are `source` and `target` unless they are given."""
        session = self._session._with(commit_settings(commit_properties))
        aliases = source_alias or "source", target_alias or "target"
        return TableMerger(self, session, source, predicate, aliases, merge_schema)

    # Upkeep

    @property
    def optimize(self) -> TableOptimizer:
        return TableOptimizer(self)

    @property
    def alter(self) -> TableAlterer:
        return TableAlterer(self)

    def restore(
        self, target: Version, *, commit_properties: CommitProperties | None = None
    ) -> dict[str, int]:
        """A new commit brings back that version, and this object follows the latest again."""
        text = f"RESTORE TABLE {self._name} TO {_as_of(target)}"
        done = self._run(text, commit_settings(commit_properties))[0]
        self._version = None
        return done | {
            "numRemovedFile": done["num_removed_files"],
            "numRestoredFile": done["num_restored_files"],
        }

    def vacuum(
        self,
        retention_hours: float | None = None,
        dry_run: bool = True,
        enforce_retention_duration: bool = True,
        *,
        full: bool = True,
    ) -> list[str]:
        """Returns the files that no version within the period needs, relative to the table, and
        with `dry_run=False` deletes them."""
        text = f"VACUUM {self._name} {'FULL' if full else 'LITE'}"
        if retention_hours is not None:
            text += f" RETAIN {retention_hours:f} HOURS"
        unchecked = {"spark.databricks.delta.retentionDurationCheck.enabled": False}
        settings = None if enforce_retention_duration else unchecked
        listed = self._run(f"{text} DRY RUN", settings)
        if not dry_run:
            self._run(text, settings)
        folder = self.table_uri + "/"
        return [_plain_location(row["path"]).removeprefix(folder) for row in listed]

    def repair(self, dry_run: bool = False) -> dict[str, Any]:
        """Removes from the table the data files that are missing."""
        found = self._run(f"FSCK REPAIR TABLE {self._latest_name()}{' DRY RUN' if dry_run else ''}")
        missing = [row["dataFilePath"] for row in found if row["dataFileMissing"]]
        return {"dry_run": dry_run, "files_removed": missing}

    def generate(self) -> None:
        """Writes the manifests that Athena, Presto and Trino read."""
        self._run(f"GENERATE symlink_format_manifest FOR TABLE {self._latest_name()}")


def _items(columns: Iterable[str] | None) -> str:
    return "*" if columns is None else quote_names(as_list(columns))


def _where_text(markers: Markers, predicate: str | None) -> str:
    """Only None means every row, so that an empty list of filters cannot empty a table."""
    return "" if predicate is None else f" WHERE {markers.expression(predicate)}"


def convert_to_deltalake(
    uri: StrPath,
    partition_by: Columns | None = None,
    *,
    collect_stats: bool = True,
    storage_options: Settings | None = None,
    session: Session | None = None,
) -> DeltaTable:
    """Makes a folder of Parquet files a table, in place. `partition_by` gives names and types."""
    session = choose_session(session, storage_options)
    text = f"CONVERT TO DELTA parquet.{quote_name(locate(uri))}"
    if not collect_stats:
        text += " NO STATISTICS"
    if partition_by is not None:
        text += f" PARTITIONED BY ({spell_columns(session, partition_by)})"
    session._run(Node("sql", text=text))
    return DeltaTable(uri, session=session)

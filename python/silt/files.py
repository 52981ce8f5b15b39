"""Reading and writing a table, or loose files, by path."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from silt._filters import Filters, where
from silt._inputs import Data
from silt._quoting import quote_dotted, quote_names
from silt._tree import Markers, Node, StrPath, as_list, as_text, locate
from silt.commit import CommitProperties, commit_options
from silt.result import Result
from silt.session import Session, Settings, choose_session
from silt.table import DeltaTable, Version


def _texts(options: Mapping[str, object] | None) -> dict[str, str]:
    return {key: as_text(value) for key, value in (options or {}).items() if value is not None}


def read(
    source: StrPath,
    *,
    columns: Iterable[str] | None = None,
    predicate: Filters | None = None,
    version: Version | None = None,
    format: str = "delta",
    schema: str | None = None,
    options: Settings | None = None,
    by_name: bool = False,
    storage_options: Settings | None = None,
    session: Session | None = None,
) -> Result:
    """The rows of a Delta table as it is now, or at `version`. With another `format`, the rows of
    files, with Spark's `options` and a `schema` in SQL. `by_name` takes a table's name."""
    session = choose_session(session, storage_options)
    if format == "delta" and not options and schema is None:
        table = (
            DeltaTable.for_name(str(source), version, session=session)
            if by_name
            else DeltaTable(source, version, session=session)
        )
        if version is None:
            table.load_as_version(table.version())
        return table.scan(columns, predicate)
    if version is not None or by_name:
        raise ValueError("`version` and `by_name` go with none of `format`, `schema` and `options`")
    markers = Markers()
    paths = [locate(source)]
    files = Node("read", format=format, paths=paths, options=_texts(options), schema=schema)
    items = "*" if columns is None else quote_names(as_list(columns))
    text = f"SELECT {items} FROM {markers.add(files)}{where(markers, predicate)}"
    return session._query(markers.statement(text))


def write(
    target: StrPath | DeltaTable,
    data: Data,
    *,
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    partition_by: str | Iterable[str] | None = None,
    cluster_by: str | Iterable[str] | None = None,
    schema_mode: Literal["merge", "overwrite"] | None = None,
    predicate: str | None = None,
    partition_overwrite_mode: Literal["static", "dynamic"] | None = None,
    configuration: Settings | None = None,
    commit_properties: CommitProperties | None = None,
    target_file_size: int | None = None,
    format: str = "delta",
    options: Settings | None = None,
    by_name: bool = False,
    storage_options: Settings | None = None,
    session: Session | None = None,
) -> None:
    """Writes the rows in one commit, creating the table if need be. Columns are matched by name.

    `predicate` limits an overwrite to the rows that match it, as Spark's replaceWhere does.
    `configuration` holds a new table's properties, and `options` any of Spark's writer options.
    """
    if mode not in ("error", "append", "overwrite", "ignore"):
        raise ValueError(f"mode must be 'error', 'append', 'overwrite' or 'ignore', not {mode!r}")
    if schema_mode not in (None, "merge", "overwrite"):
        raise ValueError(f"schema_mode must be 'merge' or 'overwrite', not {schema_mode!r}")
    if mode != "overwrite" and (predicate is not None or schema_mode == "overwrite"):
        raise ValueError("`predicate` and schema_mode='overwrite' need mode='overwrite'")
    own = {
        # Python's integers and pandas' have no width that the user chose.
        "castToSchema": format == "delta" or None,
        "mergeSchema": schema_mode == "merge" or None,
        "overwriteSchema": schema_mode == "overwrite" or None,
        "replaceWhere": predicate,
        "partitionOverwriteMode": partition_overwrite_mode,
        **commit_options(commit_properties),
    }
    if isinstance(target, DeltaTable):
        session = session or target._session
        target._latest_name()
        target, by_name = target.table_uri, False
    sized = {} if target_file_size is None else {"silt.targetFileBytes": target_file_size}
    session = choose_session(session, storage_options)._with(sized)
    place = {"table": quote_dotted(str(target))} if by_name else {"path": locate(target)}
    statement = Node(
        "write",
        input=session._relation(data),
        method="save_as_table" if by_name else "save",
        format=format,
        mode=mode,
        partition_by=as_list(partition_by),
        cluster_by=as_list(cluster_by),
        options=_texts(options) | _texts(own),
        properties=_texts(configuration),
        **place,
    )
    session._run(statement)


write_deltalake = write

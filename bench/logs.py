"""Logs without data files: an empty table, and large ones for a query that skips every file."""

import json
import uuid
from pathlib import Path

from deltalake import DeltaTable

ROWS_PER_FILE = 1000
APPEND_COLUMNS = {"id": "long", "name": "string"}
COLUMNS = {**APPEND_COLUMNS, "amount": "double"}


def first_actions(columns: dict[str, str]) -> list[dict[str, object]]:
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in columns.items()]
    metadata = {
        "id": str(uuid.UUID(int=1)),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": {},
    }
    return [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata}]


def add_action(number: int) -> dict[str, object]:
    first = number * ROWS_PER_FILE
    statistics = {
        "numRecords": ROWS_PER_FILE,
        "minValues": {"id": first, "name": f"a{number}", "amount": 0.5},
        "maxValues": {
            "id": first + ROWS_PER_FILE - 1,
            "name": f"z{number}",
            "amount": number + 1.5,
        },
        "nullCount": dict.fromkeys(COLUMNS, 0),
    }
    add = {
        "path": f"part-00000-{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}-c000.snappy.parquet",
        "partitionValues": {},
        "size": 20_000 + number % 997,
        "modificationTime": 1_700_000_000_000 + number,
        "dataChange": True,
        "stats": json.dumps(statistics, separators=(",", ":")),
    }
    return {"add": add}


def write_log(
    table: Path, commits: int, files_per_commit: int, columns: dict[str, str] = COLUMNS
) -> None:
    (table / "_delta_log").mkdir(parents=True)
    for version in range(commits):
        actions = first_actions(columns) if version == 0 else []
        actions += [add_action(version * files_per_commit + n) for n in range(files_per_commit)]
        lines = "".join(json.dumps(action, separators=(",", ":")) + "\n" for action in actions)
        (table / "_delta_log" / f"{version:020}.json").write_text(lines)


def write_commits(table: Path) -> None:
    write_log(table, commits=1000, files_per_commit=100)


def write_checkpoint(table: Path) -> None:
    write_log(table, commits=10, files_per_commit=50_000)
    DeltaTable(table).create_checkpoint()


def write_empty(table: Path) -> None:
    write_log(table, 1, files_per_commit=0, columns=APPEND_COLUMNS)


LOGS = {"appends": write_empty, "log-commits": write_commits, "log-checkpoint": write_checkpoint}

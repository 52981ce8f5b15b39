"""Seeded random DML against a plain Python model. SILT_MODEL_SEEDS sets how many seeds run."""

import os
from random import Random

import pytest
from model_expressions import predicate
from model_statements import random_step
from model_tables import WRITERS, silt_layout
from model_values import COLUMNS, random_rows
from rows import assert_same_rows
from table_files import (
    check_log_statistics,
    check_parquet_statistics,
    live_files,
    read_file,
    read_rows,
)
from vector_bytes import deleted_rows

SEEDS = int(os.environ.get("SILT_MODEL_SEEDS", "4"))
STEPS = 12  # enough to pass a checkpoint


def first_batches(random):
    """Sorted by key, so that statistics let some files and pages be skipped."""
    rows = sorted(random_rows(random, 450), key=lambda row: row["id"] or 0)
    return [rows[:200], rows[200:400], rows[400:]]


def check_reads(silt, random, table, rows, context):
    assert_same_rows(silt.arrow(f"SELECT * FROM {table}").to_pylist(), rows, context)
    where = predicate(random, ["t"])
    query = f"SELECT * FROM {table} t WHERE {where.sql}"
    expected = [row for row in rows if where.evaluate({"t": row})]
    assert_same_rows(silt.arrow(query).to_pylist(), expected, query)


@pytest.mark.parametrize("copy", ["true", "false"], ids=["copying", "no-copying"])
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_statements(silt, tmp_path, seed, writer, copy):
    random = Random(f"{seed} {writer}")
    path = tmp_path / "table"
    table = f"delta.`{path}`"
    batches = first_batches(random)
    WRITERS[writer](silt, random, path, batches, partitioned=seed % 2 == 1)
    rows = [row for batch in batches for row in batch]
    check_reads(silt, random, table, rows, "as first written")
    checked = set() if writer == "silt" else set(live_files(path))

    for number in range(STEPS):
        step = random_step(random, table, rows)
        script = tmp_path / f"step-{number}.sql"
        script.write_text(f"SET silt.edit.copy = {copy}; {silt_layout(random)}\n{step.sql}")
        [result] = silt.sql(script.read_text())
        rows, files, context = step.rows, live_files(path), f"after {script}"

        assert_same_rows(read_rows(files), rows, f"read by pyarrow {context}")
        assert result["num_affected_rows"] == step.affected, context
        check_reads(silt, random, table, rows, context)
        for file in files.keys() - checked:
            check_log_statistics(file, files[file])
            check_parquet_statistics(file)
            checked.add(file)


FEATURES = {
    "vectors": "'delta.enableDeletionVectors' = 'true'",
    "feed": "'delta.enableChangeDataFeed' = 'true'",
    "tracking": "'delta.enableRowTracking' = 'true'",
    "mapping": "'delta.columnMapping.mode' = 'name'",
    "v2": "'delta.checkpointPolicy' = 'v2'",
    "times": "'delta.enableInCommitTimestamps' = 'true'",
}
UPKEEP = [
    "OPTIMIZE {}",
    "OPTIMIZE {} ZORDER BY (id, n)",
    "REORG TABLE {} APPLY (PURGE)",
    "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM {} RETAIN 0 HOURS",
    "ALTER TABLE {} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')",
]


def latest_version(path):
    return max(int(commit.stem) for commit in path.glob("_delta_log/" + "[0-9]" * 20 + ".json"))


def read_unmapped(path):
    """By pyarrow, without the deleted rows and the columns of row tracking."""
    rows = []
    for file, add in live_files(path).items():
        deleted = deleted_rows(path, add)
        stored = (r | add["partitionValues"] for r in read_file(file).to_pylist())
        rows += [{c: r[c] for c in COLUMNS} for i, r in enumerate(stored) if i not in deleted]
    return rows


class TrackedRows:
    """Works out a statement's changes from row ids and commit versions alone."""

    def __init__(self, silt, table):
        self.silt = silt
        self.query = f"SELECT *, _metadata.row_id, _metadata.row_commit_version FROM {table}"
        self.rows, self.highest_id = self.read(), -1

    def read(self):
        rows = self.silt.arrow(self.query).to_pylist()
        by_id = {row.pop("row_id"): (row.pop("row_commit_version"), row) for row in rows}
        assert len(by_id) == len(rows)
        return by_id

    def changes_since(self, version):
        before, self.rows = self.rows, self.read()
        self.highest_id = max([self.highest_id, *before])
        changes = [(row, None) for key, (_, row) in before.items() if key not in self.rows]
        for key, (changed_in, row) in self.rows.items():
            assert key in before or key > self.highest_id
            if changed_in > version:
                changes.append((before[key][1] if key in before else None, row))
            else:
                assert_same_rows([(changed_in, row)], [before[key]])
        return changes


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_random_features(silt, tmp_path, seed):
    random = Random(f"features {seed}")
    path = tmp_path / "table"
    table = f"delta.`{path}`"
    batches = first_batches(random)
    WRITERS[random.choice(["silt", "deltalake"])](silt, random, path, batches, seed % 2 == 1)
    rows = [row for batch in batches for row in batch]
    features = [name for name in FEATURES if random.random() < 0.6]
    properties = ", ".join(["'delta.checkpointInterval' = '4'", *map(FEATURES.get, features)])
    silt.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ({properties})")
    tracked = TrackedRows(silt, table) if "tracking" in features else None

    for number in range(STEPS):
        step, version = random_step(random, table, rows), latest_version(path)
        upkeep = random.choice(UPKEEP).format(table) if random.random() < 0.3 else ""
        script = tmp_path / f"step-{number}.sql"
        script.write_text(f"{silt_layout(random)}\n{upkeep};\n{step.sql}")
        result = silt.sql(script.read_text())[-1]
        rows, context = step.rows, f"after {script} with {features}"

        assert result["num_affected_rows"] == step.affected, context
        check_reads(silt, random, table, rows, context)
        if "mapping" not in features:
            assert_same_rows(read_unmapped(path), rows, f"read by pyarrow {context}")
        if "feed" in features and latest_version(path) > version:
            source = f"table_changes_by_path('{path}', {version + 1})"
            feed = silt.arrow(f"SELECT {', '.join(COLUMNS)}, _change_type FROM {source}")
            assert_same_rows(feed.to_pylist(), step.feed, f"the feed {context}")
        if tracked:
            changes = tracked.changes_since(version)
            assert_same_rows(changes, step.changes, f"by row ids {context}")

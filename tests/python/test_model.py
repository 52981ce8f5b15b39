"""Seeded random DML against a plain Python model. SILT_MODEL_SEEDS sets how many seeds run."""

import os
from random import Random

import pytest
from model_expressions import predicate
from model_statements import random_step
from model_tables import WRITERS, silt_layout
from model_values import random_rows
from rows import assert_same_rows
from table_files import check_log_statistics, check_parquet_statistics, live_files, read_rows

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

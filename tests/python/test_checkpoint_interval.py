"""When checkpoints are written."""

import pytest


@pytest.mark.parametrize(
    ("properties", "versions"),
    [
        ("", [*range(10, 101, 10), 200]),
        ("TBLPROPERTIES ('delta.checkpointInterval' = '70')", [70, 140, 210]),
    ],
)
def test_checkpoints_follow_the_interval(silt, properties, versions):
    table = silt.folder / "t"
    insert = f"INSERT INTO delta.`{table}` VALUES (1);"
    silt.sql(f"CREATE TABLE delta.`{table}` (id INT) {properties};" + insert * 215)
    checkpoints = (table / "_delta_log").glob("*.checkpoint.parquet")
    assert sorted(int(path.name[:20]) for path in checkpoints) == versions

"""Schema changes and rules for rows, with Silt and Delta Spark in turns."""

import pytest
import scenarios
from rows import assert_same_rows
from test_spark import SparkEngine

RULES = [
    """CREATE TABLE {t} (k BIGINT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 5), id INT,
       odd INT GENERATED ALWAYS AS (id % 2), s STRUCT<a: VARCHAR(2)>, state STRING DEFAULT 'new')
       USING DELTA PARTITIONED BY (odd)
       TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')""",
    "INSERT INTO {t} (id) VALUES (1)",
    "ALTER TABLE {t} ADD CONSTRAINT small CHECK (id < 100 AND state != 'it\\'s')",
    "ALTER TABLE {t} ADD COLUMNS (s.b INT FIRST)",
    "INSERT INTO {t} (id, s) VALUES (2, named_struct('b', 1, 'a', 'aa'))",
    "UPDATE {t} SET id = id + 11",
]
MAPPING = [
    """CREATE TABLE {t} USING DELTA PARTITIONED BY (p) TBLPROPERTIES (
       'delta.enableTypeWidening' = 'true', 'delta.checkpointInterval' = '3',
       'delta.columnMapping.mode' = '{mode}')
       AS SELECT 1 AS id, 'x' AS p, array(named_struct('a', 1.5F)) AS l, 7 AS gone, NULL AS n""",
    "ALTER TABLE {t} SET TBLPROPERTIES ('delta.columnMapping.mode' = '{later_mode}')",
    "ALTER TABLE {t} RENAME COLUMN p TO `the part`",
    "ALTER TABLE {t} DROP COLUMN gone",
    "ALTER TABLE {t} ALTER COLUMN l.element.a TYPE DOUBLE, n TYPE STRING",
    """MERGE WITH SCHEMA EVOLUTION INTO {t} t
       USING (SELECT * FROM VALUES (1L, 'x', 8), (5000000000, 'y', 9) AS v(id, `the part`, gone)) s
       ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""",
]


@pytest.fixture
def engines(silt, spark, tmp_path):
    return scenarios.SiltEngine(silt), SparkEngine(spark, tmp_path)


def take_turns(engines, first, statements, query, **words):
    """Returns the query's rows, on which both engines agree."""
    for turn, statement in enumerate(statements, first):
        engines[turn % 2].execute(statement.format(**words))
    ours, theirs = (engine.query(query.format(**words)).to_pylist() for engine in engines)
    assert_same_rows(theirs, ours)
    return ours


@pytest.mark.parametrize("first", range(2))
def test_rules_for_rows(engines, tmp_path, first):
    table = f"delta.`{tmp_path}/t`"
    rows = take_turns(engines, first, RULES, "SELECT * FROM {t} ORDER BY id", t=table)
    assert rows[0].pop("k") < rows[1].pop("k")
    assert rows == [
        {"id": 12, "odd": 0, "s": None, "state": "new"},
        {"id": 13, "odd": 1, "s": {"b": 1, "a": "aa"}, "state": "new"},
    ]
    for engine in engines:
        with pytest.raises(Exception, match="DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"):
            engine.execute(f"INSERT INTO {table} (id) VALUES (100)")


@pytest.mark.parametrize("first", range(2))
@pytest.mark.parametrize(("mode", "later_mode"), [("none", "name"), ("id", "id")])
def test_mapping_and_widening(engines, tmp_path, first, mode, later_mode):
    query = "SELECT * FROM {t} WHERE `the part` >= 'x' AND id > 0 ORDER BY id"
    words = {"t": f"delta.`{tmp_path}/t`", "mode": mode, "later_mode": later_mode}
    assert take_turns(engines, first, MAPPING, query, **words) == [
        {"id": 1, "the part": "x", "l": [{"a": 1.5}], "n": None, "gone": 8},
        {"id": 5000000000, "the part": "y", "l": None, "n": None, "gone": 9},
    ]

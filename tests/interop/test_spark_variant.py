"""VARIANT columns pass between Silt and Delta Spark, which may shred them."""

import json

import pytest

DOCUMENTS = ['{"a":1,"b":{"c":[1.5,"x",null]}}', '{"a":"other","z":true}', "[1,[2]]", "null", "7"]


def rows(first_id):
    values = ", ".join(f"({first_id + i}, '{text}')" for i, text in enumerate(DOCUMENTS))
    return f"""SELECT id, parse_json(text) AS v, named_struct('inner', array(parse_json(text))) AS s
               FROM VALUES {values}, ({first_id + 9}, NULL) AS t(id, text)"""


@pytest.mark.parametrize("shredding", ["false", pytest.param("true", marks=pytest.mark.quick)])
def test_round_trip(silt, spark, shredding):
    table = f"delta.`{silt.folder / 'table'}`"
    properties = f"TBLPROPERTIES ('delta.enableVariantShredding' = '{shredding}')"
    silt.sql(f"CREATE TABLE {table} {properties} AS {rows(0)}")
    spark.sql(f"INSERT INTO {table} {rows(10)}")
    silt.sql(f"UPDATE {table} SET id = id + 100 WHERE id % 10 = 1")
    read = f"SELECT id, to_json(v) AS v, to_json(s) AS s FROM {table} ORDER BY id % 10, id"
    ours = silt.sql(read)
    assert ours == [row.asDict() for row in spark.sql(read).collect()]
    assert [row["v"] for row in ours[::2]] == [row["v"] for row in ours[1::2]] == [*DOCUMENTS, None]
    assert json.loads(ours[0]["s"]) == {"inner": [json.loads(DOCUMENTS[0])]}

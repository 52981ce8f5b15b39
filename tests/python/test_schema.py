"""What schema features put into files and the log, and tables that only other engines make."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
from table_files import live_files


def write_table(path, protocol, fields, configuration, rows):
    (path / "_delta_log").mkdir(parents=True)
    pq.write_table(rows, path / "a.parquet")
    metadata = {
        "id": "x",
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": configuration,
    }
    add = {"path": "a.parquet", "partitionValues": {}, "size": (path / "a.parquet").stat().st_size}
    versions = dict(zip(("minReaderVersion", "minWriterVersion"), protocol, strict=True))
    actions = {"protocol": versions}, {"metaData": metadata}, {"add": add}
    (path / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return f"delta.`{path}`"


def long_field(name, metadata):
    return {"name": name, "type": "long", "nullable": True, "metadata": metadata}


def field_ids(fields):
    return {field.name: int(field.metadata[b"PARQUET:field_id"]) for field in fields}


def test_mapping_by_id_ignores_the_names_in_a_file(silt, tmp_path):
    def mapped(name, number):
        keys = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"c{number}"}
        return long_field(name, keys)

    def stored(name, number):
        return pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(number)})

    rows = pa.table([[20, 21], [10, 11]], pa.schema([stored("c1", 2), stored("c3", 1)]))
    fields = [mapped("a", 1), mapped("b", 2), mapped("c", 3)]
    path = tmp_path / "t"
    table = write_table(path, (2, 5), fields, {"delta.columnMapping.mode": "id"}, rows)
    assert silt.sql(f"SELECT * FROM {table} WHERE a = 10") == [{"a": 10, "b": 20, "c": None}]

    silt.sql(f"UPDATE {table} SET b = 0 WHERE a = 11")
    ((file, add),) = live_files(path).items()
    assert field_ids(pq.read_schema(file)) == {"c1": 1, "c2": 2, "c3": 3}
    assert pq.read_table(file).to_pydict() == {"c1": [10, 11], "c2": [20, 0], "c3": [None, None]}
    assert json.loads(add["stats"])["maxValues"] == {"c1": 11, "c2": 20}


def test_physical_names_stay_inside_the_table(silt, tmp_path):
    path = tmp_path / "t"
    silt.sql(f"""CREATE TABLE delta.`{path}` PARTITIONED BY (p)
        TBLPROPERTIES ('delta.columnMapping.mode' = 'name')
        AS SELECT named_struct('a', 1) AS s, 2 AS p""")
    ((file, add),) = live_files(path).items()
    (column,) = pq.read_schema(file)
    ((nested, number),) = field_ids(column.type).items()
    assert number == 2
    assert all(name.startswith("col-") for name in (column.name, nested, *add["partitionValues"]))
    assert json.loads(add["stats"])["minValues"] == {column.name: {nested: 1}}
    assert silt.arrow(f"SELECT * FROM delta.`{path}`").to_pylist() == [{"s": {"a": 1}, "p": 2}]


def test_an_invariant_is_kept(silt, tmp_path):
    invariant = json.dumps({"expression": {"expression": "x > 3"}})
    fields = [long_field("x", {"delta.invariants": invariant})]
    table = write_table(tmp_path / "t", (1, 2), fields, {}, pa.table({"x": [4]}))
    assert "x : 3" in silt.fails(f"UPDATE {table} SET x = x - 1", "DELTA_VIOLATE_CONSTRAINT")
    silt.sql(f"INSERT INTO {table} VALUES (5)")
    assert silt.sql(f"SELECT sum(x) AS n FROM {table}") == [{"n": 9}]


def test_properties_of_other_engines_survive_a_change(silt, tmp_path):
    properties = {"delta.fromTheFuture": "1"}
    fields = [long_field("x", {})]
    table = write_table(tmp_path / "t", (1, 2), fields, properties, pa.table({"x": [4]}))
    silt.sql(f"ALTER TABLE {table} ADD COLUMN y INT")
    assert silt.sql(f"DESCRIBE DETAIL {table}")[0]["properties"] == properties


def test_racing_writers_never_share_an_identity(silt):
    silt.sql("CREATE TABLE t (k BIGINT GENERATED ALWAYS AS IDENTITY, v BIGINT)")
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(silt.run, ["INSERT INTO t (v) SELECT id FROM range(20000)"] * 8))
    failures = [run.stderr for run in runs if run.returncode]
    assert all("DELTA_METADATA_CHANGED" in failure for failure in failures)
    rows = 20000 * (len(runs) - len(failures))
    counts = silt.sql("SELECT count(*) AS n, count(DISTINCT k) AS keys, max(k) AS last FROM t")
    assert counts == [{"n": rows, "keys": rows, "last": rows}]

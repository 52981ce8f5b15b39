"""Silt and deltalake read each other's tables and checkpoints, and go on writing to them."""

import pyarrow as pa
import pytest
import scenarios
from deltalake import DeltaTable, QueryBuilder, write_deltalake


class DeltalakeEngine:
    def create(self, path, rows, partition_by):
        properties = {"delta.checkpointInterval": "3"}
        write_deltalake(path, rows, partition_by=partition_by or None, configuration=properties)

    def append(self, path, rows):
        write_deltalake(path, rows, mode="append")

    def update(self, path, column, value, where):
        DeltaTable(path).update({column: value}, predicate=where)

    def delete(self, path, where):
        DeltaTable(path).delete(where)

    def upsert(self, path, rows):
        merge = DeltaTable(path).merge(rows, "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def read(self, path, where="true", version=None):
        query = QueryBuilder().register("t", DeltaTable(path, version=version))
        return pa.table(query.execute(f"SELECT * FROM t WHERE {where}"))


@pytest.fixture(params=["silt-first", "deltalake-first"])
def engines(request, silt):
    pair = scenarios.SiltEngine(silt), DeltalakeEngine()
    return pair if request.param == "silt-first" else pair[::-1]


@pytest.mark.parametrize(
    "partition_by", scenarios.PARTITIONINGS, ids=lambda c: "-".join(c) or "flat"
)
def test_taking_turns(tmp_path, engines, partition_by):
    scenarios.take_turns(tmp_path / "table", *engines, partition_by)


@pytest.mark.quick
@pytest.mark.parametrize("partition_by", [[], ["region"]], ids=["flat", "partitioned"])
def test_continuing_from_a_checkpoint(tmp_path, engines, partition_by):
    scenarios.continue_from_checkpoint(tmp_path / "table", *engines, partition_by)


@pytest.mark.quick
def test_skipping_by_the_others_statistics(tmp_path, engines):
    scenarios.skip_by_statistics(tmp_path / "table", *engines)


@pytest.mark.quick
def test_each_removes_the_others_files_under_any_partition_value(tmp_path, engines):
    """deltalake spells a removed path its own way, and matches it to the added one as text."""
    values = [f"a{chr(code)}b" for code in [*range(1, 128), 0xE9, 0x1F600]]
    first, second = engines
    first.create(tmp_path / "t", pa.table({"id": range(len(values)), "p": values}), ["p"])
    second.delete(tmp_path / "t", "id >= 0")
    for engine in engines:
        assert engine.read(tmp_path / "t")["p"].to_pylist() == []

"""Silt and Delta Spark read each other's tables and checkpoints, and go on writing to them."""

import pytest
import scenarios


class SparkEngine(scenarios.SqlEngine):
    def __init__(self, spark, folder):
        super().__init__(folder)
        self.spark = spark

    def sql(self, statement):
        # Spark would otherwise trust its cached snapshot over what Silt's checkpoints say.
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        return self.spark.sql(statement)

    def execute(self, statement):
        self.sql(statement).collect()

    def query(self, statement):
        return self.sql(statement).toArrow()


@pytest.fixture(params=["silt-first", "spark-first"])
def engines(request, silt, spark, tmp_path):
    pair = scenarios.SiltEngine(silt), SparkEngine(spark, tmp_path)
    return pair if request.param == "silt-first" else pair[::-1]


@pytest.mark.parametrize(
    "partition_by", scenarios.PARTITIONINGS, ids=lambda c: "-".join(c) or "flat"
)
def test_taking_turns(tmp_path, engines, partition_by):
    scenarios.take_turns(tmp_path / "table", *engines, partition_by)


@pytest.mark.parametrize(
    "partition_by",
    [pytest.param([], id="flat"), pytest.param(["region"], id="region", marks=pytest.mark.quick)],
)
def test_continuing_from_a_checkpoint(tmp_path, engines, partition_by):
    scenarios.continue_from_checkpoint(tmp_path / "table", *engines, partition_by)


def test_skipping_by_the_others_statistics(tmp_path, engines):
    scenarios.skip_by_statistics(tmp_path / "table", *engines)

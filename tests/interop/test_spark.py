"""Silt and Delta Spark read each other's tables and checkpoints, and go on writing to them."""

import pytest
import scenarios

SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.memory": "2g",
    # The rest only make tiny jobs quick.
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.driver.extraJavaOptions": "-Duser.timezone=UTC -XX:TieredStopAtLevel=1 "
    "-XX:ReservedCodeCacheSize=512m",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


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


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    # Imported here so that the other tests can be collected where Spark is not installed.
    from delta import configure_spark_with_delta_pip
    from pyspark.sql import SparkSession

    warehouse = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    builder = SparkSession.builder.master("local[2]").config(map=SETTINGS | warehouse)
    session = configure_spark_with_delta_pip(builder).getOrCreate()
    yield session
    session.stop()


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

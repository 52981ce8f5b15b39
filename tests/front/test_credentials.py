"""Each way of giving credentials reaches the store, which is a mock on loopback, or is refused."""

import pytest
from delta import DeltaTable
from pyspark.errors import AnalysisException, PySparkException, UnsupportedOperationException

from tests.stores.mock import MockS3

URL = "s3a://bucket/t"


@pytest.fixture
def store(sandbox):
    with MockS3() as server:
        sandbox.set(AWS_ENDPOINT_URL=server.url)
        yield server


def test_credentials_take_effect_and_are_not_stored(store, spark):
    keys = {"fs.s3a.access.key": store.KEY, "fs.s3a.secret.key": store.SECRET}
    spark.range(3).write.format("delta").options(**keys).save(URL)
    assert spark.newSession().read.format("delta").options(**keys).load(URL).count() == 3
    table = DeltaTable.forPath(spark.newSession(), URL, keys)
    table.delete("id = 0")
    assert table.toDF().count() == 2
    with pytest.raises(PySparkException, match="ACCESS_DENIED"):
        DeltaTable.forPath(spark.newSession(), URL, keys | {"fs.s3a.secret.key": "wrong"})
    assert not any(store.SECRET.encode() in data for data in store.objects.values())


def test_the_contexts_hadoop_configuration_takes_effect(store, spark):
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.set("fs.s3a.access.key", store.KEY)
    spark._jsc.hadoopConfiguration().set("fs.s3a.secret.key", store.SECRET)
    hadoop.setBoolean("fs.s3a.path.style.access", True)
    spark.range(3).write.parquet(URL)
    assert spark.read.parquet(URL).count() == 3
    assert store.SECRET not in str(spark.sql("SET").collect())


def test_credentials_that_would_do_nothing_are_refused(spark, tmp_path):
    frame, key = spark.range(1), {"fs.s3a.secret.key": "hidden"}
    for call in (
        lambda: frame.write.options(**key).saveAsTable("t"),
        lambda: frame.writeTo("t").options(**key).create(),
        lambda: spark.read.options(**key).table("t"),
    ):
        with pytest.raises(UnsupportedOperationException, match=r"fs\.\*") as refused:
            call()
        assert "hidden" not in str(refused.value)
    with pytest.raises(AnalysisException, match="UNSUPPORTED_HADOOP_CONF"):
        DeltaTable.forPath(spark, str(tmp_path), {"spark.other": "1"})

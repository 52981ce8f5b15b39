"""What Spark cannot be asked: long chains, Silt's own bookkeeping, and pandas-on-Spark under
pandas 3. The scenarios in tests/recorded hold the rest."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pandas as pd
import pytest
from delta import DeltaTable
from py4j.protocol import Py4JJavaError
from pyspark.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkTypeError,
    PySparkValueError,
    PythonException,
    UnsupportedOperationException,
)
from pyspark.sql import Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.types import StructType

from silt.spark.server.objects import to_rows


def test_a_long_chain_is_checked_at_each_step_and_runs(spark):
    first = frame = spark.range(2).withColumn("x", F.lit(1))
    for i in range(500):
        frame = frame.withColumn(f"c{i % 7}", first.id + i)
    assert frame.where("id = 1").first().c2 == 500
    with pytest.raises(AnalysisException, match="nope"):
        frame.withColumn("y", F.col("nope"))
    with pytest.raises(AnalysisException, match="CANNOT_RESOLVE_DATAFRAME_COLUMN"):
        frame.withColumn("x", F.lit(2)).withColumn("y", first.x)


def test_sql_takes_values_by_name_or_place(spark):
    rows = spark.range(3)
    assert spark.sql("SELECT count(*) FROM {t} WHERE id > :n", {"n": 0}, t=rows).first()[0] == 2
    assert tuple(spark.sql("SELECT ?, ?", [1, "' OR 1"]).first()) == (1, "' OR 1")


def test_an_empty_subset_means_no_column(spark):
    frame = spark.createDataFrame([(1, None)], "a int, b int")
    for same in (frame.fillna(0, []), frame.dropna(subset=[]), frame.replace(1, 2, [])):
        assert same.collect() == frame.collect()


def test_pandas_data_is_typed_by_its_values(spark):
    local = pd.DataFrame({"m": [{"a": 1}, None], "t": pd.to_datetime(["2024-01-02", None])})
    frame = spark.createDataFrame(local)
    assert frame.dtypes == [("m", "map<string,bigint>"), ("t", "timestamp")]
    assert frame.collect() == [({"a": 1}, datetime(2024, 1, 2)), (None, None)]
    assert spark.createDataFrame(pd.DataFrame({"a": [1]}), "a string").first().a == "1"


def test_a_format_may_be_named_by_its_package(spark, tmp_path):
    spark.range(1).write.format("com.databricks.spark.csv").save(str(tmp_path / "out"))
    assert spark.read.load(str(tmp_path / "out"), "com.databricks.spark.csv").first()[0] == "0"


def test_repartition_sets_the_number_of_files(spark):
    spark.range(100).repartition(4).write.saveAsTable("t")
    assert spark.sql("DESCRIBE DETAIL t").first().numFiles == 4
    assert spark.table("t").count() == 100


def test_observed_rows_keep_their_names(spark):
    seen, numbers = Observation(), spark.range(3).alias("n")
    observed = numbers.observe(seen, F.sum("id").alias("total"))
    assert observed.select("n.id").where(numbers.id > 0).count() == 2
    assert seen.get == {"total": 3}


def test_a_function_cannot_use_the_session_that_calls_it(spark):
    nested = F.udf(lambda n: SparkSession.active().range(n).count(), "long")
    with pytest.raises(PythonException, match="a SparkSession inside a UDF"):
        spark.range(5000).select(nested("id")).collect()


def test_a_cached_view_repeats_its_rows_and_may_lose_its_table(spark):
    spark.range(2).write.saveAsTable("t")
    spark.sql("CACHE TABLE keyed AS SELECT id, uuid() AS key FROM t")
    assert spark.table("keyed").collect() == spark.sql("SELECT * FROM keyed").collect()
    spark.sql("INSERT INTO t VALUES (2)")
    assert spark.table("keyed").count() == 3
    spark.sql("DROP TABLE t")
    assert spark.sql("SELECT 1").count() == 1


def test_a_failed_function_shows_its_own_line(spark):
    with pytest.raises(PythonException, match=r"(?s)test_frames\.py.*ZeroDivisionError"):
        spark.range(1).select(F.udf(lambda n: 1 / n)("id")).collect()


def test_frames_that_are_gone_keep_nothing(spark):
    spark.sql("SELECT 1 AS a").union(spark.createDataFrame([(2,)])).localCheckpoint().collect()
    gc.collect()
    assert spark.client.session.kept == {}


def test_threads_share_a_session(spark):
    successor = F.udf(lambda n: n + 1, "long")

    def total(size):
        return spark.range(size).agg(F.sum(successor("id"))).first()[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(1, 21))) == [n * (n + 1) // 2 for n in range(1, 21)]


def test_a_group_may_span_batches(spark):
    groups = spark.range(9000).groupBy(F.col("id") % 2)
    sizes = groups.applyInPandas(lambda rows: pd.DataFrame({"n": [len(rows)]}), "n long")
    assert [row.n for row in sizes.collect()] == [4500, 4500]


def test_a_failed_task_is_caught_as_in_classic_pyspark(spark):
    spark.sql("CREATE TABLE t (id BIGINT NOT NULL) USING delta")
    with pytest.raises(Py4JJavaError, match="DELTA_NOT_NULL_CONSTRAINT_VIOLATED"):
        spark.sql("INSERT INTO t SELECT nullif(id, 0) FROM range(1)")


@pytest.mark.filterwarnings("ignore")
def test_pandas_on_spark_agrees_with_pandas(spark, tmp_path):
    import pyspark.pandas as ps

    days = pd.to_datetime(["2024-01-01", "2024-02-01", "2024-02-02", "2024-03-01"])
    local = pd.DataFrame({"k": list("abac"), "x": [1.0, 2.0, 4.0, 9.0], "day": days})
    ps.from_pandas(local).to_delta(str(tmp_path / "t"), partition_cols="k", index_col="i")
    stored = ps.read_delta(str(tmp_path / "t"), index_col="i").sort_index()
    steps = [
        lambda f: f[f.x > 1].day.dt.month,
        lambda f: f.groupby("k").x.sum().sort_index(),
        lambda f: f.x.diff().fillna(0),
        lambda f: f.x.rank().sort_index(),
        lambda f: f.k.str.upper().value_counts().sort_index(),
    ]
    for step in steps:
        assert step(stored).to_list() == step(local).to_list()
    for name in ("std", "skew", "kurt"):
        assert getattr(stored.x, name)() == pytest.approx(getattr(local.x, name)())


def test_repartition_without_keys_spreads_each_folder(spark):
    rows = spark.range(100).withColumn("p", F.col("id") % 2)
    rows.repartition(3).write.partitionBy("p").saveAsTable("spread")
    rows.repartition(3, "p").write.partitionBy("p").saveAsTable("gathered")
    assert [len(spark.table(name).inputFiles()) for name in ("spread", "gathered")] == [6, 2]


def test_a_legacy_pattern_that_is_not_followed_is_refused(spark):
    spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")
    for text, pattern in [("2024-01-05", "YYYY-MM-dd"), ("10 IST", "HH z"), ("2E3", "yyyy")]:
        with pytest.raises(UnsupportedOperationException, match="LEGACY"):
            spark.range(1).select(F.try_to_timestamp(F.lit(text), F.lit(pattern))).collect()


def test_an_empty_set_in_a_merge_updates_nothing(spark):
    spark.createDataFrame([(1, "old")], "id int, v string").write.saveAsTable("t")
    source = spark.createDataFrame([(1, "new"), (2, "new")], "id int, v string").alias("s")
    merge = DeltaTable.forName(spark, "t").merge(source, "t.id = s.id")
    merge.whenMatchedUpdate(set={}).whenNotMatchedInsertAll().execute()
    assert sorted(spark.table("t").collect()) == [(1, "old"), (2, "new")]


def test_the_builder_keeps_a_nested_comment(spark):
    inner = StructType().add("y", "integer", metadata={"comment": "it's inside"})
    table = DeltaTable.create(spark).tableName("t").addColumn("z", inner).execute()
    assert table.toDF().schema["z"].dataType == inner


def test_a_short_vacuum_keeps_the_tables_period(spark):
    for _ in range(2):
        spark.range(3).write.mode("overwrite").saveAsTable("t")
    table = DeltaTable.forName(spark, "t")
    with pytest.warns(RuntimeWarning, match="168 hours"):
        table.vacuum(0.000001)
    assert len(spark.sql("SELECT * FROM t VERSION AS OF 0").collect()) == 3
    with pytest.raises(IllegalArgumentException, match="retention"):
        table.vacuum(0)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_python_times_are_those_of_the_process(spark, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    naive = datetime(2024, 1, 2, 3, 4, 5, 6)
    aware = naive.replace(tzinfo=timezone(timedelta(hours=-3)))
    rows = [(naive, naive.date()), (aware, date.max), (None, None)]
    frame = spark.createDataFrame(rows, "t timestamp, d date")
    micros = [row[0] for row in frame.select(F.unix_micros("t")).collect()]
    assert micros == [round(t.timestamp() * 1e6) for t in (naive, aware)] + [None]
    local = aware.astimezone().replace(tzinfo=None)
    assert frame.collect() == [rows[0], (local, date.max), rows[2]]


@pytest.mark.parametrize("bad", [(2**31, "a"), (-(2**31) - 1, "a"), ("1", "a"), (1, None), (1,)])
def test_one_bad_row_among_many_is_refused(spark, bad):
    good = [(n, "a") for n in range(5)]
    with pytest.raises((PySparkTypeError, PySparkValueError)):
        spark.createDataFrame([*good, bad, *good], "n int, s string not null")


def test_z_order_makes_small_files_that_a_filter_skips(spark, tmp_path):
    path = str(tmp_path / "a table")
    keys = [F.pmod(F.hash(F.col("id") + n), F.lit(100)).alias(f"k{n}") for n in range(2)]
    spark.range(20000).select("id", *keys).repartition(8).write.format("delta").save(path)
    table = DeltaTable.forPath(spark, path)
    spark.conf.set(
        "spark.databricks.delta.optimize.maxFileSize", table.detail().first().sizeInBytes // 4
    )
    point = spark.read.format("delta").load(path).where("k0 = 5 AND k1 = 5")
    before = len(point.inputFiles())
    table.optimize().executeZOrderBy("k0", "k1")
    assert (before, table.detail().first().numFiles, len(point.inputFiles())) == (8, 4, 1)
    assert table.toDF().count() == 20000


@pytest.mark.parametrize("with_arrow", ["true", "false"])
def test_pandas_columns_that_arrow_holds_in_chunks(spark, with_arrow):
    key = "spark.sql.execution.arrow.pyspark.enabled"
    part = pd.DataFrame({"text": ["a", None], "number": pd.array([1, None], "int64[pyarrow]")})
    part = part.astype({"text": "string[pyarrow]"})
    spark.conf.set(key, with_arrow)
    try:
        rows = spark.createDataFrame(pd.concat([part, part])).collect()
    finally:
        spark.conf.unset(key)
    assert rows == [("a", 1), (None, None)] * 2


def test_nested_rows_are_those_that_pyspark_makes_of_the_same_arrow(spark):
    def sometimes(value, period):
        return f"if(id % {period} = 0, NULL, {value})"

    scalars = "id, id / 3, id % 2 = 0, 'x' || id, unhex(id), timestamp_seconds(id * 99999), "
    scalars += "date_from_unix_date(int(id)), (id / 1e9)::DECIMAL(38, 12), parse_json(id || '')"
    record = sometimes(f"struct({scalars})", 3)
    records = sometimes(f"array_repeat({record}, int(id % 4))", 5)
    pairs = sometimes(f"map(id, {records}, -1, NULL)", 7)
    frame = spark.range(0, 600, 1, 3).selectExpr(
        f"{record} a", f"{records} b", f"{pairs} c", "struct() d"
    )
    table, schema = frame._to_table()
    assert repr(frame.collect()) == repr(ArrowTableToRowsConversion.convert(table, schema))
    middle = table.slice(7, 100)
    assert repr(to_rows(middle, schema)) == repr(ArrowTableToRowsConversion.convert(middle, schema))


def test_nested_rows_come_back_from_create_data_frame(spark):
    schema = (
        "a ARRAY<STRUCT<n: INT NOT NULL, d: DECIMAL(3, 1)>>, s STRUCT<t: ARRAY<STRING> NOT NULL>"
    )
    given = [([(1, Decimal("1.25")), None], (["x", None],)), (None, None), ([], ([],))]
    given += [([(2, Decimal("99.95")), (3, Decimal("Infinity")), (4, Decimal("-99.94"))], None)]
    assert spark.createDataFrame(given, schema).collect() == [
        ([(1, Decimal("1.3")), None], (["x", None],)),
        *given[1:3],
        ([(2, None), (3, None), (4, Decimal("-99.9"))], None),
    ]
    for wrong in ([(None, None)], None), ([(2**31, None)], None), (None, (None,)):
        with pytest.raises(PySparkValueError):
            spark.createDataFrame([*given, wrong], schema)

"""What stays the same from one action to the next, and the order of agg({...})'s columns."""

from pyspark.sql import functions as F

NAMES = ["id", "amount", "price", "qty", "name", "x", "total", "day", "größe", "a", "b", "region"]


def draws(spark, probe):
    rows = spark.range(6000)
    frames = {
        "uuid in text": rows.withColumn("key", F.expr("uuid()")),
        "uuid": rows.select("id", F.uuid().alias("key")),
        "rand": rows.withColumn("key", F.rand()),
        "sql": spark.sql("SELECT id, uuid() AS key FROM range(6000)"),
    }
    for label, frame in frames.items():
        first = dict(frame.collect())
        again = dict(frame.select("id", "key").collect())
        probe(label, lambda first=first, again=again: [first == again, len(set(first.values()))])


def draws_in_text(spark, probe):
    calls = ["rand()", "randn()", "random() + 1", "randstr(9)", "uniform(0, 1000000)", "uuid()"]
    calls += ["shuffle(sequence(1, 9))"]
    for call in calls:
        frames = {
            "sql": spark.sql(f"SELECT id, {call}, {call} AS other FROM range(5000)"),
            "selectExpr": spark.range(5000).selectExpr("id", call, f"{call} AS other"),
        }
        for way, frame in frames.items():
            first, again = sorted(frame.collect()), sorted(frame.collect())
            facts = [frame.columns, first == again, any(row[1] != row[2] for row in first)]
            probe(f"{call} in {way}", lambda facts=facts: facts)
    some = spark.range(5000).where("rand() < 0.5")
    probe("filter", lambda: sorted(some.collect()) == sorted(some.collect()))
    probe("two frames", lambda: len({spark.sql("SELECT rand()").first() for _ in range(2)}))


def run(spark, probe):
    draws(spark, probe)
    draws_in_text(spark, probe)
    wide = spark.range(1).select([F.lit(1).alias(name) for name in NAMES])
    for count in (2, 4, 5, 8, 12):
        functions = dict.fromkeys(NAMES[:count], "max")
        probe(f"agg of {count}", lambda functions=functions: wide.agg(functions).columns)

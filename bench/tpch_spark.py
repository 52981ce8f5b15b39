"""Reads scripts as JSON, and prints the seconds that warm Delta Spark takes over their queries."""

import json
import sys
import time

from bench.peers import spark_session


def main() -> None:
    spark = spark_session()
    seconds = []
    for *views, query in json.load(sys.stdin):
        for statement in [*views, query]:
            spark.sql(statement).collect()
        start = time.perf_counter()
        spark.sql(query).collect()
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()

"""How CPU time grows when one dimension of a job is ten times as large.

Each case runs at n and at 10n, on one thread. Exits with 1 if one fails, gives a wrong answer,
or takes over twenty times as long.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PROGRAM = Path(os.environ.get("SILT", Path(__file__).parent.parent / "build" / "silt")).resolve()
MOST_GROWTH = 20
# A shorter time is a tick or two of the kernel's clock, and is counted as this.
LEAST_SECONDS = 0.01
MOST_SECONDS = 20


@dataclass(frozen=True)
class Case:
    """The last value that `sql` prints must be n. What `prepare` returns is run first, untimed."""

    name: str
    n: int
    sql: Callable[[int], str]
    prepare: Callable[[int], str] = lambda n: "SELECT 1"


def each(n: int, form: str, separator: str = ", ") -> str:
    return separator.join(form.replace("#", str(i)) for i in range(1, n + 1))


def write(name: str, text: str) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return "SELECT 1"


def columns() -> list[Case]:
    def table(n: int, properties: str = "") -> str:
        return f"CREATE TABLE t {properties} AS SELECT id, {each(n, 'id + # AS c#')} FROM range(3)"

    def mapped(n: int) -> str:
        return table(n, "TBLPROPERTIES (delta.columnMapping.mode = 'name')")

    def nested(n: int) -> str:
        return f"CREATE TABLE t AS SELECT id, struct({each(n, 'id + # AS c#')}) s FROM range(3)"

    def reordered(n: int) -> str:
        fields = ", ".join(f"id + {i} AS c{i}" for i in range(n, 0, -1))
        return f"{nested(n)}; CREATE TABLE r AS SELECT struct({fields}) s, id FROM range(3)"

    def doubled(n: int) -> str:
        return mapped(n).replace("SELECT id,", f"SELECT id, {each(n, '0 AS d#')},")

    def case(name: str, sql: str, prepare: Callable[[int], str] = table, last: str = "c") -> Case:
        """<form> stands for a list with one form for each column."""

        def text(n: int) -> str:
            parts = sql.replace(">", "<").split("<")
            filled = "".join(each(n, part) if i % 2 else part for i, part in enumerate(parts))
            return f"{filled}; SELECT min({last}{n}) FROM t"

        return Case(f"columns: {name}", 2000, text, prepare)

    def load(kind: str, text: Callable[[int], str]) -> Case:
        sql = f"CREATE TABLE t AS SELECT * FROM read_files('f.{kind}')"
        return case(kind, sql, lambda n: write(f"f.{kind}", text(n)))

    def copied(n: int) -> str:
        write("f.json", "{" + each(n, '"c#": #') + "}")
        return table(n)

    merge = "MERGE INTO t USING t s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *"
    evolving = merge.replace("INTO", "WITH SCHEMA EVOLUTION INTO")
    return [
        case("CREATE", "CREATE TABLE t AS SELECT <# AS c#>", lambda n: "SELECT 1"),
        case("SELECT *", "SELECT * FROM t"),
        case("SELECT by name", "SELECT <t.c#> FROM t"),
        case("DISTINCT", "SELECT DISTINCT * FROM t"),
        case("aggregates", "SELECT <sum(c#)> FROM t"),
        case("GROUP BY", "SELECT <c#>, count(*) FROM t GROUP BY <c#>"),
        case("ORDER BY", "SELECT * FROM t ORDER BY <c#>"),
        case("windows", "SELECT <sum(c#) OVER (ORDER BY id)> FROM t"),
        case("join", "SELECT * FROM t JOIN t u USING (id)"),
        case("UNION", "SELECT * FROM t UNION SELECT * FROM t"),
        case("INSERT", "INSERT INTO t SELECT * FROM t"),
        case("INSERT a list", "INSERT INTO t (id, <c#>) SELECT * FROM t"),
        case("INSERT BY NAME", "INSERT INTO t BY NAME SELECT * FROM t"),
        case("UPDATE", "UPDATE t SET <c# = c# + 1> WHERE id = 1"),
        case("DELETE", "DELETE FROM t WHERE id = 1"),
        case("MERGE", merge + " WHEN NOT MATCHED THEN INSERT *"),
        case("MERGE with evolution", evolving),
        case("ADD COLUMNS", "ALTER TABLE t ADD COLUMNS (<d# INT>)"),
        case("RENAME COLUMN", "ALTER TABLE t RENAME COLUMN c1 TO d", mapped),
        case("mapped INSERT", "INSERT INTO t SELECT * FROM t", mapped),
        case("struct", "INSERT INTO t SELECT * FROM t; SELECT s.* FROM t", nested, "s.c"),
        case("struct by name", "SELECT <s.c#> FROM t", nested, "s.c"),
        case("struct UPDATE", "UPDATE t SET <s.c# = s.c# + 0>", nested, "s.c"),
        case("struct reordered", "INSERT INTO t BY NAME SELECT * FROM r", reordered, "s.c"),
        case("struct MERGE reordered", merge.replace("t s", "r s"), reordered, "s.c"),
        case("DROP COLUMNS", "ALTER TABLE t DROP COLUMNS (<d#>)", doubled),
        case("ALTER COLUMN", "ALTER TABLE t ALTER COLUMN <c# COMMENT 'x'>"),
        case("struct MERGE", evolving, nested, "s.c"),
        case("EXCEPT", "SELECT * EXCEPT (<c#>) FROM t"),
        case("join USING", "SELECT t.id FROM t JOIN t u USING (<c#>)"),
        case("UNPIVOT", "SELECT * FROM t UNPIVOT (v FOR k IN (<c#>))"),
        case("PIVOT", "SELECT * FROM range(3) PIVOT (count(*) FOR id IN (<#>))"),
        case("COPY INTO", "COPY INTO t FROM 'f.json' FILEFORMAT = JSON", copied),
        load("csv", lambda n: each(n, "c#", ",") + "\n" + (each(n, "#", ",") + "\n") * 3),
        load("json", lambda n: ("{" + each(n, '"c#": #') + "}\n") * 3),
        load("xml", lambda n: "<a>" + f"<r>{each(n, '<c#>#</c#>', '')}</r>" * 3 + "</a>"),
    ]


def terms() -> list[Case]:
    def case(name: str, sql: Callable[[int], str]) -> Case:
        return Case(f"terms: {name}", 2000, sql, lambda n: "CREATE TABLE t AS SELECT 1L AS id")

    def where(name: str, condition: Callable[[int], str]) -> Case:
        return case(name, lambda n: f"SELECT count(*) * {n} FROM t WHERE {condition(n)}")

    def count(name: str, rows: Callable[[int], str]) -> Case:
        return case(name, lambda n: f"SELECT count(*) FROM ({rows(n)})")

    return [
        where("IN", lambda n: f"id IN ({each(n, '#')})"),
        where("IN of pairs", lambda n: f"(id, id) IN ({each(n, '(#L, #L)')})"),
        where("OR", lambda n: each(n, "id = #", " OR ")),
        where("OR of ANDs", lambda n: each(n, "(id >= # AND id - 1 < #)", " OR ")),
        where("AND", lambda n: each(n, "id != -#", " AND ")),
        where("CASE", lambda n: f"CASE {each(n, 'WHEN id + # = 0 THEN #', ' ')} ELSE 0 END = 0"),
        where("coalesce", lambda n: f"coalesce({each(n, 'id * #')}) = 1"),
        where("array", lambda n: f"array_min(array({each(n, 'id * #')})) = 1"),
        where("map", lambda n: f"map({each(n, '#L, #')})[id] = 1"),
        count("UNION ALL", lambda n: each(n, "SELECT #", " UNION ALL ")),
        count("VALUES", lambda n: "VALUES " + each(n, "(#, 'a#')")),
        count("WITH", lambda n: f"WITH {each(n, 'w# AS (SELECT #)')} SELECT * FROM range({n})"),
        case(
            "temporary views",
            lambda n: (
                each(n, "CREATE TEMPORARY VIEW v# AS SELECT #;", "") + each(n, "FROM v#", ";")
            ),
        ),
        case("statements", lambda n: each(n, "SELECT #", ";")),
    ]


def pieces() -> list[Case]:
    def log(commits: int, files: int, partitioned: bool) -> str:
        """Writes the log by hand, since that many durable commits would take minutes."""
        partitioning = "PARTITIONED BY (p)" if partitioned else ""
        run(f"CREATE TABLE t (id BIGINT, p INT) {partitioning}; INSERT INTO t VALUES (1, 0)")
        folder = Path("wh/t")
        (data,) = folder.rglob("*.parquet")
        for commit in range(commits):
            lines = []
            for number in range(max(commit * files, 1), (commit + 1) * files):
                os.link(data, folder / f"{number}.parquet")
                values = {"p": str(number)} if partitioned else {}
                add = {"path": f"{number}.parquet", "partitionValues": values, "dataChange": True}
                add |= {"size": data.stat().st_size, "modificationTime": 0}
                lines.append(json.dumps({"add": add}) + "\n")
            write(f"wh/t/_delta_log/{commit + 2:020}.json", "".join(lines) or '{"commitInfo":{}}')
        return "SELECT 1"

    def loose(n: int) -> str:
        for number in range(n):
            write(f"f/p={number}/a.csv", "id\n1\n")
        return "SELECT 1"

    def case(name: str, sql: str, prepare: Callable[[int], str], n: int = 1000) -> Case:
        return Case(name, n, lambda size: sql.replace("#", str(size)), prepare)

    shapes: dict[str, Callable[[int], str]] = {
        "files": lambda n: log(1, n, False),
        "partitions": lambda n: log(1, n, True),
        "commits": lambda n: log(n, 1, False),
    }
    statements = {
        "SELECT": "",
        "UPDATE": "UPDATE t SET id = id * id;",
        "MERGE": "MERGE INTO t USING range(2) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET id=1;",
        "OPTIMIZE": "OPTIMIZE t;",
        "VACUUM, HISTORY": "VACUUM t; DESCRIBE HISTORY t;",
    }
    total = "SELECT sum(id) FROM t"
    create = "CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS id, id AS p FROM range(#);"
    copy = "CREATE TABLE t (id INT, p INT); " + "COPY INTO t FROM 'f' FILEFORMAT = CSV;" * 2
    return [
        *(
            case(f"{shape}: {name}", sql + total, prepare)
            for shape, prepare in shapes.items()
            for name, sql in statements.items()
        ),
        case("partitions: CREATE", create + total, lambda n: "SELECT 1"),
        case("files: read_files", "SELECT sum(id) FROM read_files('f')", loose),
        case("files: COPY INTO", copy + total, loose),
        Case(
            "tables: CREATE, SHOW",
            100,
            lambda n: each(n, "CREATE TABLE t# (id INT);", "") + f"SHOW TABLES; SELECT {n}",
        ),
    ]


def rows() -> list[Case]:
    def table(n: int) -> str:
        return f"CREATE TABLE t AS SELECT id, md5(string(id)) AS s FROM range({n})"

    def case(name: str, sql: str, n: int = 50_000) -> Case:
        return Case(f"rows: {name}", n, lambda _: sql, table)

    def window(call: str, frame: str) -> str:
        return f"SELECT count(w) FROM (SELECT {call} OVER (ORDER BY id ROWS {frame}) AS w FROM t)"

    merge = "MERGE INTO t USING t u ON t.s = u.s WHEN MATCHED THEN UPDATE SET id = 1;"
    not_in = "id < 0 OR -id - 1 NOT IN (SELECT u.id FROM t u WHERE u.id % 2 = t.id % 2)"
    return [
        case("join", "SELECT count(*) FROM t JOIN t u USING (s)"),
        case("DISTINCT", "SELECT count(DISTINCT s) FROM t"),
        case("MERGE", merge + "SELECT sum(id) FROM t"),
        case("moving max", window("max(s)", "BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")),
        case("moving percentile", window("percentile(id, 0.5)", "10 PRECEDING"), 5000),
        case("NOT IN under OR", f"SELECT count(*) FROM t WHERE {not_in}"),
        case("NOT IN in UPDATE", f"UPDATE t SET id = 1 WHERE {not_in}; SELECT sum(id) FROM t"),
        case("array_distinct", "SELECT size(array_distinct(collect_list(s))) FROM t"),
        case("large map", "SELECT size(map_from_entries(collect_list((s, id)))) FROM t"),
    ]


def run(sql: str) -> tuple[float, str]:
    """The user CPU seconds and the last line of output. The kernel's share is the file system's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    done = subprocess.run(
        [PROGRAM, "sql", "--warehouse", "wh", "--threads", "1", "-f", "-"],
        input=sql,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS)),
    )
    if done.returncode:
        raise RuntimeError(f"status {done.returncode} {done.stderr[:150].strip()}")
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    return seconds, done.stdout.rstrip().rpartition("\n")[2]


def measure(case: Case, n: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(case.prepare(n))
        seconds, answer = run(case.sql(n))
        os.chdir(PROGRAM.parent)
    if answer != str(n):
        raise RuntimeError(f"answered {answer[:50]}, not {n}")
    return max(seconds, LEAST_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names hold one of these")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each n")
    arguments = parser.parse_args()
    passed = True
    for case in [*columns(), *terms(), *pieces(), *rows()]:
        if not any(word in case.name for word in arguments.words or [""]):
            continue
        n = int(case.n * arguments.scale)
        try:
            small, large = measure(case, n), measure(case, 10 * n)
            is_good = large <= small * MOST_GROWTH
            outcome = f"{small:7.3f} s {large:7.3f} s {large / small:6.1f}x"
        except RuntimeError as failure:
            is_good, outcome = False, str(failure)
        print(f"{case.name:32} n = {n:<6} {outcome}{'' if is_good else '  !'}", flush=True)
        passed &= is_good
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

"""Parameters through the command line and EXECUTE IMMEDIATE."""

import pytest


def rows(silt, sql, *parameters):
    options = [word for parameter in parameters for word in ("--param", parameter)]
    return silt.output(sql, *options).splitlines()


def error(silt, sql, *parameters):
    done = silt.run(sql, *(f"--param={parameter}" for parameter in parameters))
    assert done.returncode == 1
    return done.stderr


def test_a_value_is_never_sql(silt):
    text = "x' OR 1 = 1; -- :b ? \\"
    script = "CREATE TABLE t AS SELECT :a AS v; INSERT INTO t VALUES ('z'); "
    assert rows(silt, script + "SELECT v FROM t WHERE v = :a", f"a={text}")[-2:] == ["v", text]


def test_types_and_positions(silt):
    sql = "SELECT typeof(?) a, ? + 1 b FROM range(5) ORDER BY ? LIMIT ?"
    given = [":DECIMAL(5, 2)=1.5", ":date=2024-02-28", ":int=9", ":int=1"]
    assert rows(silt, sql, *given) == ["a,b", '"decimal(5,2)",2024-02-29']


def test_names_and_versions(silt):
    script = """CREATE TABLE IDENTIFIER(:t) (n INT); INSERT INTO IDENTIFIER(:t) VALUES (:n);
                UPDATE IDENTIFIER('default.' || :t) SET n = n + :n;
                SELECT IDENTIFIER(:c) FROM IDENTIFIER(:t) VERSION AS OF :v"""
    assert rows(silt, script, "t=orders", "c=n", "n:int=4", "v=1")[-2:] == ["n", "4"]


@pytest.mark.parametrize(
    ("sql", "parameters", "error_class"),
    [
        ("SELECT :a", ["b=1"], "UNBOUND_SQL_PARAMETER"),
        ("SELECT ?, ?", ["=1"], "UNBOUND_SQL_PARAMETER"),
        ("SELECT ?, :a", ["a=1"], "INVALID_QUERY_MIXED_QUERY_PARAMETERS"),
        ("SELECT 1", ["a:int=x"], "CAST_INVALID_INPUT"),
        ("SELECT * FROM IDENTIFIER(:t)", ["t=a WHERE true"], "PARSE_SYNTAX_ERROR"),
        ("SELECT * FROM IDENTIFIER(:t)", ["t=a;"], "PARSE_SYNTAX_ERROR"),
        ("CREATE TABLE t (n INT DEFAULT :a)", ["a=1"], "UNSUPPORTED_FEATURE.PARAMETER_MARKER"),
        ("CREATE TEMP VIEW v AS SELECT :a", ["a=1"], "UNBOUND_SQL_PARAMETER"),
        ("CREATE VIEW v AS SELECT :a AS a", ["a=1"], "UNBOUND_SQL_PARAMETER"),
        ("EXECUTE IMMEDIATE 'SELECT 1; SELECT 2'", [], "PARSE_SYNTAX_ERROR"),
    ],
)
def test_refusals(silt, sql, parameters, error_class):
    assert error(silt, sql, *parameters).startswith(f"[{error_class}")


def test_execute_immediate(silt):
    assert rows(silt, "EXECUTE IMMEDIATE 'SELECT ? + ?[1] AS n' USING 1, array(2, 3)") == ["n", "4"]
    sql = "EXECUTE IMMEDIATE 'SELECT :a || :b AS s' USING (:x AS b, 'p' AS a)"
    assert rows(silt, sql, "x=q") == ["s", "pq"]

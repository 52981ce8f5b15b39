"""JSON trees: which column is meant, the steps that only DataFrames have, and bad trees."""

import datetime
import json
import threading

import pytest
from trees import Node, Runner, alias, call, column, expression, literal, relation, sql, values

from silt import _core

A = values("(1, 'a'), (2, 'b'), (3, 'c')", "id, x")
B = values("(2, 'B'), (4, 'D')", "id, y")
GAPS = values(
    "(1, double('NaN'), 'a', true), (NULL, 2.5D, NULL, NULL), (NULL, NULL, NULL, NULL)",
    "i, d, s, b",
)
SALES = values("(1, 'x', 10), (1, 'y', 20), (2, 'x', 5), (2, NULL, 7)", "k, c, v")
SOME = A.where("id > 1")
LEFT, RIGHT = A.named("l"), A.named("r")
FULL = A.join(B, ["id"], "full")
BOTH = A.join(B, call("==", A["id"], B["id"]))
TOTALS = SALES.then("aggregate", keys=[SALES["k"]], items=[call("sum", "v")])
DEEP = SALES.where("v > 10").with_column("n", "1")
UNION = A.union(B)


@pytest.fixture
def runner(tmp_path):
    return Runner(_core.Session(str(tmp_path / "warehouse")))


def refusal(runner, node):
    with pytest.raises(_core.Error) as raised:
        runner.run(node)
    return raised.value.error_class


def window(function, **fields):
    order = [Node("sort_key", input=column("id"))]
    return call(function, "id", window=Node("window", order=order, **fields))


def subquery(query, form, **fields):
    return Node("subquery", query=query, form=form, **fields)


ROWS = {
    "one side of a join": (BOTH.select(B["id"], A["x"]), [(2, "b")]),
    "star of one side": (BOTH.select(B["*"]), [(2, "B")]),
    "drop one side": (BOTH.then("drop", columns=[B["id"]]), [(2, "b", "B")]),
    "drop by name": (BOTH.then("drop", names=["ID", "nope"]), [("b", "B")]),
    "hidden keys": (
        FULL.with_column("z", "1").sort("id").select("id", A["id"], B["id"]),
        [(1, 1, None), (2, 2, 2), (3, 3, None), (4, None, 4)],
    ),
    "star with a hidden key": (FULL.where("id = 4").select(B["*"]), [(4, "D")]),
    "filter on a dropped column": (A.select("x").with_column("n", "1").where("id = 2"), [("b", 1)]),
    "sort on a replaced column": (
        A.with_column("id", "-id").sort(A["id"], descending=True).select("x"),
        [("c",), ("b",), ("a",)],
    ),
    "join with a filter of itself": (
        A.join(SOME, call("==", A["id"], SOME["id"])).sort(A["x"]).select(SOME["x"]),
        [("b",), ("c",)],
    ),
    "join with itself": (
        A.join(A, call("==", A["id"], A["id"])).select(expression("count(*)")),
        [(3,)],
    ),
    "using with itself": (A.join(A, ["id"]).sort("id").select(A["id"]), [(1,), (2,), (3,)]),
    "join of two descendants": (
        DEEP.join(TOTALS, call("==", SALES["k"], TOTALS["k"])).select("v", "sum(v)"),
        [(20, 30)],
    ),
    "using hides the nearer one": (
        A.where("true").where("id = 1").join(SOME, ["id"], "left").select(A["id"]),
        [(1,)],
    ),
    "two aliases": (
        LEFT.join(RIGHT, call("<", LEFT["id"], RIGHT["id"])).where("l.id = 2").select(RIGHT["x"]),
        [("c",)],
    ),
    "union keeps the first's columns": (
        UNION.union(A).where(call("==", UNION["id"], literal(4))).select(A["x"]),
        [("D",)],
    ),
    "distinct keeps columns": (A.then("deduplicate").where("id = 1").select(A["x"]), [("a",)]),
    "alias survives": (
        LEFT.with_column("n", "1").where("id = 1").then("drop", names=["n"]).select("l.x"),
        [("a",)],
    ),
    "key of an aggregate": (
        TOTALS.sort(SALES["k"]).select(SALES["k"], "sum(v)"),
        [(1, 30), (2, 12)],
    ),
    "filter on an aggregate": (TOTALS.where("max(v) = 7"), [(2, 12)]),
    "aliased key": (
        A.then(
            "aggregate", keys=[alias(expression("id % 2"), "odd")], items=[call("count", "x")]
        ).sort("odd"),
        [(0, 1), (1, 2)],
    ),
    "rollup": (
        SALES.then(
            "aggregate", keys=[column("k")], items=[call("sum", "v")], grouping="rollup"
        ).sort("k"),
        [(None, 42), (1, 30), (2, 12)],
    ),
    "grouping sets": (
        SALES.then(
            "aggregate", keys=[column("k")], items=[call("sum", "v")], grouping="sets", sets=[[]]
        ),
        [(None, 42)],
    ),
    "pivot": (
        SALES.then(
            "aggregate", keys=[column("k")], items=[call("sum", "v")], pivot=column("c")
        ).sort("k"),
        [(1, None, 10, 20), (2, 7, 5, None)],
    ),
    "pivot with values": (
        SALES.then(
            "aggregate",
            keys=[],
            items=[call("sum", "v")],
            pivot=column("c"),
            pivot_values=[literal("x")],
        ),
        [(15,)],
    ),
    "unpivot": (
        values("(1, 2, 3L)", "k, a, b").then(
            "unpivot", ids=[column("k")], name_column="n", value_column="v"
        ),
        [(1, "a", 2), (1, "b", 3)],
    ),
    "generator": (B.with_column("y", "explode(array(id, 0))"), [(2, 2), (2, 0), (4, 4), (4, 0)]),
    "window": (
        A.with_column(
            "x", window("sum", frame="rows", lower=literal(-1, "long"), upper=literal(0))
        ),
        [(1, 1), (2, 3), (3, 5)],
    ),
    "renames follow each other": (
        A.then("rename", names=["id", "n"], new_names=["n", "m"])
        .select("m")
        .then("limit", count=1, offset=1),
        [(2,)],
    ),
    "tail": (A.then("tail", count=2), [(2, "b"), (3, "c")]),
    "position": (BOTH.select(Node("position", index=3)), [("B",)]),
    "pattern": (BOTH.select(Node("columns", pattern="X|y")), [("b", "B")]),
    "first of duplicates": (
        SALES.sort("v", descending=True).then("deduplicate", names=["k"]).sort("k"),
        [(1, "y", 20), (2, None, 7)],
    ),
    "union by name": (
        sql("SELECT 1 a, array(named_struct('p', 1)) s").union(
            sql("SELECT array(named_struct('q', 'z', 'p', 2L)) s, 5 b"),
            by_name=True,
            allow_missing=True,
        ),
        [(1, [{"p": 1, "q": None}], None), (None, [{"p": 2, "q": "z"}], 5)],
    ),
    "to a schema": (
        sql("SELECT 1 a, named_struct('p', 1, 'q', 2) s").then(
            "to_schema", schema="s struct<q: string>, n int"
        ),
        [({"q": "2"}, None)],
    ),
    "drop any missing": (GAPS.then("drop_na", names=["d"]).select("d"), [(2.5,)]),
    "drop below a count": (GAPS.then("drop_na", least=2).select("i"), [(1,)]),
    "fill numbers": (
        GAPS.then("fill_na", values=[literal(7.9)]).select("i", "d", "s"),
        [(1, 7.9, "a"), (7, 2.5, None), (7, 7.9, None)],
    ),
    "fill each": (
        GAPS.then("fill_na", names=["s"], values=[literal(0)], each=True).select("s"),
        [("a",), ("0",), ("0",)],
    ),
    "replace": (
        B.then("replace", old=[literal(2.0), literal(4.0)], new=[literal(4.0), literal(None)]),
        [(4, "B"), (None, "D")],
    ),
    "correlated": (A.where(subquery(B.where(call("==", B["id"], A["id"])), "exists")), [(2, "b")]),
    "in a subquery": (A.where(subquery(B.select("id"), "in", arguments=[A["id"]])), [(2, "b")]),
    "lateral": (
        B.join(relation("project", items=[call("+", B["id"], literal(1))]), lateral=True).sort(
            "id"
        ),
        [(2, "B", 3), (4, "D", 5)],
    ),
    "literals": (
        relation(
            "project",
            items=[literal("00fF", "binary"), literal(1, "date"), literal(None, "array<int>")],
        ),
        [(b"\0\xff", datetime.date(1970, 1, 2), None)],
    ),
    "markers": (
        sql(
            "SELECT x FROM :rows JOIN b USING (id) WHERE :test",
            parameters={"rows": A, "test": call("isNotNull", A["x"])},
            relations={"b": B},
        ),
        [("b",)],
    ),
    "WITH hides a relation": (
        sql("WITH b AS (SELECT 9) SELECT * FROM b", relations={"b": B}),
        [(9,)],
    ),
    "empty": (relation("empty", schema="a int").select(expression("count(a)")), [(0,)]),
}


@pytest.mark.parametrize("case", ROWS)
def test_rows(runner, case):
    node, expected = ROWS[case]
    assert runner.rows(node) == expected


REFUSALS = {
    "bare duplicate": (BOTH.select("id"), "AMBIGUOUS_REFERENCE"),
    "both sides": (A.join(A).select(A["x"]), "AMBIGUOUS_COLUMN_REFERENCE"),
    "two descendants": (DEEP.join(TOTALS).select(SALES["k"]), "AMBIGUOUS_COLUMN_REFERENCE"),
    "select of a dropped column": (
        A.select("x").select(A["id"]),
        "CANNOT_RESOLVE_DATAFRAME_COLUMN",
    ),
    "another frame's column": (A.select(B["id"]), "CANNOT_RESOLVE_DATAFRAME_COLUMN"),
    "no such column": (A.select(A["nope"]), "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
    "below an aggregate": (
        TOTALS.with_column("n", "1").where("v > 1"),
        "UNRESOLVED_COLUMN.WITH_SUGGESTION",
    ),
    "aggregate as a new column": (A.with_column("n", "max(id)"), "MISSING_GROUP_BY"),
    "bad name": (A.select("a..b"), "INVALID_ATTRIBUTE_NAME_SYNTAX"),
    "missing in a union": (A.union(B, by_name=True), "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
    "string to a number": (
        A.then("to_schema", schema="x int"),
        "INVALID_COLUMN_OR_FIELD_DATA_TYPE",
    ),
    "fraction": (A.then("sample", lower=0, upper=2), "INVALID_ARGUMENT"),
    "relation as a value": (sql("SELECT ?", parameters=[A]), "INVALID_SQL_ARG"),
    "statement below the root": (sql("DROP TABLE t").select("a"), "INVALID_TREE"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(runner, case):
    node, error_class = REFUSALS[case]
    assert refusal(runner, node) == error_class


def test_schema_has_names_nullability_and_metadata(runner):
    marked = A.select(alias("id", "n", metadata='{"unit": "kg"}'), call("+", "id", literal(1)))
    fields = runner.fields(marked.then("rename", names=["n"], new_names=["m"]))
    assert [(f["name"], f["nullable"], f["metadata"]) for f in fields] == [
        ("m", False, {"unit": "kg"}),
        ("(id + 1)", False, {}),
    ]
    assert runner.names(A.select(call("upper", "x", label="shout"))) == ["shout(x)"]
    runner.run(
        Node(
            "write",
            input=marked.select(alias("n", "k")),
            method="save_as_table",
            table="t",
            format="delta",
        )
    )
    assert runner.fields(relation("table", name="t"))[0]["metadata"] == {"unit": "kg"}


def test_json_schema_comes_back_unchanged(runner):
    spans = {"type": "array", "elementType": "interval day to second", "containsNull": False}
    fields = [{"name": "a b", "type": spans, "nullable": False, "metadata": {"k": 1}}] * 2
    schema = json.dumps({"type": "struct", "fields": fields})
    assert runner.fields(relation("empty", schema=schema)) == fields


def test_seeded_parts_share_no_row(runner):
    numbers = relation("function", name="range", arguments=[literal(100_000)])
    first, second = (
        runner.rows(numbers.then("sample", lower=lower, upper=upper, seed=7))
        for lower, upper in [(0, 0.25), (0.25, 1)]
    )
    assert 24_000 < len(first) < 26_000
    assert sorted(first + second) == [(n,) for n in range(100_000)]
    copies = numbers.then("sample", lower=0, upper=2, replacement=True, seed=7)
    assert 198_000 < runner.rows(copies.select(expression("count(*)")))[0][0] < 202_000


def test_many_duplicates_keep_the_first_of_a_sort(runner):
    rows = sql("SELECT id % 3 AS k, id, -id AS other FROM range(300000)").sort(
        "id", descending=True
    )
    firsts = rows.then("deduplicate", names=["k"]).sort("k")
    assert runner.rows(firsts) == [(k, 299_997 + k, -299_997 - k) for k in range(3)]


def test_merge_tells_target_from_source(runner):
    runner.session.run("CREATE TABLE t AS SELECT * FROM VALUES (2, 'old'), (3, 'old') AS v(id, y)")
    target = relation("table", name="t")
    text = "MERGE INTO t USING :source ON :same WHEN MATCHED THEN UPDATE SET y = :value"
    parameters = {
        "source": B,
        "same": call("==", target["id"], B["id"]),
        "value": call("concat", target["y"], B["y"]),
    }
    runner.run(sql(text, parameters=parameters, target=[target.fields["id"]]))
    assert runner.rows(target.sort("id")) == [(2, "oldB"), (3, "old")]


def test_long_chains_on_a_thread(runner):
    wide = deep = united = A
    either = literal(False)
    for i in range(1000):
        wide = wide.with_column(f"c{i}", call("+", wide["id"], literal(i)))
        deep = deep.with_column("id", "id + 1").where("id > 0")
        united = united.union(B)
    for i in range(5000):
        either = call("or", either, call("==", "id", literal(i + 3)))
    chains = [wide, deep, united, A.where(either)]
    found = []
    thread = threading.Thread(target=lambda: found.extend(runner.rows(each) for each in chains))
    thread.start()
    thread.join()
    assert found[0][2] == (3, "c", *range(3, 1003))
    assert found[1] == [(1001, "a"), (1002, "b"), (1003, "c")]
    assert found[2] == runner.rows(A) + runner.rows(B) * 1000
    assert found[3] == [(3, "c")]


def test_a_thread_with_a_small_stack_refuses_what_it_cannot_hold(runner):
    rows, value, found = A, column("id"), []
    for _ in range(900):
        rows, value = rows.with_column("id", "id + 1").where("id > 0"), call("abs", value)

    def run():
        found.extend(
            [len(runner.rows(SOME)), refusal(runner, rows), refusal(runner, A.select(value))]
        )

    usual = threading.stack_size(256 << 10)
    thread = threading.Thread(target=run)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert found == [2, "LIMIT_EXCEEDED", "LIMIT_EXCEEDED"]


def test_a_pivot_finds_only_so_many_values(runner):
    rows = sql("FROM range(10001)")
    pivot = rows.then("aggregate", keys=[], items=[call("sum", "id")], pivot=column("id"))
    assert refusal(runner, pivot) == "LIMIT_EXCEEDED"


def test_doubling_is_refused(runner):
    rows, value = A, column("id")
    for _ in range(60):
        rows, value = rows.union(rows), call("+", value, value)
    assert refusal(runner, rows) == refusal(runner, A.select(value)) == "LIMIT_EXCEEDED"


ONE = {"kind": "sql", "text": "SELECT 1 AS a"}


@pytest.mark.parametrize(
    "tree",
    [
        "",
        "[",
        "{}",
        [],
        [1],
        [{}],
        [{"kind": "nope"}],
        [{"kind": "column", "name": "a"}],
        [{"kind": "table"}],
        [{"kind": "table", "name": 1}],
        [{"kind": "table", "name": "a\0"}],
        [{**ONE, "extra": 1}],
        [{**ONE, "id": -1}],
        [{"kind": "same", "input": 0}],
        [{"kind": "frame", "index": 0}],
        [ONE, {"kind": "same", "input": 0.5}],
        [ONE, {"kind": "filter", "input": 0, "condition": 0}],
        [ONE, {"kind": "join", "input": 0, "right": 0, "type": "outer"}],
        [ONE, {"kind": "set", "inputs": [0], "operator": "union"}],
        [ONE, {"kind": "rename", "input": 0, "names": ["a"], "new_names": []}],
        [ONE, {"kind": "fill_na", "input": 0, "values": []}],
        [ONE, {"kind": "write", "input": 0, "method": "append"}],
        [{"kind": "literal", "type": "binary", "value": "f"}, ONE],
        [{"kind": "literal", "type": "array<int>", "value": "1"}, ONE],
        [{"kind": "star"}, {"kind": "alias", "input": 0, "name": "a", "metadata": "["}, ONE],
        [ONE, {"kind": "position", "index": 1}, {"kind": "project", "input": 0, "items": [1]}],
    ],
)
def test_malformed_trees(runner, tree):
    with pytest.raises(_core.Error, match="INVALID_TREE"):
        runner.session.run_tree(tree if isinstance(tree, str) else json.dumps(tree), [])

"""mapInPandas, applyInPandas, cogroup and their Arrow forms.

The engine streams the rows, in groups if need be. What the function returns is spooled to a file,
because a session cannot read one result while it takes in another.
"""

from __future__ import annotations

import inspect
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructType
from pyspark.util import PythonEvalType as Eval

from silt.spark.server.handlers import RELATIONS
from silt.spark.server.objects import to_python
from silt.spark.server.python_functions import unpickle, user_code
from silt.spark.server.session import Session
from silt.spark.server.tree import Deferred, Node, alias, call, column, literal, project
from silt.spark.server.values import arrow_type
from silt.spark.server.vectors import ArrowForm, PandasForm

_TAKE_PANDAS = (
    Eval.SQL_MAP_PANDAS_ITER_UDF,
    Eval.SQL_GROUPED_MAP_PANDAS_UDF,
    Eval.SQL_GROUPED_MAP_PANDAS_ITER_UDF,
    Eval.SQL_COGROUPED_MAP_PANDAS_UDF,
)
_ITERATE_GROUPS = (Eval.SQL_GROUPED_MAP_PANDAS_ITER_UDF, Eval.SQL_GROUPED_MAP_ARROW_ITER_UDF)
Side = tuple[Node, list[Node]]  # a relation and its grouping keys


def _form(session: Session, message: Any) -> ArrowForm:
    return PandasForm(session) if message.python_udf.eval_type in _TAKE_PANDAS else ArrowForm()


def _computed(
    session: Session,
    form: ArrowForm,
    schema: StructType,
    results: Callable[[], Iterable[Any]],
    relation: Node,
) -> Node:
    def compute() -> Node:
        with tempfile.TemporaryFile() as spool:
            with pa.ipc.new_stream(spool, pa.schema(arrow_type(schema))) as writer, user_code():
                for result in results():
                    writer.write_table(form.table_out(result, schema))
            spool.seek(0)
            return session.hold_arrow(pa.ipc.open_stream(spool))

    return Deferred(schema.json(), compute, relation)


@RELATIONS.on("map_partitions", "input func is_barrier")
def _map_partitions(session: Session, message: Any) -> Node:
    relation, form = session.relation(message.input), _form(session, message.func)
    function, schema = unpickle(message.func)

    def results() -> Iterable[Any]:
        batches = session.run(relation).batches()
        yield from function(form.table_in(batch) for batch in batches if batch.num_rows)

    return _computed(session, form, schema, results, relation)


def _grouped(sides: list[Side]) -> Node:
    """The group's number, its key, and for each side a struct that is NULL in others' rows."""
    parts = [
        project(
            relation,
            alias(call("struct", *(alias(k, f"_{i}") for i, k in enumerate(keys))), "key"),
            alias(call("struct", Node("star")), f"side{number}"),
        )
        for number, (relation, keys) in enumerate(sides)
    ]
    rows = parts[0]
    if len(parts) > 1:
        rows = Node(
            "set", inputs=parts, operator="union", all=True, by_name=True, allow_missing=True
        )
    group = literal(1)
    if sides[0][1]:
        window = Node("window", order=[Node("sort_key", input=column("key"))])
        group = Node("call", name="dense_rank", arguments=[], window=window)
    numbered = project(rows, alias(group, "group"), Node("star"))
    return Node("sort", input=numbered, keys=[Node("sort_key", input=column("group"))])


def _groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    def runs() -> Iterator[tuple[int, pa.RecordBatch]]:
        for batch in batches:
            encoded = pc.run_end_encode(batch["group"])
            spans = itertools.pairwise([0, *encoded.run_ends.to_pylist()])
            for group, (start, end) in zip(encoded.values.to_pylist(), spans, strict=True):
                yield group, batch.slice(start, end - start)

    for _, pieces in itertools.groupby(runs(), key=lambda run: run[0]):
        yield pa.Table.from_batches([piece for _, piece in pieces])


def _apply_to_groups(session: Session, message: Any, sides: list[Side]) -> Node:
    function, schema = unpickle(message)
    form, grouped = _form(session, message), _grouped(sides)
    session.describe(grouped)
    takes_key = len(inspect.getfullargspec(function).args) > len(sides)
    iterates = message.python_udf.eval_type in _ITERATE_GROUPS

    def results() -> Iterator[Any]:
        for group in _groups(session.run(grouped).batches()):
            _, keys, *structs = group.columns
            tables = [
                pa.Table.from_struct_array(side.drop_null().combine_chunks()) for side in structs
            ]
            if iterates:
                arguments: list[Any] = [map(form.table_in, tables[0].to_batches())]
            else:
                arguments = list(map(form.table_in, tables))
            if takes_key:
                arguments.insert(0, _key(keys, form))
            yield from function(*arguments) if iterates else [function(*arguments)]

    return _computed(session, form, schema, results, grouped)


def _key(keys: pa.ChunkedArray, form: ArrowForm) -> tuple[Any, ...]:
    if isinstance(form, PandasForm):
        return tuple(to_python(keys.slice(0, 1), from_arrow_type(keys.type, True))[0])
    return tuple(keys[0].values())


@RELATIONS.on("group_map", "input grouping_expressions func")
def _group_map(session: Session, message: Any) -> Node:
    side = (session.relation(message.input), session.expressions(message.grouping_expressions))
    return _apply_to_groups(session, message.func, [side])


@RELATIONS.on(
    "co_group_map", "input input_grouping_expressions other other_grouping_expressions func"
)
def _co_group_map(session: Session, message: Any) -> Node:
    sides = [
        (session.relation(message.input), session.expressions(message.input_grouping_expressions)),
        (session.relation(message.other), session.expressions(message.other_grouping_expressions)),
    ]
    return _apply_to_groups(session, message.func, sides)

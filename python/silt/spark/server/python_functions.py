"""Python, pandas and Arrow UDFs, which the engine calls for a batch of rows at a time.

A function arrives pickled. As in Spark, it therefore sees the variables around it as they were
when it was first applied, and changes only its own copies.
"""

from __future__ import annotations

import inspect
import pickle
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, DataType
from pyspark.util import PythonEvalType as Eval

from silt.spark.server.analysis import parse_type
from silt.spark.server.errors import FAILURES, Failure, unsupported
from silt.spark.server.expressions import OverGroup, type_text
from silt.spark.server.handlers import COMMANDS, EXPRESSIONS, RELATIONS, check_fields
from silt.spark.server.objects import to_python
from silt.spark.server.session import Session
from silt.spark.server.side_sessions import UNNAMED_FUNCTION
from silt.spark.server.tree import Node, alias, call, project
from silt.spark.server.values import arrow_type, to_arrow
from silt.spark.server.vectors import ArrowForm, PandasForm

FUNCTION_FIELDS = "function_name deterministic arguments python_udf"
# The engine waits for the function, so the function must not wait for the engine.
IN_FUNCTION = ContextVar("in_function", default=False)
_OUR_FILES = re.compile(r"/silt/spark/(server|client)/|/contextlib\.py$")
_MOST_TRACE = 1500  # characters: the end of a traceback has to fit in the engine's message


@contextmanager
def user_code() -> Iterator[None]:
    """Turns what the user's function raises into the failure that Spark reports."""
    try:
        yield
    except FAILURES:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not _OUR_FILES.search(frame.filename)]
        cause = "".join(traceback.format_exception_only(error))[:_MOST_TRACE]
        stack = "".join(traceback.format_list(own))
        stack = stack[max(len(stack) + len(cause) - _MOST_TRACE, 0) :]
        text = f"Traceback (most recent call last):\n{stack}{cause}"
        raise Failure("PYTHON_EXCEPTION", text) from error


@contextmanager
def _marked() -> Iterator[None]:
    token = IN_FUNCTION.set(True)
    try:
        yield
    finally:
        IN_FUNCTION.reset(token)


def unpickle(message: Any) -> tuple[Callable[..., Any], Any]:
    """The function and its return type."""
    if message.WhichOneof("function") != "python_udf":
        raise unsupported("functions in Scala or Java, which need a JVM")
    check_fields(message, FUNCTION_FIELDS)
    check_fields(message.python_udf, "output_type eval_type command python_ver")
    theirs, ours = message.python_udf.python_ver, "{}.{}".format(*sys.version_info)
    if theirs != ours:  # its bytecode could crash this interpreter
        raise unsupported(f"a function from Python {theirs} on a server with Python {ours}")
    with user_code():  # it imports the modules that it names
        function, data_type = pickle.loads(message.python_udf.command)
    return function, data_type


@dataclass
class _Udf:
    function: Callable[..., Any]
    data_type: DataType
    form: ArrowForm

    def by_row(self, batch: pa.RecordBatch) -> list[Any]:
        if not batch.num_columns:
            return [self.function() for _ in range(batch.num_rows)]
        columns = [to_python(a, from_arrow_type(a.type, True)) for a in batch.columns]
        return list(map(self.function, *columns))

    def plain(self, batch: pa.RecordBatch) -> pa.Array:
        return to_arrow(self.by_row(batch), self.data_type)

    def coercing(self, batch: pa.RecordBatch) -> pa.Array:
        """With useArrow, a scalar of another type is cast and not made NULL."""
        results = self.by_row(batch)
        array = to_arrow(results, self.data_type)
        if array.null_count == sum(result is None for result in results):
            return array
        return pa.array(results).cast(arrow_type(self.data_type))

    def vectorised(self, batch: pa.RecordBatch) -> pa.Array:
        result = self.function(*map(self.form.column_in, batch.columns))
        return self.form.column_out(result, self.data_type)

    def iterating(self, batch: pa.RecordBatch) -> pa.Array:
        columns = tuple(map(self.form.column_in, batch.columns))
        results = self.function(iter([columns[0] if len(columns) == 1 else columns]))
        return pa.concat_arrays([self.form.column_out(r, self.data_type) for r in results])

    def aggregating(self, batch: pa.RecordBatch) -> pa.Array:
        """Each row holds a group, as an array of structs of the arguments."""
        results = [
            self.function(*map(self.form.column_in, group.values.flatten())) for group in batch[0]
        ]
        if isinstance(self.form, PandasForm):
            return self.form.column_out(pd.Series(results), self.data_type)
        values = [r.as_py() if isinstance(r, pa.Scalar) else r for r in results]
        return pa.array(values, arrow_type(self.data_type))


# How each type of function is applied, and whether it takes pandas.
_EVALUATIONS: dict[int, tuple[Callable[[_Udf, pa.RecordBatch], pa.Array], bool]] = {
    Eval.SQL_BATCHED_UDF: (_Udf.plain, False),
    Eval.SQL_ARROW_BATCHED_UDF: (_Udf.coercing, False),
    Eval.SQL_SCALAR_PANDAS_UDF: (_Udf.vectorised, True),
    Eval.SQL_SCALAR_ARROW_UDF: (_Udf.vectorised, False),
    Eval.SQL_SCALAR_PANDAS_ITER_UDF: (_Udf.iterating, True),
    Eval.SQL_SCALAR_ARROW_ITER_UDF: (_Udf.iterating, False),
    Eval.SQL_GROUPED_AGG_PANDAS_UDF: (_Udf.aggregating, True),
    Eval.SQL_GROUPED_AGG_ARROW_UDF: (_Udf.aggregating, False),
}
_AGGREGATES = (Eval.SQL_GROUPED_AGG_PANDAS_UDF, Eval.SQL_GROUPED_AGG_ARROW_UDF)


def _register(session: Session, name: str, udf: _Udf, eval_type: int, deterministic: bool) -> None:
    evaluate = _EVALUATIONS[eval_type][0]

    def apply(arguments: object) -> pa.Array:
        batch = pa.record_batch(arguments)
        with user_code(), _marked():
            result = evaluate(udf, batch)
            if len(result) != batch.num_rows:
                raise ValueError(f"the function gave {len(result)} rows for {batch.num_rows}")
        return result

    session.engine.register_function(name, apply, type_text(udf.data_type), deterministic)


def _with_keywords(function: Callable[..., Any], keywords: tuple[str, ...]) -> Callable[..., Any]:
    """The last arguments are passed by these names."""
    if not keywords:
        return function
    first = -len(keywords)
    return lambda *all: function(*all[:first], **dict(zip(keywords, all[first:], strict=True)))


def _arguments(session: Session, message: Any) -> tuple[list[Node], tuple[str, ...]]:
    nodes = session.expressions(message.arguments)
    keywords = tuple(node.fields["name"] for node in nodes if node.kind == "named_argument")
    return [n.fields["input"] if n.kind == "named_argument" else n for n in nodes], keywords


def _define(
    session: Session, name: str, message: Any, deterministic: bool, keywords: tuple[str, ...] = ()
) -> None:
    function, data_type = unpickle(message)
    eval_type = message.python_udf.eval_type
    if eval_type not in _EVALUATIONS:
        raise unsupported(f"a Python function of type {eval_type} in an expression")
    form = PandasForm(session) if _EVALUATIONS[eval_type][1] else ArrowForm()
    udf = _Udf(_with_keywords(function, keywords), data_type, form)
    takes_nothing = inspect.isfunction(function) and not inspect.signature(function).parameters
    _register(session, name, udf, eval_type, deterministic and not takes_nothing)


def _unused_name(session: Session) -> str:
    return f"{UNNAMED_FUNCTION}{len(session.functions)}"


@EXPRESSIONS.on("common_inline_user_defined_function", FUNCTION_FIELDS)
def _apply(session: Session, message: Any) -> Node:
    arguments, keywords = _arguments(session, message)
    udf, label = message.python_udf, message.function_name
    zone = session.conf.get("spark.sql.session.timeZone")
    # The engine would call it once for constants. Spark calls it for each row, as for a new key.
    deterministic = message.deterministic and any(node.kind != "literal" for node in arguments)
    key = (udf.command, udf.eval_type, deterministic, keywords, zone)
    if key not in session.functions:
        _define(session, _unused_name(session), message, deterministic, keywords)
        session.functions[key] = _unused_name(session)
    name = session.functions[key]
    if udf.eval_type not in _AGGREGATES:
        first = len(arguments) - len(keywords)
        for i, keyword in enumerate(keywords, first):
            arguments[i] = Node("named_argument", name=keyword, input=arguments[i])
        return Node("call", name=name, arguments=arguments, label=label)
    fields = [alias(argument, f"_{i}") for i, argument in enumerate(arguments)]
    group = call("collect_list", call("struct", *fields))
    result = OverGroup("call", name=name, arguments=[group], label=label)
    if any(argument.kind != "column" for argument in arguments):
        return result
    return alias(result, f"{label}({', '.join(a.fields['name'] for a in arguments)})")


@COMMANDS.on("register_function", FUNCTION_FIELDS)
def _register_function(session: Session, message: Any) -> None:
    if message.python_udf.eval_type in _AGGREGATES:
        raise unsupported("a Python aggregate function in SQL text")
    _define(session, message.function_name, message, message.deterministic)
    session.named_functions.add(message.function_name.lower())


@RELATIONS.on(
    "common_inline_user_defined_table_function", "function_name deterministic arguments python_udtf"
)
def _table_function(session: Session, message: Any) -> Node:
    """Each call of it is a partition of its own, and gives an array that `inline` spreads."""
    udtf = message.python_udtf
    if udtf.eval_type == Eval.SQL_ARROW_UDTF or not udtf.HasField("return_type"):
        raise unsupported("a table function that takes Arrow data or has an analyze method")
    handler = pickle.loads(udtf.command)

    def rows(*values: Any, **named: Any) -> list[Any]:
        instance = handler()
        try:
            found = list(instance.eval(*values, **named) or ())
            return found + list(getattr(instance, "terminate", tuple)() or ())
        finally:
            getattr(instance, "cleanup", tuple)()

    if udtf.return_type.HasField("unparsed"):
        schema = parse_type(session, udtf.return_type.unparsed.data_type_string)
    else:
        schema = proto_schema_to_pyspark_data_type(udtf.return_type)
    arguments, keywords = _arguments(session, message)
    name = session.functions[object()] = _unused_name(session)
    udf = _Udf(_with_keywords(rows, keywords), ArrayType(schema), ArrowForm())
    _register(session, name, udf, Eval.SQL_BATCHED_UDF, deterministic=True)
    return project(None, call("inline", call(name, *arguments)))

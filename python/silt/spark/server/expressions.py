"""Spark Connect's expressions as nodes of the tree."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import AtomicType, DataType

from silt._quoting import quote_name
from silt.spark.server.errors import unsupported
from silt.spark.server.handlers import EXPRESSIONS, check_fields
from silt.spark.server.pandas_functions import PANDAS_FUNCTIONS
from silt.spark.server.session import Session
from silt.spark.server.tree import Node, call, cast, literal

_SortOrder = proto.Expression.SortOrder
_Cast = proto.Expression.Cast
_Frame = proto.Expression.Window.WindowFrame
_Subquery = proto.SubqueryExpression

_SCALAR_TYPES = {
    "boolean": "boolean",
    "byte": "tinyint",
    "short": "smallint",
    "integer": "int",
    "long": "bigint",
    "float": "float",
    "double": "double",
    "string": "string",
    "date": "date",
    "timestamp": "timestamp",
    "timestamp_ntz": "timestamp_ntz",
    "year_month_interval": "interval year to month",
    "day_time_interval": "interval day to second",
}
_SPECIALIZED_TYPES = {
    "bools": "boolean",
    "ints": "int",
    "longs": "bigint",
    "floats": "float",
    "doubles": "double",
    "strings": "string",
}
_SUBQUERY_FORMS = {
    _Subquery.SUBQUERY_TYPE_SCALAR: "scalar",
    _Subquery.SUBQUERY_TYPE_EXISTS: "exists",
    _Subquery.SUBQUERY_TYPE_IN: "in",
}


def type_text(data_type: DataType) -> str:
    return str(data_type.simpleString() if isinstance(data_type, AtomicType) else data_type.json())


def lower_type(message: Any) -> str:
    return type_text(proto_schema_to_pyspark_data_type(message))


def lower_literal(message: Any) -> Node:
    kind = message.WhichOneof("literal_type")
    if kind in _SCALAR_TYPES:
        return literal(getattr(message, kind), _SCALAR_TYPES[kind])
    if kind == "null":
        return literal(None, "void" if message.null.HasField("null") else lower_type(message.null))
    if kind == "binary":
        return literal(message.binary.hex(), "binary")
    if kind == "decimal":  # as in classic PySpark, the type is the smallest that holds the value
        text = format(Decimal(message.decimal.value), "f")
        whole, _, fraction = text.lstrip("-").partition(".")
        precision = max(len((whole + fraction).lstrip("0")), len(fraction), 1)
        return literal(text, f"decimal({precision},{len(fraction)})")
    if kind == "specialized_array":
        name = message.specialized_array.WhichOneof("value_type")
        element = _SPECIALIZED_TYPES[name]
        values = getattr(message.specialized_array, name).values
        return cast(call("array", *(literal(v, element) for v in values)), f"array<{element}>")
    if kind in ("array", "map", "struct") and message.HasField("data_type"):
        return _typed_literal(message, proto_schema_to_pyspark_data_type(message.data_type))
    if kind == "array":
        elements = call("array", *map(lower_literal, message.array.elements))
        if message.array.elements:
            return elements
        element = proto_schema_to_pyspark_data_type(message.array.element_type)
        return cast(elements, f"array<{element.simpleString()}>")
    raise unsupported(f"a literal of the type {kind}")


def _typed_literal(message: Any, data_type: Any) -> Node:
    """A JVM client gives the type once, with the outermost value."""
    match message.WhichOneof("literal_type"):
        case "array":
            items = [_typed_literal(e, data_type.elementType) for e in message.array.elements]
            value = call("array", *items)
        case "map":
            keys = [_typed_literal(key, data_type.keyType) for key in message.map.keys]
            items = [_typed_literal(item, data_type.valueType) for item in message.map.values]
            value = call("map_from_arrays", call("array", *keys), call("array", *items))
        case "struct":
            kinds = [field.dataType for field in data_type]
            value = call("struct", *map(_typed_literal, message.struct.elements, kinds))
        case _:
            value = literal(None) if message.HasField("null") else lower_literal(message)
    return cast(value, data_type.simpleString())


def lower_sort_key(session: Session, message: Any) -> Node:
    check_fields(message, "child direction null_ordering")
    nulls_first = {_SortOrder.SORT_NULLS_FIRST: True, _SortOrder.SORT_NULLS_LAST: False}
    return Node(
        "sort_key",
        input=session.expression(message.child),
        descending=message.direction == _SortOrder.SORT_DIRECTION_DESCENDING,
        nulls_first=nulls_first.get(message.null_ordering),
    )


@EXPRESSIONS.on("alias", "expr name metadata")
def lower_alias(session: Session, message: Any) -> Node:
    names = list(message.name)
    return Node(
        "alias",
        input=session.expression(message.expr),
        name=names[0] if len(names) == 1 else None,
        names=None if len(names) == 1 else names,
        metadata=message.metadata or None,
    )


def _origin(message: Any) -> int | None:
    return int(message.plan_id + 1) if message.HasField("plan_id") else None


EXPRESSIONS.on("sort_order", "child direction null_ordering")(lower_sort_key)


@EXPRESSIONS.on("literal", " ".join(proto.Expression.Literal.DESCRIPTOR.fields_by_name))
def _literal(session: Session, message: Any) -> Node:
    return lower_literal(message)


@EXPRESSIONS.on("unresolved_attribute", "unparsed_identifier plan_id is_metadata_column")
def _attribute(session: Session, message: Any) -> Node:
    return Node("column", name=message.unparsed_identifier, of=_origin(message))


@EXPRESSIONS.on("unresolved_star", "unparsed_target plan_id")
def _star(session: Session, message: Any) -> Node:
    name = message.unparsed_target.removesuffix(".*")
    return Node("star", name=name or None, of=_origin(message))


@EXPRESSIONS.on("unresolved_regex", "col_name plan_id")
def _regex(session: Session, message: Any) -> Node:
    name = message.col_name
    if len(name) > 2 and name[0] == name[-1] == "`":
        return Node("columns", pattern=name[1:-1], of=_origin(message))
    return Node("column", name=name, of=_origin(message))


@EXPRESSIONS.on("expression_string", "expression")
def _text(session: Session, message: Any) -> Node:
    return Node("expression", text=message.expression)


@EXPRESSIONS.on(
    "unresolved_function",
    "function_name arguments is_distinct is_user_defined_function is_internal",
)
def _function(session: Session, message: Any) -> Node:
    name, arguments = message.function_name, session.expressions(message.arguments)
    if name in PANDAS_FUNCTIONS:
        return PANDAS_FUNCTIONS[name](*arguments)
    return Node("call", name=name, arguments=arguments, distinct=message.is_distinct or None)


@EXPRESSIONS.on("call_function", "function_name arguments")
def _call_function(session: Session, message: Any) -> Node:
    return call(message.function_name, *session.expressions(message.arguments))


@EXPRESSIONS.on("named_argument_expression", "key value")
def _named_argument(session: Session, message: Any) -> Node:
    return Node("named_argument", name=message.key, input=session.expression(message.value))


@EXPRESSIONS.on("cast", "expr type type_str eval_mode")
def _cast(session: Session, message: Any) -> Node:
    if message.eval_mode not in (_Cast.EVAL_MODE_UNSPECIFIED, _Cast.EVAL_MODE_TRY):
        raise unsupported(f"a cast in {_Cast.EvalMode.Name(message.eval_mode)}")
    target = lower_type(message.type) if message.HasField("type") else message.type_str
    node = cast(session.expression(message.expr), target)
    if message.eval_mode == _Cast.EVAL_MODE_TRY:
        node.fields["try"] = True
    return node


@EXPRESSIONS.on("unresolved_extract_value", "child extraction")
def _extract(session: Session, message: Any) -> Node:
    key = session.expression(message.extraction)
    return Node("extract", input=session.expression(message.child), key=key)


@EXPRESSIONS.on("update_fields", "struct_expression field_name value_expression")
def _update_fields(session: Session, message: Any) -> Node:
    struct, name = session.expression(message.struct_expression), literal(message.field_name)
    if message.HasField("value_expression"):
        return call("with_field", struct, name, session.expression(message.value_expression))
    return call("drop_fields", struct, name)


@EXPRESSIONS.on("lambda_function", "function arguments")
def _lambda(session: Session, message: Any) -> Node:
    parameters = [argument.name_parts[0] for argument in message.arguments]
    return Node("lambda", parameters=parameters, body=session.expression(message.function))


@EXPRESSIONS.on("unresolved_named_lambda_variable", "name_parts")
def _lambda_variable(session: Session, message: Any) -> Node:
    return Node("column", name=quote_name(*message.name_parts))


def _bound(session: Session, message: Any) -> Node | None:
    if message.HasField("value"):
        return session.expression(message.value)
    return literal(0) if message.current_row else None


class OverGroup(Node):
    """A call that is no aggregate itself, but whose one argument is."""


@EXPRESSIONS.on("window", "window_function partition_spec order_spec frame_spec")
def _window(session: Session, message: Any) -> Node:
    frame = message.frame_spec
    window = Node(
        "window",
        partition=session.expressions(message.partition_spec),
        order=[lower_sort_key(session, key) for key in message.order_spec],
        frame={_Frame.FRAME_TYPE_ROW: "rows", _Frame.FRAME_TYPE_RANGE: "range"}.get(
            frame.frame_type
        ),
        lower=_bound(session, frame.lower),
        upper=_bound(session, frame.upper),
    )
    return _over(session.expression(message.window_function), window)


def _is_own_frame(function: Node, window: Node) -> bool:
    """lag and lead may be given the one row that they read as their frame."""
    direction = {"lag": -1, "lead": 1}.get(function.fields["name"])
    if not direction or window.fields.get("frame") != "rows":
        return False
    offset = [*function.fields["arguments"], literal(1)][1]
    bounds = (window.fields.get(side, literal(None)) for side in ("lower", "upper"))
    return all(b.fields["value"] == direction * offset.fields.get("value", 0) for b in bounds)


def _over(function: Node, window: Node) -> Node:
    if function.kind == "alias":
        return _over(function.fields["input"], window)
    if isinstance(function, OverGroup):
        arguments = [_over(function.fields["arguments"][0], window)]
        return Node("call", **function.fields | {"arguments": arguments})
    if function.kind == "call":
        if _is_own_frame(function, window):
            window = Node("window", **window.fields | dict.fromkeys(("frame", "lower", "upper")))
        return Node("call", **function.fields, window=window)
    if function.kind == "expression":
        return Node("expression", **function.fields, window=window)
    raise unsupported(f"a window over an expression that is a {function.kind}")


@EXPRESSIONS.on("subquery_expression", "plan_id subquery_type in_subquery_values")
def _subquery(session: Session, message: Any) -> Node:
    if message.subquery_type not in _SUBQUERY_FORMS:
        raise unsupported("a table as an argument")
    return Node(
        "subquery",
        query=session.lowered(message.plan_id),
        form=_SUBQUERY_FORMS[message.subquery_type],
        arguments=session.expressions(message.in_subquery_values) or None,
    )


@EXPRESSIONS.on("direct_shuffle_partition_id", "child")
def _partition_id(session: Session, message: Any) -> Node:
    return session.expression(message.child)

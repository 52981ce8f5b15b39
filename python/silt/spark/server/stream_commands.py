"""DataStreamWriter, StreamingQuery and spark.streams."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import uuid4

from pyspark import TaskContext
from pyspark.serializers import CloudPickleSerializer
from pyspark.sql.connect import proto

from silt import _core
from silt.spark.server.errors import FAILURES, Failure, unsupported
from silt.spark.server.handlers import COMMANDS
from silt.spark.server.objects import to_rows
from silt.spark.server.python_functions import user_code
from silt.spark.server.session import Session
from silt.spark.server.streams import failure_of
from silt.spark.server.tree import Deferred, Held, Node, walk
from silt.streaming import MODES, StreamingQuery, open_query

BatchFunction = Callable[[Node, int], None]

_UNIT_MILLIS = {
    "millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000,
    "week": 604_800_000,
}  # fmt: skip
_SPAN = re.compile(rf"(\d+(?:\.\d+)?)\s*({'|'.join(_UNIT_MILLIS)})s?\s*")
_RULE = "-" * 43


def _interval_millis(text: str) -> int:
    spans = text.lower().removeprefix("interval").strip()
    if _SPAN.sub("", spans):
        raise Failure("INVALID_INTERVAL_FORMAT", f"'{text}' is no interval such as '5 seconds'")
    return round(sum(float(count) * _UNIT_MILLIS[unit] for count, unit in _SPAN.findall(spans)))


def _console(session: Session, options: dict[str, str]) -> BatchFunction:
    def show(rows: Node, batch_id: int) -> None:
        message = proto.Relation()
        shown = message.show_string
        shown.num_rows = int(options.get("numrows", 20))
        shown.truncate = 0 if options.get("truncate", "").lower() == "false" else 20
        shown.input.cached_remote_relation.relation_id = key = session.keep(rows)
        ((text,),) = session.collect(session.relation(message))
        del session.kept[key]
        print(f"{_RULE}\nBatch: {batch_id}\n{_RULE}\n{text}", file=sys.__stdout__, flush=True)

    return show


def _for_each_row(session: Session, command: bytes) -> BatchFunction:
    function = CloudPickleSerializer().loads(command)[0]

    def process(rows: Node, batch_id: int) -> None:
        result = session.run(rows)
        task = TaskContext._getOrCreate()
        task._localProperties = {"streaming.sql.batchId": str(batch_id)}
        with user_code():
            function(0, (row for part in result.batches() for row in to_rows(part, result.schema)))

    return process


def _for_each_batch(session: Session, command: bytes) -> BatchFunction:
    function = session.streams.lent(command)
    if function is None:
        raise unsupported("foreachBatch from a client in another process")

    def process(rows: Node, batch_id: int) -> None:
        key = session.keep(rows)
        try:
            with user_code():
                function(key, batch_id)
        finally:
            session.kept.pop(key, None)

    return process


def _choose_sink(
    session: Session, message: Any, options: dict[str, str]
) -> tuple[str, BatchFunction | None]:
    if message.HasField("foreach_batch"):
        return "callback", _for_each_batch(session, message.foreach_batch.python_function.command)
    if message.HasField("foreach_writer"):
        return "callback", _for_each_row(session, message.foreach_writer.python_function.command)
    default = "delta" if message.table_name else session.conf.require("spark.sql.sources.default")
    form = (message.format or default).lower()
    if form == "console":
        return "callback", _console(session, options)
    if form not in ("delta", "memory", "noop"):
        raise unsupported(f"a stream into {form}: write to Delta, or use foreachBatch")
    return form, None


def _tree_of(session: Session, relation: Node) -> tuple[str, list[_core.Frame]]:
    if any(isinstance(node, Deferred) and node.streaming for node in walk(relation)):
        raise unsupported("this operation on a stream; foreachBatch can apply it to each batch")
    return session._to_run(relation, session.caches.substitutes(relation))


def _identify(query: StreamingQuery, identity: Any) -> None:
    identity.id, identity.run_id = query.id, query.run_id


@COMMANDS.on(
    "write_stream_operation_start",
    "input format options partitioning_column_names clustering_column_names output_mode query_name "
    "processing_time_interval available_now once path table_name foreach_writer foreach_batch",
)
def _start(session: Session, message: Any) -> Any:
    options = {key.lower(): value for key, value in message.options.items()}
    name = message.query_name or options.get("queryname")
    mode = message.output_mode.lower() or "append"
    if mode not in MODES:
        raise Failure("STREAMING_OUTPUT_MODE.INVALID", f"the output mode is one of {MODES}")
    checkpoint = options.get("checkpointlocation")
    if not checkpoint and (parent := session.conf.get("spark.sql.streaming.checkpointLocation")):
        checkpoint = f"{parent}/{name or uuid4()}"
    sink, function = _choose_sink(session, message, options)

    def on_batch(frame: _core.Frame, batch_id: int) -> None:
        assert function is not None
        function(Held(frame), batch_id)

    def after_batch(report: Callable[[str], None], text: str) -> None:
        session.statements_run += 1  # so that cached reads of the sink are checked again
        report(text)

    tree = _tree_of(session, session.relation(message.input))
    query = session.streams.start(
        name,
        lambda report: open_query(
            session.engine,
            tree,
            partial(after_batch, report),
            sink=sink,
            mode=mode,
            trigger="once"
            if message.once
            else "available_now"
            if message.available_now
            else "interval",
            interval_millis=_interval_millis(message.processing_time_interval),
            options=dict(message.options),
            name=name,
            checkpoint=checkpoint,
            path=message.path or None,
            table=message.table_name or None,
            partition_by=message.partitioning_column_names,
            cluster_by=message.clustering_column_names,
            on_batch=on_batch,
        ),
    )
    if sink == "memory" and name:
        session.views.forget(name)
    session.streams.plans[query.run_id] = session.relation(message.input)
    response = proto.ExecutePlanResponse()
    _identify(query, response.write_stream_operation_start_result.query_id)
    response.write_stream_operation_start_result.name = name or ""
    return response


def _raise_failure(query: StreamingQuery | None) -> None:
    if query and (failure := failure_of(query)):
        raise failure from None


def _timeout(message: Any) -> float | None:
    return message.timeout_ms / 1000 if message.HasField("timeout_ms") else None


def _describe_status(query: StreamingQuery, status: Any) -> None:
    status.is_active = query.is_active
    status.is_trigger_active, status.is_data_available = query._native.status()[2:4]
    if failure := failure_of(query):
        status.status_message = f"Terminated with exception: {failure.message}"
    elif not status.is_active:
        status.status_message = "Stopped"
    elif status.is_data_available:
        busy = status.is_trigger_active
        status.status_message = "Processing new data" if busy else "Waiting for next trigger"
    else:
        status.status_message = "Waiting for data to arrive"


@COMMANDS.on(
    "streaming_query_command",
    "query_id status last_progress recent_progress stop process_all_available explain exception "
    "await_termination",
)
def _query_command(session: Session, message: Any) -> Any:
    query = session.streams.queries.get(message.query_id.run_id)
    if query is None:
        raise Failure("INVALID_HANDLE", f"the session has no query {message.query_id.id}")
    response = proto.ExecutePlanResponse()
    result = response.streaming_query_command_result
    _identify(query, result.query_id)
    kind = message.WhichOneof("command")
    if kind == "status":
        _describe_status(query, result.status)
    elif kind in ("last_progress", "recent_progress"):
        reports = list(query._reports.copy())
        latest = reports[-1:] if kind == "last_progress" else reports
        result.recent_progress.recent_progress_json.extend(latest)
    elif kind == "stop":
        query.stop()
    elif kind == "explain":
        result.explain.result = session.explain(session.streams.plans[query.run_id])
    elif kind == "exception":
        if failure := failure_of(query):
            result.exception.exception_message = f"StreamingQueryException: {failure}"
            result.exception.error_class = failure.error_class
    else:
        with suppress(*FAILURES):
            if kind == "process_all_available":
                query.catch_up()
            else:
                result.await_termination.terminated = query.wait(
                    _timeout(message.await_termination)
                )
        _raise_failure(query)
    return response


@COMMANDS.on(
    "streaming_query_manager_command", "active get_query await_any_termination reset_terminated"
)
def _manager_command(session: Session, message: Any) -> Any:
    streams = session.streams
    response = proto.ExecutePlanResponse()
    result = response.streaming_query_manager_command_result
    result.SetInParent()
    kind = message.WhichOneof("command")
    if kind == "await_any_termination":
        ended = streams.await_any(_timeout(message.await_any_termination))
        _raise_failure(ended)
        result.await_any_termination.terminated = ended is not None
    elif kind == "reset_terminated":
        streams.forget_ended()
    else:
        for query in streams.active():
            if kind == "active" or query.id == message.get_query:
                entry = result.active.active_queries.add() if kind == "active" else result.query
                _identify(query, entry.id)
                entry.name = streams.names[query.run_id] or ""
    return response

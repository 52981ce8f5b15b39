"""The service by itself, with messages as they would come off a wire."""

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException
from pyspark.sql.connect import plan as plans
from pyspark.sql.connect import proto

from silt.spark.server.errors import FAILURES
from silt.spark.server.service import Service


def execute(service, session_id, plan):
    request = proto.ExecutePlanRequest(session_id=session_id, plan=plan)
    responses = list(service.ExecutePlan(type(request).FromString(request.SerializeToString())))
    batches = [r.arrow_batch.data for r in responses if r.HasField("arrow_batch")]
    return [row for data in batches for row in pa.ipc.open_stream(data).read_all().to_pylist()]


def test_each_session_has_its_own_views(tmp_path):
    service = Service({"spark.sql.warehouse.dir": str(tmp_path)})
    rows = plans.LocalRelation(pa.table({"a": [1, 2]}))
    view = plans.CreateView(rows, "v", is_global=False, replace=False).command(None)
    execute(service, "one", proto.Plan(command=view))
    read = proto.Plan(root=plans.Read("v").plan(None))
    assert execute(service, "one", read) == [{"a": 1}, {"a": 2}]
    with pytest.raises(FAILURES, match="TABLE_OR_VIEW_NOT_FOUND"):
        execute(service, "two", read)


def test_an_unknown_kind_or_field_is_named(tmp_path):
    service = Service({"spark.sql.warehouse.dir": str(tmp_path)})
    newer = proto.Relation(range=proto.Range.FromString(b"\x10\x01\x18\x01\xf8\x01\x01"))
    jdbc = plans.DataSource("jdbc", predicates=["a > 1"]).plan(None)
    cases = {
        "field number 31 of Range": newer,
        "the field predicates of DataSource": jdbc,
        "the relation ml_relation": proto.Relation(ml_relation=proto.MlRelation()),
    }
    for name, relation in cases.items():
        with pytest.raises(FAILURES, match=name):
            execute(service, "one", proto.Plan(root=relation))


def test_a_format_that_takes_no_path_is_refused_by_name(spark):
    with pytest.raises(PySparkException, match="'jdbc' is not supported"):
        spark.read.jdbc("jdbc:postgresql:shop", "orders")
    with pytest.raises(PySparkException, match="does not write the format 'kafka'"):
        spark.range(1).write.format("kafka").save()

"""Delta Connect's DeltaTable, with the classic one's behaviour.

Connect's passes each result through pandas, which loses the types of nested metrics.
"""

from __future__ import annotations

from typing import Any

from delta import tables as classic
from delta.connect import plan as plans
from delta.connect import tables as connect
from pyspark.sql.types import StructField, StructType

from silt._quoting import quote_name
from silt.spark.client.errors import as_pyspark
from silt.spark.server.delta_tables import give_store_options, is_table, name_or_path, table_name
from silt.spark.server.errors import Failure


def _executed(spark: Any, plan: Any) -> Any:
    served = spark.client.session
    with as_pyspark():
        rows = served.run(served.relation(plan.plan(spark.client))).hold()
    return spark._create_remote_dataframe(served.keep(rows))


class DeltaTable(connect.DeltaTable, classic.DeltaTable):
    def _checked(self) -> DeltaTable:
        with as_pyspark():
            name = table_name(self._to_proto())
            if not is_table(self._spark.client.session, name):
                raise Failure("DELTA_MISSING_DELTA_TABLE", f"{name} is not a Delta table.")
        return self

    @classmethod
    def forPath(cls, sparkSession: Any, path: str, hadoopConf: Any = None) -> DeltaTable:
        if hadoopConf:
            with as_pyspark():
                give_store_options(sparkSession.client.session, path, hadoopConf)
        return cls(sparkSession, path=path)._checked()

    @classmethod
    def forName(cls, sparkSession: Any, tableOrViewName: str) -> DeltaTable:
        with as_pyspark():
            name = name_or_path(tableOrViewName)  # a clone's target comes here too
        return cls(sparkSession, tableOrViewName=name)._checked()

    @classmethod
    def isDeltaTable(cls, sparkSession: Any, identifier: str) -> bool:
        with as_pyspark():
            return is_table(sparkSession.client.session, quote_name("delta", identifier))

    def history(self, limit: int | None = None) -> Any:
        newest = "" if limit is None else f" LIMIT {limit:d}"
        return self._spark.sql(f"DESCRIBE HISTORY {table_name(self._to_proto())}{newest}")

    def vacuum(self, retentionHours: float | None = None) -> Any:
        super().vacuum(retentionHours)
        return self._spark.createDataFrame([], StructType())

    def delete(self, condition: Any = None) -> Any:
        plan = plans.DeleteFromTable(self._plan, self._condition_to_column(condition))
        return _executed(self._spark, plan)

    def update(self, condition: Any = None, set: Any = None) -> Any:
        assignments = self._dict_to_assignments(set, "'set'")
        plan = plans.UpdateTable(self._plan, self._condition_to_column(condition), assignments)
        return _executed(self._spark, plan)

    def restoreToVersion(self, version: int) -> Any:
        self._verify_type_int(version, "version")
        return _executed(self._spark, plans.RestoreTable(self._to_proto(), version=version))

    def restoreToTimestamp(self, timestamp: str) -> Any:
        self._verify_type_str(timestamp, "timestamp")
        return _executed(self._spark, plans.RestoreTable(self._to_proto(), timestamp=timestamp))


class DeltaMergeBuilder(connect.DeltaMergeBuilder, classic.DeltaMergeBuilder):
    def execute(self) -> Any:
        plan = plans.MergeIntoTable(
            self._target,
            self._source,
            self._condition,
            self._matchedActions,
            self._notMatchedActions,
            self._notMatchedBySourceActions,
            self._with_schema_evolution,
        )
        return _executed(self._spark, plan)


class DeltaOptimizeBuilder(connect.DeltaOptimizeBuilder, classic.DeltaOptimizeBuilder):
    def executeCompaction(self) -> Any:
        return self.executeZOrderBy([])

    def executeZOrderBy(self, *cols: Any) -> Any:
        names = cols[0] if len(cols) == 1 and isinstance(cols[0], (list, tuple)) else cols
        plan = plans.OptimizeTable(self._table._to_proto(), self._partitionFilters, names)
        return _executed(self._spark, plan)


class DeltaTableBuilder(connect.DeltaTableBuilder, classic.DeltaTableBuilder):
    def addColumns(self, cols: StructType | list[StructField]) -> DeltaTableBuilder:
        """Connect's drops what the fields' metadata says."""
        for field in StructType(list(cols)):
            self.addColumn(
                field.name,
                field.dataType,
                field.nullable,
                generatedAlwaysAs=field.metadata.get("delta.generationExpression"),
                comment=field.metadata.get("comment"),
            )
        return self


def install() -> None:
    """Delta's classic and Connect modules both look these names up when they make an object."""
    for kind in (DeltaTable, DeltaMergeBuilder, DeltaOptimizeBuilder, DeltaTableBuilder):
        setattr(connect, kind.__name__, kind)

"""Delta Lake tables through Spark SQL. docs/python.md is the manual."""

from silt._core import VERSION as __version__
from silt.errors import (
    AlreadyExistsError,
    AnalysisError,
    CancelledError,
    CommitFailedError,
    ConstraintError,
    DataError,
    Error,
    FunctionError,
    ParseError,
    ResourceError,
    SchemaMismatchError,
    StatementWarning,
    StorageError,
    TableNotFoundError,
    UnsupportedError,
)

# The rest is imported on first use, so that `import silt` needs neither `typing` nor `json`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from silt.commit import CommitProperties, Transaction
    from silt.files import read, write, write_deltalake
    from silt.result import Result
    from silt.schema import Field, Schema
    from silt.session import Session, connect, default_session, sql
    from silt.streaming import StreamingQuery, stream
    from silt.table import DeltaTable, convert_to_deltalake
else:
    _HOMES = {
        "commit": ("CommitProperties", "Transaction"),
        "files": ("read", "write", "write_deltalake"),
        "result": ("Result",),
        "schema": ("Field", "Schema"),
        "session": ("Session", "connect", "default_session", "sql"),
        "streaming": ("StreamingQuery", "stream"),
        "table": ("DeltaTable", "convert_to_deltalake"),
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(__import__(f"silt.{home}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module 'silt' has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "AlreadyExistsError", "AnalysisError", "CancelledError", "CommitFailedError",
    "CommitProperties", "ConstraintError", "DataError", "DeltaTable", "Error", "Field",
    "FunctionError", "ParseError", "ResourceError", "Result", "Schema", "SchemaMismatchError",
    "Session", "StatementWarning", "StorageError", "StreamingQuery",
    "TableNotFoundError", "Transaction",
    "UnsupportedError", "__version__", "connect", "convert_to_deltalake", "default_session",
    "read", "sql", "stream", "write", "write_deltalake",
]  # fmt: skip

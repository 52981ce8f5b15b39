"""The codec of a file that a statement rewrites."""

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

CODEC = "SET spark.sql.parquet.compression.codec = {};"


@pytest.mark.parametrize(("setting", "codec"), [("", "ZSTD"), (CODEC.format("snappy"), "SNAPPY")])
def test_zstd_is_kept_unless_a_codec_is_set(silt, setting, codec):
    table = f"delta.`{silt.folder / 't'}`"
    silt.sql(CODEC.format("zstd") + f"CREATE TABLE {table} AS SELECT id, id AS n FROM range(9)")
    silt.sql(setting + f"UPDATE {table} SET n = 0 WHERE id = 8")
    (file,) = DeltaTable(silt.folder / "t").file_uris()
    group = pq.read_metadata(file).row_group(0)
    assert [group.column(i).compression for i in range(2)] == [codec, codec]
    assert pq.read_table(file)["n"].to_pylist() == [*range(8), 0]

"""INSERT OVERWRITE DIRECTORY."""

import gzip

import pyarrow.parquet as pq
import pytest


def export(form, query, options=""):
    return f"INSERT OVERWRITE DIRECTORY 'out' USING {form} {options} {query}"


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_an_overwrite_that_fails_leaves_the_old_files(silt, tmp_path, form):
    silt.sql(export(form, "SELECT 1 AS a"))
    before = files(tmp_path / "out")
    failing = "SELECT 1 / (id - 90000) AS a FROM range(100000)"
    silt.fails(export(form, failing, "OPTIONS (maxRecordsPerFile 9000)"), "DIVIDE_BY_ZERO")
    assert files(tmp_path / "out") == before


def test_a_query_may_overwrite_the_folder_that_it_reads(silt):
    silt.sql(export("json", "SELECT id FROM range(3)"))
    silt.sql(export("json", "SELECT id + 10 AS id FROM json.`out`"))
    assert silt.sql("SELECT sum(id) AS s, count(*) AS n FROM json.`out`") == [{"s": 33, "n": 3}]


def test_pieces_of_text_join_into_one_encoded_and_compressed_file(silt, tmp_path):
    options = "OPTIONS (header true, encoding 'UTF-16', compression 'gzip')"
    silt.sql(export("csv", "SELECT 'é' || id AS v FROM range(50000)", options))
    [file] = (tmp_path / "out").glob("*.csv.gz")
    lines = gzip.decompress(file.read_bytes()).decode("utf-16").splitlines()
    assert lines == ["v", *(f"é{i}" for i in range(50000))]


def test_a_character_that_the_encoding_lacks_is_an_error(silt, tmp_path):
    options = "OPTIONS (encoding 'ISO-8859-1')"
    assert "€" in silt.fails(export("csv", "SELECT '€'", options), "MALFORMED_CHARACTER_CODING")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("limit", ["64MB", "1GB"])
def test_partitions_keep_the_order_of_their_rows(silt, tmp_path, form, limit):
    """With little memory all rows are sorted, and with more only those of some partitions."""
    create = f"CREATE TABLE t USING {form} PARTITIONED BY (p) LOCATION 'out'"
    rows = "SELECT id, id DIV 25000 * 5 + id % 5 AS p FROM range(100000) ORDER BY id DESC"
    setting = "SET spark.sql.files.maxRecordsPerFile = 3000"
    silt.output(f"{setting}; {create} AS {rows}", "--memory-limit", limit)
    for p in range(20):
        parts = [
            pq.read_table(file)["id"].to_pylist()
            if form == "parquet"
            else list(map(int, file.read_text().split()))
            for file in sorted((tmp_path / f"out/p={p}").iterdir())
        ]
        ids = list(reversed(range(p // 5 * 25000 + p % 5, (p // 5 + 1) * 25000, 5)))
        assert parts == [ids[:3000], ids[3000:]]

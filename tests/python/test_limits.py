"""Input past docs/limits.md is refused, under caps on CPU time, address space and stack."""

import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_excel import select_parts

from tests.conftest import PROGRAM, TIMEOUT_SECONDS
from tests.stores.mock import MockS3
from tests.stores.scenarios import Place

CPU_SECONDS, ADDRESS_BYTES, USUAL_STACK_BYTES, SMALL_STACK_BYTES = 10, 3 << 30, 8 << 20, 256 << 10
# The sanitizers reserve terabytes of addresses, and their frames are several times as large.
IS_SANITIZED = b"san_init" in PROGRAM.read_bytes()
pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers do not run under these caps")


def run_capped(silt, sql, *options, stack_bytes=USUAL_STACK_BYTES):
    caps = f"--cpu={CPU_SECONDS}", f"--as={ADDRESS_BYTES}", f"--stack={stack_bytes}"
    return subprocess.run(
        [
            "prlimit",
            *caps,
            PROGRAM,
            "sql",
            "--threads",
            "1",
            "--warehouse",
            "wh",
            *options,
            "-f",
            "-",
        ],
        input=sql,
        cwd=silt.folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def assert_refused(done, error_class="LIMIT_EXCEEDED"):
    assert done.returncode == 1 and f"[{error_class}" in done.stderr, done.stderr[:300]


def nest(before, inside, after, depth):
    return before * depth + inside + after * depth


def chain(step, depth):
    steps = "".join(f", w{i + 1} AS ({step.replace('#', f'w{i}')})" for i in range(depth))
    return f"WITH w0 AS (SELECT id FROM range(3)){steps} SELECT * FROM w{depth}"


def value(before, after, inside="id"):
    return lambda depth: f"SELECT {nest(before, inside, after, depth)} AS v FROM range(3)"


def text(call, before, inside, after):
    return lambda depth: "SELECT " + call.replace("#", nest(before, inside, after, depth)) + " AS v"


def typed(depth):
    rows = value("named_struct('a', ", ")")(depth)
    return f"CREATE OR REPLACE TABLE t AS {rows}; UPDATE t SET v = v; SELECT * FROM t ORDER BY v"


# A depth that works, and the SQL for any depth.
NESTINGS = {
    "parentheses": (900, value("(", ")")),
    "calls": (900, value("abs(", ")")),
    "sums": (900, value("", " + id")),
    "cases": (900, value("CASE WHEN id > 0 THEN ", " END")),
    "subqueries": (300, value("(SELECT ", ")", "1")),
    "derived tables": (300, lambda n: nest("SELECT id FROM (", "SELECT 1 AS id", " LIMIT 5)", n)),
    "WITH queries": (900, lambda n: chain("SELECT max(id) AS id FROM # GROUP BY id", n)),
    "joins": (300, lambda n: chain("SELECT id FROM # FULL JOIN range(3) USING (id)", n)),
    "EXCEPT": (900, lambda n: "SELECT 1" + " EXCEPT SELECT 2" * n),
    "structs": (95, typed),
    "type text": (95, text("from_json('[]', '#')", "ARRAY<", "INT", ">")),
    "variant": (490, text("to_json(parse_json('#'))", "[", "1", "]")),
    "xpath": (95, text("xpath_int('<a/>', '#')", "(", "1", ")")),
    "xpath's XML": (490, text("xpath_string('#', '//a')", "<a>", "1", "</a>")),
    "regular expression": (240, text("'a' RLIKE '#'", "(", "a", ")")),
}


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting(silt, shape):
    depth, sql = NESTINGS[shape]
    done = run_capped(silt, sql(depth))
    assert done.returncode == 0, done.stderr[:300]
    assert_refused(run_capped(silt, sql(20_000)), "")


@pytest.mark.parametrize("shape", NESTINGS)
def test_a_small_stack_is_never_overrun(silt, shape):
    deepest, sql = NESTINGS[shape]
    assert run_capped(silt, sql(8), stack_bytes=SMALL_STACK_BYTES).returncode == 0
    for depth in 15, 30, 60, deepest // 4, deepest // 2, deepest:
        done = run_capped(silt, sql(depth), stack_bytes=SMALL_STACK_BYTES)
        if done.returncode:
            assert_refused(done)


@pytest.mark.parametrize("stack_bytes", [SMALL_STACK_BYTES, USUAL_STACK_BYTES])
@pytest.mark.parametrize("depth", [95, 195, 495, 1_000_000])
@pytest.mark.parametrize(
    "kind, before, after", [("json", '{"a":', "}"), ("json", "[", "]"), ("xml", "<a>", "</a>")]
)
def test_nesting_in_files(silt, kind, before, after, depth, stack_bytes):
    (silt.folder / f"f.{kind}").write_text(nest(before, "1", after, depth))
    sql = f"SELECT * FROM read_files('f.{kind}', mode => 'FAILFAST')"
    done = run_capped(silt, sql, stack_bytes=stack_bytes)
    if done.returncode or depth > 100:
        assert_refused(done, "")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT repeat('a', 50) || '!' RLIKE '^(a+)+$'",
        "SELECT repeat('a', 50 + id) || '!' RLIKE '^(a|aa)+$' FROM range(9)",
        "SELECT repeat('ab', 20000000) RLIKE '^((a)|(b))*[cd]'",
        "SELECT * FROM read_files('" + "{a,b}" * 60 + "')",
        "SELECT * FROM read_files('" + nest("{", "a", "}", 200_000) + "')",
        "SELECT 1 FROM range(1) GROUP BY CUBE (" + ", ".join(f"id + {i}" for i in range(60)) + ")",
        "SELECT " + "1, " * 100_000 + "1",
        "SELECT array(" + ", ".join(["array(" + "id, " * 1000 + "id)"] * 1000) + ") FROM range(1)",
        "SELECT repeat('a', 1073741825 + id) FROM range(1)",
        "SELECT xpath_int('<a/>', '" + "1 + " * 1000 + "1')",
    ],
    ids=lambda sql: sql[7:50],
)
def test_work_that_explodes(silt, sql):
    assert_refused(run_capped(silt, sql))


@pytest.mark.parametrize(
    "sql, words",
    [
        ("SELECT histogram_numeric(id, 1000001) FROM range(3)", "histogram_numeric"),
        ("SELECT count_min_sketch(id, 0.00000001D, 0.9D, 1) FROM range(3)", "count_min_sketch"),
        (f"CREATE TABLE {'t' * 129} (id INT)", "up to 128"),
        (
            "SELECT 1 FROM range(1) GROUP BY ROLLUP ("
            + ", ".join(f"id + {i}" for i in range(65))
            + ")",
            "[GROUPING_SIZE_LIMIT_EXCEEDED",
        ),
        (
            "WITH RECURSIVE r AS (FROM range(50000) UNION ALL FROM r) SELECT max(id) FROM r",
            "[RECURSION_ROW_LIMIT_EXCEEDED",
        ),
    ],
    ids=["bins", "counts", "name", "keys", "recursion"],
)
def test_an_argument_past_its_limit(silt, sql, words):
    done = run_capped(silt, sql)
    assert done.returncode == 1 and words in done.stderr, done.stderr[:300]


def test_too_many_threads(silt):
    done = run_capped(silt, "SELECT 1", "--threads", "1025")
    assert done.returncode > 0 and "1024" in done.stderr, done.stderr


def test_a_list_in_braces_may_be_longer_than_a_name(silt):
    days = [f"2026-01-{day:02}" for day in range(1, 32)]
    for day in days:
        (silt.folder / f"{day}.csv").write_text("id\n1\n")
    sql = f"SELECT count(*) AS n FROM read_files('{{{','.join(days[1:])}}}.csv')"
    assert silt.sql(sql) == [{"n": 30}]


@pytest.mark.parametrize(
    "name, start, memory, error_class",
    [
        ("f.csv.zst", b"a\n", "2GB", "LIMIT_EXCEEDED"),
        ("f.xml.zst", b"<a><r>", "64MB", "LIMIT_EXCEEDED"),
        ("f.json.gz", b'{"a": "', "64MB", "OUT_OF_MEMORY"),
        ("f.json.zst", b'{"a": "', "1GB", "LIMIT_EXCEEDED"),
        ("f.xml.zst", b"<a><r b='", "1GB", "LIMIT_EXCEEDED"),
    ],
)
def test_a_record_of_gigabytes_in_a_small_file(silt, name, start, memory, error_class):
    codec = "gzip" if name.endswith("gz") else "zstd"
    frames = [pa.compress(part, codec, asbytes=True) for part in (start, b"x" * (4 << 20))]
    (silt.folder / name).write_bytes(frames[0] + frames[1] * 2000)
    done = run_capped(silt, f"SELECT * FROM read_files('{name}')", "--memory-limit", memory)
    assert_refused(done, error_class)


def zstd_run(size, window_bits=17):
    """A frame of that many zero bytes, in blocks of 128 KB that take four bytes each."""
    block = 128 << 10
    headers = [(block << 3 | 2).to_bytes(3, "little")] * (size // block) + [b"\x03\0\0"]
    return b"\x28\xb5\x2f\xfd\0" + bytes([window_bits - 10 << 3]) + b"\0".join(headers) + b"\0"


def test_the_window_of_a_zstd_frame(silt):
    sql = "SELECT length(value) AS n FROM text.`f.zst`"
    (silt.folder / "f.zst").write_bytes(zstd_run(1 << 20, window_bits=27))
    assert run_capped(silt, sql).stdout.split() == ["n", str(1 << 20)]
    (silt.folder / "f.zst").write_bytes(zstd_run(1 << 20, window_bits=28))
    assert_refused(run_capped(silt, sql), "MALFORMED_FILE")


def test_zstd_text_that_grows_to_gigabytes(silt):
    lines = pa.compress((b"x" * 65535 + b"\n") * 256, "zstd", asbytes=True)
    (silt.folder / "f.zst").write_bytes(lines * 256)
    done = run_capped(silt, "SELECT count(*) FROM text.`f.zst`", "--memory-limit", "64MB")
    assert_refused(done)


def test_a_value_of_a_gigabyte_in_a_plain_file(silt):
    with open(silt.folder / "f", "wb") as sparse:
        sparse.truncate((1 << 30) + 1)
    assert_refused(run_capped(silt, "SELECT length(content) FROM binaryFile.`f`"))
    assert_refused(
        run_capped(
            silt, "SELECT * FROM read_files('f', format => 'text', schema => 'value STRING')"
        )
    )


def thrift(kind, number):
    """The next field of a struct, an integer."""
    number, out = number * 2, [0x10 | kind]
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def forge(silt, change):
    """Writes a file of one zstd page, with the bytes that `change` makes of them and its sizes."""
    path = silt.folder / "f.parquet"
    rows = pa.table({"a": range(20_000)})
    pq.write_table(rows, path, compression="zstd", use_dictionary=False)
    path.write_bytes(change(path.read_bytes(), pq.read_metadata(path).row_group(0).column(0)))
    return "SELECT sum(a) FROM parquet.`f.parquet`"


def replace_in_footer(data, old, new):
    size = int.from_bytes(data[-8:-4], "little")
    footer = data[-8 - size : -8].replace(old, new)
    assert old in data[-8 - size : -8]
    return data[: -8 - size] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


I32, I64 = 5, 6


def test_a_parquet_page_far_larger_than_its_file(silt):
    def inflate(data, chunk):
        size = 1 << 29
        body = zstd_run(size)
        fields = [thrift(I32, number) for number in (0, size, len(body), 20_000, 0, 3, 3)]
        page = b"".join([*fields[:3], b"\x2c", *fields[3:], b"\0\0", body])
        assert len(page) <= chunk.total_compressed_size
        data = data[:4] + page + data[4 + len(page) :]
        stated = chunk.total_uncompressed_size
        return replace_in_footer(data, thrift(I64, stated), thrift(I64, size))

    assert_refused(run_capped(silt, forge(silt, inflate), "--memory-limit", "64MB"))


def test_a_parquet_page_header_that_claims_gigabytes(silt):
    def lengthen(data, chunk):
        return data[:4] + b"\x98\xff\xff\xff\xff\x07" + data[10:]

    done = run_capped(silt, forge(silt, lengthen), "--memory-limit", "64MB")
    assert_refused(done, "FAILED_READ_FILE")


def test_a_row_group_of_too_many_rows(silt):
    def multiply(data, chunk):
        return replace_in_footer(data, thrift(I64, 20_000), thrift(I64, 1 << 32))

    assert_refused(run_capped(silt, forge(silt, multiply)))


def test_silt_reads_the_most_compressible_page_that_it_writes(silt):
    size = 270_000_000
    sql = f"""SET spark.sql.parquet.compression.codec = zstd;
        CREATE TABLE t AS SELECT repeat('a', {size}) AS a; SELECT octet_length(a) AS n FROM t"""
    assert silt.sql(sql)[-1] == {"n": size}
    (path,) = silt.folder.glob("wh/t/*.zstd.parquet")
    assert pq.read_table(path)["a"].nbytes > size


@pytest.mark.parametrize(
    "reply, error_class",
    [
        ((200, "<a>", {"Content-Length": 1 << 40}), "LIMIT_EXCEEDED"),
        ((200, "<a>" * 1_000_000), "IO_ERROR"),
        ((200, "", {f"x-{i}": "x" * 1000 for i in range(2000)}), "IO_ERROR"),
    ],
    ids=["long", "deep", "headers"],
)
def test_a_listing_from_a_broken_server(silt, sandbox, reply, error_class):
    with MockS3() as server:
        place = Place(server, silt, sandbox)
        server.answer = lambda request: reply if "list-type" in request.query else (404, "")
        sql = f"SET silt.store.attempts = 1; SELECT * FROM {place.table}"
        assert_refused(run_capped(silt, sql), error_class)


def test_entities_that_expand(silt):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    text = f'<!DOCTYPE a [<!ENTITY e0 "text">{entities}]><a><r><v>&e12;</v></r></a>'
    (silt.folder / "f.xml").write_text(text)
    assert_refused(run_capped(silt, "SELECT * FROM read_files('f.xml', rowTag => 'r')"))


@pytest.mark.parametrize(
    "part, count",
    [("<a>", 100_000), (" ", 65 << 20), ('<row><c r="XFD"><v>1</v></c></row>', 100_000)],
    ids=["deep", "long", "blank"],
)
def test_a_workbook(silt, part, count):
    sql = select_parts(silt, part * count)
    assert_refused(run_capped(silt, sql, stack_bytes=SMALL_STACK_BYTES))


@pytest.mark.parametrize("kind, field", [("csv", "c#,"), ("json", '{"c#":1}\n'), ("xml", "<c#/>")])
def test_too_many_columns(silt, kind, field):
    fields = "".join(field.replace("#", str(i)) for i in range(100_001))
    (silt.folder / f"f.{kind}").write_text(f"<a><r>{fields}</r></a>" if kind == "xml" else fields)
    assert_refused(run_capped(silt, f"SELECT * FROM read_files('f.{kind}')"))

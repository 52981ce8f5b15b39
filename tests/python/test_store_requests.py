"""Remote stores against a mock of S3: the scenarios, and what is asked of the server."""

import io
import random
import re
import signal
import ssl
import subprocess
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conftest import PROGRAM
from tests.stores.mock import Mock, MockS3, aws_signer, element, refuse
from tests.stores.proxy import Fault
from tests.stores.scenarios import Scenarios, on_first, values

LARGE = "SELECT xxhash64(id) AS h FROM range(2200000)"
NO_RETENTION = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"


@pytest.fixture
def server():
    with MockS3() as started:
        yield started


def answer_first(server, is_wanted, reply, times=1):
    """Gives `reply` to that many requests, and leaves the others to the server."""
    usual, left = server.answer, [reply] * times
    server.answer = lambda request: left.pop() if left and is_wanted(request) else usual(request)


class TestMock(Scenarios):
    def test_a_server_that_ignores_the_condition_is_only_read(self, silt, place, server):
        silt.sql(f"CREATE TABLE {place.table} AS SELECT 1 AS n")
        before = set(server.objects)
        server.ignores_conditions = True
        silt.fails(f"INSERT INTO {place.table} VALUES (2)", "STORE_IGNORES_CONDITION")
        silt.fails("CREATE DATABASE d", "STORE_IGNORES_CONDITION")
        assert set(server.objects) == before
        assert values(silt, f"SELECT n FROM {place.table}") == [1]

    def test_a_new_table_does_not_see_the_scratch_file_of_its_claim(self, silt, place, server):
        silt.sql("CREATE DATABASE d")
        slow_down = refuse(503, "SlowDown")
        answer_first(server, lambda r: r.method in ("DELETE", "POST"), slow_down, times=2)
        silt.sql("CREATE TABLE d.t USING parquet AS SELECT 1 AS n")
        assert values(silt, "SELECT n FROM d.t") == [1]

    @pytest.mark.parametrize("kind", ["FULL", "LITE"])
    def test_vacuum_costs_no_request_for_each_file(self, silt, place, server, kind):
        silt.sql(f"""CREATE TABLE {place.table} PARTITIONED BY (p)
            AS SELECT id, id AS p FROM range(100); DELETE FROM {place.table} WHERE p > 0""")
        server.requests.clear()
        silt.sql(f"{NO_RETENTION} VACUUM {place.table} {kind} RETAIN 0 HOURS")
        assert sum(key.endswith(".parquet") for key in server.objects) == 1
        assert len(server.requests) < 50

    def test_a_point_query_fetches_little(self, silt, place, server):
        silt.sql(f"""SET silt.parquet.pageRows = 20000;
            CREATE TABLE {place.table} AS SELECT id, xxhash64(id) AS h FROM range(1000000)""")
        server.requests.clear()
        query = f"SELECT h = xxhash64(id) FROM {place.table} WHERE id = 654321"
        assert values(silt, query) == [True]
        ranges = [r.headers["range"][6:].split("-") for r in server.requests if "part-" in r.path]
        assert len(ranges) <= 5
        assert sum(int(last) - int(first) for first, last in ranges) < 1_500_000

    def test_long_strings_that_are_not_read_cost_little(self, silt, place, server):
        texts = pa.array(random.Random(n).randbytes(100).hex() for n in range(3000))
        file = io.BytesIO()
        pq.write_table(pa.table({"n": range(3000)} | dict.fromkeys("abcde", texts)), file)
        place.put("t/part-0.parquet", file.getvalue())
        silt.sql(f"CONVERT TO DELTA parquet.`{place.url}/t`")
        server.requests.clear()
        assert values(silt, f"SELECT max(n % 7) FROM {place.table}") == [6]
        ranges = [r.headers["range"][6:].split("-") for r in server.requests if "part-" in r.path]
        assert sum(int(last) - int(first) for first, last in ranges) < 400_000

    def test_small_files_are_fetched_once(self, silt, place, server):
        for n in range(40):
            place.put(f"in/{n}.csv", f"n,name\n{n},x\n".encode())
        assert values(silt, f"SELECT sum(n) FROM read_files('{place.url}/in')") == [780]
        assert sum(request.path.endswith(".csv") for request in server.requests) == 40

    def test_a_large_text_is_read_in_splits(self, silt, place):
        place.put(
            "a.json", b"".join(b'{"n": %d, "s": "%s"}\n' % (n, b"x" * 900) for n in range(20000))
        )
        assert values(silt, f"SELECT sum(n) FROM json.`{place.url}/a.json`") == [199990000]

    def test_a_bucket_can_be_a_table_or_a_warehouse(self, silt, place, server):
        table = "delta.`s3://bucket/`"
        silt.sql(f"CREATE TABLE {table} AS SELECT 1 AS n; UPDATE {table} SET n = 2")
        silt.sql(f"{NO_RETENTION} VACUUM {table} RETAIN 0 HOURS")
        assert sum(key.endswith(".parquet") for key in server.objects) == 1
        silt.warehouse = "s3://bucket"
        assert values(silt, f"CREATE TABLE t AS SELECT * FROM {table}; SELECT n FROM t") == [2]

    def test_connections_are_used_again(self, silt, proxied, proxy):
        silt.sql(
            f"CREATE TABLE {proxied.table} (n INT);"
            + f"INSERT INTO {proxied.table} VALUES (1);" * 20
        )
        assert proxy.connections * 5 < len(proxy.requests)

    def test_a_session_sees_a_table_that_was_made_anew(self, silt, place):
        script = "CREATE TABLE t AS SELECT {} AS n; SELECT n FROM t; DROP TABLE t;"
        assert values(silt, script.format(1) + script.format(2)) == [1, 2]

    def test_a_file_that_is_replaced_midway_is_an_error(self, silt, place, server):
        place.put("a.csv", b"1\n" * 1_000_000)
        usual = server.answer

        def replace_each_time(request):
            place.put("a.csv", b"1\n" * 1_000_000)
            return usual(request)

        server.answer = replace_each_time
        assert "was replaced" in silt.fails(f"SELECT count(*) FROM csv.`{place.url}/a.csv`", "IO_")

    def test_a_failed_upload_is_aborted(self, silt, place, server):
        silt.sql(f"CREATE TABLE {place.table} (h BIGINT)")
        before = set(server.objects)
        answer_first(
            server, lambda r: r.query.get("partNumber") == "2", refuse(403, "AccessDenied")
        )
        done = silt.run(f"INSERT INTO {place.table} {LARGE}", "--threads", "1")
        assert "[ACCESS_DENIED" in done.stderr
        assert (server.uploads, set(server.objects)) == ({}, before)

    def test_a_failed_small_upload_fails_the_statement(self, silt, place, server):
        silt.sql(f"CREATE TABLE {place.table} (id BIGINT, p BIGINT) PARTITIONED BY (p)")
        before = set(server.objects)
        answer_first(server, lambda r: "p=3/part" in r.path, refuse(403, "AccessDenied"))
        silt.fails(f"INSERT INTO {place.table} SELECT id, id FROM range(5)", "ACCESS_DENIED")
        assert set(server.objects) == before

    def test_an_upload_is_completed_despite_errors(self, silt, proxied, proxy, server):
        error_in_success = (200, "\n  " + element("Error", Code="InternalError"))
        answer_first(server, lambda r: r.body.startswith(b"<Complete"), error_in_success)
        proxy.choose_fault = on_first(re.compile("POST .*uploadId"), None, Fault.LOST_REPLY)
        silt.output(LARGE, "-o", f"{proxied.url}/a.parquet")
        assert values(silt, f"SELECT count(h) FROM parquet.`{proxied.url}/a.parquet`") == [2200000]

    def test_a_completion_that_says_nothing_is_no_success(self, silt, place, server):
        answer_first(server, lambda r: r.method == "POST" and "uploadId" in r.query, (200, " \n"))
        silt.sql(f"CREATE TABLE {place.table} AS {LARGE}")
        assert values(silt, f"SELECT count(h + 0) FROM {place.table}") == [2200000]

    @pytest.mark.parametrize(("entries", "listings"), [(0, 1), (300, 2)])
    def test_a_short_log_is_listed_at_once(self, silt, place, server, entries, listings):
        silt.sql(f"""CREATE TABLE {place.table} (n INT)
            TBLPROPERTIES (delta.checkpointInterval = 1); INSERT INTO {place.table} VALUES (1)""")
        for n in range(entries):
            place.put(f"t/_delta_log/.{n}.crc", b"")
        server.requests.clear()
        assert values(silt, f"SELECT n FROM {place.table}") == [1]
        assert sum("list-type" in request.query for request in server.requests) == listings

    def test_the_region_is_learnt_and_no_redirect_is_followed(self, silt, place, server):
        server.region = "eu-north-1"
        silt.sql(f"CREATE TABLE {place.table} AS SELECT 1 AS n")
        with Mock(lambda request: (200, "")) as other:
            server.answer = lambda request: (307, "", {"Location": other.url})
            assert "HTTP 307" in silt.fails(f"SELECT * FROM {place.table}", "IO_ERROR")
        assert not other.requests

    def test_an_interrupt_ends_a_wait(self, proxied, proxy):
        is_waiting = threading.Event()
        proxy.choose_fault = lambda request: is_waiting.set() or Fault.SILENCE
        command = [PROGRAM, "sql", f"SELECT * FROM {proxied.table}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert is_waiting.wait(20)
            process.send_signal(signal.SIGINT)
            assert "CANCELLED" in process.communicate(timeout=20)[1]

    @pytest.mark.parametrize(
        ("reply", "error"),
        [
            (refuse(404, "NoSuchBucket"), "PATH_NOT_FOUND.*NoSuchBucket"),
            (refuse(403, "AccessDenied", "Not yours"), "ACCESS_DENIED.*Not yours"),
            (refuse(503, "SlowDown"), "IO_ERROR.*503 SlowDown"),
            ((200, "<html>A portal</html>"), "IO_ERROR.*not what the protocol says"),
            ((200, "<a>" * 100), "IO_ERROR.*not what the protocol says"),
        ],
    )
    def test_a_refusal_is_named(self, silt, place, server, reply, error):
        server.answer = lambda request: reply
        done = silt.run(f"SET silt.store.attempts = 2; SELECT * FROM {place.table}")
        assert re.search(error, done.stderr)

    def test_vacuum_knows_a_file_by_another_scheme(self, silt, place, server):
        silt.sql(f"CREATE TABLE {place.table} AS SELECT 1 AS n")
        first = f"{place.key}/t/_delta_log/{0:020}.json"
        absolute = f'"path":"{place.url.replace("s3:", "s3a:")}/t/'.encode()
        server.put(first, server.objects[first].replace(b'"path":"', absolute))
        silt.sql(f"{NO_RETENTION} VACUUM {place.table} RETAIN 0 HOURS")
        assert values(silt, f"SELECT n FROM {place.table}") == [1]


def test_certificates_are_verified(silt, sandbox, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
         "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True, capture_output=True,
    )  # fmt: skip
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    create = "CREATE TABLE delta.`s3://bucket/t` AS SELECT 1 AS n"
    with MockS3(tls) as s3:
        sandbox.set(**s3.variables(s3.port) | {"AWS_ENDPOINT_URL": s3.url})
        assert "certificate" in silt.fails(create, "IO_ERROR")
        assert not s3.requests
        sandbox.set(AWS_CA_BUNDLE=certificate)
        assert values(silt, f"{create}; SELECT n FROM delta.`s3://bucket/t`") == [1]


def test_a_bucket_can_be_named_in_the_host(silt, sandbox):
    with Mock(lambda request: refuse(404, "NoSuchBucket")) as s3:
        # libcurl takes every name below localhost for loopback.
        sandbox.set(AWS_ENDPOINT_URL=f"http://localhost:{s3.port}", no_proxy="localhost")
        sandbox.set(AWS_ACCESS_KEY_ID="key", AWS_SECRET_ACCESS_KEY="secret")
        query = "SET fs.s3a.path.style.access = false; SELECT * FROM delta.`s3://lake/t`"
        silt.fails(query, "PATH_NOT_FOUND")
    first = s3.requests[0]
    assert first.headers["host"] == f"lake.localhost:{s3.port}"
    assert "lake" not in first.path
    assert aws_signer(first, {"key": "secret"})[0] == "key"

"""Kafka as a batch, as a stream and through `silt stream`, on one real broker."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import confluent_kafka
import pytest

from tests.conftest import PROGRAM
from tests.kafka.broker import LOGIN, MECHANISMS, PASSWORD, STORE_PASSWORD, USER, Broker
from tests.stores.servers import free_port
from tests.streams import kills

quick = pytest.mark.quick
ORDER = "topic, partition, offset"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as started:
        yield started


def source(broker, topic, listener="PLAINTEXT", **options):
    """In an option's name, two underscores stand for a dot."""
    given = {"kafka.bootstrap.servers": broker.address(listener)}
    given |= {"subscribe": topic} if topic else {}
    return given | {name.replace("__", "."): value for name, value in options.items()}


def arguments(options):
    return ", ".join(f"`{name}` => r'{value}'" for name, value in options.items())


def select(options, items="CAST(value AS STRING)"):
    return f"SELECT {items} AS v FROM read_kafka({arguments(options)}) ORDER BY {ORDER}"


def read(silt, options, items="CAST(value AS STRING)"):
    done = silt.run(select(options, items), "--format", "jsonl")
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line)["v"] for line in done.stdout.splitlines()]


def events(*ids):
    return [json.dumps({"id": n}) for n in ids]


def command(silt, broker, topic, *flags):
    url = f"kafka://{broker.address()}/{topic}"
    return [PROGRAM, "stream", url, "t", "--warehouse", silt.warehouse, *flags]


def follow(silt, broker, topic, *flags, fails=None):
    line = command(silt, broker, topic, "--once", *flags)
    done = subprocess.run(line, cwd=silt.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == bool(fails), done.stderr
    assert f"[{fails}" in done.stderr or not fails
    return done


def ids(silt):
    return [row["id"] for row in silt.sql("SELECT id FROM t ORDER BY id")]


def await_ids(silt, expected):
    deadline = time.monotonic() + 60
    while silt.run("DESCRIBE t").returncode or ids(silt) != expected:
        assert time.monotonic() < deadline, ids(silt)
        time.sleep(0.1)


def write_transactions(broker, topic):
    """Offsets 0, 1 and 5 are committed, 3 is aborted, and the rest are markers."""
    producer = confluent_kafka.Producer(broker.client_settings() | {"transactional.id": topic})
    producer.init_transactions()
    for values, commits in [(events(1, 2), True), (events(-1), False), (events(3), True)]:
        producer.begin_transaction()
        for value in values:
            producer.produce(topic, value, partition=0)
        producer.flush()
        (producer.commit_transaction if commits else producer.abort_transaction)()


# ---- Batches ----


@quick
def test_columns(silt, broker):
    topic = broker.create(2)
    broker.send(
        topic, [b"\xff" * 20], 1, key=b"k", timestamp=1500, headers=[("h", b"1"), ("h", None)]
    )
    broker.send(topic, [None, b""], timestamp=1)
    row = (
        "array(hex(key), hex(value), topic, string(partition), string(offset), string(timestamp), "
        "string(timestampType), to_json(headers))"
    )
    assert read(silt, source(broker, topic, includeHeaders=True), row) == [
        [None, None, topic, "0", "0", "1970-01-01 00:00:00.001", "0", None],
        [None, "", topic, "0", "1", "1970-01-01 00:00:00.001", "0", None],
        [
            "6B",
            "FF" * 20,
            topic,
            "1",
            "0",
            "1970-01-01 00:00:01.5",
            "0",
            '[{"key":"h","value":"MQ=="},{"key":"h"}]',
        ],
    ]


def test_subscriptions_and_bounds(silt, broker):
    a, b = broker.create(2, "bounds-a"), broker.create(1, "bounds-b")
    for n in range(4):
        broker.send(a, [f"a{n}"], n % 2, timestamp=1000 * (n + 1))
    broker.send(b, ["b0"], timestamp=1000)
    for expected, topic, options in [
        ("a0 a2 a1 a3 b0", f"{a}, {b},{a}", {}),
        ("b0", "", {"subscribePattern": r"\w+-b|bounds"}),
        ("", "", {"subscribePattern": "none"}),
        ("a1 a3", "", {"assign": json.dumps({a: [1]})}),
        ("a2 a1", a, {"startingOffsets": json.dumps({a: {0: 1, 1: -2}}),
                      "endingOffsets": json.dumps({a: {0: -1, 1: 1}})}),
        ("a2 a1", a, {"startingTimestamp": 1500, "endingTimestamp": 3500}),
        ("a3", a, {"startingTimestamp": 3500, "startingOffsetsByTimestampStrategy": "latest"}),
        ("a0 a2 a3", a, {"startingOffsetsByTimestamp": json.dumps({a: {0: 0, 1: 4000}})}),
    ]:  # fmt: skip
        assert read(silt, source(broker, topic, **options)) == expected.split(), options
    for error, words, options in [
        ("KAFKA_ERROR", "no message from the time", {"startingTimestamp": 3500}),
        ("INVALID_OPTIONS", "every partition", {"startingOffsets": json.dumps({a: {0: 1}})}),
        ("INVALID_OPTIONS", "must look like", {"startingOffsets": "first"}),
        ("INVALID_OPTIONS", "cannot start at the latest", {"startingOffsets": "latest"}),
        ("INVALID_OPTIONS", "exactly one", {"subscribePattern": "x"}),
        ("INVALID_OPTIONS", "use startingOffsets", {"kafka.auto.offset.reset": "earliest"}),
        ("INVALID_OPTIONS", "kafka.enable.auto.commit", {"kafka.enable.auto.commit": "true"}),
        ("INVALID_OPTIONS", "kafka.no.such", {"kafka.no.such": "1"}),
        ("STREAM_DATA_LOST", "before 9", {"endingOffsets": json.dumps({a: {0: 9, 1: 1}})}),
    ]:
        assert words in silt.fails(select(source(broker, a, **options)), error)


def test_no_topic_or_group_is_made(silt, broker):
    assert "no topic absent" in silt.fails(select(source(broker, "absent")), "KAFKA_ERROR")
    topic = broker.create()
    broker.send(topic, ["a"])
    assert read(silt, source(broker, topic, kafka__group__id="theirs")) == ["a"]
    assert "absent" not in broker.admin.list_topics(timeout=10).topics
    assert not broker.admin.list_consumer_groups().result().valid


def test_a_backlog_larger_than_the_memory_limit(silt, broker):
    topic = broker.create(3, compression_type="zstd")
    for partition in range(3):
        broker.send(topic, (f"{n:0300}" for n in range(100_000)), partition)
    broker.send(topic, ["0" * 900_000])
    query = select(
        source(broker, topic), "sum(CAST(CAST(value AS STRING) AS INT)) / count(*) * 300001"
    )
    total = silt.output(query.split(" ORDER BY")[0], "--memory-limit", "48MB").split()[1]
    assert round(float(total)) == 3 * sum(range(100_000))


# ---- Gaps and losses ----


def test_transactions(silt, broker):
    topic = broker.create()
    write_transactions(broker, topic)
    assert read(silt, source(broker, topic), "offset") == [0, 1, 3, 5]
    committed = source(broker, topic, kafka__isolation__level="read_committed")
    assert read(silt, committed, "offset") == [0, 1, 5]
    follow(silt, broker, topic, "--option", "maxOffsetsPerTrigger=1")
    assert ids(silt) == [1, 2, 3]


def test_a_compacted_topic(silt, broker):
    topic = broker.create(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    for n in range(6):
        broker.send(topic, events(n), key=b"same" if 0 < n < 5 else str(n))
        time.sleep(0.02)
    deadline = time.monotonic() + 60
    while read(silt, source(broker, topic), "offset") != [0, 4, 5]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    follow(silt, broker, topic, "--option", "maxOffsetsPerTrigger=2")
    assert ids(silt) == [0, 4, 5]


def test_offsets_that_aged_out(silt, broker):
    topic = broker.create()
    broker.send(topic, events(0))
    follow(silt, broker, topic)
    broker.send(topic, events(1, 2, 3))
    broker.age_out(topic, 0, 3)
    assert "offsets 1 to 2" in follow(silt, broker, topic, fails="STREAM_DATA_LOST").stderr
    passed = {"startingOffsets": json.dumps({topic: {0: 1}}), "failOnDataLoss": "false"}
    batch = silt.run(select(source(broker, topic, **passed)))
    assert batch.returncode == 0 and "offsets 1 to 2" in batch.stderr, batch.stderr
    done = follow(silt, broker, topic, "--option", "failOnDataLoss=false")
    assert "offsets 1 to 2" in done.stderr
    assert ids(silt) == [0, 3]


def test_a_topic_that_is_deleted_and_made_again(silt, broker):
    topic = broker.create()
    broker.send(topic, events(0, 1))
    follow(silt, broker, topic)
    broker.delete(topic)
    assert "was deleted" in follow(silt, broker, topic, fails="STREAM_DATA_LOST").stderr
    broker.create(name=topic)
    assert "from offset 2 to 0" in follow(silt, broker, topic, fails="STREAM_DATA_LOST").stderr
    follow(silt, broker, topic, "--option", "failOnDataLoss=false")
    broker.send(topic, events(2))
    follow(silt, broker, topic)
    assert ids(silt) == [0, 1, 2]


# ---- Security and unreachable brokers ----


@pytest.fixture(scope="module")
def greeting(broker):
    topic = broker.create()
    broker.send(topic, ["hello"])
    return topic


def secured(broker, topic, listener, protocol, settings):
    options = {"kafka.security.protocol": protocol}
    for name, value in settings.items():
        options[f"kafka.{name}"] = broker.folder / value if name.endswith("location") else value
    return source(broker, topic, listener, **options)


def login(mechanism, password=PASSWORD):
    module = "plain.PlainLoginModule" if mechanism == "PLAIN" else "scram.ScramLoginModule"
    text = f'{LOGIN}.{module} required\n username = {USER} password="{password}";'
    return {"sasl.mechanism": mechanism, "sasl.jaas.config": text}


TRUST = {"ssl.truststore.type": "PEM", "ssl.truststore.location": "ca.pem"}


@quick
def test_each_way_of_connecting(silt, broker, greeting):
    pem = {
        name: (broker.folder / name).read_text() for name in ("ca.pem", "client.pem", "client.key")
    }
    (broker.folder / "both.pem").write_text(pem["client.key"] + pem["client.pem"])
    stores = {
        "ssl.truststore.location": "ca.p12", "ssl.truststore.password": STORE_PASSWORD,
        "ssl.keystore.location": "client.p12", "ssl.keystore.password": STORE_PASSWORD,
    }  # fmt: skip
    inline = {
        "ssl.truststore.certificates": pem["ca.pem"], "ssl.keystore.key": pem["client.key"],
        "ssl.keystore.certificate.chain": pem["client.pem"],
    }  # fmt: skip
    native = {
        "ssl.ca.location": "ca.pem", "sasl.mechanisms": "PLAIN",
        "sasl.username": USER, "sasl.password": PASSWORD,
    }  # fmt: skip
    for way in [
        ("TLS", "SSL", TRUST),
        ("MUTUAL", "SSL", stores),
        ("MUTUAL", "SSL", inline),
        ("MUTUAL", "SSL", TRUST | {"ssl.keystore.location": "both.pem"}),
        ("SASL", "SASL_PLAINTEXT", login("PLAIN")),
        ("SASLTLS", "sasl_ssl", native),
        ("SASLTLS", "SASL_SSL", TRUST | login("PLAIN")),
    ]:
        assert read(silt, secured(broker, greeting, *way)) == ["hello"], way


def test_scram(silt, broker, greeting, monkeypatch):
    ways = [
        secured(broker, greeting, "SASLTLS", "SASL_SSL", TRUST | login(name))
        for name in MECHANISMS[1:]
    ]
    with_system_library = silt.run(select(ways[0]))
    assert "hello" in with_system_library.stdout or "librdkafka 2.6.1" in with_system_library.stderr
    (recent,) = Path(confluent_kafka.__file__).parents[1].glob("confluent_kafka.libs/librdkafka*")
    (silt.folder / "librdkafka.so.1").symlink_to(recent)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(silt.folder))
    for options in ways:
        assert read(silt, options) == ["hello"]


def test_refusals_name_the_cause_and_no_secret(silt, broker, greeting):
    (broker.folder / "old.jks").write_bytes(bytes.fromhex("feedfeed00000002"))
    wrong_store = {"ssl.truststore.location": "ca.p12", "ssl.truststore.password": "hush-not"}
    for error, words, way in [
        (
            "ACCESS_DENIED",
            "Authentication failed",
            ("SASL", "SASL_PLAINTEXT", login("PLAIN", "hush-not")),
        ),
        (
            "ACCESS_DENIED",
            "Authentication failed",
            ("SASLTLS", "SASL_SSL", TRUST | login("SCRAM-SHA-256", "hush-not")),
        ),
        ("KAFKA_ERROR", "certificate verify failed", ("SASLTLS", "SASL_SSL", login("PLAIN"))),
        ("UNSUPPORTED_FEATURE", "keytool", ("TLS", "SSL", {"ssl.truststore.location": "old.jks"})),
        ("INVALID_OPTIONS", "trust store", ("TLS", "SSL", wrong_store)),
        (
            "UNSUPPORTED_FEATURE",
            "PlainLoginModule",
            ("SASL", "SASL_PLAINTEXT", {"sasl.jaas.config": PASSWORD}),
        ),
    ]:
        message = silt.fails(select(secured(broker, greeting, *way)), error)
        assert words in message and "hush" not in message and message.count("\n") == 1


def test_the_host_name_is_verified(silt, broker, greeting):
    options = secured(broker, greeting, "TLS", "SSL", TRUST | {"broker.address.family": "v4"})
    options["kafka.bootstrap.servers"] = f"localhost:{broker.ports['TLS']}"
    assert "certificate verify failed" in silt.fails(select(options), "KAFKA_ERROR")
    options["kafka.ssl.endpoint.identification.algorithm"] = ""
    assert read(silt, options) == ["hello"]


def test_secrets_stay_out_of_plans_tables_and_checkpoints(silt, broker):
    topic = broker.create()
    broker.send(topic, events(1))
    options = secured(broker, topic, "SASL", "SASL_PLAINTEXT", login("PLAIN"))
    assert PASSWORD not in silt.output(f"EXPLAIN {select(options)}")
    lines = [f"{name}={value}".replace("\n", " ") for name, value in options.items()]
    (silt.folder / "login").write_text("# for the broker\n\n" + "\n".join(lines))
    follow(silt, broker, topic, "--options-file", "login")
    assert ids(silt) == [1]
    for path in silt.warehouse.rglob("*"):
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


def test_a_broker_that_is_not_there(silt):
    options = {"kafka.bootstrap.servers": f"127.0.0.1:{free_port()}", "subscribe": "t"}
    hurried = select(options | {"kafka.default.api.timeout.ms": 500})
    assert "Connection refused" in silt.fails(hurried, "KAFKA_ERROR")
    with subprocess.Popen([PROGRAM, "sql", select(options)], stderr=subprocess.PIPE) as waiting:
        time.sleep(1)
        waiting.send_signal(signal.SIGTERM)
        assert b"[CANCELLED]" in waiting.communicate(timeout=5)[1]


# ---- silt stream ----


@quick
def test_following_a_topic_that_grows(silt, broker):
    topic = broker.create()
    line = command(silt, broker, topic, "--interval", "0.05")
    with subprocess.Popen(line, stdout=subprocess.PIPE) as running:
        try:
            broker.send(topic, events(1, 2))
            await_ids(silt, [1, 2])
            broker.widen(topic, 2)
            broker.send(topic, events(3), 1)
            broker.send(topic, events(4), 0)
            await_ids(silt, [1, 2, 3, 4])
        finally:
            running.terminate()
    assert running.returncode == 0
    broker.send(topic, events(5))
    follow(silt, broker, topic)
    assert ids(silt) == [1, 2, 3, 4, 5]


def test_a_stream_outlasts_a_restart_of_the_broker(silt, broker):
    topic = broker.create(2)
    broker.send(topic, events(1))
    with subprocess.Popen(command(silt, broker, topic), stdout=subprocess.PIPE) as running:
        try:
            await_ids(silt, [1])
            broker.restart()
            broker.send(topic, events(2))
            broker.send(topic, events(3), 1)
            await_ids(silt, [1, 2, 3])
        finally:
            running.terminate()
    assert running.returncode == 0


def test_the_latest_message_of_a_key_wins(silt, broker):
    topic = broker.create(2)
    for partition, millis, key, name in [
        (0, 9000, 1, "old"),
        (0, 1000, 1, "later offset"),
        (1, 1000, 2, "old"),
        (0, 2000, 2, "later time"),
    ]:
        broker.send(topic, [json.dumps({"id": key, "a`b c": name})], partition, timestamp=millis)
    follow(silt, broker, topic, "--key", "id")
    rows = silt.sql("SELECT * FROM t ORDER BY id")
    assert rows == [{"id": 1, "a`b c": "later offset"}, {"id": 2, "a`b c": "later time"}]


@pytest.mark.parametrize(
    "bad",
    [
        None,
        "",
        "{",
        "[1]",
        '{"id":1.5}',
        '{"id":9,"new":1}',
        '{"id":9}{"id":8}',
        "{}",
        b'{"id":9,"s":"\xff"}',
    ],
)
def test_a_malformed_message(silt, broker, bad):
    topic = broker.create()
    silt.sql(
        "CREATE TABLE t (id INT, s VARCHAR(9), nested STRUCT<`a b`: ARRAY<INT>>) "
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    )
    broker.send(topic, [*events(1), bad, *events(2)])
    done = follow(silt, broker, topic, "--key", "id", fails="MALFORMED_RECORD_IN_PARSING")
    assert f"offset 1 of partition 0 of the topic {topic}" in done.stderr
    assert ids(silt) == []
    follow(silt, broker, topic, "--key", "id", "--bad-records", "bad")
    assert ids(silt) == [1, 2]
    (kept,) = (silt.folder / "bad").iterdir()
    assert json.loads(kept.read_text())["offset"] == 1


def test_a_given_schema_picks_keys(silt, broker):
    topic = broker.create()
    broker.send(topic, ['{"id":1,"day":"2024-02-29","other":true}'])
    follow(silt, broker, topic, "--schema", "id INT, day DATE", "--partition-by", "day")
    assert silt.sql("SELECT *, typeof(day) AS t FROM t") == [
        {"id": 1, "day": "2024-02-29", "t": "date"}
    ]


class KilledSource:
    def __init__(self, broker):
        self.broker, self.topic = broker, broker.create(3)

    def read(self):
        options = source(
            self.broker, self.topic, startingOffsets="earliest", maxOffsetsPerTrigger=10
        )
        value = "from_json(CAST(value AS STRING), 'id BIGINT')"
        return f"SELECT {value}.id FROM read_stream('kafka', {arguments(options)})"

    def add(self, numbers):
        self.broker.send(self.topic, events(*numbers), numbers[0] % 3)


def test_two_hundred_kills(broker, tmp_path):
    kills.survive(KilledSource(broker), tmp_path, 200)


# ---- Beside Spark ----


def test_batches_equal_those_of_spark(silt, broker):
    uneven, marked = broker.create(3), broker.create(message_timestamp_type="LogAppendTime")
    for partition, count in enumerate([20, 7, 1]):
        for n in range(count):
            headers = [("n", str(n)), ("none", None)] * (n % 2)
            broker.send(
                uneven, events(n), partition, key=str(n), timestamp=1000 * (n + 1), headers=headers
            )
    write_transactions(broker, marked)
    first = {"startingOffsets": "earliest"}
    middle = json.dumps({uneven: {0: 15, 1: -2, 2: -1}})
    cases = {
        "stream shares": source(
            broker, uneven, **first, maxOffsetsPerTrigger=6, includeHeaders=True
        ),
        "stream offsets": source(broker, uneven, startingOffsets=middle, maxOffsetsPerTrigger=5),
        "stream time": source(
            broker, uneven, startingTimestamp=6000, startingOffsetsByTimestampStrategy="latest"
        ),
        "stream markers": source(broker, marked, **first, maxOffsetsPerTrigger=2),
        "stream committed": source(
            broker,
            marked,
            **first,
            maxOffsetsPerTrigger=2,
            kafka__isolation__level="read_committed",
        ),
        "batch": source(broker, f"{uneven},{marked}", includeHeaders=True),
        "batch times": source(broker, uneven, startingTimestamp=1000, endingTimestamp=5000),
    }
    job = Path(__file__).parents[1] / "kafka" / "batches.py"
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def answers(*starter):
        line = [*starter, job, json.dumps(cases), "answers"]
        subprocess.run(
            line, cwd=silt.folder, env=os.environ | {"PATH": path}, check=True, timeout=300
        )
        return json.loads((silt.folder / "answers").read_text())

    ours = answers(PROGRAM, "run")
    assert len(ours["stream shares"]) > 4
    assert ours == answers(sys.executable)

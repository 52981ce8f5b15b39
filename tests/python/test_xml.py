"""Reading and writing XML files."""

import gzip
import json

import pytest

ORDERS = """<?xml version="1.0"?>
<orders>
  <order id="1"><item>a</item><item>b</item><price unit="EUR">1.5</price><zip>007</zip></order>
  <!-- <order id="9"/> -->
  <order id="2"><item><![CDATA[<c>]]> &amp; d</item><price>2</price></order>
</orders>"""
BROKEN = "<a>\n<r><n>1</n></r>\n<r><n>2</m></r>\n<r><n>x</n><z k='1'>9</z></r>\n<r><n>4</n></r></a>"


def select(silt, text, options="", name="in.xml"):
    (silt.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return f"SELECT * FROM read_files('{name}'{options})"


def test_rows_attributes_and_arrays(silt):
    assert silt.sql(select(silt, ORDERS)) == [
        {"_id": 1, "item": ["a", "b"], "price": {"_VALUE": 1.5, "_unit": "EUR"}, "zip": "007"},
        {"_id": 2, "item": ["<c> & d"], "price": {"_VALUE": 2, "_unit": None}, "zip": None},
    ]


def test_spark_defaults_and_options(silt):
    select(silt, ORDERS)
    silt.fails("SELECT * FROM xml.`in.xml`", "XML_ROW_TAG_MISSING")

    def schema(options):
        view = f"CREATE TEMP VIEW v USING xml OPTIONS (path 'in.xml', rowTag 'order', {options})"
        return silt.sql(f"{view}; SELECT typeof(struct(*)) AS t FROM v")[0]["t"]

    assert schema("excludeAttribute true") == "struct<item:array<string>,price:double,zip:bigint>"
    assert schema("attributePrefix 'a', valueTag 'v', inferSchema false") == (
        "struct<aid:string,item:array<string>,price:struct<aunit:string,v:string>,zip:string>"
    )


def test_namespaces_spaces_and_nil(silt):
    text = '<n:a><n:r><n:v> x </n:v><w xsi:nil="true"/></n:r><n:r><w>1</w></n:r></n:a>'
    options = ", rowTag => 'r', ignoreNamespace => true, ignoreSurroundingSpaces => false"
    assert silt.sql(select(silt, text, options)) == [{"v": " x ", "w": None}, {"v": None, "w": 1}]


def test_spellings_and_hints(silt):
    text = "<a><r><d>31.01.2024</d><s><n>1.234,5</n><m>1</m></s></r></a>"
    expected = [{"d": "2024-01-31", "s": {"n": 1234.5, "m": 1}}]
    for options in [
        "",
        ", schemaHints => 's STRUCT<n: DECIMAL(9,2)>'",
        ", schema => 'd DATE, s STRUCT<n: DOUBLE, m: INT>'",
    ]:
        assert silt.sql(select(silt, text, options)) == expected


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("<a><meta>x</meta><list><r v='1'/><r v='2'/></list></a>", 2),
        ("<orders><order><v>1</v><i k='1'/><i k='2'/></order></orders>", 1),
        ("<r><v>1</v><w>2</w></r>", 1),
        ("<r><v>1</v></r>\n<r><v>2</v></r><r><v>3</v></r>", 3),
        ("<names><name>a</name><name>b</name></names>", 2),
        ("\n  <?xml version='1.0'?><a><r v='1'/></a>", 1),
    ],
)
def test_the_row_tag_is_found(silt, text, count):
    assert len(silt.sql(select(silt, text))) == count


def test_rows_of_two_kinds_are_ambiguous(silt):
    sql = select(silt, "<a><x v='1'/><x v='2'/><y v='1'/><y v='2'/></a>")
    assert "rowTag" in silt.fails(sql, "AMBIGUOUS_FILE_CONTENT")
    silt.fails(select(silt, ORDERS, ", rowTag => 'nothing'"), "UNABLE_TO_INFER_SCHEMA")


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252", "utf-8-sig"])
def test_encodings(silt, encoding):
    text = f"<?xml version='1.0' encoding='{encoding}'?><a><r><v>é€</v></r></a>".encode(encoding)
    assert silt.sql(select(silt, gzip.compress(text), name="in.xml.gz")) == [{"v": "é€"}]


def test_bad_records(silt):
    def rows(options, schema="n INT"):
        return silt.sql(select(silt, BROKEN, f", rowTag => 'r', schema => '{schema}'{options}"))

    assert "in.xml, line 3" in silt.fails(select(silt, BROKEN), "MALFORMED_FILE")
    assert rows(", mode => 'DROPMALFORMED'") == [{"n": 1}, {"n": 4}]
    assert [row["_corrupt_record"] for row in rows("", "n INT, _corrupt_record STRING")] == [
        None,
        "<r><n>2</m></r>",
        "<r><n>x</n><z k='1'>9</z></r>",
        None,
    ]
    rescued = json.loads(rows(", rescuedDataColumn => 'rest'")[2]["rest"])
    assert rescued.pop("_file_path").endswith("in.xml")
    assert rescued == {"n": "x", "z": "9", "z._k": "1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<a>\n<r><n>x</n></r></a>", "line 2: column `n` has 'x'"),
        ("<a><r><n>1</n><n>2</n></r></a>", "more than once"),
        ("<a><r><n>1</n></r>", "cut short"),
        (b"<a><r><n>\xe9</n></r></a>", "encoding"),
        ("<!DOCTYPE a [<!ENTITY e SYSTEM 'own.txt'>]><a><r><n>&e;</n></r></a>", "external"),
        ("<!DOCTYPE a SYSTEM 'own.txt'><a><r><n>1&e;</n></r></a>", "not defined"),
    ],
)
def test_no_value_is_lost_unseen(silt, text, cause):
    (silt.folder / "own.txt").write_text("5")
    assert cause in silt.fails(
        select(silt, text, ", rowTag => 'r', schema => 'n INT'"), "MALFORMED"
    )


def test_limits(silt):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    laughs = f'<!DOCTYPE a [<!ENTITY e0 "{"ha" * 50}">{entities}]><a><r><v>&e9;</v></r></a>'
    for text in [laughs, "<r>" * 100000]:
        silt.fails(select(silt, text, ", rowTag => 'r'"), "LIMIT_EXCEEDED")


@pytest.mark.parametrize("megabytes", [2, 5, 7])
def test_rows_around_a_tag_of_megabytes(silt, megabytes):
    row = '<r v="{}"/>'
    rows = [row.format("a"), row.format("x" * (megabytes << 20)), "<r>&</r>", row.format("bc")]
    select(silt, f"<a>{''.join(rows)}</a>")
    rows = "read_files('in.xml', rowTag => 'r', mode => 'DROPMALFORMED')"
    sizes = silt.sql(f"SELECT length(_v) AS n FROM {rows}")
    assert [each["n"] for each in sizes] == [1, megabytes << 20, 2]


def test_a_large_file_is_read_in_little_memory(silt):
    good = f"<r><n>1</n><s>{'x' * 400}</s></r>\n"
    select(silt, f"<a>{good * 40000}<r>&</r>{good * 1000}</a>")
    sql = "SELECT sum(n) n FROM read_files('in.xml', rowTag => 'r', mode => 'DROPMALFORMED')"
    assert silt.output(sql, "--memory-limit", "12M", "--format", "csv") == "n\n41000\n"


def test_what_is_written_reads_back(silt):
    rows = r"""SELECT id AS _id, 'a<b>&"]]>\r' || id AS s, array(id, 2) AS a, map('k', id) AS m,
        named_struct('_u', 'x\ny', '_VALUE', 1.5D) AS v, TIMESTAMP '2024-01-31 10:00:00.123456' AS t
        FROM range(3)"""
    silt.sql(f"CREATE TABLE t USING xml OPTIONS (rowTag 'r', rootTag 'all') AS {rows}")
    assert silt.sql("SELECT * FROM t ORDER BY _id") == silt.sql(rows)
    (file,) = (silt.folder / "wh").rglob("*.xml")
    assert 'standalone="yes"?>\n<all>\n    <r id="0">\n        <s>' in file.read_text()
    silt.fails("SELECT to_xml(named_struct('a b', 1))", "INVALID_COLUMN_NAME")
    silt.fails("SELECT to_xml(named_struct('a', char(1)))", "MALFORMED_CHARACTER_CODING")


def test_a_byte_that_the_declared_encoding_lacks_is_named(silt, tmp_path):
    (tmp_path / "in.xml").write_bytes(b'<?xml version="1.0" encoding="ASCII"?><a><r>\xe9</r></a>')
    assert "ASCII" in silt.fails("SELECT * FROM read_files('in.xml')", "")

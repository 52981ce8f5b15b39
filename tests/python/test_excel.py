"""Workbooks written by openpyxl, and some that are put together as Excel would."""

import random
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

TABLE = [["id", "name"], [1, "a"], [2, "b"]]
ROWS = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def select(silt, book, options=""):
    book.save(silt.folder / "in.xlsx")
    return f"SELECT * FROM read_files('in.xlsx'{options})"


def select_parts(silt, rows, strings=""):
    def relations(**targets):
        links = (f'<Relationship Id="{k}" Type="x/{k}" Target="{v}"/>' for k, v in targets.items())
        return f"<Relationships>{''.join(links)}</Relationships>"

    parts = {
        "_rels/.rels": relations(officeDocument="xl/book.xml"),
        "xl/_rels/book.xml.rels": relations(worksheet="s.xml", sharedStrings="/xl/t.xml"),
        "xl/book.xml": '<workbook><sheets><sheet name="S" r:id="worksheet"/></sheets></workbook>',
        "xl/s.xml": f"<x:worksheet><x:sheetData>{rows}</x:sheetData></x:worksheet>",
        "xl/t.xml": f"<sst>{strings}</sst>",
    }
    with zipfile.ZipFile(silt.folder / "in.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return "SELECT * FROM read_files('in.xlsx', header => false)"


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_kinds_of_cell(silt, epoch):
    cells = {
        "day": (date(2024, 1, 31), "2024-01-31"),
        "early": (date(1904, 2, 1), "1904-02-01"),
        "at": (datetime(2024, 1, 31, 14, 5, 1, 250000), "2024-01-31T14:05:01.250Z"),
        "clock": (time(14, 5), "14:05:00"),
        "span": (timedelta(hours=30), "30:00:00"),
        "flag": (True, True),
        "real": (0.5, 0.5),
        "long": (12345678901234, 12345678901234),
        "code": ("007", "007"),
        "text": (" a\nb", " a\nb"),
        "zip": (417, "00417"),
        "days": (12, 12),
    }
    book = workbook(S=[list(cells), [cell for cell, _ in cells.values()]])
    book.epoch = epoch
    book["S"]["K2"].number_format = "00000"
    book["S"]["L2"].number_format = '[Red]0 "days"'
    assert silt.sql(select(silt, book)) == [{name: value for name, (_, value) in cells.items()}]


def test_cells_as_excel_stores_them(silt):
    rows = """<x:row><c t="s"><v>0</v></c><c><f>A1</f><v>1.1000000000000001</v></c>
        <c t="str"><f>A1</f><v>a_x000D_b</v></c><c t="inlineStr"><is><t>i</t></is></c></x:row>
        <x:row r="9"><c r="B9" t="e"><v>#N/A</v></c><c r="C9" t="str"><f>A1</f><v/></c>
        <c r="D9" t="e"><v>#REF!</v></c></x:row>"""
    strings = "<si><r><t>ri</t></r><r><rPr/><t>ch</t></r><rPh><t>no</t></rPh></si>"
    assert silt.output(select_parts(silt, rows, strings), "--format", "jsonl") == (
        '{"_c0":"rich","_c1":1.1,"_c2":"a\\rb","_c3":"i"}\n'
        '{"_c0":null,"_c1":null,"_c2":null,"_c3":"#REF!"}\n'
    )


def test_stored_numbers_do_not_take_the_spelling_of_text(silt):
    book = workbook(S=[["k", "n"], ["a", 1.234], ["b", "1.234,5"]])
    assert [str(row["n"]) for row in silt.sql(select(silt, book))] == ["1.234", "1234.5"]


def test_a_report(silt):
    body = [[None, i, None, 2] for i in range(3000)]
    top = [[None, "Report"], [], [None, "id", None, "n"], [None, None, None, "kg"]]
    book = workbook(S=[*top, *body, [None, "Total", None, "=SUM(D5:D3004)"]])
    book["S"].merge_cells("B1:D1")
    sql = select(silt, book)
    assert silt.sql(sql) == [{"id": i, "n": 2} for i in range(3000)]
    warning = silt.run(sql).stderr
    assert all(word in warning for word in ["Report", "kg", "Total"])


def test_merged_cells(silt):
    book = workbook(S=[["id", "Size"], [None, "w", "h"], [1, 2, 3], [None, 4, 5]])
    for cells in ["A1:A2", "B1:C1", "A3:A4"]:
        book["S"].merge_cells(cells)
    sql = select(silt, book)
    assert silt.sql(sql) == [{"id": 1, "w": 2, "h": 3}, {"id": None, "w": 4, "h": 5}]
    assert "A3:A4" in silt.run(sql).stderr


def test_the_sheet_with_the_table_is_chosen(silt):
    book = workbook(Empty=[], Old=[["x", "y"], [5, 6]], Notes=[["Read me"]], Data=TABLE)
    assert "'Old', 'Notes', 'Data'" in silt.fails(select(silt, book), "AMBIGUOUS_FILE_CONTENT")
    for options in ["sheet => 'data'", "sheet => 4", "dataAddress => \"'Data'!A1\""]:
        assert silt.sql(select(silt, book, f", {options}")) == ROWS
    assert "'Empty'" in silt.fails(select(silt, book, ", sheet => 'No'"), "INVALID_OPTIONS")
    book["Old"].sheet_state = "hidden"
    assert silt.sql(select(silt, book)) == ROWS
    assert "only 'Data'" in silt.run(select(silt, book)).stderr


def test_a_range(silt):
    book = workbook(S=[[9] * 4, *([9, *row, 9] for row in TABLE), [9] * 4])
    assert silt.sql(select(silt, book, ", range => '$B$2:C4'")) == ROWS
    silt.fails(select(silt, book, ", range => 'C4:B2'"), "INVALID_OPTIONS")


def test_bad_cells(silt):
    book = workbook(S=[*TABLE, ["x", "c"]])
    schema = ", schema => 'id INT, name STRING'"
    assert "cell A4: column `id` has 'x'" in silt.fails(select(silt, book, schema), "MALFORMED")
    assert silt.sql(select(silt, book, f"{schema}, mode => 'DROPMALFORMED'")) == ROWS
    assert "cell B2" in silt.fails(select(silt, book, ", schema => 'id INT'"), "MALFORMED")
    assert "formula" in silt.fails(select(silt, workbook(S=[*TABLE, [3, "=B2"]])), "MALFORMED")


def test_a_folder_of_workbooks(silt):
    (silt.folder / "in").mkdir()
    workbook(S=TABLE).save(silt.folder / "in" / "a.xlsx")
    workbook(S=[["Title"], [], *TABLE]).save(silt.folder / "in" / "b.xlsx")
    assert silt.sql("SELECT * FROM read_files('in')") == ROWS * 2
    workbook(S=[["name", "id"], ["a", 1]]).save(silt.folder / "in" / "c.xlsx")
    assert "c.xlsx" in silt.fails("SELECT * FROM read_files('in')", "MALFORMED_FILE")


def test_files_that_are_no_workbooks(silt):
    (silt.folder / "old.xls").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))
    message = silt.fails("SELECT * FROM read_files('old.xls')", "UNSUPPORTED_FILE_FORMAT")
    assert "save it as .xlsx" in message
    sql = select(silt, workbook(S=TABLE))
    path = silt.folder / "in.xlsx"
    path.write_bytes(path.read_bytes()[:-100])
    silt.fails(sql, "MALFORMED_FILE")
    silt.fails(select_parts(silt, '<row><c t="s"><v>7</v></c></row>'), "MALFORMED_FILE")
    silt.fails(select_parts(silt, " " * (65 << 20)), "LIMIT_EXCEEDED")
    far_right = '<row><c r="XFD"><v>1</v></c></row>'
    silt.fails(select_parts(silt, far_right * 100000), "LIMIT_EXCEEDED")


def test_a_hint_rounds_only_the_noise_of_arithmetic(silt):
    def select_decimal(stored):
        sql = select_parts(silt, f"<row><c><v>{stored}</v></c></row>")
        return sql.replace(")", ", schemaHints => '_c0 DECIMAL(5,2)')")

    assert silt.output(select_decimal(0.1 + 0.2), "--format", "csv") == "_c0\n0.30\n"
    assert "would be lost" in silt.fails(select_decimal(0.301), "MALFORMED")


@pytest.mark.parametrize(
    ("epoch", "day"), [(CALENDAR_WINDOWS_1900, "2024-01-31"), (CALENDAR_MAC_1904, "2028-02-01")]
)
def test_a_plain_number_in_a_date_column_is_a_day_number(silt, epoch, day):
    book = workbook(Data=[["id", "day"], [1, 45322]])
    book.epoch = epoch
    assert silt.sql(select(silt, book, ", schemaHints => 'day DATE'")) == [{"id": 1, "day": day}]


def test_subtotals_are_left_out(silt):
    group = [[1, "a", 5], [2, "b", 7], ["East Total", None, 12]]
    book = workbook(Data=[["id", "name", "n"], *group * 3, ["Total", None, 36]])
    assert [row["id"] for row in silt.sql(select(silt, book))] == [1, 2] * 3


@pytest.mark.parametrize("options", [(), ("--memory-limit", "16m")])
def test_a_long_sheet_is_read_whole_whether_or_not_its_cells_are_kept(silt, options):
    row = '<row><c><v>{0}</v></c><c t="inlineStr"><is><t>text {0}</t></is></c></row>'
    query = select_parts(silt, "".join(map(row.format, range(70000))))
    lines = silt.output(query, "--format", "csv", *options).splitlines()
    assert lines[1:] == [f"{n},text {n}" for n in range(70000)]


def test_every_spelling_of_a_row_gives_the_same_cells(silt):
    draw = random.Random(3)
    plain = [
        ('<c r="A{n}" s="0"><v>k{n}</v></c>', "k{n}"),
        ('<c r="A{n}" t="s"><v>0</v></c>', "shared"),
        ('<c t="inlineStr"><is><t>say "{n}"</t></is></c>', 'say "{n}"'),
        ('<c t="str"><f>A1</f><v>a_x000D_{n}</v></c>', "a\r{n}"),
        ('<c r="A{n}" s="0"/>', None),
        ("", None),
    ]
    odd = [
        ("<c t='str'><v>&lt;é{n}</v></c>", "<é{n}"),
        ('<c t="str"><v><![CDATA[</row><row r="1"></row>]]></v></c>', '</row><row r="1"></row>'),
        ('<!-- </row><row r="{n}"><c><v>no</v></c></row> -->', None),
    ]
    rows, expected = [], []
    for n in range(1, 40_000):
        cell, value = odd[-1] if n == 1 else draw.choice(odd if draw.random() < 0.0002 else plain)
        rows.append(f'<row r="{n}" spans="1:2">{cell}<c r="B{n}"><v>{n}</v></c></row>'.format(n=n))
        expected.append({"_c0": value and value.format(n=n), "_c1": n})
    sql = select_parts(silt, "".join(rows), "<si><t>shared</t></si>")
    assert silt.arrow(sql).to_pylist() == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('<row r="2"></row>', "the rows after row 2 are out of order"),
        ('<row r="3"><c r="B3"/><c r="A3"/></row>', "the cells of row 3 are out of order"),
        ('<row r="3"><c><v>1</c></row>', "mismatched tag"),
    ],
)
def test_damaged_rows_are_named(silt, row, cause):
    sql = select_parts(silt, f'<row r="1"></row><row r="2"><c><v>1</v></c></row>{row}')
    message = silt.fails(sql, "MALFORMED_FILE")
    assert cause in message
    assert "in.xlsx, in xl/s.xml" in message

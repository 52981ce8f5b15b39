"""The shortcut for lines of JSON reads what the parser reads. A named lineSep turns it off."""

import json
import random

import pytest

SCHEMA = (
    "n INT, d DOUBLE, s STRING, b BOOLEAN, day DATE, m DECIMAL(9, 2), k MAP<STRING, INT>, "
    "o STRUCT<x: BIGINT, p: STRUCT<y: STRING>>, l ARRAY<STRUCT<z: FLOAT, t: ARRAY<STRING>>>"
)
TEXTS = ["", "short", "a text that is long", 'quote " and \\ and \n', "é😀", "x" * 300]
ODD = [1, 1.5, 1e300, 10**17, 10**25, "1", True, [], {}, [[1]], {"x": {"q": [None]}}]


def random_lines(oddness):
    generator = random.Random(3)

    def value(usual):
        if generator.random() < oddness:
            return generator.choice(ODD)
        return None if generator.random() < 0.1 else usual

    def members(**usual):
        pairs = [(key, value(each)) for key, each in usual.items() if generator.random() < 0.9]
        if generator.random() < 0.05:
            generator.shuffle(pairs)
        return dict(pairs)

    def text():
        return generator.choice(TEXTS)

    def line(n):
        items = range(generator.choice([0, 1, 3]))
        record = members(
            n=n - 50,
            d=generator.choice([n / 8, n, generator.random(), 1e-9]),
            s=text(),
            b=n % 2 == 0,
            day="2024-02-29",
            m=n / 4,
            k={"a": 1} if n % 50 == 0 else None,
            o=members(x=n**3, p=members(y=text())),
            l=[value(members(z=i / 2, t=[value(text()) for _ in items])) for i in items],
            other=members(deep=[text(), 1e-7, False]),
        )
        separators = generator.choice([(",", ":"), (", ", ": ")])
        spelled = json.dumps(record, separators=separators, ensure_ascii=n % 3 == 0)
        if generator.random() < oddness:
            cut = generator.randrange(len(spelled))
            return generator.choice([spelled[:cut] + spelled[cut + 1 :], spelled[:-1] + ',"n":7}'])
        return spelled

    return "".join(line(n) + "\n" for n in range(2500))


@pytest.mark.parametrize("oddness", [0, 0.02])
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ("*", ""),
        ("s, o", ""),
        ("*", f", schema => '{SCHEMA}'"),
        ("*", f", schema => '{SCHEMA}', rescuedDataColumn => 'rescued'"),
    ],
)
def test_the_shortcut_changes_no_row(silt, tmp_path, oddness, columns, options):
    (tmp_path / "in.json").write_text(random_lines(oddness))
    query = f"SELECT {columns} FROM read_files('in.json', mode => 'PERMISSIVE'{options}"
    assert silt.sql(query + ")") == silt.sql(query + ", lineSep => '\\n')")


@pytest.mark.parametrize(
    "late",
    ['"n": 1.5', '"n": 12345678901234567}\n{"n": 0.5', '"o": {"q": 1}', '"l": [1.5]', '"none": 1'],
)
def test_inference_sees_a_late_line(silt, tmp_path, late):
    usual = '{"n": 1, "o": {"p": true}, "l": [1], "none": null}\n' * 2000
    (tmp_path / "in.json").write_text(f"{usual}{{{late}}}\n{usual}")
    (tmp_path / "first.json").write_text(f"{{{late}}}\n{usual}")
    describe = "DESCRIBE SELECT * FROM read_files('{}.json')"
    assert silt.sql(describe.format("in")) == silt.sql(describe.format("first"))

"""Deletion vectors as bytes, written and read without Silt."""

import struct
import uuid
import zlib
from itertools import groupby

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
PORTABLE, NATIVE = 1681511377, 1681511376


def z85(data):
    words = struct.unpack(f">{-(-len(data) // 4)}I", data + bytes(-len(data) % 4))
    return "".join(Z85[word // 85**place % 85] for word in words for place in range(4, -1, -1))


def from_z85(text):
    groups = (text[start : start + 5] for start in range(0, len(text), 5))
    words = (sum(Z85.index(digit) * 85 ** (4 - i) for i, digit in enumerate(g)) for g in groups)
    return b"".join(word.to_bytes(4, "big") for word in words)


def bitmap(rows):
    """A 32-bit Roaring bitmap of array containers, with the rows in the order given."""
    containers = [(key, list(group)) for key, group in groupby(rows, lambda row: row >> 16)]
    header = struct.pack("<II", 12346, len(containers))
    keys = b"".join(struct.pack("<HH", key, len(group) - 1) for key, group in containers)
    offsets, values = b"", b""
    for _, group in containers:
        offsets += struct.pack("<I", 8 + 8 * len(containers) + len(values))
        values += b"".join(struct.pack("<H", row & 0xFFFF) for row in group)
    return header + keys + offsets + values


def portable(rows):
    return struct.pack("<IQI", PORTABLE, 1, 0) + bitmap(rows)


def native(rows):
    return struct.pack("<III", NATIVE, 1, len(bitmap(rows))) + bitmap(rows)


def framed(vector):
    return struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))


def bitmap_rows(data):
    (cookie,) = struct.unpack_from("<I", data)
    if cookie == 12346:
        (count,), runs, at = struct.unpack_from("<I", data, 4), 0, 8
    else:
        count = (cookie >> 16) + 1
        at = 4 + (count + 7) // 8
        runs = int.from_bytes(data[4:at], "little")
    keys = list(struct.iter_unpack("<HH", data[at : at + 4 * count]))
    at += 8 * count if cookie == 12346 or count >= 4 else 4 * count
    for index, (key, last) in enumerate(keys):
        if runs >> index & 1:
            size = 2 + 4 * struct.unpack_from("<H", data, at)[0]
            pairs = struct.iter_unpack("<HH", data[at + 2 : at + size])
            lows = [low for start, more in pairs for low in range(start, start + more + 1)]
        elif last >= 4096:
            size = 8192
            lows = [low for low in range(1 << 16) if data[at + low // 8] >> low % 8 & 1]
        else:
            size = 2 * last + 2
            lows = struct.unpack_from(f"<{last + 1}H", data, at)
        at += size
        yield from (key << 16 | low for low in lows)


def deleted_rows(table, add):
    """The rows that an add's vector hides, for vectors as Silt writes them."""
    descriptor = add.get("deletionVector")
    if not descriptor:
        return set()
    name = uuid.UUID(bytes=from_z85(descriptor["pathOrInlineDv"]))
    contents = (table / f"deletion_vector_{name}.bin").read_bytes()
    stored = contents[descriptor["offset"] :][: descriptor["sizeInBytes"] + 8]
    assert contents[0] == 1 and stored == framed(stored[4:-4])
    assert stored[4:20] == struct.pack("<IQI", PORTABLE, 1, 0)
    rows = set(bitmap_rows(stored[20:-4]))
    assert len(rows) == descriptor["cardinality"]
    return rows

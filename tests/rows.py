"""Exact comparison of rows in any order: NaN equals NaN, and -0.0 differs from 0.0."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal


def canonical(value):
    match value:
        case dict():
            return tuple((name, canonical(value[name])) for name in sorted(value))
        case list() | tuple():
            return tuple(map(canonical, value))
        case bool() | float():
            return type(value).__name__, repr(value)
        case Decimal():
            return "Decimal", value
        case datetime() if value.tzinfo:
            return value.astimezone(UTC)
    return value


def assert_same_rows(actual, expected, context=""):
    actual, expected = Counter(map(canonical, actual)), Counter(map(canonical, expected))
    extra, missing = list((actual - expected).elements()), list((expected - actual).elements())
    assert not extra and not missing, (
        f"{len(extra)} unexpected rows: {extra[:3]}\n"
        f"{len(missing)} missing rows: {missing[:3]}\n{context}"
    )

"""Users' names and strings as SQL text in which they stay what they are."""

from __future__ import annotations

import re
from collections.abc import Iterable

_PART = r"\s*(?:`((?:[^`]|``)*)`\s*|([^`.\s][^`.]*))"


def quote_name(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def quote_names(names: Iterable[str]) -> str:
    return ", ".join(map(quote_name, names))


def split_name(name: str) -> list[str]:
    """Each part may be in backticks: db.t, address.`zip code`."""
    if not re.fullmatch(rf"{_PART}(?:\.{_PART})*", name):
        raise ValueError(f"{name!r} is not a name")
    return [quoted.replace("``", "`") or bare.rstrip() for quoted, bare in re.findall(_PART, name)]


def quote_dotted(name: str) -> str:
    return quote_name(*split_name(name))


def quote_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def quote_properties(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{quote_text(key)} = {quote_text(value)}" for key, value in pairs)

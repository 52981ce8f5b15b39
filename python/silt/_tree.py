"""Builds the JSON trees of docs/tree.md, and the values in them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from typing import Any

from silt._core import Frame

StrPath = str | os.PathLike[str]


class Node:
    """Its fields hold plain values, other nodes and frames, alone or in lists and dictionaries."""

    def __init__(self, kind: str, /, **fields: Any) -> None:
        self.fields = {"kind": kind, **fields}

    def flatten(self) -> tuple[str, list[Frame]]:
        nodes: list[Any] = []
        frames: list[Frame] = []
        places: dict[int, int] = {}

        def encode(value: Any) -> Any:
            if isinstance(value, Node):
                if id(value) not in places:
                    nodes.append(encode(value.fields))
                    places[id(value)] = len(nodes) - 1
                return places[id(value)]
            if isinstance(value, Frame):
                frames.append(value)
                return len(frames) - 1
            if isinstance(value, dict):
                return {key: encode(item) for key, item in value.items()}
            return [encode(item) for item in value] if isinstance(value, list) else value

        encode(self)
        return json.dumps(nodes, ensure_ascii=False), frames


class Markers(dict[str, Node]):
    """The parameters of a statement that is being written."""

    def add(self, node: Node) -> str:
        name = f"p{len(self)}"
        self[name] = node
        return f":{name}"

    def expression(self, text: str) -> str:
        return self.add(expression(text))

    def statement(self, text: str) -> Node:
        return Node("sql", text=text, parameters=dict(self))


def expression(text: str) -> Node:
    if not isinstance(text, str):
        raise TypeError(f"expected an expression in SQL, as a str, but got {text!r}")
    return Node("expression", text=text)


def as_list(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def as_text(value: object) -> str:
    """An option's value as the library reads it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def locate(path: StrPath) -> str:
    """A URL as it is, and a path so that it outlasts a change of the working folder."""
    text = os.fspath(path)
    if not text:
        raise ValueError("the path is empty")
    is_url = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", text)
    return text if is_url else os.path.join(os.getcwd(), os.path.expanduser(text))

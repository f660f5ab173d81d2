"""JSON, JSON Lines and GeoJSON, with a row for each reading however deeply it is nested."""

import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.table import Asked, Record, Table

_GATEWAYS = re.compile(
    r"(^|\.)(rx_?metadata|rx_?info|gateways?|gws|hotspots|receivers)\.", re.IGNORECASE
)
_WRAPPED = re.compile(r"\.(value|unix|seconds|\$\w+)$")  # named by the key around it
_SAYS_WHOSE = re.compile(rf"{columns.NEIGHBOUR}|\b(home|target|tower|base|station|site|serving)\b")


def read_records(source: str, text: str, asked: Asked) -> Table:
    """Read JSON as a table. A field is named by the shortest end of its path that is unique."""
    signal = asked.get("signal")

    @cache
    def is_wanted(key: str) -> bool:
        """Say whether this key makes a row of each item of a list that has it."""
        leaf = ".".join(key.split(".")[-1 - bool(_WRAPPED.search(key)) :])
        if "signal" not in asked:
            return bool(columns.ranked("latitude", [leaf]))
        if signal and not signal.isdecimal():
            return columns.is_part(signal, key)
        return bool(columns.ranked("signal", [leaf]))

    try:
        items, unread = _parsed(source, text)
        rows = [row for item in items for row in _rows(item, "", is_wanted)]
    except RecursionError:
        raise ValueError(f"{source} is nested too deeply. Export the log as CSV.") from None
    if not any(rows):
        raise ValueError(f"{source} holds no records with named fields. Export the log as CSV.")
    table = Table.of_records(source, rows, asked)
    table.names = _short_names(table.names, asked)
    if unread:
        table.doubts.append(f"{unread:,} line(s) of {source} are not whole, and were left out.")
    return table


def _parsed(source: str, text: str) -> tuple[list[Record], int]:
    """Return the objects of a document or of its lines, and the count of lines that held none."""
    try:
        return _items(json.loads(text)), 0
    except ValueError as error:
        problem = f"{source} is cut off or damaged: {error}. Mend it there, or export it again."
    is_one_a_line = re.search(r"\}[, ]*$", text[text.find("{") :].partition("\n")[0].strip())
    lines = re.split(r"[\r\n]+" if is_one_a_line else r"\n(?=\{)", text)
    lines = [line for line in lines if line.strip("[], \t\0")]
    items = []
    for line in lines:
        before, brace, rest = line.partition("{")
        with suppress(ValueError):
            item = json.loads(brace + rest.rstrip("], \t\r\n"))
            items.append(item | {"time of line": before} if before.startswith("[2") else item)
    if 2 * len(items) < len(lines) or len(lines) < 2:
        raise ValueError(problem)
    return items, len(lines) - len(items)


def _items(document: Any) -> list[Record]:
    """Return a document's objects. A table may be kept by columns, under keys or with a header."""
    if isinstance(document, list):
        if document and isinstance(document[0], list):
            return _items({"columns": document[0], "data": document[1:]})
        return [item for item in document if isinstance(item, dict)]
    values = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        rows = [row for row in rows if isinstance(row, list)]
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if len(values) > 1 and all(isinstance(one, dict) for one in values):
        if all("0" in one for one in values):  # as pandas writes by default
            return [{name: document[name].get(row) for name in document} for row in values[0]]
        if all(one.keys() & values[0].keys() for one in values):
            return values
    lists = {name: one for name, one in document.items() if isinstance(one, list) and one}
    is_even = len(lists) > 1 and len(set(map(len, lists.values()))) == 1
    if is_even and not any(isinstance(one[0], dict) for one in lists.values()):
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return [document]


def _rows(item: Record, path: str, is_wanted: Callable[[str], bool]) -> list[Record]:
    """Give each reading in a list, such as a gateway's, a row with all the fields around it."""
    row: Record = {}
    lists: list[tuple[str, list[Record]]] = []
    _flatten(item, path, row, lists)
    if not lists:
        return [row]
    groups = [[r for one in items for r in _rows(one, key, is_wanted)] for key, items in lists]
    chosen = [group for group in groups if any(any(map(is_wanted, one)) for one in group)]
    if not chosen and not any(map(is_wanted, row)):
        chosen = [max(groups, key=len)]
    for group in groups:
        if not any(group is one for one in chosen):
            row = {key: value for one in reversed(group) for key, value in one.items()} | row
    return [row | one for group in chosen for one in group] or [row]


def _flatten(item: Record, path: str, row: Record, lists: list[tuple[str, list[Record]]]) -> None:
    """Put an object's plain fields into `row` by their paths, and its lists of objects aside."""
    for name, value in item.items():
        key, kind = path + name, type(value)
        if kind is str and value.startswith('{"'):  # ChirpStack 3's objectJSON
            with suppress(ValueError):
                value, kind = json.loads(value), dict
        if kind is dict:
            _flatten(value, f"{key}.", row, lists)
        elif kind is not list:
            row[key] = value
        elif name == "coordinates" and item.get("type") == "Point":
            axes = (f"{path}longitude", f"{path}latitude", f"{path}elevation")
            row.update(zip(axes, map(str, value), strict=False))
        elif not (items := [one for one in value if type(one) is dict]):
            row[key] = str(value[:2]) if value else None  # it may be a latitude and a longitude
        elif re.search(columns.NEIGHBOUR, columns.words(name)):
            for slot, one in enumerate(items, 1):
                _flatten(one, f"{key} {slot}.", row, lists)
        else:
            lists.append((f"{key}.", items))


def _short_names(keys: list[str], asked: Asked) -> list[str]:
    """Cut each path to its shortest unique end, but keep a part that says whose the field is."""
    paths = [key.split(".") for key in keys]
    for key, path in zip(keys, paths, strict=True):
        is_own = not columns.ranked("signal", path[-1:]) and not columns.ranked("cell", path[-1:])
        if is_own and _GATEWAYS.search(key):  # its place and time are not the device's
            path[-1] = f"gateway {path[-1]}"
    ends = Counter(tuple(path[-count:]) for path in paths for count in range(1, len(path) + 1))
    names = []
    for key, path in zip(keys, paths, strict=True):
        endings = [path[-n:] for n in range(1 + bool(_WRAPPED.search(key)), len(path) + 1)]
        unique = (end for end in endings if ends[tuple(end)] == 1)
        cuts = ((end, columns.words(".".join(path[: -len(end)]))) for end in unique)
        fitting = (end for end, cut_off in cuts if not _SAYS_WHOSE.search(cut_off))
        given = (end for end in endings if len(end) > 1 and ".".join(end) in asked.values())
        names.append(".".join(next(chain(given, fitting), path)))
    return names

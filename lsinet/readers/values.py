"""From what a file holds in a field to clean text, or to resolved identifiers."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from lsinet.readers.source import log
from lsinet.readers.table import Columns
from lsinet.records import clean
from lsinet.schema import Schema
from lsinet.vocabulary import URI, fold, identifier

MAX_DEPTH = 20
REMEMBERED, SHORT = 50_000, 300  # distinct values, and their length: memory must not grow with the input
_NAMING_KEYS = ("uri", "@id", "id", "notation", "label", "name", "value")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})[\s,]*)*\]\s*")
_URIS = re.compile(rf"\s*(?:<?{URI.pattern}>?\s+)+<?{URI.pattern}>?\s*", re.IGNORECASE)


class BadValueError(Exception):
    """A field holds something that is not text."""


def strings(value: Any, depth: int = 0) -> list[str]:
    """The text in a value of JSON, Arrow or pandas. Their ways of saying "nothing" give none."""
    if isinstance(value, str):
        return [str(value)]
    if depth > MAX_DEPTH:
        raise BadValueError(f"is nested over {MAX_DEPTH} levels deep")
    if isinstance(value, Mapping):
        for key in _NAMING_KEYS:
            if found := [text for text in strings(value.get(key), depth + 1) if text]:
                return found
        if any(value.values()):
            raise BadValueError("is an object with no uri, id or label; name one of its keys, as FIELD.key")
        return []
    if isinstance(value, bytes):
        raise BadValueError("holds bytes, not text")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return [text for item in value for text in strings(item, depth + 1)]
    if isinstance(value, bool):
        return [str(value).lower()]
    # pandas turns a column of whole numbers into floats when it has gaps.
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return [] if text in ("None", "nan", "NaT", "<NA>") else [text]


def text_of(value: Any) -> str:
    if type(value) is str:
        return clean(value)
    return " ".join(dict.fromkeys(filter(None, map(clean, strings(value)))))


class Identifiers(dict[str, str | tuple[str, ...]]):
    """One field's values, each resolved once.

    A value maps to its id if it has one, and that is the first spelling of its key: such ids are the same
    only if they are equal. Any other value maps to a tuple of ids, which must be compared by key.
    """

    def __init__(self, schema: Schema, field: str, *, is_target: bool = False) -> None:
        self.schema, self.field, self.is_target = schema, field, is_target
        self.vocabulary = schema.vocabulary(field)
        self.spellings: dict[str, str] = {}  # by key, where there is no vocabulary
        self.most = REMEMBERED + len(self.vocabulary.names)
        self.remarks: dict[str, Counter[str]] = {}

    def read(self, value: Any, separator: re.Pattern[str] | None = None) -> list[str]:
        if separator and isinstance(value, str | Columns):
            value = [part for cell in strings(value) for part in self._split(cell, separator)]
        elif type(value) is not list:
            value = strings(value)
        if len(self) >= self.most:
            self.clear()
            self.spellings.clear()
        found: list[Any] = []
        settled = True
        for item in value:
            if type(item) is not str:
                return self.read(strings(value))
            ids = self[item]
            if type(ids) is str:
                found.append(ids)
            else:
                found += ids
                settled = False
        if settled and (len(found) < 2 or len(set(found)) == len(found)):
            return found
        by_key: dict[str, str] = {}
        for name in found:
            by_key.setdefault(self.vocabulary.key(name), name)
        return list(by_key.values())

    def _split(self, cell: str, separator: re.Pattern[str]) -> list[str]:
        if cell[:1] == "[" and _LIST.fullmatch(cell):  # as pandas and databases write a list into a cell
            with suppress(ValueError, SyntaxError):
                items = _QUOTED.findall(cell)
                return [json.loads(item) if item[0] == '"' else ast.literal_eval(item) for item in items]
        parts = separator.split(cell)
        if len(parts) == 1 and ":" in cell and _URIS.fullmatch(cell):  # as Annif writes them
            return cell.split()
        is_one_name = len(parts) > 1 and self.vocabulary.names and self.vocabulary.find(clean(cell))
        return [cell] if is_one_name else parts

    def __missing__(self, written: str) -> str | tuple[str, ...]:
        vocabulary, schema = self.vocabulary, self.schema
        as_given = not self.is_target or schema.keeps_classes
        if as_given and written in vocabulary.names and written not in vocabulary.deprecated:
            return self.setdefault(written, written)  # the commonest case
        if not (value := identifier(written)):
            return ()
        if as_given and not vocabulary.names:
            names = [value]
        else:
            names = schema.classes(value) if self.is_target else schema.resolve(self.field, value)
            if remark := self._remark(value, names):  # not remembered, so that each use is counted
                counts = self.remarks.setdefault(remark, Counter())
                counts[
                    value[:SHORT] if value[:SHORT] in counts or len(counts) < REMEMBERED else "others"
                ] += 1
                return tuple(names)
        if len(written) >= SHORT:
            return tuple(names)
        name = names[0]
        settled = len(names) == 1 and (
            name in vocabulary.names
            or (not vocabulary.names and self.spellings.setdefault(fold(name), name) == name)
        )
        return self.setdefault(written, name if settled else tuple(names))

    def _remark(self, value: str, names: list[str]) -> str | None:
        """What the user should know about the way a value was read."""
        vocabulary, roll_up = self.vocabulary, self.schema.roll_up
        found = vocabulary.find(value) if vocabulary.names else [value]
        if not names:
            return "excluded or deprecated, and left out"
        if len(found) > 1:
            return "the name of several concepts, and kept as written"
        if not found and not all(name in vocabulary.names for name in names):
            return "not in its vocabulary, and kept as written"
        if self.is_target and names == found:
            if roll_up.mapping and vocabulary.key(names[0]) not in roll_up.mapping:
                return "not in the roll-up file, and kept as written"
            if roll_up.prefix and URI.fullmatch(names[0]) and names[0] not in vocabulary.notations:
                return "without a notation, and not rolled up"
        return None

    def report(self) -> None:
        for remark, counts in self.remarks.items():
            commonest = "; ".join(f"{value[:80]} ({count:,})" for value, count in counts.most_common(5))
            log.warning(
                "%s: %s %s: %s%s",
                self.field,
                f"{len(counts):,} values ({counts.total():,} uses) are" if len(counts) > 1 else "1 value is",
                remark,
                commonest,
                "; …" if len(counts) > 5 else "",
            )

"""JSON Lines and JSON arrays."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lsinet.readers.names import ABSENT, Wanted, look_up
from lsinet.readers.source import MAX_RECORD, File, Row

Decode = Callable[..., tuple[Any, int]]
_BETWEEN = re.compile(r"[\s,]*")
_NO_OBJECT = 'a record must be a JSON object, such as {"id": "r1"}'


class Number(str):
    """A JSON number as it was written, which can be written back as a number."""


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    # Numbers stay the text they were written as: the class 330.10 is not 330.1.
    number = Number if wanted.keep_source else str
    decode = json.JSONDecoder(
        parse_float=number, parse_int=number, parse_constant=lambda _: None, strict=False
    ).raw_decode
    spread = re.match(r"\[|\{[ \t]*[\r\n]", file.opening)
    found = (_spread if spread else _lines)(file, decode)
    for line, row, _ in found:
        if not (wrapped := _wrapped(row, wanted)):
            yield line, row, row
            yield from found
        for record in wrapped:
            yield line, record, record


def _wrapped(row: Mapping[str, Any], wanted: Wanted) -> list[dict[str, Any]]:
    """The records of `{"total": 2, "records": [...]}`, if they have the inputs and it has none."""

    def has_input(one: Mapping[str, Any]) -> bool:
        return any(look_up(one, name) is not ABSENT for name in wanted.one_of or wanted.names)

    lists = [value for value in row.values() if type(value) is list and all(type(v) is dict for v in value)]
    lists = [value for value in lists if any(map(has_input, value))]
    return lists[0] if len(lists) == 1 and not has_input(row) and not wanted.among(row) else []


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not valid JSON ({error.msg.removesuffix(' at')})"
    return "the JSON is nested too deeply"


def _lines(file: File, decode: Decode) -> Iterator[Row]:
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if not line:
            continue
        try:
            row, end = decode(line)
        except (ValueError, RecursionError) as error:
            file.damaged(number, _cause(error))
            continue
        if type(row) is not dict:
            file.damaged(number, _NO_OBJECT)
        elif line[end:] not in ("", ","):
            file.damaged(number, "there is more on the line after the record")
        else:
            yield number, row, row


def _spread(file: File, decode: Decode) -> Iterator[Row]:
    """Objects in an array, or one after another, whatever their line breaks."""
    pieces, text, at, line, in_array = file.text(), "", 0, 1, False
    while True:
        start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, start), start
        if text.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        try:
            row, end = decode(text, at)
        except (ValueError, RecursionError) as error:
            piece = next(pieces, None) if len(text) - at <= MAX_RECORD else None
            if piece is not None:
                text, at = text[at:] + piece, 0
                continue
            if at == len(text) and not in_array:
                return
            if at == len(text):
                raise file.error(line, "the file ends before its JSON array does. Copy it again.") from None
            stop = getattr(error, "pos", at)
            if len(text) - at > MAX_RECORD and (stop > len(text) - 10 or "Unterminated" in str(error)):
                raise file.too_large(line) from None
            raise file.error(line + text.count("\n", at, stop), f"{_cause(error)}. Mend it.") from None
        if type(row) is dict:
            yield line, row, row
        else:
            file.damaged(line, _NO_OBJECT)
        line, at = line + text.count("\n", at, end), end

"""JSON Lines and JSON arrays."""

import json
import re
from collections.abc import Iterator

from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, File, Row

# Numbers stay the text they were written as: the class 330.10 is not 330.1.
_decode = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
).raw_decode
_BETWEEN = re.compile(r"[\s,]*")
_NO_OBJECT = 'a record must be a JSON object, such as {"id": "r1"}'


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    spread = re.match(r"\[|\{[ \t]*[\r\n]", file.opening)
    return _spread(file) if spread else _lines(file)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not valid JSON ({error.msg.removesuffix(' at')})"
    return "the JSON is nested too deeply"


def _lines(file: File) -> Iterator[Row]:
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if not line:
            continue
        try:
            row, end = _decode(line)
        except (ValueError, RecursionError) as error:
            file.damaged(number, _cause(error))
            continue
        if type(row) is not dict:
            file.damaged(number, _NO_OBJECT)
        elif line[end:] not in ("", ","):
            file.damaged(number, "there is more on the line after the record")
        else:
            yield number, row, row


def _spread(file: File) -> Iterator[Row]:
    """Objects in an array, or one after another, whatever their line breaks."""
    pieces, text, at, line, in_array = file.text(), "", 0, 1, False
    while True:
        start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, start), start
        if text.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        try:
            row, end = _decode(text, at)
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

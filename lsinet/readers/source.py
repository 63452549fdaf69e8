"""An open input file: its bytes, its lines, and the limits on both."""

import codecs
import gzip
import io
import logging
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import webencodings

from lsinet.errors import ConfigError, InputError
from lsinet.schema import Reading

MEGABYTE = 1 << 20
MAX_RECORD = 16 * MEGABYTE
MAX_XML_DEPTH = 100
HEADER_WITHIN = 50  # rows, of which those above it are a title
MAX_EXPANSION = 400  # real catalogues unpack to between 3 and 30 times their size
FREE_EXPANSION = 64 * MEGABYTE
_most_unpacked: ContextVar[int | None] = ContextVar("most_unpacked", default=None)

# What a format's reader yields: the line or record number, the values by field, and the source.
Row = tuple[int, Mapping[str, Any], Any]

_SKIPPED = "damaged records skipped"

log = logging.getLogger("lsinet")


def ending(path: str | Path) -> str:
    """A file's ending in small letters, without the dot or `.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix[1:]


def is_utf8(content: bytes, whole: bool = True) -> bool:
    try:
        codecs.utf_8_decode(content, "strict", whole)
    except UnicodeDecodeError:
        return False
    return True


class Source:
    """Where rows come from, and what to do about a damaged one."""

    def __init__(self, name: str, reading: Reading, unit: str = "line") -> None:
        self.name, self.reading = name, reading
        self.unit = unit  # what a row's number counts
        self.cells = False  # whether one string may hold several values
        self.skippable = True
        self.notes: Counter[str] = Counter()  # what was not read as it stands, and how often
        self.columns: dict[str, None] = {}  # its fields, where the rows hold only the wanted ones
        self.defined: set[str] = set()  # the wanted fields that its format has, even if no record does

    def error(self, number: int | None, cause: str) -> InputError:
        return InputError(f"{self.name}{f', {self.unit} {number}' if number else ''}: {cause}")

    def damaged(self, number: int, cause: str) -> None:
        """Stop the run, or count the record as skipped if the user asked for that."""
        if not self.reading.skip_bad:
            advice = ", or pass --skip-bad to leave it out" if self.skippable else ""
            raise self.error(number, f"{cause}. Mend it{advice}.") from None
        self.notes[_SKIPPED] += 1
        if self.notes[_SKIPPED] <= 10:
            log.warning("%s", self.error(number, f"{cause}."))


class File(Source):
    """A stream of bytes, gzipped or not, that can be read once. `head` is its beginning."""

    def __init__(self, name: str, stream: IO[bytes], reading: Reading) -> None:
        super().__init__(name, reading)
        self.ending = ending(name)
        self._stream = stream
        self._unread = stream.read(MEGABYTE)
        self._packed = self._unpacked = 0
        self._gzip = gzip.GzipFile(fileobj=self) if self._unread.startswith(b"\x1f\x8b") else None
        self.head = self._chunk()

    def read(self, size: int = MEGABYTE) -> bytes:
        """The bytes as they are stored."""
        chunk, self._unread = self._unread[:size], self._unread[size:]
        chunk = chunk or self._stream.read(size)
        self._packed += len(chunk)
        return chunk

    def seek(self, offset: int) -> int:
        """`GzipFile` wants the method, and never needs it to read on."""
        raise io.UnsupportedOperation

    def _chunk(self) -> bytes:
        try:
            chunk = (self._gzip or self).read(MEGABYTE)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise self.error(
                None, f"the gzip file is damaged or cut short ({error}). Copy it again."
            ) from None
        self._unpacked += len(chunk)
        self.check_expansion(self._unpacked)
        return chunk

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        yield from iter(self._chunk, b"")

    def seekable_bytes(self) -> IO[bytes]:
        """For the formats that keep their index at the end."""
        if self._gzip or not self._stream.seekable():
            return io.BytesIO(b"".join(self.chunks()))
        self._packed = self._stream.seek(0, io.SEEK_END)
        self._stream.seek(0)
        return self._stream

    @property
    def opening(self) -> str:
        """The first characters that are not blank, for telling formats apart."""
        return webencodings.decode(self.head[:4096], "utf-8")[0].lstrip()

    def encoding(self) -> webencodings.Encoding:
        label = self.reading.encoding or "utf-8"
        label = "utf-8" if label.lower() in ("marc8", "marc-8", "utf-8-sig") else label
        if encoding := webencodings.lookup(label) or webencodings.lookup(label.replace("-", "")):
            return encoding
        raise ConfigError(f"--encoding {label} is not known. Try utf-8, cp1252, iso-8859-2 or shift_jis.")

    def text(self) -> Iterator[str]:
        """The text, in pieces. A byte-order mark outranks `--encoding`."""
        decoder, line = webencodings.IncrementalDecoder(self.encoding(), errors="strict"), 1
        undecided = bool(self.reading.encoding)
        try:
            for chunk in self.chunks():
                if undecided and not chunk.isascii():
                    # A model remembers its --encoding, which must not garble a later file in UTF-8.
                    undecided = False
                    if is_utf8(chunk, whole=len(chunk) < MEGABYTE):
                        decoder = webencodings.IncrementalDecoder("utf-8", errors="strict")
                piece = decoder.decode(chunk)
                if line == 1 and "\0" in piece[:8]:
                    raise self.error(line, "a zero byte is not text. For UTF-16, pass --encoding utf-16le.")
                line += piece.count("\n")
                yield piece
            yield decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            raise self.error(
                line + error.object.count(b"\n", 0, error.start),
                f"the text is not {error.encoding.upper()}. Name the file's encoding with --encoding "
                "(Windows in western Europe and the Americas saves cp1252), or save it as UTF-8.",
            ) from None

    def lines(self) -> Iterator[str]:
        """The lines, each with its own line end."""
        rest, count = "", 0
        for piece in self.text():
            lines = io.StringIO(rest + piece, newline="").readlines()
            if lines and len(lines[0]) > MAX_RECORD:
                raise self.too_large(count + 1)
            rest = lines.pop() if lines else ""
            count += len(lines)
            yield from lines
        if rest:
            yield rest

    def check_expansion(self, unpacked: int) -> None:
        if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * self._packed):
            raise self.error(None, f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit.")
        if (most := _most_unpacked.get()) and unpacked > most:
            raise self.error(None, f"it unpacks to over {most // MEGABYTE} MB, which is the limit. Split it.")

    def too_deep(self, number: int | None) -> InputError:
        return self.error(number, f"elements are nested over {MAX_XML_DEPTH} deep, which is the limit.")

    def too_large(self, number: int | None) -> InputError:
        return self.error(number, f"the record is over {MAX_RECORD // MEGABYTE} MB long, which is the limit.")


@contextmanager
def unpacking_at_most(size: int) -> Iterator[None]:
    """A limit on each file that is read in the block, for a caller that keeps all of its records."""
    before = _most_unpacked.set(size)
    try:
        yield
    finally:
        _most_unpacked.reset(before)


@contextmanager
def open_file(path: str | Path, reading: Reading) -> Iterator[File]:
    """Open a path, or standard input for `-`."""
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the path.") from None
        yield File("standard input" if str(path) == "-" else str(path), stream, reading)


def first_column(path: str | Path, reading: Reading) -> list[str]:
    """The values of a file that lists one a line, perhaps with a tab and a label after it."""
    with open_file(path, reading) as file:
        return [line.strip().partition("\t")[0] for line in file.lines() if line.strip()]

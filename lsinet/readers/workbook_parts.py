"""The zipped parts of a workbook. openpyxl sets no limits, so each part is measured before it gets it."""

import zipfile
from collections import Counter
from contextlib import suppress
from typing import IO, Any
from xml.parsers import expat

from lsinet.readers.source import MAX_RECORD, MAX_XML_DEPTH, MEGABYTE, File

ELEMENT = 128  # the bytes that an XML element takes in memory, however short its tag
MAX_USES = 16  # a sheet is opened up to six times
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main "
# By a part's root, the elements whose content openpyxl drops once it is read. It holds all the rest.
_EMPTIED = {_MAIN + "worksheet": _MAIN + "row", _MAIN + "sst": _MAIN + "si"}


class Parts(zipfile.ZipFile):
    def __init__(self, file: File, stream: IO[bytes]) -> None:
        super().__init__(stream)
        self._file, self._uses, self._held = file, Counter[str](), 0
        file.check_expansion(sum(part.file_size for part in self.filelist))
        # zipfile unpacks the other methods without a bound, and the format forbids them.
        if any(part.compress_type > zipfile.ZIP_DEFLATED for part in self.filelist):
            raise zipfile.BadZipFile("it is not packed with Deflate")

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """No more is unpacked than the part's stated size."""
        with self.open(name) as part:
            return part.read(self.getinfo(name).file_size)

    def open(self, name: Any, *args: Any, **options: Any) -> IO[bytes]:
        self._uses[name] += 1
        if self._uses[name] > MAX_USES:
            raise zipfile.BadZipFile(f"many sheets share {name}")
        if self._uses[name] == 1:
            with super().open(name) as part, suppress(expat.ExpatError):  # an image, or openpyxl's to report
                self._measure(part)
        return super().open(name)

    def _measure(self, part: IO[bytes]) -> None:
        file, parser = self._file, expat.ParserCreate(namespace_separator=" ")
        depth = within = size = 0  # `within` is the depth of the open row or string, and `size` is its size
        emptied, formula_at, longest = None, 0, 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth, within, size, emptied, formula_at
            if not depth:
                emptied = _EMPTIED.get(tag)
            if (depth := depth + 1) > MAX_XML_DEPTH:
                raise file.too_deep(None)
            if not within:
                self._held += ELEMENT
                within, size = depth if tag == emptied else 0, 0
            elif (size := size + ELEMENT) > MAX_RECORD:
                raise file.too_large(None)
            elif attributes.get("t") == "shared":
                formula_at = parser.CurrentByteIndex

        def end(_: str) -> None:
            nonlocal depth, within, size, formula_at, longest
            if formula_at:  # a shared formula is stored once, and written out for each cell
                longest = max(longest, parser.CurrentByteIndex - formula_at)
                size, formula_at = size + longest, 0
            within, depth = 0 if within == depth else within, depth - 1

        def doctype(*_: object) -> None:
            raise zipfile.BadZipFile("it has a DOCTYPE, which the format forbids")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = doctype
        while chunk := part.read(MEGABYTE):
            parser.Parse(chunk)
            file.check_expansion(self._held)

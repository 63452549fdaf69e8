"""MARCXML and OAI-PMH Dublin Core, bare or in a harvest."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from lsinet.errors import InputError
from lsinet.readers import marc
from lsinet.readers.names import Wanted
from lsinet.readers.source import MAX_RECORD, MAX_XML_DEPTH, File, Row
from lsinet.readers.table import Columns
from lsinet.records import MarcField

_MARC_PARTS = ("leader", "controlfield", "datafield")
_DUBLIN_CORE = (
    *("title", "creator", "subject", "description", "publisher", "contributor", "date", "type", "format"),
    *("identifier", "source", "language", "relation", "coverage", "rights", "setSpec"),
)


def local(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def rows(file: File, wanted: Wanted) -> Iterator[Row]:
    for number, record in records(file):
        if isinstance(record, marc.Marc):
            yield marc.row(file, number, record, wanted)
        else:
            file.defined |= wanted.among(_DUBLIN_CORE)
            yield number, record, record


def records(file: File) -> Iterator[tuple[int, marc.Marc | dict[str, Columns]]]:
    file.unit, number = "record", 0
    for element in _record_elements(file):
        parts = {local(child): child for child in element}
        if "header" in parts and parts["header"].get("status") == "deleted":
            file.notes["deleted records passed over"] += 1
            continue
        number += 1
        inner = next(filter(_is_marc, element.iter()), None)
        if inner is not None and (record := _marc(inner)):
            yield number, record
        elif inner is not None:
            file.damaged(number, "a field has no tag of three characters, or a subfield no code")
        elif any(local(other) in ("dc", "qualifieddc") for other in element.iter()):
            yield number, _dublin_core(element, parts.get("header"))
        else:
            file.damaged(number, "it holds neither MARCXML nor Dublin Core (oai_dc)")


def not_xml(file: File, error: Exception) -> InputError:
    where = f", line {error.position[0]}" if isinstance(error, ParseError) else ""
    cause = ErrorString(error.code) if isinstance(error, ParseError) else error
    return InputError(f"{file.name}{where}: the XML cannot be read ({cause}). Mend it, or export it again.")


def _record_elements(file: File) -> Iterator[Element]:
    """The outermost `record` and `dc` elements. Each is dropped from the tree, so memory stays flat."""
    parser: XMLPullParser = XMLPullParser(("start", "end"))
    path: list[Element] = []
    record, root, count, size = None, "", 0, 0
    try:
        for index, chunk in enumerate(file.chunks()):
            size += len(chunk)
            if size > MAX_RECORD + len(chunk):
                raise file.too_large(count + 1)
            parser.feed(chunk if index else chunk.lstrip())
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, Element)
                if event == "start":
                    path.append(element)
                    root = root or local(element)
                    if len(path) > MAX_XML_DEPTH:
                        raise file.too_deep(count + 1)
                    if record is None and local(element) in ("record", "dc"):
                        record = element
                    continue
                path.pop()
                if element is record:
                    yield element
                    record, count, size = None, count + 1, 0
                    if path:
                        path[-1].remove(element)
                elif (
                    root == "OAI-PMH"
                    and len(path) == 1
                    and element.get("code", "noRecordsMatch") != "noRecordsMatch"
                ):
                    raise file.error(None, f"the harvest failed ({element.get('code')}). Harvest it again.")
        parser.close()
    except (ParseError, ValueError, LookupError) as error:
        raise not_xml(file, error) from None
    if not count and root not in ("collection", "OAI-PMH"):
        raise file.error(None, f"<{root}> holds no MARCXML or Dublin Core records.")


def _is_marc(element: Element) -> bool:
    return local(element) == "record" and any(local(child) in _MARC_PARTS for child in element)


def _marc(element: Element) -> marc.Marc | None:
    fields = []
    for child in (child for child in element if local(child) in _MARC_PARTS[1:]):
        tag = child.get("tag", "")
        subfields = tuple([(subfield.get("code", ""), "".join(subfield.itertext())) for subfield in child])
        if len(tag) != 3 or not all(code for code, _ in subfields):
            return None
        if local(child) == "controlfield":
            fields.append(MarcField(tag, "", (("", child.text or ""),)))
        else:
            fields.append(
                MarcField(tag, (child.get("ind1") or " ")[0] + (child.get("ind2") or " ")[0], subfields)
            )
    leader = "".join(child.text or "" for child in element if local(child) == "leader")
    return marc.Marc(leader, fields, attributes=tuple(pair for pair in element.items() if "}" not in pair[0]))


def _dublin_core(element: Element, header: Element | None) -> dict[str, Columns]:
    own = set(header.iter()) if header is not None else set()
    values: dict[str, list[str]] = {}
    for leaf in element.iter():
        if not len(leaf) and leaf.text:
            name = "id" if leaf in own and local(leaf) == "identifier" else local(leaf)
            values.setdefault(name, []).append(leaf.text)
    values.setdefault("id", values.get("identifier", [])[:1])
    return {name: Columns(found) for name, found in values.items()}

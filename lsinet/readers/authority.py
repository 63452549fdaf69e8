"""MARC 21 authority records as a vocabulary."""

from collections.abc import Iterable

from lsinet.readers import marc_fields
from lsinet.readers.labels import HIDDEN, PREFERRED, SYNONYM, Label, named
from lsinet.readers.marc import Marc
from lsinet.readers.source import File
from lsinet.records import MarcField
from lsinet.vocabulary import Vocabulary

_BROADER_CODES = {"obal", "obge", "obin", "obpa"}  # the GND's, in $4
_DELETED = ("d", "o", "s", "x")  # in leader position 5


def _values(name: str, fields: list[MarcField]) -> list[str]:
    return [value for value, *_ in marc_fields.select(marc_fields.parse(name), fields)]


def _heading(field: MarcField) -> str:
    return marc_fields.unpunctuated(marc_fields.heading(field))


def read(file: File, records: Iterable[tuple[int, object]]) -> Vocabulary:
    labels: dict[str, list[Label]] = {}
    broader: dict[str, list[list[str]]] = {}  # for each link, the ways in which it names the other concept
    deleted: dict[str, list[list[str]]] = {}
    for number, record in records:
        if not isinstance(record, Marc) or record.leader[6:7] not in ("z", ""):
            raise file.error(number, "a vocabulary needs authority records, and this is not one.")
        fields = record.fields
        headings = [_heading(field) for field in fields if field.tag[0] == "1"]
        concept = next(iter(_values("001", fields) or _values("010a", fields) or headings), None)
        if concept is None:
            raise file.error(number, "it has neither a control number (001) nor a heading (1XX).")
        # Bibliographic records cite it in $0 by any of these.
        numbers = _values(r"010a:024a:0240:035a:035z:035a~^\(.+?\)(.+)", fields)
        numbers += [f"({agency}){concept}" for agency in _values("003", fields)]
        labels[concept] = [
            *(Label(PREFERRED, "", text) for text in headings),
            *(Label(SYNONYM, "", _heading(field)) for field in fields if field.tag[0] == "4"),
            *(Label(HIDDEN, "", text) for text in numbers),
        ]
        broader[concept] = [[*marc_fields.values_of(f, "0"), _heading(f)] for f in fields if _is_broader(f)]
        if record.leader[5:6] in _DELETED:
            deleted[concept] = [[name] for name in _values("6820:682a", fields) or headings]

    vocabulary = named(file, labels, None)
    vocabulary.deprecated = {concept: [] for concept in deleted}

    def linked(concept: str, links: list[list[str]]) -> list[str]:
        found = (next(filter(None, map(vocabulary.find, names)), []) for names in links)
        return sorted({others[0] for others in found if len(others) == 1} - {concept})

    vocabulary.broader = {
        concept: found for concept in broader if (found := linked(concept, broader[concept]))
    }
    vocabulary.deprecated = {concept: linked(concept, links) for concept, links in deleted.items()}
    return vocabulary


def _is_broader(field: MarcField) -> bool:
    marked = any(code.startswith("g") for code in marc_fields.values_of(field, "w"))
    return field.tag[0] == "5" and (
        marked or not _BROADER_CODES.isdisjoint(marc_fields.values_of(field, "4"))
    )

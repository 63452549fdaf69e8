"""The descriptor → class table that a model has learnt, as SSSOM, SKOS or JSKOS.

Co-occurrence shows that two concepts are related and never that they are the same, so every mapping
is a `skos:relatedMatch`.
"""

import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterable
from typing import IO, Any, NamedTuple
from urllib.parse import quote

import yaml

from lsinet.errors import ModelError
from lsinet.files import replacing
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.vocabulary import URI
from lsinet.writers.rows import delimited

MIN_SUPPORT = 2
MIN_CONFIDENCE = 0.25
SKOS = "http://www.w3.org/2004/02/skos/core#"
SSSOM = "https://w3id.org/sssom/"


class Concept(NamedTuple):
    field: str
    id: str
    label: str

    @property
    def uri(self) -> str:
        """Its own, or one made from its field and id."""
        if URI.fullmatch(self.id):
            return re.sub(r'[\\"{}|^`]', lambda match: quote(match[0]), self.id)
        return f"urn:lsinet:{quote(self.field, safe='')}:{quote(self.id, safe='')}"


class Mapping(NamedTuple):
    descriptor: Concept
    target: Concept
    confidence: float
    support: int  # records that have both


def mappings(records: Iterable[Record], schema: Schema) -> list[Mapping]:
    """The classes that each descriptor makes likely, and likelier than they are anyway.

    Confidence is the share of the descriptor's records that have the class, counting one record more
    that does not, so that two records out of two are not taken for certainty.
    """
    uses: Counter[tuple[str, str]] = Counter()
    sizes: Counter[str] = Counter()
    pairs: Counter[tuple[tuple[str, str], str]] = Counter()
    total = 0
    for record in records:
        terms = [(field, term) for field, values in record.terms.items() for term in values]
        uses.update(terms)
        sizes.update(record.targets)
        pairs.update((term, name) for term in terms for name in record.targets)
        total += 1

    def concept(field: str, name: str) -> Concept:
        return Concept(field, name, schema.label(field, name))

    found = [
        Mapping(concept(*term), concept(schema.fields.target or "", name), round(confidence, 3), support)
        for (term, name), support in pairs.items()
        if support >= MIN_SUPPORT
        and (confidence := support / (uses[term] + 1)) >= MIN_CONFIDENCE
        and support / uses[term] > sizes[name] / total
    ]
    return sorted(found, key=lambda mapping: (mapping.descriptor, -mapping.confidence, mapping.target))


def write(records: Iterable[Record], schema: Schema, kind: str, path: str | os.PathLike[str]) -> int:
    """Write the mappings that `records` support, and return their number."""
    if not schema.fields.terms:
        raise ModelError(
            "A crosswalk leads from descriptors, and this model has none. Train one with --terms."
        )
    found = mappings(records, schema)
    if not found:
        raise ModelError(f"No descriptor points to a class in {MIN_SUPPORT} records or more. Train on more.")
    with replacing(path) as file:
        {"sssom": _sssom, "skos": _skos, "jskos": _jskos}[kind](found, file)
    return len(found)


def _sssom(found: list[Mapping], file: IO[bytes]) -> None:
    prefixes: dict[str, str] = {}

    def curie(concept: Concept) -> str:
        local = re.split("[/#:]", concept.uri)[-1]
        stem = concept.uri.removesuffix(local)
        if stem not in prefixes:
            # Numbered, so that a field's name cannot be taken for a well-known prefix.
            prefixes[stem] = (
                f"{re.sub('[^a-z]', '', concept.field.lower())[:20] or 'field'}{len(prefixes) + 1}"
            )
        return f"{prefixes[stem]}:{local}"

    rows = [
        {
            "subject_id": curie(descriptor),
            "subject_label": descriptor.label,
            "predicate_id": "skos:relatedMatch",
            "object_id": curie(target),
            "object_label": target.label,
            "mapping_justification": "semapv:UnspecifiedMatching",  # SSSOM 1.0 has no term for co-occurrence
            "confidence": str(confidence),
            "other": f"support={support}",
        }
        for descriptor, target, confidence, support in found
    ]
    header = {
        "curie_map": {prefix: stem for stem, prefix in prefixes.items()}
        | {"skos": SKOS, "semapv": "https://w3id.org/semapv/vocab/"},
        "license": SSSOM + "license/unspecified",
        "mapping_set_id": f"{SSSOM}mappings/{uuid.uuid5(uuid.NAMESPACE_URL, repr(found))}",
        "mapping_set_description": "Learnt from indexed records; support counts those with both concepts.",
        "mapping_tool": "lsinet",
    }
    file.write("".join(f"# {line}\n" for line in yaml.safe_dump(header, width=1000).splitlines()).encode())
    delimited(file, [rows[0].keys(), *(row.values() for row in rows)], "\t", "\n")


def _skos(found: list[Mapping], file: IO[bytes]) -> None:
    """Turtle. Confidence and support are said of each statement, by reification."""
    rdf = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    prefixes = {"rdf": rdf, "skos": SKOS, "sssom": SSSOM, "lsinet": "urn:lsinet:"}
    lines = [f"@prefix {prefix}: <{stem}> ." for prefix, stem in prefixes.items()]
    for concept in sorted({concept for mapping in found for concept in mapping[:2]}):
        label = json.dumps(concept.label, ensure_ascii=False)
        lines.append(f"<{concept.uri}> a skos:Concept ; skos:prefLabel {label} .")
    for descriptor, target, confidence, support in found:
        lines += [
            f"<{descriptor.uri}> skos:relatedMatch <{target.uri}> .",
            f"[] a rdf:Statement ; rdf:subject <{descriptor.uri}> ; rdf:predicate skos:relatedMatch ;",
            f"    rdf:object <{target.uri}> ; sssom:confidence {confidence} ; lsinet:support {support} .",
        ]
    file.write("".join(line + "\n" for line in lines).encode())


def _jskos(found: list[Mapping], file: IO[bytes]) -> None:
    def bundle(concept: Concept) -> dict[str, Any]:
        notation = {} if URI.fullmatch(concept.id) else {"notation": [concept.id]}
        return {"memberSet": [{"uri": concept.uri, **notation, "prefLabel": {"und": concept.label}}]}

    for descriptor, target, confidence, support in found:
        mapping = {
            "from": bundle(descriptor),
            "to": bundle(target),
            "type": [SKOS + "relatedMatch"],
            "mappingRelevance": confidence,
            "note": {"en": [f"Learnt by lsinet from {support} records that have both."]},
            "_support": support,
        }
        file.write(json.dumps(mapping, ensure_ascii=False).encode() + b"\n")

"""SKOS vocabularies in Turtle, N-Triples or RDF/XML. Nothing that a file refers to is fetched."""

from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import ParseError, XMLParser

import rdflib
from rdflib.namespace import DCTERMS, OWL, RDF, RDFS, SKOS

from lsinet.readers.labels import HIDDEN, PREFERRED, SYNONYM, Label, named
from lsinet.readers.source import File
from lsinet.readers.xml import not_xml
from lsinet.records import clean
from lsinet.vocabulary import Vocabulary

_XL = rdflib.Namespace("http://www.w3.org/2008/05/skos-xl#")
_KINDS = {"prefLabel": PREFERRED, "altLabel": SYNONYM, "hiddenLabel": HIDDEN}


class _Statements(rdflib.Graph):
    """Keeps what is parsed by predicate and subject, at a fraction of the cost of rdflib's indexes."""

    def __init__(self) -> None:
        super().__init__()
        self.of: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def add(self, triple: Any) -> "_Statements":
        subject, predicate, value = triple
        for uri in (subject, "" if isinstance(value, rdflib.Literal) else value):
            uri.encode()  # an escape may stand for half a character, which nothing can print
        self.of[predicate][str(subject)].append(value)
        return self


def read(file: File, is_xml: bool, language: str | None) -> Vocabulary:
    of = _parse(file, is_xml).of
    types = of[RDF.type]
    retired = {
        subject for subject, flags in of[OWL.deprecated].items() if str(flags[0]).lower() in ("true", "1")
    }
    successors = _links(of[DCTERMS.isReplacedBy], of[DCTERMS.replaces])
    broader = _links(of[SKOS.broader], of[SKOS.narrower])
    # Publishers type concepts with classes of their own, and take the type off those they retire.
    concepts = {subject for subject, classes in types.items() if SKOS.Concept in classes}
    concepts |= {
        subject for subject in of[SKOS.prefLabel] if subject in broader or subject in of[SKOS.topConceptOf]
    }
    concepts |= retired | successors.keys()

    labels: dict[str, list[Label]] = {}
    for concept in concepts:
        found = [(kind, text) for name, kind in _KINDS.items() for text in _texts(of, concept, name)]
        found = found or [(PREFERRED, text) for text in of[RDFS.label].get(concept, ())]
        labels[concept] = [
            Label(kind, (getattr(text, "language", "") or "").lower(), clean(text)) for kind, text in found
        ]
    vocabulary = named(file, labels, language)
    for concept in concepts:
        if notations := of[SKOS.notation].get(concept):
            vocabulary.notations[concept] = sorted(set(map(clean, notations)))
        if parents := broader.get(concept, set()) & concepts:
            vocabulary.broader[concept] = sorted(parents)
        if concept in retired or concept in successors:
            vocabulary.deprecated[concept] = sorted(successors.get(concept, ()))
    return vocabulary


def _texts(of: dict[Any, dict[str, list[Any]]], concept: str, name: str) -> list[Any]:
    forms = of[_XL.literalForm]
    extended = (
        [text for label in of[_XL[name]].get(concept, ()) for text in forms.get(str(label), ())]
        if forms
        else []
    )
    return of[SKOS[name]].get(concept, []) + extended


def _links(forward: dict[str, list[Any]], backward: dict[str, list[Any]]) -> dict[str, set[str]]:
    links = {subject: set(map(str, others)) for subject, others in forward.items()}
    for subject, others in backward.items():
        for other in others:
            links.setdefault(str(other), set()).add(subject)
    return links


def _parse(file: File, is_xml: bool) -> _Statements:
    content = b"".join(file.chunks()) if is_xml else "".join(file.text())
    statements, normalizing = _Statements(), rdflib.NORMALIZE_LITERALS
    rdflib.NORMALIZE_LITERALS = False  # or the notation "004"^^xsd:integer becomes 4
    try:
        if is_xml:  # expat alone refuses external and exploding entities, and quickly
            parser = XMLParser(target=object())
            parser.feed(content)
            parser.close()
        statements.parse(data=content, format="xml" if is_xml else "turtle", publicID="file:///")
    except ParseError as error:
        raise not_xml(file, error) from None
    except Exception as error:  # rdflib's parsers share no error class
        line = getattr(error, "lines", -1) + 1
        cause = getattr(error, "_why", None) or clean(str(error))[:200]
        raise file.error(
            line, f"this is not valid {'RDF/XML' if is_xml else 'Turtle'} ({cause}). Mend it."
        ) from None
    finally:
        rdflib.NORMALIZE_LITERALS = normalizing
    return statements

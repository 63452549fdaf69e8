"""Which of a record's suggestions are written into it."""

from dataclasses import dataclass

from lsinet.readers import marc_fields
from lsinet.records import MarcField, MarcSource, Record
from lsinet.schema import Schema
from lsinet.suggestions import Result, Suggestion
from lsinet.writers.marc_fields import UNCONTROLLED, is_among, keywords, target_parts, without_rejected

MORE_LIKELY_RIGHT = 0.5


@dataclass(slots=True)
class Outcome:
    record: Record
    result: Result
    added: list[Suggestion]
    indexed: bool  # it had the target before
    fields: list[MarcField] | None  # those of a MARC record that stay
    disputed: bool  # one of them holds a rejected class


def decide(record: Record, result: Result, schema: Schema, all_records: bool, reviewed: bool) -> Outcome:
    """What a person accepted is always added; what the model assigned, only if it is probably right."""
    target = schema.fields.target or ""
    likely = result.accepted or [
        one for one in result.suggestions if one.accepted or (one.assigned and one.score >= MORE_LIKELY_RIGHT)
    ]
    present = by_people = [name for name in record.targets if not is_among(name, result.rejected, schema)]
    indexed, fields, disputed = bool(present), None, False
    if isinstance(record.source, MarcSource) and record.source.record:
        # Machine-made fields are not read as indexing, but they are there, and must not be made twice.
        fields = without_rejected(record.source.record.fields, result.rejected, schema, reviewed)
        values = [value for value, *_ in marc_fields.select(marc_fields.parse(target), fields)]
        indexed, present = bool(values), [name for value in values for name in schema.classes(value)]
        disputed = any(is_among(name, result.rejected, schema) for name in present)
        if target_parts(schema)[0] is UNCONTROLLED and not indexed:
            names = [one.id for one in likely]
            indexed, present, by_people = keywords(fields, names, schema)

    def among(name: str, names: list[str]) -> bool:
        return any(schema.key(target, name) == schema.key(target, other) for other in names)

    def is_added(suggestion: Suggestion) -> bool:
        if suggestion.accepted:
            return not among(suggestion.id, by_people)
        return (all_records or not indexed) and not among(suggestion.id, present)

    return Outcome(record, result, list(filter(is_added, likely)), indexed or bool(present), fields, disputed)

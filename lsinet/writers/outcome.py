"""Which of a record's suggestions are written into it."""

from dataclasses import dataclass

from lsinet.readers import marc_fields
from lsinet.records import MarcSource, Record
from lsinet.schema import Schema
from lsinet.suggestions import Result, Suggestion

MORE_LIKELY_RIGHT = 0.5


@dataclass(slots=True)
class Outcome:
    record: Record
    result: Result
    added: list[Suggestion]
    indexed: bool  # it had the target before


def decide(record: Record, result: Result, schema: Schema, all_records: bool) -> Outcome:
    """What a person accepted is always added; what the model assigned, only if it is probably right."""
    target = schema.fields.target or ""
    values = present = record.targets
    if isinstance(record.source, MarcSource) and record.source.record:
        # Machine-made fields are not read as indexing, but they are there, and must not be made twice.
        fields = marc_fields.select(marc_fields.parse(target), record.source.record.fields)
        values = [value for value, *_ in fields]
        present = [name for value in values for name in schema.classes(value)]

    def among(name: str, names: list[str]) -> bool:
        return any(schema.key(target, name) == schema.key(target, other) for other in names)

    def is_added(suggestion: Suggestion) -> bool:
        if suggestion.accepted:
            return not among(suggestion.id, record.targets)
        likely = suggestion.assigned and suggestion.score >= MORE_LIKELY_RIGHT
        return likely and (not values or (all_records and not among(suggestion.id, present)))

    return Outcome(record, result, list(filter(is_added, result.suggestions)), bool(values))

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
    human = {schema.key(target, value) for value in record.targets}
    values = list(record.targets)
    if isinstance(record.source, MarcSource) and record.source.record:
        # Machine-made fields are not read as indexing, but they are there, and must not be made twice.
        values += [
            value for value, *_ in marc_fields.select(marc_fields.parse(target), record.source.record.fields)
        ]
    present = {schema.key(target, name) for value in values for name in (value, *schema.classes(value))}

    def is_added(suggestion: Suggestion) -> bool:
        key = schema.key(target, suggestion.id)
        if suggestion.accepted:
            return key not in human
        likely = suggestion.assigned and suggestion.score >= MORE_LIKELY_RIGHT
        return likely and key not in present and (all_records or not values)

    return Outcome(record, result, list(filter(is_added, result.suggestions)), bool(values))

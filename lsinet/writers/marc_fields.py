"""A class as a MARC field, and a record's fields with the new ones and their provenance among them."""

from collections.abc import Callable
from datetime import date

from lsinet.readers import marc_fields
from lsinet.readers.marc_fields import Part, links, machine_links
from lsinet.records import MarcField
from lsinet.schema import Schema
from lsinet.suggestions import Suggestion
from lsinet.vocabulary import URI

UNCONTROLLED = Part("653")  # for a model whose target is not a MARC field
_PROCESS = "lsinet"  # in 883 $a
_CALL_NUMBERS = ("050", "090")
_DEFAULT_INDICATORS = {"050": " 4", "082": "04", "083": "0 "}


def target_parts(schema: Schema) -> tuple[Part, ...]:
    parts = marc_fields.parse(schema.fields.target or "")
    return tuple(part for part in parts if part.tag >= "010") or (UNCONTROLLED,)


def field_for(name: str, schema: Schema) -> MarcField:
    """The class's commonest field in the training records or, if it never had one, a field like theirs."""
    target = schema.fields.target
    if known := schema.marc_fields.get(schema.key(target, name)):
        return known
    parts = target_parts(schema)
    value, example = schema.marc_example or ("", _blank(next((p for p in parts if p.tag == "650"), parts[0])))
    part = next(part for part in parts if part.tag == example.tag)
    label = schema.label(target, name)
    code = next(filter(str.isalpha, part.codes), "a")
    if example.tag[0] == "0":
        subfields = [(code, schema.vocabulary(target).notations.get(name, [name])[0])]
    else:
        main, *subdivisions = [label] if part.codes or part is UNCONTROLLED else label.split(" -- ")
        subfields = [(code, main), *(("x", subdivision) for subdivision in subdivisions)]
    cited = [number for number in marc_fields.values_of(example, "0") if number.endswith(value)]
    if URI.fullmatch(name):
        subfields.append(("0", name))
    elif part.codes == "0" or (part.by_gnd_number and label != name):
        prefix = cited[0].removesuffix(value) if cited else "(DE-588)" * part.by_gnd_number
        subfields.append(("0", name if name.startswith("(") else prefix + name))
    return example._replace(subfields=(*subfields, *(pair for pair in example.subfields if pair[0] == "2")))


def _blank(part: Part) -> MarcField:
    """A field with no heading yet, marked as of the part's scheme."""
    source = (("2", part.scheme),) if part.scheme else ()
    if not "600" <= part.tag <= "655" or part.tag == "653":
        return MarcField(part.tag, _DEFAULT_INDICATORS.get(part.tag, "  "), source)
    for indicator, scheme in marc_fields.SCHEMES.items():
        if scheme == part.scheme:
            return MarcField(part.tag, " " + indicator, ())
    return MarcField(part.tag, " 7" if source else " 4", source)


def keywords(fields: list[MarcField], names: list[str], schema: Schema) -> tuple[bool, list[str], list[str]]:
    """Of a record's 653s: whether lsinet made any, the `names` among them, and those that a person gave."""
    own = machine_links(field for field in fields if ("a", _PROCESS) in field.subfields)
    there, machine = [field for field in fields if field.tag == UNCONTROLLED.tag], machine_links(fields)
    found = [
        (name, field) for field in there for name in names if _unlinked(field) == field_for(name, schema)
    ]
    by_people = [name for name, field in found if not links(field) & machine]
    return any(links(field) & own for field in there), [name for name, _ in found], by_people


def enriched(fields: list[MarcField], added: list[Suggestion], schema: Schema) -> list[MarcField]:
    """The same field objects, in their order, with the new fields at their tags' places."""
    fields = list(fields)
    link = max((number for field in fields for number in links(field)), default=0)
    for suggestion in added:
        new = field_for(suggestion.id, schema)
        if suggestion.accepted:
            fields = _without_guess(fields, suggestion.id, new, schema)
        if any(_unlinked(field) == new for field in fields if field.tag == new.tag):
            continue
        if not suggestion.accepted:
            link += 1
            pointer = ("8", f"{link}\\p")
            new = new._replace(subfields=(pointer, *new.subfields))
            facts = (("a", _PROCESS), ("c", f"{suggestion.score:.2f}"), ("d", f"{date.today():%Y%m%d}"))
            _insert(fields, MarcField("883", "0 ", (pointer, *facts)))
        _insert(fields, new)
    return fields


def _unlinked(field: MarcField) -> MarcField:
    return field._replace(subfields=tuple(pair for pair in field.subfields if pair[0] != "8"))


def _insert(fields: list[MarcField], new: MarcField) -> None:
    same = [at for at, field in enumerate(fields) if field.tag == new.tag]
    earlier = same or [at for at, field in enumerate(fields) if field.tag < new.tag]
    fields.insert(earlier[-1] + 1 if earlier else 0, new)


def _without_guess(fields: list[MarcField], name: str, new: MarcField, schema: Schema) -> list[MarcField]:
    """A machine's field for a class that a person now accepts gives way, and its 883 with it."""
    target = schema.fields.target
    machine, key = machine_links(fields), schema.key(target, name)

    def is_guess(field: MarcField) -> bool:
        values = [value for value, *_ in marc_fields.select(target_parts(schema), [field])]
        keys = {schema.key(target, concept) for value in values for concept in schema.resolve(target, value)}
        return bool(links(field) & machine) and (keys == {key} or _unlinked(field) == new)

    return _without(fields, is_guess)


def is_among(value: str, names: list[str], schema: Schema) -> bool:
    """Whether a value of the target, as a file holds it, stands for none but these classes."""
    target = schema.fields.target
    own = {schema.key(target, name) for name in schema.classes(value)} if names else set()
    return bool(own) and own <= {schema.key(target, name) for name in names}


def without_rejected(
    fields: list[MarcField], rejected: list[str], schema: Schema, reviewed: bool
) -> list[MarcField]:
    """A machine's field goes if a person rejected all that it says.

    A cataloguer's may be newer than the decision, so it goes only from the file that was `reviewed`, and
    never if it is a call number or keyword.
    """
    if not rejected:
        return fields
    machine, parts = machine_links(fields), target_parts(schema)

    def is_rejected(field: MarcField) -> bool:
        values = [value for value, *_ in marc_fields.select(parts, [field])]
        is_safe = not reviewed or field.tag in _CALL_NUMBERS or parts[0] is UNCONTROLLED
        stays = is_safe and not links(field) & machine
        return bool(values) and not stays and all(is_among(value, rejected, schema) for value in values)

    return _without(fields, is_rejected)


def _without(fields: list[MarcField], goes: Callable[[MarcField], bool]) -> list[MarcField]:
    """An 883 goes with the last field that it describes."""
    kept = [field for field in fields if not goes(field)]
    freed = {link for field in fields if goes(field) for link in links(field)}
    freed -= {link for field in kept if field.tag != "883" for link in links(field)}
    return [field for field in kept if not (field.tag == "883" and links(field) and links(field) <= freed)]

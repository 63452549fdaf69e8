"""Enriched MARC is the input record, plus classes written as the cataloguers write them."""

import json
from datetime import date

import pymarc
import pytest

from lsinet.errors import InputError
from lsinet.readers import make_schema, read
from lsinet.schema import Schema
from lsinet.writers import to_bytes, write

TODAY = f"{date.today():%Y%m%d}"
NEW = (r"=245  10$aSalt", r"=700  1\$83\c$aRoe, J.")
INDEXED = [
    (
        r"=050  00$aKF505.Z9$bC43",
        r"=082  04$a330.1/0973$a370$qDE-101$223",
        r"=650  \7$aSalt.$2fast$0(OCoLC)fst1",
    ),
    (r"=650  \7$aSalt.$2fast$0(OCoLC)fst1", r"=651  \0$81\c$aZürich$xHistory.$0http://id.example/z"),
    (r"=650  \4$aSalt", r"=689  00$aSalz$Ds$0(DE-588)4051429-8"),
]


@pytest.fixture
def marc(tmp_path):
    def save(name, *records):
        texts = [
            "\n".join(["=LDR  00000nam a2200000 a 4500", f"=001  r{n}", *fields])
            for n, fields in enumerate(records)
        ]
        (tmp_path / name).write_bytes(
            b"".join(record.as_marc() for record in pymarc.MARCMakerReader("\n\n".join(texts)))
        )
        return tmp_path / name

    return save


@pytest.fixture
def trained(marc):
    def schema_for(target, **options):
        path = marc("train.mrc", *INDEXED)
        schema = make_schema(path, text="title", target=target, **options)
        schema.observe(read(path, schema))
        return Schema.from_json(json.loads(json.dumps(schema.to_json())))

    return schema_for


def lines(content):
    return [[str(field) for field in record.fields[1:]] for record in pymarc.MARCReader(content)]


def test_a_class_and_its_provenance_go_in_tag_order(marc, trained, results):
    schema = trained("650:651")
    given = ("salt", 0.934), ("Zürich -- History", 0.5), ("Unlikely", 0.49), ("Unassigned", 0.9, "unassigned")
    assert lines(to_bytes(results(marc("new.mrc", NEW), schema, *given), schema, "mrc")) == [
        [
            NEW[0],
            r"=650  \7$84\p$aSalt.$2fast$0(OCoLC)fst1",
            r"=651  \0$85\p$aZürich$xHistory.$0http://id.example/z",
            NEW[1],
            rf"=883  0\$84\p$alsinet$c0.93$d{TODAY}",
            rf"=883  0\$85\p$alsinet$c0.50$d{TODAY}",
        ]
    ]


@pytest.mark.parametrize(
    ("target", "options", "name", "field"),
    [
        ("ddc", {}, "370", r"=082  04$a370$223"),
        ("ddc", {"roll_up": "prefix:3"}, "330", r"=082  04$a330$223"),
        ("lcc", {}, "KF", r"=050  00$aKF"),
        ("651a", {}, "Zürich", r"=651  \0$aZürich"),
        ("gnd", {}, "4051429-8", r"=689  00$aSalz$Ds$0(DE-588)4051429-8"),
        ("fast", {}, "Pepper -- Trade", r"=650  \7$aPepper$xTrade$2fast"),
    ],
)
def test_a_field_says_the_class_and_no_more(marc, trained, results, tmp_path, target, options, name, field):
    schema = trained(target, **options)
    write(results(marc("new.mrc", NEW), schema, (name, 0.1, "accepted")), schema, tmp_path / "out.mrc")
    assert set(lines((tmp_path / "out.mrc").read_bytes())[0]) == {*NEW, field}
    assert next(read(tmp_path / "out.mrc", schema)).targets == [name]


@pytest.mark.parametrize(
    ("target", "field"),
    [
        ("lcsh", r"=650  \0$aSalt$0urn:s"),
        ("ddc", "=082  04$a546$0urn:s"),
        ("topics", r"=653  \\$aSalt$0urn:s"),
    ],
)
def test_a_model_that_never_saw_marc(marc, results, tmp_path, target, field):
    (tmp_path / "v.tsv").write_text("<urn:s>\tSalt\t546\n")
    schema = make_schema([], text="title", target=target, vocabulary={target: tmp_path / "v.tsv"})
    assert (
        field
        in lines(to_bytes(results(marc("a.mrc", NEW), schema, ("urn:s", 1, "accepted")), schema, "mrc"))[0]
    )


@pytest.mark.parametrize("ending", ["mrc", "xml", "mrc.gz"])
@pytest.mark.parametrize("all_records", [False, True])
def test_a_second_run_adds_nothing(marc, trained, results, tmp_path, ending, all_records):
    schema, given = trained("650"), [("Salt", 0.9), ("Pepper", 0.8)]
    first, second = tmp_path / f"first.{ending}", tmp_path / f"second.{ending}"
    source = marc("new.mrc", NEW, INDEXED[2])
    tally = write(results(source, schema, *given), schema, first, all_records=all_records)
    assert (tally.classes, tally.indexed) == ((3, 0) if all_records else (2, 1))
    tally = write(results(first, schema, *given), schema, second, all_records=all_records)
    assert (tally.classes, tally.indexed) == (0, 2)
    assert to_bytes(results(second, schema), schema, "mrc") == to_bytes(results(first, schema), schema, "mrc")
    assert [record.targets for record in read(second, schema)] == [[], ["Salt"]]


def test_an_accepted_guess_becomes_the_persons(marc, trained, results, tmp_path):
    schema, guessed = trained("650"), tmp_path / "guessed.mrc"
    write(results(marc("new.mrc", NEW), schema, ("Salt", 0.9), ("Pepper", 0.8)), schema, guessed)
    (after,) = lines(to_bytes(results(guessed, schema, ("Salt", 0.9, "accepted")), schema, "mrc"))
    assert [line for line in after if line not in NEW] == [
        r"=650  \7$85\p$aPepper$2fast",
        r"=650  \7$aSalt.$2fast$0(OCoLC)fst1",
        rf"=883  0\$85\p$alsinet$c0.80$d{TODAY}",
    ]


def test_review_gets_the_records_left_without_a_class(marc, trained, results, tmp_path):
    schema, source = trained("650"), marc("new.mrc", NEW, INDEXED[2])
    write(
        results(source, schema, ("Pepper", 0.4)), schema, tmp_path / "out.mrc", review=tmp_path / "review.mrc"
    )
    assert (tmp_path / "out.mrc").read_bytes() == source.read_bytes()
    assert lines((tmp_path / "review.mrc").read_bytes()) == [list(NEW)]


def test_a_marc8_record_stays_marc8(marc, trained, results, tmp_path):
    schema, source, name = trained("650"), marc("new.mrc", ["=245  10$aCafee"]), "Łódź Øl ư 水"
    raw = source.read_bytes().replace(b"Cafee", b"Caf\xe2e")
    source.write_bytes(raw[:9] + b" " + raw[10:])
    for out in (tmp_path / "out.mrc", tmp_path / "out.xml"):
        write(results(source, schema, (name, 1, "accepted")), schema, out)
        (record,) = read(out, schema)
        assert (record.title, record.targets) == ("Café", [name])
    assert lines((tmp_path / "out.mrc").read_bytes())[0] == [
        "=245  10$aCafé",
        r"=650  \7$aŁódź Øl ư &#x6C34;$2fast",
    ]


def test_what_marc_cannot_hold_is_refused(marc, trained, results):
    schema = trained("650")
    with pytest.raises(InputError, match="Record r0: it is too long for ISO 2709"):
        to_bytes(results(marc("new.mrc", NEW), schema, ("x" * 10_000, 1)), schema, "mrc")
    with pytest.raises(InputError, match="is not MARC"):
        to_bytes(results([{"title": "Salt"}], schema), schema, "mrc")


@pytest.mark.parametrize("ending", ["mrc", "xml"])
def test_real_records_are_otherwise_untouched(samples, results, tmp_path, ending):
    def parsed(path):
        found = (
            pymarc.parse_xml_to_array(str(path))
            if path.suffix == ".xml"
            else pymarc.MARCReader(path.read_bytes())
        )
        return [[str(field) for field in record.fields] for record in found]

    schema, out = make_schema([], text="title", target="lcsh"), tmp_path / f"out.{ending}"
    for path in (samples / "marc").iterdir():
        write(results(path, schema, ("Quux", 0.9)), schema, out, all_records=True)
        for before, after in zip(parsed(path), parsed(out), strict=True):
            assert len(after) == len(before) + 2
            assert [line for line in after if "$aQuux" not in line and "$alsinet" not in line] == before


@pytest.mark.parametrize("flags", [(), ("accepted",)])
@pytest.mark.parametrize("all_records", [False, True])
def test_a_second_run_knows_its_own_653(marc, results, tmp_path, flags, all_records):
    schema, first = make_schema([], text="title", target="topics"), tmp_path / "first.mrc"
    assert write(results(marc("a.mrc", NEW), schema, ("Salt", 0.9, *flags)), schema, first).classes == 1
    found = results(first, schema, ("Salt", 0.9, *flags))
    tally = write(found, schema, tmp_path / "second.mrc", all_records=all_records)
    assert (tally.classes, tally.indexed) == (0, 1)
    assert (tmp_path / "second.mrc").read_bytes() == first.read_bytes()

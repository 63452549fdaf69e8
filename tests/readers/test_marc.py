"""MARC's field names, encodings and envelopes."""

import pymarc
import pytest

from lsinet.errors import ConfigError, InputError
from lsinet.readers import make_schema, read
from lsinet.schema import Schema

BOOK = r"""=LDR  00000nam a2200000 a 4500
=001  b1
=008  090213s2009    gw            000 0 ger d
=050  00$aKF505.Z9$bC43
=082  04$a330.1/0973$a370$223
=084  \\$aST 261$2rvk
=084  \\$a54.52$2bkl
=245  10$aSalt :$ba history /$cJ. Roe.
=600  10$aRoe, J. P.,$eauthor.
=610  10$aUnited States.$bSupreme Court$vPeriodicals.
=650  \0$aLaw reports, digests, etc.
=650  \2$aSodium.
=650  \7$aSalt.$2fast$0(OCoLC)fst1
=651  \0$aUtah$xHistory$y19th century.
=689  00$aSalz$0(DE-101)04$0(DE-588)4051429-8
=689  0\$5DE-101
"""


def iso(text):
    return b"".join(record.as_marc() for record in pymarc.MARCMakerReader(text))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("650", ["Law reports, digests, etc.", "Sodium", "Salt"]),
        ("650@lcsh:651@lcsh", ["Law reports, digests, etc.", "Utah -- History -- 19th century"]),
        ("600:610", ["Roe, J. P.", "United States. Supreme Court -- Periodicals"]),
        ("651a:651x", ["Utah", "History"]),
        ("245ab", ["Salt : a history"]),
        (r"6890~^\(DE-588\)(.+)", ["4051429-8"]),
        (r"050a~^([A-Z]{1,3})\d", ["KF"]),
        ("650a~^(?:Sod|Law).+m$:lcc", ["KF", "Sodium"]),
        ("008[35-37]", ["ger"]),
        ("082", ["330.10973", "370"]),
        ("DDC", ["330.10973", "370"]),
        ("gnd", ["4051429-8"]),
        ("mesh:fast", ["Sodium", "Salt"]),
        ("rvk:bk", ["ST 261", "54.52"]),
    ],
)
def test_field_names(records_of, saved, name, values):
    assert records_of(saved("book.mrc", iso(BOOK)), terms=name)[0].terms[name] == values


def test_wrong_names(records_of, saved):
    path = saved("book.mrc", iso(BOOK))
    for name in ("lchs", "699"):
        with pytest.raises(InputError, match=rf'no field "{name}". The fields are: .*lcsh.*245'):
            records_of(path, terms=name)
    with pytest.raises(ConfigError, match="no regular expression"):
        records_of(path, terms="650~(")
    assert records_of(path, "suggest", terms="699")[0].terms == {"699": []}


@pytest.mark.parametrize(("indicator", "kept"), [("0", False), ("1", False), ("2", True), ("\\", True)])
def test_provenance(records_of, saved, indicator, kept):
    text = BOOK + f"=653  \\\\$81.2\\p$aGuess\n=653  \\\\$812\\p$aOwn\n=883  {indicator}\\$81\\p$c0,75\n"
    assert records_of(saved("book.mrc", iso(text)), terms="653a")[0].terms["653a"] == ["Guess"] * kept + [
        "Own"
    ]


def test_encodings(records_of, saved):
    raw = iso(BOOK.replace("Sodium", "Sodium Cafee &#x6C34;"))
    marc8 = raw[:9] + b" " + raw[10:]
    accented = saved("a.mrc", marc8.replace(b"Cafee", b"Caf\xe2e"))
    assert records_of(accented, terms="mesh")[0].terms["mesh"] == ["Sodium Café 水"]
    for leader_and_all in (raw, marc8):
        latin = saved("b.mrc", leader_and_all.replace(b"Sodium", b"S\xfcdium"))
        with pytest.raises(InputError, match=r"record 1: .*--encoding"):
            records_of(latin, terms="mesh")
        assert records_of(latin, terms="mesh", encoding="cp1252")[0].terms["mesh"][0].startswith("Südium")


def marked_marc8(*titles):
    records = (
        iso(BOOK.replace("Sodium", "?" * len(title))).replace(b"?" * len(title), title) for title in titles
    )
    return b"".join(raw[:9] + b" " + raw[10:] for raw in records)


@pytest.mark.parametrize(
    "word", ["Cafés", "Café", "Größe", "Länder", "España", "città", "Änderung", "© 1999"]
)
def test_latin1_marked_as_marc8_is_refused(records_of, saved, word):
    path = saved("a.mrc", marked_marc8(word.encode("cp1252")))
    with pytest.raises(InputError, match=r"record 1: .*--encoding cp1252"):
        records_of(path, terms="mesh")
    assert records_of(path, terms="mesh", encoding="cp1252")[0].terms["mesh"] == [word]


@pytest.mark.parametrize("word", ["São", "Archäologie", "niña", "école", "Chaldæa", "Nº 5"])
def test_accents_that_fit_both_get_a_notice_unless_others_decide(records_of, saved, caplog, word):
    either = word.encode("cp1252")
    for telling in (b"Caf\xe2e", b"\xc32019"):
        assert len(records_of(saved("a.mrc", marked_marc8(either, telling, either)), terms="mesh")) == 3
    assert records_of(path := saved("b.mrc", marked_marc8(either)), terms="mesh", encoding="marc8")
    assert not caplog.text
    assert records_of(path, terms="mesh") and "would fit Latin-1 too (pass --encoding" in caplog.text
    with pytest.raises(InputError, match=r"record 1: .*--encoding cp1252"):
        records_of(saved("c.mrc", marked_marc8(either + b" J\xe4ger")), terms="mesh")


def test_marc8_in_many_languages_is_not_taken_for_latin1(records_of, saved):
    words = {
        b"Dvo\xe9r\xe2ak": "Dvořák",
        b"\xa1\xe2od\xe2z": "Łódź",
        b"Vi\xf2\xe3et": "Việt",
        b"Espa\xe4na": "España",
        b"Gor\xa7ki\xe6i": "Gorʹkiĭ",
        b"K\xf2r\xf2s\xf2na": "Kṛṣṇa",
        b"Wa\xb1\xf1esa": "Wałęsa",
        b"\x1b(NMIR\x1b(B": "мир",
    }
    found = records_of(saved("a.mrc", marked_marc8(*words)), terms="mesh")
    assert [record.terms["mesh"][0] for record in found] == list(words.values())


def test_the_whole_file_decides_on_a_doubtful_record(records_of, saved, caplog):
    doubtful, sound = b"Tyr\xe9s", b"Caf\xe2e"
    with pytest.raises(InputError, match="its leaders name MARC-8"):
        records_of(saved("a.mrc", marked_marc8(*[doubtful] * 3, sound)), terms="mesh", skip_bad=True)
    assert records_of(saved("b.mrc", marked_marc8(doubtful)), terms="mesh", encoding="marc8")
    found = records_of(saved("c.mrc", marked_marc8(*[sound] * 30, doubtful)), terms="mesh")
    assert found[-1].terms["mesh"] == ["Tyrš"] and "may be Latin-1, from record 31 on: 1" in caplog.text


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_remembered_encoding_gives_way_to_a_later_files_own(saved, caplog, is_loaded):
    def headings(path, remembered, **given):
        schema = make_schema(latin, terms="mesh", encoding=remembered)
        schema = Schema.from_json(schema.to_json()) if is_loaded else schema
        return [record.terms["mesh"][0] for record in read(path, schema, **given)]

    words = ["São", "Cafés", "Größe"]
    latin, later = (
        saved(name, marked_marc8(*(w.encode("cp1252") for w in words))) for name in ("a.mrc", "b.mrc")
    )
    assert headings(latin, "cp1252") == headings(later, "cp1252") == words and not caplog.text
    assert headings(saved("c.mrc", marked_marc8("Größe".encode())), "cp1252") == ["Größe"]
    real = saved("d.mrc", marked_marc8(b"Caf\xe2e", b"Espa\xe4na"))
    assert headings(real, "cp1252") == ["Café", "España"] and "cp1252 does not fit" in caplog.text
    assert headings(real, "cp1252", encoding="cp1252") == ["Cafâe", "Espaäna"]
    with pytest.raises(InputError, match=r"record 2: .*--encoding cp1252"):
        headings(later, "marc8")


def test_an_unknown_script_is_not_read_as_spaces(records_of, saved):
    with pytest.raises(InputError, match="record 1: its text does not fit"):
        records_of(saved("a.mrc", marked_marc8(b"\x1b(Zabc\x1b(B")), terms="mesh")


def test_line_breaks_between_records_and_a_cut_end(records_of, saved):
    content = (iso(BOOK) + b"\r\n") * 2
    assert len(records_of(saved("lines.dat", content), text="title")) == 2
    with pytest.raises(InputError, match="record 3: it is cut short"):
        records_of(saved("cut.mrc", content + iso(BOOK)[:-30]), text="title")


def test_marcxml_in_a_harvest(records_of, saved):
    xml = pymarc.record_to_xml(pymarc.Record(iso(BOOK)), namespace=True).decode()
    envelope = f"<record><header><identifier>oai:1</identifier></header><metadata>{xml}</metadata></record>"
    harvest = saved("harvest.xml", f"<OAI-PMH><ListRecords>{envelope * 2}</ListRecords></OAI-PMH>")
    assert records_of(harvest, terms="subject") == records_of(
        saved("book.mrc", iso(BOOK) * 2), terms="subject"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<collection>\n<record></collection>", "line 2: the XML cannot be read"),
        ("<html><body/></html>", "<html> holds no MARCXML"),
        ('<OAI-PMH><error code="badVerb"/></OAI-PMH>', "the harvest failed"),
        ("<collection><record><mods/></record></collection>", "record 1: it holds neither"),
    ],
)
def test_other_xml_is_refused(records_of, saved, content, cause):
    with pytest.raises(InputError, match=cause):
        records_of(saved("other.xml", content), text="title")


AUTHORITIES = r"""=LDR  00000nz  a2200000n  4500
=001  a1
=150  \\$aMinerals

=LDR  00000nz  a2200000n  4500
=001  a2
=003  XX
=035  \\$a(DE-588)4051429-8
=150  \\$aSalt$xHistory
=450  \\$aHalite
=550  \\$wg$aMinerals
=550  \\$aPepper

=LDR  00000xz  a2200000n  4500
=001  a3
=150  \\$aHalite
"""


def test_authority_records_as_a_vocabulary(records_of, saved):
    options = {"target": "c", "vocabulary": {"c": saved("authorities.mrc", iso(AUTHORITIES))}}
    rows = [
        {"c": value}
        for value in ("salt -- history", "Halite", "a3", "(XX)a2", "(DE-588)4051429-8", "4051429-8")
    ]
    assert [record.targets for record in records_of(rows, **options)] == [["a2"]] * 6
    assert records_of(rows, **options, roll_up="level:1")[0].targets == ["a1"]
    with pytest.raises(InputError, match="needs authority records"):
        records_of(rows, target="c", vocabulary={"c": saved("book.mrc", iso(BOOK))})

"""Vocabularies, roll-up and exclusion."""

import json

import pytest

from lsinet.errors import ConfigError, InputError
from lsinet.readers import make_schema
from lsinet.schema import Schema

TREE = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix dct: <http://purl.org/dc/terms/> .
@prefix : <urn:> .
:science a skos:Concept ; skos:notation "5" ; skos:narrower :chemistry .
:food a skos:Concept ; skos:notation "064"^^<http://www.w3.org/2001/XMLSchema#integer> .
:chemistry a skos:Concept ; skos:notation "54" .
:salt a skos:Concept ; skos:notation "546" ; skos:broader :chemistry, :food ;
    skos:prefLabel "Salt"@en, "Salz"@de .
:hen a skos:Concept ; skos:broader :egg . :egg a skos:Concept ; skos:broader :hen .
:oldest dct:isReplacedBy :older . :older dct:isReplacedBy :salt, :oldest .
:gone <http://www.w3.org/2002/07/owl#deprecated> true .
"""


@pytest.fixture
def schema(saved):
    """A schema as a model has it after saving and loading."""

    def make(content=TREE, name="v.ttl", **options):
        made = make_schema([], target="c", vocabulary={"C": saved(name, content)}, **options)
        loaded = Schema.from_json(json.loads(json.dumps(made.to_json())))
        assert loaded == made
        return loaded

    return make


def test_hierarchy_and_successors(schema):
    tree = schema(language="de")
    assert tree.has_hierarchy
    assert tree.ancestors("urn:salt") == {"urn:chemistry", "urn:science", "urn:food"}
    assert tree.ancestors("urn:hen") == {"urn:egg"}
    assert tree.names("c", "urn:salt") == ("Salz",)
    assert [tree.classes(value) for value in ("urn:oldest", "urn:gone", "064")] == [
        ["urn:salt"],
        [],
        ["urn:food"],
    ]


@pytest.mark.parametrize(
    ("rule", "value", "classes"),
    [
        ("level:1", "Salt", ["urn:food", "urn:science"]),
        ("level:2", "urn:science", ["urn:science"]),
        ("level:1", "urn:hen", ["urn:hen"]),
        ("prefix:2", "Salt", ["urn:chemistry"]),
        ("prefix:3", "330.10973", ["330"]),
        ("prefix:4", "330.10973", ["330"]),
        ({"salt": "Seasoning"}, "546", ["Seasoning"]),
    ],
)
def test_roll_up(schema, rule, value, classes):
    assert schema(roll_up=rule).classes(value) == classes


def test_roll_up_by_a_file(records_of, saved, caplog):
    mapping = saved("broader.csv", "narrow;broad\nA1;A\na2;A\n")
    assert records_of([{"c": ["a1", "A2", "B1"]}], target="c", roll_up=mapping)[0].targets == ["A", "B1"]
    assert "not in the roll-up file, and kept as written: B1" in caplog.text


def test_exclusion_by_name_or_file(schema, saved):
    tree = schema(exclude=["Salt", saved("never.txt", "urn:hen\n<urn:egg>\tEgg\n")])
    assert tree.concepts() == ["urn:chemistry", "urn:food", "urn:science"]
    assert schema(roll_up="level:1", exclude="urn:food").classes("Salt") == ["urn:science"]


def test_the_files_order_changes_nothing(schema):
    lines = ["b\tBee\n", "a\tAnt\t595\n", "a\tEmmet\n"]
    forward, backward = (
        json.dumps(schema("".join(rows), "v.tsv").to_json()) for rows in (lines, lines[::-1])
    )
    assert forward == backward


def test_both_spellings_in_a_vocabulary_stay_apart(schema):
    twins = schema("Mg\tMagnesium\nMG\tMadagascar\nNa\tSodium\n", "v.tsv")
    assert twins.key("c", "Mg") != twins.key("c", "MG")
    assert twins.key("c", "NA") == twins.key("c", " na")


def test_a_table_with_languages_and_a_hierarchy(schema):
    table = schema(
        "uri,notation,Label_en,Label_de,broader\na,1,Water,Wasser,\nb,,Ice,,a\n", "v.csv", language="de"
    )
    assert (table.names("c", "a"), table.names("c", "b")) == (("Wasser",), ("Ice",))
    assert (table.classes("water"), table.ancestors("b")) == (["a"], {"a"})


def test_unknown_and_ambiguous_values_are_kept_counted_and_named(records_of, saved, caplog):
    vocabulary = {"t": saved("v.tsv", "id\tlabel\n1\tBank\n2\tBank\n3\tRiver\n")}
    found = records_of(
        [{"t": ["river", "Lake", "Bank"]}, {"t": ["Lake", "Sea"]}], terms="t", vocabulary=vocabulary
    )
    assert found[0].terms["t"] == ["3", "Lake", "Bank"]
    assert (
        "2 values (3 uses) are not in its vocabulary, and kept as written: Lake (2); Sea (1)" in caplog.text
    )
    assert "the name of several concepts, and kept as written: Bank" in caplog.text


def test_mistakes_are_named(schema):
    with pytest.raises(InputError, match=r"v.ttl, line 2: this is not valid Turtle"):
        schema("@prefix : <urn:> .\n:a :b :c :d .")
    with pytest.raises(InputError, match=r"v.tsv, line 2: each line needs an id and a label"):
        schema("a\tAnt\nb Bee\n", "v.tsv")
    with pytest.raises(ConfigError, match="has broader concepts"):
        schema("a\tAnt\n", "v.tsv", roll_up="level:1")
    with pytest.raises(ConfigError, match="Those are: t, c"):
        make_schema([], terms="t", target="c", vocabulary={"x": "v.tsv"})

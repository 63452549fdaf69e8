"""MARC-8, and how to tell it from the Latin-1 that many exports mark as MARC-8."""

import re

import pymarc
from pymarc.marc8_mapping import CODESETS

MARC8 = "marc-8"
ANSEL = CODESETS[0x45]  # its Latin letters and accents: a byte's code point, and whether it combines
ESCAPE = b"\x1b"  # to another script
_PLAIN = bytes([*range(0x80), *ANSEL, 0x88, 0x89, 0x8D, 0x8E])
_SUBFIELD = re.compile(rb"\x1f.")  # its code is no part of the word that follows
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{4,5});")  # how it holds a character that it lacks

# An accent comes before its letter, and has a byte that is a small letter in Latin-1: "Cafés" is "Cafš".
_SPECIAL = re.compile(
    rb"""(?P<usual>
        (?: [\xe0-\xe3\xe5\xe6\xe8] | [\xe0-\xe6\xf1\xf2]{2} ) [aeiouy\xac\xad\xb8\xbc\xbd]  # on a vowel
      | \xe4[ao] | (?<=[aeiou])\xe4n | (?<![aeou])\xf1[ae]                    # tilde, ogonek
      | \xe2[cnsz] | \xe3[cghjsw] | \xe6g | \xe7[cegiz] | \xea[au] | \xee[ou]  # other marks above
      | \xf0[cgklnst] | \xf2[a-z] | \xf7[st]                                  # marks below
      | \xeb[a-z]\xec[a-z] | \xfa[a-z]\xfb[a-z]                               # over two letters
      | (?<![b-df-hj-np-tv-xz])\xe9[cnrsz] | \xe9[csz](?=[kt]|\xe2) | (?<=[bv])\xe9e | (?-i:\xe9[A-Z][a-z])
      | (?-i:(?<=[a-z]))[\xa7\xae\xb0-\xb8\xc7] | [\xa1-\xa6\xae\xb0-\xb8](?=[a-z\xe0-\xfe])  # letters
      | [\xb9\xc2\xc3](?=[ ]?\d)                                              # pound and copyright signs
    )
    | [\xe0-\xfe]+                                                            # any other accent
    | (?<![a-z])[\xa7\xa9\xab\xb0\xbb] | (?-i:(?<=[A-Z])\xae | [\xc0-\xc5](?=[a-z]{2}))  # Latin-1's signs
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Usual in MARC-8, but Latin-1 words have the same bytes: "São" is "Sô", and "niña" is "nią".
_EITHER = re.compile(
    rb"""\xe0[eiu] | \xe1[iouy] | \xe2[cnsu] | \xe3o | \xe3es?\b | \xe4[no] | \xe5[ae] | \xe6[aegiou]
    | \xe7[ei] | \xe8i | \xe9[cenrs] | \xf1[ae] | \xf2[lmnrs] | [\xae\xb2\xb3](?![a-z])""",
    re.VERBOSE,
)


def is_valid(raw: bytes) -> bool:
    return ESCAPE in raw or not raw.translate(None, _PLAIN)


def vote(raw: bytes) -> int:
    """1 if a record's special characters speak for MARC-8, -1 if against it, and 0 if they fit both."""
    if ESCAPE in raw:
        return 1
    if not is_valid(raw):
        return -1
    text = _SUBFIELD.sub(b" ", raw)
    telling = [
        bool(found["usual"])
        for found in _SPECIAL.finditer(text)
        if not (found["usual"] and _EITHER.match(text, found.start()))
    ]
    return 0 if not telling else 1 if 2 * sum(telling) >= len(telling) else -1


def decode(value: bytes) -> str:
    is_plain = value.isascii() and ESCAPE not in value
    text = value.decode() if is_plain else pymarc.marc8_to_unicode(value, hide_utf8_warnings=True)
    if not is_plain and text.count(" ") > value.count(b" "):  # pymarc's stand-in for an unknown character
        raise UnicodeError
    return _REFERENCE.sub(lambda reference: chr(int(reference[1], 16)), text)

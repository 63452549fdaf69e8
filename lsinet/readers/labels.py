"""From a vocabulary's labels in all languages to its names in one."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from lsinet.readers.source import File, log
from lsinet.vocabulary import Vocabulary

PREFERRED, SYNONYM, HIDDEN = range(3)


class Label(NamedTuple):
    kind: int
    language: str  # in small letters; empty if the file does not say
    text: str


def named(file: File, labels: Mapping[str, Collection[Label]], language: str | None) -> Vocabulary:
    """A concept with no name in the language keeps another. The rest still find it, as aliases."""
    spoken = Counter(
        label.language.partition("-")[0]
        for found in labels.values()
        for label in found
        if label.language and label.kind == PREFERRED
    )
    asked = (language or "").lower().replace("_", "-")
    chosen = asked
    if spoken and asked.partition("-")[0] not in spoken:
        # English wins where it is nearly complete, so that one more concept does not change the language.
        commonest = min(spoken, key=lambda code: (-spoken[code], code))
        chosen = "en" if spoken["en"] >= 0.9 * spoken[commonest] else commonest
        if asked or len(spoken) > 1:
            log.warning(
                '%s: names are in "%s". --language chooses among: %s',
                file.name,
                chosen,
                ", ".join(sorted(spoken)),
            )

    def distance(code: str) -> int:
        related = code.partition("-")[0] == chosen.partition("-")[0]
        return [code == chosen, related, not code, code.startswith("en"), True].index(True)

    vocabulary = Vocabulary()
    for concept, found in labels.items():
        if len(found) == 1:  # most tables' concepts, which need no ranking
            vocabulary.names[concept] = [label.text for label in found if label.text]
            continue
        ranked = sorted((label.kind, distance(label.language), label.text) for label in found if label.text)
        names = [
            text for at, (kind, far, text) in enumerate(ranked) if not at or (kind != HIDDEN and far <= 2)
        ]
        vocabulary.names[concept] = list(dict.fromkeys(names))
        if len(names) < len(ranked) and (aliases := sorted({text for *_, text in ranked} - set(names))):
            vocabulary.aliases[concept] = aliases
    return vocabulary

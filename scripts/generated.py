"""Generated titles and subjects of any number, skewed as TIB-SID's are: about 10 words and 3 named subjects
to a record, a few subjects common and most of them rare. They measure speed, not accuracy.
"""

import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

TIB, TEN_TIMES = (90_000, 35_000), (900_000, 200_000)  # records and classes
TOPIC = 40  # classes that tend to occur together
_SYLLABLES = list(map("".join, product("bdfghklmnprstvwz", "aeiou", ["", "n", "r", "s", "l", "t"])))


def write(folder: Path, records: int, classes: int) -> dict[str, Any]:
    """Writes the records and a vocabulary, and returns the arguments of `lsinet.train`."""
    random = np.random.default_rng(0)

    def skewed(among: int, shape: Any, flat: float) -> np.ndarray:
        """Ranks whose chance is about 1 / (rank + flat)."""
        return (flat * (1 + among / flat) ** random.random(shape) - flat).astype(int).clip(max=among - 1)

    size = 4 * classes  # the first words are the short and common ones
    syllables = skewed(len(_SYLLABLES), (size, 5), 8).tolist()
    lengths = np.where(np.arange(size) < 200, 1, random.integers(2, 6, size)).tolist()
    words = [
        "".join(_SYLLABLES[n] for n in own[:length]) for own, length in zip(syllables, lengths, strict=True)
    ]
    name = 200 + random.permutation(size - 200)[:classes]
    topics = classes // TOPIC  # class c has the topic c % topics
    topical = 200 + skewed(size - 200, (topics, TOPIC), 2000)

    topic = skewed(topics, (records, 1), topics / 20)
    subjects = skewed(TOPIC, (records, 8), 1) * topics + topic
    subjects[random.permutation(records)[:classes], 0] = np.arange(classes)  # every class occurs
    counts = random.geometric(0.3, records).clip(max=8)
    titles = skewed(size, (records, 16), 2)
    titles[:, 1:8:3] = topical[subjects[:, :1] % topics, skewed(TOPIC, (records, 3), 2)]
    shown = (random.random((records, 4)) < 0.35) & (np.arange(4) < counts[:, None])
    titles[:, 0:12:3] = np.where(shown, name[subjects[:, :4]], titles[:, 0:12:3])

    rows = zip(
        titles.tolist(),
        random.integers(4, 17, records).tolist(),
        subjects.tolist(),
        counts.tolist(),
        strict=True,
    )
    data, vocabulary = folder / f"records-{records}.jsonl", folder / f"subjects-{classes}.tsv"
    with data.open("w") as file:
        for title, length, own, count in rows:
            text = " ".join([words[word] for word in title[:length]])
            print(json.dumps({"title": text, "subject": [f"s{one}" for one in own[:count]]}), file=file)
    vocabulary.write_text("".join(f"s{number}\t{words[word]}\n" for number, word in enumerate(name)))
    return {"data": data, "text": "title", "target": "subject", "vocabulary": {"subject": vocabulary}}

"""Synthetic records in the shape of Mandl's collection: 12,000 records with about 13 of 3,800 descriptors
and 2.3 of 70 classes each. They show that lsinet runs; their scores say nothing about real catalogues.
"""

from itertools import product
from typing import Any

import numpy as np

FIELDS: dict[str, Any] = {"terms": "descriptors", "target": "classes"}
RECORDS, TEST_RECORDS, DESCRIPTORS = 12_000, 1_000, 3_800

_AREAS = {
    "education": "school university teacher pupil curriculum",
    "work": "wage career union workplace apprentice",
    "the family": "marriage parent childcare household divorce",
    "health": "hospital patient nursing disability addiction",
    "migration": "refugee asylum border diaspora citizenship",
    "the media": "press television advertising internet journalist",
    "cities": "housing transport neighbourhood suburb rent",
    "religion": "church mosque clergy ritual pilgrimage",
    "crime": "prison police court victim fraud",
    "science": "laboratory patent researcher innovation engineering",
}
_DISCIPLINES = {
    "Sociology": "inequality community norms status mobility networks roles class elites conflict ties",
    "Economics": "markets prices costs demand finance taxation growth competition investment subsidies debt",
    "Psychology": "attitudes stress motives identity emotions mood trust anxiety habits memory coping",
    "Politics": "policy reform lobbying elections protest governance parties power ideology planning debate",
    "History": "origins archives heritage tradition annals decline revival memoirs relics pioneers eras",
    "Law": "rights statutes contracts liability regulation disputes licences privacy duties appeals fines",
    "Statistics": "surveys indices forecasts censuses samples trends panels models rankings rates data",
}
_NOISE = 0.35  # the share of descriptors that have nothing to do with a record's classes


def synthetic_records(count: int = RECORDS) -> list[dict[str, Any]]:
    """A class is a discipline and an area, and descriptors such as `prison reform` lean to both."""
    random = np.random.default_rng(0)
    things, aspects = (
        [(group, word) for group, text in enumerate(table.values()) for word in text.split()]
        for table in (_AREAS, _DISCIPLINES)
    )
    descriptors = list(product(things, aspects))[:DESCRIPTORS]
    names = [f"{thing} {aspect}" for (_, thing), (_, aspect) in descriptors]
    area, discipline = np.array([(thing[0], aspect[0]) for thing, aspect in descriptors]).T
    classes = list(product(enumerate(_AREAS), enumerate(_DISCIPLINES)))
    usage = 1 + random.pareto(2, DESCRIPTORS).clip(max=15)
    leaning = (
        np.array([(1 + 59 * (area == a)) * (1 + 39 * (discipline == d)) for (a, _), (d, _) in classes])
        * usage
    )
    leaning = (1 - _NOISE) * leaning / leaning.sum(1, keepdims=True) + _NOISE / DESCRIPTORS
    bounds = leaning.cumsum(1)
    popularity = random.permutation(1 / np.arange(4, len(classes) + 4))

    records = []
    for number in range(1, count + 1):
        own = random.choice(len(classes), 1 + random.binomial(4, 0.325), False, popularity / popularity.sum())
        sources = random.choice(own, 3 + random.negative_binomial(6, 0.37))
        drawn = {int(bounds[source, :-1].searchsorted(random.random())) for source in sources}
        records.append(
            {
                "id": f"synthetic-{number}",
                "descriptors": sorted(names[descriptor] for descriptor in drawn),
                "classes": [f"{classes[c][1][1]} of {classes[c][0][1]}" for c in own],
            }
        )
    return records

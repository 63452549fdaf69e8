"""From the sweep's hits to a plain recommendation."""

from typing import Any

import numpy as np

NONE, ALL = ("none", 0), ("closest", 100)
CLEAR = 2.5  # standard errors; more than the usual 2, since the best of twenty subsets is flattered
NEARLY_ALL = 0.9  # of the gain


def subset_name(method: str, percent: int) -> str:
    if method == "covering":
        return f"the pieces that cover {percent}% of the training records"
    return "all of the background" if percent == 100 else f"the closest {percent}% of the background"


def recommend(hits: dict[tuple[str, int], np.ndarray], records: int, size: int) -> dict[str, Any]:
    """`hits` has the smallest subset first, each with its hits on the same `records` held-out records."""
    accuracy = {subset: float(found.mean()) for subset, found in hits.items()}

    def beats(one: tuple[str, int], other: tuple[str, int]) -> bool:
        difference = hits[one].astype(float) - hits[other]
        return difference.mean() > CLEAR * difference.std() / records**0.5

    best = max(accuracy, key=accuracy.__getitem__)
    choice = best if beats(best, ALL) or not beats(ALL, NONE) else ALL
    choice = choice if beats(choice, NONE) else NONE
    before, gain = accuracy[NONE], accuracy[choice] - accuracy[NONE]
    if choice == NONE:
        effect = "lowers it to" if beats(NONE, ALL) else "gives"
        text = (
            f"Train without this background: no part of it clearly helps. With {size:,} training records "
            f"accuracy is {before:.1%}, and all of the background {effect} {accuracy[ALL]:.1%}."
        )
    else:
        text = (
            f"Use {subset_name(*choice)}. With {size:,} training records, accuracy rises from {before:.1%} "
            f"to {accuracy[choice]:.1%}."
        )
        enough = next(subset for subset in hits if accuracy[subset] >= before + NEARLY_ALL * gain)
        if choice != ALL:
            text += (
                f" All of the background gives {accuracy[ALL]:.1%}. "
                f"Train with --set background.method={choice[0]} --set background.subset={choice[1]}."
            )
        elif enough != ALL:
            text += f" If size matters, {subset_name(*enough)} will do about as well."
    return {"method": choice[0], "subset": choice[1], "gain": gain, "text": text}

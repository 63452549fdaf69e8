"""The papers' recipes on real records."""

import lsinet


def test_mandls_recipe_on_eurlex(corpora):
    model = lsinet.train(corpora / "eurlex/train.jsonl.gz", terms="eurovoc", target="subject", config="mandl")
    assert model.evaluate(corpora / "eurlex/test.jsonl.gz")["micro_f1"] >= 0.61


def test_background_text_raises_zelikovitzs_recipe_on_300_titles(corpora):
    folder, options = corpora / "tib-titles", {"text": "title", "target": "domain", "config": "zelikovitz"}
    without, with_it = (
        lsinet.train(folder / "train-300.jsonl.gz", background=background, **options).evaluate(
            folder / "test.jsonl.gz"
        )["precision_at_1"]
        for background in (None, folder / "background.jsonl.gz")
    )
    assert with_it - without >= 0.04

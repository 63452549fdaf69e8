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


def test_unrelated_background_is_left_out(corpora):
    titles = corpora / "tib-titles"
    options = {"text": "title", "target": "domain", "settings": {"held_out.folds": 2}}
    alone = lsinet.train(titles / "train-300.jsonl.gz", **options)
    unrelated = corpora / "gutenberg" / "test.jsonl.gz"
    offered = lsinet.train(titles / "train-300.jsonl.gz", background=unrelated, **options)
    assert offered.info()["background_records"] == 0
    assert offered.suggest({"title": "Quantum optics"}) == alone.suggest({"title": "Quantum optics"})

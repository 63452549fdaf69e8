import copy
import errno
import json
import os
import shutil
import signal
import stat

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import lsinet
from lsinet import LsinetError
from lsinet.training import LSINet

# Sends `number` to itself as the third checkpoint of `stage` is begun, with a checkpoint after each epoch.
INTERRUPT = """
import lsinet.training.trainer
lsinet.training.trainer.CHECKPOINT_SECONDS = 0
begun = []
def interrupt(event, details):
    if event == "open" and f"{stage}.ckpt" in str(details[0]):
        begun.append(event)
        if len(begun) == 3:
            os.kill(os.getpid(), number)
sys.addaudithook(interrupt)
"""
RECIPES = ["default", "mandl", "zelikovitz"]


def checksums(folder):
    return json.loads((folder / "model.json").read_text())["files"]


def is_sound(model, data):
    scores = [one["score"] for result in model.suggest(data) for one in result["suggestions"]]
    json.dumps([model.evaluate(), model.evaluate(data)], allow_nan=False)
    return bool(scores) and all(0 <= score <= 1 for score in scores)


def test_the_same_seed_gives_the_same_files(cli, command, small_folder, child, tmp_path):
    torch.manual_seed(123)
    before = torch.get_rng_state()
    cli(*command(tmp_path / "other", "--seed", 1))
    assert torch.equal(torch.get_rng_state(), before)
    assert child("main(arguments)", arguments=command(tmp_path / "same")).status == 0
    assert checksums(tmp_path / "same") == checksums(small_folder) != checksums(tmp_path / "other")


@pytest.mark.parametrize(
    ("number", "stage", "more"),
    [
        (signal.SIGKILL, "network", []),
        (signal.SIGTERM, "network", ["--config=mandl", "--set=network.max_epochs=8"]),
        (signal.SIGINT, "fold-2", ["--set=held_out.folds_below=999", "--set=held_out.folds=2"]),
    ],
)
def test_an_interrupted_run_fails_and_resumes_to_the_same_model(
    cli, command, child, small_folder, tmp_path, number, stage, more
):
    folder = shutil.copytree(small_folder, tmp_path / "m")
    run = child(INTERRUPT + "main(arguments)", arguments=command(folder, *more), number=number, stage=stage)
    assert run.status and "Traceback" not in run.stderr
    assert checksums(folder) == checksums(small_folder)
    assert f"Resuming {stage} after epoch 2" in cli(*command(folder, *more, "--resume")).stderr
    cli(*command(tmp_path / "whole", *more))
    assert checksums(folder) == checksums(tmp_path / "whole")


def test_sigterm_fails_a_script_too(child, shelf, tmp_path):
    code = INTERRUPT + "lsinet.train(data, terms='descriptors', target='classes', out=out)"
    assert child(code, data=shelf, out=tmp_path, number=signal.SIGTERM, stage="fold-1").status == 143
    with pytest.raises(LsinetError, match=r"has not finished.*--resume"):
        lsinet.load(tmp_path)


def test_ctrl_c_reaches_the_caller_as_an_interrupt(train, shelf, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    handler = signal.getsignal(signal.SIGINT)
    monkeypatch.setattr(LSINet, "_optimiser", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(shelf)
    assert signal.getsignal(signal.SIGINT) is handler


def test_resume_refuses_other_settings_and_data(cli, command, shelf, small_folder, write_jsonl, tmp_path):
    folder = shutil.copytree(small_folder, tmp_path / "m")
    for more, named in (("--seed=1", "seed"), ("--set=network.dropout=0.77", "network.dropout")):
        assert f"other settings ({named})" in cli(*command(folder, "--resume", more), ok=False).stderr
    for data in (shelf[1:], [shelf[0] | {"classes": "330"}, *shelf[1:]]):
        other = write_jsonl(tmp_path / "other.jsonl", data)
        assert "other data" in cli(*command(folder, "--resume", data=other), ok=False).stderr
    assert checksums(folder) == checksums(small_folder)


def test_resume_notices_a_word_that_is_only_repeated(train, shelf, tmp_path):
    train(shelf, text="title", config="zelikovitz", out=tmp_path)
    changed = [shelf[0] | {"title": "computer " + shelf[0]["title"]}, *shelf[1:]]
    with pytest.raises(LsinetError, match="other data"):
        train(changed, text="title", config="zelikovitz", out=tmp_path, resume=True)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_runs_no_code(cli, command, small_folder, tmp_path):
    folder = shutil.copytree(small_folder, tmp_path / "m")
    torch.save({"state_dict": Trap(tmp_path / "sprung")}, folder / "run/checkpoints/network.ckpt")
    assert "damaged or not lsinet's" in cli(*command(folder, "--resume"), ok=False).stderr
    assert not (tmp_path / "sprung").exists()


def test_training_stops_early_when_the_held_out_loss_rises(train, shelf, tmp_path):
    noise = [record | {"classes": "abc"[n * n % 7 % 3]} for n, record in enumerate(shelf)]
    train(noise, {"network.min_epochs": 60, "network.max_epochs": 60, "network.patience": 2}, out=tmp_path)
    (log,) = (tmp_path / "run/tensorboard").iterdir()
    assert 2 < len(EventAccumulator(str(log)).Reload().Scalars("network/held_out_loss")) < 40


def test_tensorboard_holds_settings_losses_rates_and_singular_values(small, small_folder):
    (log,) = (small_folder / "run/tensorboard").iterdir()
    events = EventAccumulator(str(log)).Reload()
    assert {
        "network/loss",
        "network/held_out_loss",
        "network/held_out_mapping_recognition",
        "network/held_out_non_mapping_recognition",
    } < set(events.Tags()["scalars"])
    values = [event.value for event in events.Scalars("lsi/singular_values")]
    assert values == pytest.approx(small.classifier.lsi.singular_values.tolist())
    assert events.Scalars("held_out/micro_f1")[-1].value == pytest.approx(small.evaluate()["micro_f1"])
    start = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    assert parse_session_start_info_plugin_data(start).hparams["lsi.dimensions"].number_value == 16


@pytest.mark.parametrize("config", RECIPES)
def test_the_exported_checkpoint_opens_safely_and_computes_the_same(cli, train, shelf, tmp_path, config):
    model = train(shelf, config=config, out=tmp_path / "m")
    assert model.evaluate(shelf)["precision_at_1"] == 1
    cli("export", tmp_path / "m", "--format", "checkpoint", "--out", tmp_path / "m.ckpt")
    module = LSINet.load_from_checkpoint(tmp_path / "m.ckpt", map_location="cpu", weights_only=True)
    terms, classifier = model.vectoriser([model.query(["opera", "violin"])]).terms, model.classifier
    vectors = classifier.lsi(terms)
    expected = classifier.network(vectors).sigmoid() if classifier.network else vectors / vectors.norm()
    torch.testing.assert_close(module(terms), expected)
    assert torch.load(tmp_path / "m.ckpt", weights_only=True)["lsinet"]["classes"] == model.classes.ids


def test_a_clusters_variables_start_no_more_tasks(train, shelf, small, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "4")
    monkeypatch.setenv("SLURM_JOB_NAME", "job")
    assert train(shelf).suggest(shelf) == small.suggest(shelf)


def test_a_missing_gpu_is_an_error(cli, command, small_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for arguments in (command(tmp_path / "m"), ["suggest", small_folder, "--term", "opera"]):
        assert "A GPU was asked for" in cli(*arguments, "--device", "cuda", ok=False).stderr
    assert not (tmp_path / "m").exists()


def test_classes_that_were_not_split_are_named(train, shelf, caplog):
    data = [*shelf, shelf[0] | {"classes": "004; 330"}]
    assert "004; 330" not in train(data, separator=";").classes.ids and "several" not in caplog.text
    train(data)
    assert 'such as "004; 330", may each be several' in caplog.text


def test_a_model_is_saved_on_a_drive_that_cannot_sync_a_folder(small, shelf, tmp_path, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    copy.copy(small).save(tmp_path / "m")
    assert lsinet.load(tmp_path / "m").suggest(shelf[:1]) == small.suggest(shelf[:1])


def test_one_record_or_no_usable_term_is_refused(train, shelf):
    with pytest.raises(LsinetError, match="2 records or more"):
        train(shelf[:1])
    with pytest.raises(LsinetError, match="No descriptor or word is left"):
        train([{"title": "?!", "classes": "004"}, {"title": "…", "classes": "330"}], terms=(), text="title")
    with pytest.raises(LsinetError, match=r"occurs in 4 records \(features.min_records\)"):
        train(shelf[::20], config="mandl")
    with pytest.raises(LsinetError, match="both the target and an input"):
        train(shelf, target="descriptors")


@pytest.mark.parametrize("config", RECIPES)
@pytest.mark.parametrize("kind", ["two records", "one class", "identical", "a class each"])
def test_degenerate_data_gives_a_sound_model_or_a_refusal(train, shelf, config, kind):
    data = {
        "two records": [shelf[0], shelf[-1]],
        "one class": shelf[:20],
        "identical": [shelf[0] | {"classes": "ab"[n % 2]} for n in range(6)],
        "a class each": [record | {"classes": str(n)} for n, record in enumerate(shelf[:12])],
    }[kind]
    settings = {"held_out.folds_below": 999, "held_out.folds": 2, "network.max_epochs": 2}
    if (config, kind) in {("mandl", "two records"), ("mandl", "identical"), ("zelikovitz", "identical")}:
        with pytest.raises(LsinetError, match="No descriptor or word is left"):
            train(data, settings, config=config)
    else:
        assert is_sound(train(data, settings, config=config), data)


@pytest.mark.parametrize("key", ["network.learning_rate", "lsi.learning_rate"])
@pytest.mark.parametrize("rate", [1e12, 1e19, 1e38])
def test_a_run_that_diverges_is_refused_or_still_sound(train, shelf, key, rate):
    try:
        assert is_sound(train(shelf, {key: rate}), shelf)
    except LsinetError as error:
        assert "diverged" in str(error)


def test_too_many_dimensions_and_neighbours_are_reduced_with_one_line_each(train, shelf, notices):
    background = [{"descriptors": record["descriptors"]} for record in shelf[:2]]
    model = train(shelf[:4], {"lsi.dimensions": 50}, background=background)
    assert model.info()["dimensions"] == 4
    assert [line for line in notices.messages if "asked for" in line] == [
        "The data has only 4 neighbours; 30 were asked for.",
        "The data has only 4 LSI dimensions; 50 were asked for.",
    ]


def test_thousands_of_classes_are_learnt_from_samples_of_them(train):
    data = [
        {"descriptors": [f"d{n % 1050}", f"e{n % 11}"], "classes": [f"{n % 1050}.{k}" for k in range(4)]}
        for n in range(2100)
    ]
    alone = {"knn.enabled": False, "blend.association": False, "blend.names": False, "features.names": False}
    model = train(data, alone | {"lsi.dimensions": 48, "network.steps": 120, "held_out.share": 0.05})
    assert model.info()["classes"] == 4200
    assert model.evaluate(data[:300])["precision_at_1"] > 0.8


def test_background_text_teaches_words_that_no_labelled_record_has(train, shelf):
    strangers = {"004": "kernel", "330": "tariff", "580": "pollen", "780": "sonata"}
    background = [{"text": " ".join([*r["descriptors"], strangers[r["classes"][0]]])} for r in shelf]
    new = [{"title": word, "classes": code} for code, word in strangers.items()]
    options = {"terms": (), "text": "title"}
    assert train(shelf, **options).evaluate(new)["precision_at_1"] == 0
    for config in ("default", "zelikovitz"):
        model = train(shelf, {"lsi.dimensions": 8}, background=background, config=config, **options)
        assert model.evaluate(new)["precision_at_1"] == 1
        assert (model.classifier.student is not None) == (config == "default")

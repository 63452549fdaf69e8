"""`lsinet train`."""

from typing import Any

import click

from lsinet.cli.fields import data_argument, field_options
from lsinet.cli.options import config_option, device_option, seed_option, set_option
from lsinet.memory import lasting


@click.command()
@data_argument
@field_options
@click.option("--out", required=True, metavar="MODEL", type=click.Path(), help="The model's folder.")
@config_option
@set_option
@click.option(
    "--background", multiple=True, type=click.Path(), help="Unlabelled records or text. Repeatable."
)
@click.option("--context", type=click.Path(), help="Context vectors in LSI's place: term, category, weight.")
@click.option("--judgements", type=click.Path(), help="TREC qrels, to train the COSIMIR search on.")
@click.option("--queries", type=click.Path(), help="The judged queries. [default: training records]")
@device_option
@click.option(
    "--devices",
    type=click.IntRange(1),
    default=1,
    help="Processes to train with, each on a GPU if there are any.",
)
@seed_option
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint in --out.")
def train(data: tuple[str, ...], background: tuple[str, ...], **options: Any) -> None:
    """Train a model on indexed records, and print its held-out scores."""
    from lsinet.config import load_config

    config = load_config(options.pop("config"), options.pop("settings"))  # before the slow imports

    with lasting():
        from lsinet import training
        from lsinet.cli.tables import print_scores

    model = training.train(data, config=config, background=background or None, progress=True, **options)
    click.echo(f"Saved the model in {options['out']}.", err=True)
    print_scores(model.evaluate(), "held-out")

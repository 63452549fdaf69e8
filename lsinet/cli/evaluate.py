"""`lsinet evaluate`."""

from typing import Any

import click

from lsinet.cli.fields import reading_options
from lsinet.cli.options import device_option, json_option, model_argument, print_json


@click.command()
@model_argument
@click.argument("data", nargs=-1, type=click.Path(allow_dash=True))
@click.option(
    "--precision",
    type=click.FloatRange(0, 1),
    default=0.9,
    show_default=True,
    help="The precision that classing without review must reach.",
)
@json_option
@device_option
@reading_options
def evaluate(
    folder: str, data: tuple[str, ...], precision: float, as_json: bool, device: str, **reading: Any
) -> None:
    """Score a model on indexed records; without DATA, on its held-out training records."""
    from lsinet.cli.tables import print_scores
    from lsinet.model import load

    scores = load(folder, device).evaluate(data or None, precision, **reading)
    if as_json:
        print_json(scores)
    else:
        print_scores(scores, "test" if data else "held-out")

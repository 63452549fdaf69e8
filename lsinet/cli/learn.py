"""`lsinet learn`."""

from typing import Any

import click

from lsinet.cli.fields import data_argument, reading_options
from lsinet.cli.loading import load_model
from lsinet.cli.options import model_argument


@click.command()
@model_argument
@data_argument
@reading_options
def learn(folder: str, data: tuple[str, ...], **reading: Any) -> None:
    """Keep indexed records as corrections. They count at once, and the next training uses them."""
    count = load_model(folder, "cpu").learn(data, **reading)
    click.echo(f"Learnt from {count:,} record{'s' * (count > 1)}.", err=True)

"""`lsinet learn`."""

from typing import Any

import click

from lsinet.cli.fields import data_argument, reading_options
from lsinet.cli.options import model_argument


@click.command()
@model_argument
@data_argument
@reading_options
def learn(folder: str, data: tuple[str, ...], **reading: Any) -> None:
    """Keep indexed records as corrections. They count at once, and the next training uses them."""
    from lsinet.model import load

    count = load(folder, "cpu").learn(data, **reading)
    click.echo(f"Learnt from {count:,} record{'s' * (count > 1)}.", err=True)

"""`lsinet export`."""

import click

from lsinet.cli.options import model_argument


@click.command()
@model_argument
@click.option("--format", "kind", required=True, type=click.Choice(["checkpoint"]))
@click.option("--out", required=True, type=click.Path(dir_okay=False), help="The file to write.")
def export(folder: str, kind: str, out: str) -> None:
    """Write a model in a form that other tools open."""
    from lsinet.export.checkpoint import export_checkpoint
    from lsinet.model import load

    export_checkpoint(load(folder, "cpu"), out)

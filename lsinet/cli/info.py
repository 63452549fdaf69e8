"""`lsinet info`."""

import click

from lsinet.cli.loading import load_model
from lsinet.cli.options import json_option, model_argument, print_json


@click.command()
@model_argument
@json_option
def info(folder: str, as_json: bool) -> None:
    """Describe a model: its fields, sizes, decision rule and settings."""
    from lsinet.cli.tables import print_info

    (print_json if as_json else print_info)(load_model(folder, "cpu").info())

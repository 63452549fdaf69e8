"""`lsinet suggest`."""

import sys
from typing import Any

import click

from lsinet.cli.fields import reading_options
from lsinet.cli.options import device_option, model_argument, print_json


@click.command()
@model_argument
@click.argument("data", nargs=-1, type=click.Path(allow_dash=True))
@click.option(
    "--term", "terms", multiple=True, help="A descriptor of one record, in place of DATA. Repeatable."
)
@click.option("--query", metavar="TEXT", help="The text of one record, in place of DATA.")
@click.option(
    "--limit", type=click.IntRange(1), default=10, show_default=True, help="Suggestions for a record."
)
@click.option("--threshold", type=click.FloatRange(0, 1), help="Assign what has this probability or more.")
@click.option("--precision", type=click.FloatRange(0, 1), help="Assign only what reaches this precision.")
@device_option
@reading_options
def suggest(
    folder: str,
    data: tuple[str, ...],
    terms: tuple[str, ...],
    query: str | None,
    limit: int,
    threshold: float | None,
    precision: float | None,
    device: str,
    **reading: Any,
) -> None:
    """Suggest classes: one line of JSON for each record, or a table on a terminal."""
    if bool(data) == (bool(terms) or query is not None):
        raise click.UsageError("Give either DATA, or --term and --query for one record.")
    from lsinet import readers
    from lsinet.model import load

    model = load(folder, device)
    records = (
        readers.read(data, model.schema, role="suggest", **reading)
        if data
        else [model.query(terms, query or "")]
    )
    for record, result in model.results(records, limit, threshold, precision):
        if sys.stdout.isatty():
            from lsinet.cli.tables import print_result

            print_result(record, result)
        else:
            print_json(result.to_dict())

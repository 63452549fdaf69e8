"""`lsinet suggest`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from lsinet.cli.fields import reading_options
from lsinet.cli.loading import load_model
from lsinet.cli.options import device_option, model_argument, print_json
from lsinet.records import Record
from lsinet.suggestions import Result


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
@click.option(
    "--out", type=click.Path(dir_okay=False), help="Write .jsonl, .csv, .xlsx, .mrc or .xml, by the ending."
)
@click.option(
    "--review", type=click.Path(dir_okay=False), help="Write the records left without a class here too."
)
@click.option(
    "--all", "all_records", is_flag=True, help="Add classes to records that have some already, too."
)
@click.option("--explain", is_flag=True, help="Add the weightiest terms and the nearest precedents.")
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
    out: str | None,
    review: str | None,
    all_records: bool,
    explain: bool,
    device: str,
    **reading: Any,
) -> None:
    """Suggest classes: one line of JSON for each record, or a table on a terminal."""
    if bool(data) == (bool(terms) or query is not None):
        raise click.UsageError("Give either DATA, or --term and --query for one record.")
    from lsinet import readers, writers
    from lsinet.model.folder import own_files
    from lsinet.writers.outcome import MORE_LIKELY_RIGHT

    out = None if out == "-" else out
    writers.check_outputs([out, review], [*data, *own_files(Path(folder))])
    enriches = out is not None and not writers.is_json(out)  # JSON holds suggestions, and adds nothing
    if explain and enriches:
        click.echo(f"--explain: {out} has no place for reasons. Write .jsonl to get them.", err=True)
        explain = False
    model = load_model(folder, device)
    records = (
        readers.read(data, model.schema, role="suggest", **reading)
        if data
        else [model.query(terms, query or "")]
    )
    if (shortlist := model.classifier.sizes["candidates"]) < min(limit, model.classes.trained):
        click.echo(f"--limit {limit}: this model shortlists {shortlist} classes for a record.", err=True)
    if (enriches or review) and threshold is not None and threshold < MORE_LIKELY_RIGHT:
        click.echo(
            f"--threshold {threshold:g}: records only get classes that score {MORE_LIKELY_RIGHT} or more.",
            err=True,
        )
    results = model.results(records, limit, threshold, precision, explain)
    tally = writers.write(
        results if out else _printed(results), model.schema, out, all_records=all_records, review=review
    )
    if enriches or review:
        click.echo(tally, err=True)


def _printed(results: Iterable[tuple[Record, Result]]) -> Iterator[tuple[Record, Result]]:
    for record, result in results:
        if sys.stdout.isatty():
            from lsinet.cli.tables import print_result

            print_result(record, result)
        else:
            print_json(result.to_dict())
        yield record, result

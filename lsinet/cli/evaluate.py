"""`lsinet evaluate`."""

from pathlib import Path
from typing import Any

import click

from lsinet.cli.fields import reading_options
from lsinet.cli.loading import load_model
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
@click.option(
    "--report", metavar="FILE.html", type=click.Path(dir_okay=False), help="Write a page of charts."
)
@json_option
@device_option
@reading_options
def evaluate(
    folder: str,
    data: tuple[str, ...],
    precision: float,
    report: str | None,
    as_json: bool,
    device: str,
    **reading: Any,
) -> None:
    """Score a model on indexed records; without DATA, on its held-out training records."""
    from lsinet.cli.tables import print_scores
    from lsinet.model.folder import own_files
    from lsinet.writers import check_outputs

    check_outputs([report], [*data, *own_files(Path(folder))])
    assessment = load_model(folder, device).assess(data or None, precision, **reading)
    scores, kind = assessment.summary(), "test" if data else "held-out"
    if as_json:
        print_json(scores)
    else:
        print_scores(scores, kind)
    if report:
        from lsinet.report.evaluation import write_report

        write_report(assessment, report, Path(folder).resolve().name, kind)
        click.echo(f"Wrote {report}.", err=True)

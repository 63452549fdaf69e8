"""`lsinet background`."""

from typing import Any

import click

from lsinet.cli.fields import field_options
from lsinet.cli.options import device_option, json_option, print_json, seed_option, set_option
from lsinet.memory import lasting

USUAL = ("covering", 90)  # what --out writes when nothing else chooses


@click.command()
@click.argument("data", type=click.Path(allow_dash=True))
@click.argument("pieces", metavar="BACKGROUND...", nargs=-1, required=True, type=click.Path(allow_dash=True))
@field_options
@click.option("--sweep", is_flag=True, help="Measure accuracy with each subset, and recommend one.")
@click.option(
    "--size",
    "sizes",
    type=click.IntRange(10),
    multiple=True,
    help="A training size to sweep. Repeatable. [default: a quarter, half and all of those not held out]",
)
@click.option("--seeds", type=click.IntRange(2), default=5, show_default=True, help="Runs of the sweep.")
@click.option("--config", metavar="NAME|FILE", help="The model that the sweep trains. [default: zelikovitz]")
@set_option
@click.option("--out", type=click.Path(dir_okay=False), help="Write a subset, as .jsonl or .jsonl.gz.")
@click.option(
    "--subset",
    type=click.IntRange(1, 100),
    metavar="PERCENT",
    help="The subset for --out. [default: the one the sweep recommends, or else covering 90]",
)
@click.option(
    "--method",
    type=click.Choice(["closest", "covering"]),
    help="--subset counts the background's pieces, or the training records seen. [default: closest]",
)
@click.option("--report", metavar="FILE.html", type=click.Path(dir_okay=False), help="Draw it all on a page.")
@json_option
@device_option
@seed_option
def background(
    data: str,
    pieces: tuple[str, ...],
    sweep: bool,
    sizes: tuple[int, ...],
    seeds: int,
    config: str | None,
    settings: dict[str, str],
    out: str | None,
    subset: int | None,
    method: str | None,
    report: str | None,
    as_json: bool,
    device: str,
    seed: int,
    **fields: Any,
) -> None:
    """Measure how close unlabelled text is to the training records, and which part of it helps."""
    if out and not out.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        raise click.UsageError("--out writes JSON Lines: end its name in .jsonl or .jsonl.gz.")
    if (method and not subset) or (subset and not out) or (sizes and not sweep):
        raise click.UsageError("--method goes with --subset, --subset with --out, and --size with --sweep.")
    with lasting():
        from lsinet.background import Study
        from lsinet.background.advice import ALL, NONE, subset_name
        from lsinet.cli.tables import print_study
        from lsinet.config import load_config
        from lsinet.report.background import write_report
        from lsinet.writers import check_outputs

    # The recipe's own solver would take ten times as long over the sweep's hundreds of SVDs.
    chosen = load_config(config or "zelikovitz", settings if config else {"lsi.solver": "auto"} | settings)
    check_outputs([out, report], [data, *pieces, *fields["vocabulary"].values()])
    study = Study.read(data, pieces, chosen, device, **fields)
    found = study.summary()
    if sweep:
        from lsinet.background import sweep as experiment

        found |= experiment.sweep(study, sizes, seeds, seed)
        found["recommendation"]["text"] += f" This was measured with --config {config or 'zelikovitz'}."
    (print_json if as_json else print_study)(found)
    if report:
        write_report(found, report)
        click.echo(f"Wrote {report}.", err=True)
    if out:
        wanted: tuple[str, int] = (method or "closest", subset) if subset else USUAL
        if not subset and (configured := (chosen.background.method, chosen.background.subset)) != ALL:
            wanted = configured
        elif not subset and sweep:
            wanted = found["recommendation"]["method"], found["recommendation"]["subset"]
        if wanted == NONE:
            raise click.ClickException(f"No subset helps, so {out} was not written. Name one with --subset.")
        study.write(*wanted, out)
        count = study.describe(*wanted)["pieces"]
        click.echo(f"Wrote {subset_name(*wanted)} to {out}: {count:,} pieces.", err=True)

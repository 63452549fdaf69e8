"""`lsinet demo`."""

import json
from pathlib import Path

import click

from lsinet.cli.options import config_option, device_option


@click.command()
@config_option
@click.option(
    "--out", metavar="MODEL", type=click.Path(), help="Keep the model and the records in this folder."
)
@device_option
def demo(config: str, out: str | None, device: str) -> None:
    """Train, evaluate and suggest on synthetic records."""
    from lsinet import readers, training
    from lsinet.cli.tables import print_result, print_scores
    from lsinet.demo import FIELDS, TEST_RECORDS, synthetic_records
    from lsinet.files import write_bytes

    records = synthetic_records()
    parts = {"train": records[:-TEST_RECORDS], "test": records[-TEST_RECORDS:]}
    click.echo(f"Generated {len(records):,} synthetic records in the shape of Mandl's collection.", err=True)
    model = training.train(parts["train"], config=config, out=out, device=device, progress=True, **FIELDS)
    click.echo("Layers: " + " → ".join(map(str, model.info()["layers"])) + "\n")
    print_scores(model.evaluate(parts["test"]), "synthetic test")
    click.echo("\nSuggestions for three synthetic records:\n")
    for record, result in model.results(readers.read(parts["test"][:3], model.schema), limit=4):
        print_result(record, result)
    if out:
        for name, part in parts.items():
            lines = "".join(json.dumps(record) + "\n" for record in part)
            write_bytes(Path(out) / f"synthetic-{name}.jsonl", lines.encode())
        click.echo(
            f'The model and its records are in {out}. Try: lsinet suggest {out} --term "prison reform"',
            err=True,
        )

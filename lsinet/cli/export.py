"""`lsinet export`."""

from pathlib import Path

import click

from lsinet.cli.loading import load_model
from lsinet.cli.options import model_argument

ENDINGS = {"checkpoint": ".ckpt", "onnx": ".onnx", "sssom": ".tsv", "skos": ".ttl", "jskos": ".ndjson"}


@click.command()
@model_argument
@click.option("--format", "kind", required=True, type=click.Choice(list(ENDINGS)))
@click.option("--out", required=True, type=click.Path(dir_okay=False), help="The file to write.")
def export(folder: str, kind: str, out: str) -> None:
    """Write a model, or its crosswalk from descriptors to classes, in a form that other tools open."""
    from lsinet.model.folder import own_files
    from lsinet.writers import check_outputs

    if Path(out).suffix.lower() in (".csv", ".xlsx", ".xml", ".rdf", ".gz"):
        raise click.UsageError(
            f"--format {kind} does not write what {out} promises. End it in {ENDINGS[kind]}."
        )
    check_outputs([out], own_files(Path(folder)))
    model = load_model(folder, "cpu")
    if kind == "checkpoint":
        from lsinet.export.checkpoint import export_checkpoint

        export_checkpoint(model, out)
    elif kind == "onnx":
        from lsinet.export.onnx import export_onnx

        export_onnx(model, out)
    else:
        from lsinet.export import crosswalk

        count = crosswalk.write(model.store.records(model.classes), model.schema, kind, out)
        click.echo(f"Wrote {count:,} mappings to {out}.", err=True)

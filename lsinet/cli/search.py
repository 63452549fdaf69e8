"""`lsinet search`."""

from typing import Any

import click

from lsinet.cli.fields import reading_options
from lsinet.cli.loading import load_model
from lsinet.cli.options import device_option, json_option, model_argument, print_json


@click.command()
@model_argument
@click.option("--term", "terms", multiple=True, help="A descriptor to search for. Repeatable.")
@click.option("--query", metavar="TEXT", help="Words to search for.")
@click.option("--like", metavar="ID", help="Find records like this one of the model's.")
@click.option(
    "--method",
    type=click.Choice(["cosine", "spreading", "syu", "cosimir"]),
    help="[default: the best that needs no extra training]",
)
@click.option(
    "--collection",
    type=click.Path(allow_dash=True),
    help="Search these records, which need carry only classes, in place of the model's.",
)
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="Records to find.")
@json_option
@device_option
@reading_options
def search(
    folder: str,
    terms: tuple[str, ...],
    query: str | None,
    like: str | None,
    method: str | None,
    collection: str | None,
    limit: int,
    as_json: bool,
    device: str,
    **reading: Any,
) -> None:
    """Find indexed records for descriptors, words or a record's id."""
    if (like is not None) == (bool(terms) or query is not None):
        raise click.UsageError("Give either --term and --query, or --like.")
    if collection and method:
        raise click.UsageError("A --collection is searched by its classes, so leave out --method.")
    model = load_model(folder, device)
    from lsinet import search as finder

    record = model.query(terms, query or "") if like is None else None
    if collection:
        found = finder.Collection(model, collection, **reading).search(record, like=like, limit=limit)
    else:
        by_row = finder.hits_by_row(model, record, like, method, limit)
        found = [
            hit if as_json or hit["title"] else hit | {"title": model.about(row)}
            for row, hit in by_row.items()
        ]
    if not found:
        known = record is None or model.vectoriser([record]).terms.nnz
        click.echo(f"No record was found{'' if known else ': no known descriptor or word'}.", err=True)
    if as_json:
        print_json(found)
        return
    if not collection and (named := finder.categories(model, record, like=like)):
        click.echo("Categories: " + ", ".join(f"{name} {weight:.2f}" for name, weight in named.items()))
    width = max((len(hit["id"]) for hit in found), default=0)
    for hit in found:
        click.echo(f"{hit['score']:.3f}  {hit['id']:{width}}  {hit['title']}".rstrip())

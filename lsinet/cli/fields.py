"""The options that say how records are read, shared by the commands."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _files_by_field(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in item for item in given):
        raise click.BadParameter("say which field the file is for, as in --vocabulary gnd=gnd.tsv.")
    pairs = [item.split("=", 1) for item in given]
    if len(dict(pairs)) < len(pairs):
        raise click.BadParameter("a field can have only one vocabulary.")
    return dict(pairs)


data_argument: Decorator = click.argument("data", nargs=-1, required=True, type=click.Path(allow_dash=True))

reading_options = _together(
    click.option(
        "--input-format",
        metavar="FORMAT",
        help="jsonl, json, csv, tsv, xlsx, parquet, marc, marcxml, oai or annif, whatever the file's ending.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="The encoding of text files, such as cp1252. [default: utf-8]"
    ),
    click.option(
        "--separator", metavar="TEXT", help="What stands between a cell's values. [default: ; or |]"
    ),
    click.option("--skip-bad", is_flag=True, help="Count and leave out damaged records instead of stopping."),
)

field_options = _together(
    click.option("--terms", metavar="FIELD", multiple=True, help="A field of descriptors. Repeatable."),
    click.option("--text", metavar="FIELD", multiple=True, help="A field of text. Repeatable."),
    click.option("--target", metavar="FIELD", help="The field of classes to learn."),
    click.option("--id", metavar="FIELD", help="The record's identifier. [default: id, else its position]"),
    click.option("--title", metavar="FIELD", help="A title, only to be shown. [default: title]"),
    click.option(
        "--vocabulary",
        metavar="FIELD=FILE",
        multiple=True,
        callback=_files_by_field,
        help="A field's vocabulary: TSV, CSV, SKOS or MARC authority records. Repeatable.",
    ),
    click.option("--language", metavar="CODE", help="The language of the vocabularies' names, such as en."),
    click.option(
        "--roll-up",
        metavar="FILE|level:N|prefix:N",
        help="Learn broader classes: by a two-column file, a level of the hierarchy, or a notation's prefix.",
    ),
    click.option(
        "--exclude",
        metavar="CLASS|FILE",
        multiple=True,
        help="A class never to suggest, or a file with one a line. Repeatable.",
    ),
    reading_options,
)

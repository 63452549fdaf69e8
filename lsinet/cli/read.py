"""`lsinet read`."""

from typing import Any

import click

from lsinet.cli.fields import data_argument, field_options
from lsinet.cli.options import print_json


@click.command()
@data_argument
@field_options
def read(data: tuple[str, ...], **options: Any) -> None:
    """Print records as lsinet understands them."""
    from lsinet import readers

    for record in readers.read(data, readers.make_schema(data, **options)):
        line = {
            "id": record.id,
            "terms": [term for terms in record.terms.values() for term in terms],
            "text": " ".join(filter(None, record.text.values())),
            "targets": record.targets,
        }
        print_json(line)

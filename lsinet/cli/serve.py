"""`lsinet serve`."""

import os

import click

from lsinet.cli.options import device_option
from lsinet.memory import lasting


@click.command()
@click.argument("folders", metavar="MODEL...", nargs=-1, required=True, type=click.Path())
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=5000, show_default=True, help="0 takes a free one."
)
@click.option(
    "--token",
    envvar="LSINET_TOKEN",
    show_envvar=True,
    help="What a client must send to write. Without one, only a server on loopback takes writes.",
)
@click.option(
    "--allow-host", "hosts", metavar="NAME", multiple=True, help="The name of a proxy in front. Repeatable."
)
@click.option(
    "--allow-origin", "origins", metavar="URL", multiple=True, help="A site whose pages may read. Repeatable."
)
@device_option
def serve(
    folders: tuple[str, ...],
    host: str,
    port: int,
    token: str | None,
    hosts: tuple[str, ...],
    origins: tuple[str, ...],
    device: str,
) -> None:
    """Serve the review page and Annif's REST API. A model's project id is its folder's name."""
    os.environ["THP_MEM_ALLOC_ENABLE"] = "0"  # it gives each tensor a page of its own, and these are tiny
    with lasting():
        from lsinet.server import Access, run

    run(folders, port, Access(host, token, hosts, origins), device)

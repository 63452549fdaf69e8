"""The command line. Commands import what they need when they run, so `--help` answers at once."""

import errno
import logging
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Any

import click

from lsinet.errors import LsinetError


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        """A user's mistake gives one plain message."""
        try:
            return super().invoke(context)
        except LsinetError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise click.ClickException(
                f"{error.filename}: {error.strerror}." if error.filename else str(error)
            ) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="lsinet")
def main() -> None:
    """Learn from indexed records, and suggest classes for new ones. Start with `lsinet demo`."""
    log = logging.getLogger("lsinet")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, so no draft is left


for module in pkgutil.iter_modules(__path__):  # a command lives in the module of its name
    if command := getattr(import_module(f"{__name__}.{module.name}"), module.name, None):
        main.add_command(command)

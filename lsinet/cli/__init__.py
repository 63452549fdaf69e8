"""The command line. Commands import what they need when they run, so `--help` answers at once."""

import atexit
import errno
import logging
import os
import pkgutil
import signal
import sys
import threading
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
            result = super().invoke(context)
            sys.stdout.flush()  # its disk may be full too
            return result
        except LsinetError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            try:
                sys.stdout.flush()
            except OSError:  # or else Python tries again as it ends, and adds a message of its own
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(
                f"{place}{error.strerror}." if error.strerror else str(error)
            ) from None


def _thread_failed(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's writer raises its error, such as a full disk, again in the main thread."""
    if not type(failure.thread).__module__.startswith("tensorboard."):
        threading.__excepthook__(failure)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="lsinet")
def main() -> None:
    """Learn from indexed records, and suggest classes for new ones. Start with `lsinet demo`."""
    log = logging.getLogger("lsinet")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    threading.excepthook = _thread_failed
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, so no draft is left


def program() -> None:
    """`main` as a process of its own. Taking torch apart at the end would add a third to a short run."""
    succeeded = False

    @atexit.register  # now, so that it runs after all threads, and the handlers of all later imports
    def leave() -> None:
        if succeeded:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    try:
        main(prog_name="lsinet")
    except SystemExit as end:
        succeeded = not end.code
        raise


for module in pkgutil.iter_modules(__path__):  # a command lives in the module of its name
    if command := getattr(import_module(f"{__name__}.{module.name}"), module.name, None):
        main.add_command(command)

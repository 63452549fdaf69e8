"""Arguments and options that several commands share."""

import json
import sys
from typing import Any

import click


def _settings(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in item for item in given):
        raise click.BadParameter("write key=value, as in --set lsi.dimensions=50.")
    return dict(item.split("=", 1) for item in given)


model_argument = click.argument("folder", metavar="MODEL", type=click.Path())
config_option = click.option(
    "--config",
    default="default",
    metavar="NAME|FILE",
    help="default, mandl, zelikovitz, encoder or a YAML file.",
)
set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_settings,
    help="Change a setting. Repeatable.",
)
device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(value: Any) -> None:
    """One line, in UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.write(json.dumps(value, ensure_ascii=False).encode() + b"\n")

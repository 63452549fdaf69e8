"""A template and its values to a file. Every value is escaped, so users' text stays text."""

import os
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lsinet.files import write_bytes

_templates = Environment(
    loader=PackageLoader("lsinet.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "decimal": "{:.3f}".format}


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    write_bytes(path, _templates.get_template(template).render(values).encode(errors="replace"))

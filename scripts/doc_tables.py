"""Puts a measured table into a page of the docs, between `<!-- name -->` and `<!-- /name -->`."""

import re
from pathlib import Path

from lsinet.files import write_bytes

DOCS = Path(__file__).parents[1] / "docs"
Table = list[list[str]]


def rewrite(page: str, name: str, table: Table) -> None:
    """The first row is the header. All columns but the first are aligned right."""
    rows = [table[0], ["---", *["--:"] * (len(table[0]) - 1)], *table[1:]]
    text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    print(text)
    between = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    content, found = between.subn(lambda _: text, (DOCS / page).read_text("utf-8"))
    if not found:
        raise SystemExit(f"docs/{page} has no place marked {name}.")
    write_bytes(DOCS / page, content.encode())

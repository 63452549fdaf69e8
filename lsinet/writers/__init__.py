"""Results back into files: JSON Lines, tables, and the MARC records that they came from."""

from lsinet.writers.output import ENDINGS, Tally, check_outputs, to_bytes, write

__all__ = ["ENDINGS", "Tally", "check_outputs", "to_bytes", "write"]

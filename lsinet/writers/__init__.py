"""Results back into files: JSON Lines, tables, and the MARC records that they came from."""

from lsinet.writers.output import check_outputs, is_json, to_bytes, write

__all__ = ["check_outputs", "is_json", "to_bytes", "write"]

"""Files, dicts and data frames to records. A format's library is imported only when the format is met."""

from lsinet.readers.options import make_schema
from lsinet.readers.stream import read

__all__ = ["make_schema", "read"]

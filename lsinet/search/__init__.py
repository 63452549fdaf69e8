"""Finds indexed records for descriptors, words or another record (Mandl, section 2)."""

from lsinet.search.api import categories, hits_by_row, methods, search
from lsinet.search.transformation import Collection

__all__ = ["Collection", "categories", "hits_by_row", "methods", "search"]

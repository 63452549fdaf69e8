"""`lsinet serve`: Annif's REST API and the review page."""

from lsinet.server.access import Access
from lsinet.server.app import create_app, run

__all__ = ["Access", "create_app", "run"]

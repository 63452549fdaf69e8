"""Will this unlabelled text help, and which part of it? The study of Zelikovitz and Marquez."""

from lsinet.background.study import Study

__all__ = ["Study"]

"""From indexed records to a model."""

from lsinet.training.api import train
from lsinet.training.module import LSINet

__all__ = ["LSINet", "train"]

"""From indexed records to a model. The only package that imports Lightning."""

from lsinet.training.api import train
from lsinet.training.module import LSINet

__all__ = ["LSINet", "train"]

"""A trained model and its folder."""

from lsinet.model.model import Model

load = Model.load

__all__ = ["Model", "load"]

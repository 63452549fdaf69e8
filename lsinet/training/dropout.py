"""Dropout by a hash of each value's place. It is faster than drawing numbers, and gives the same on any
device, however the work is divided.
"""

from torch import Tensor


def survives(places: Tensor, dropout: float, salt: int) -> Tensor:
    """Whether each of these 32-bit places is kept. The products wrap around."""
    mixed = (places + salt * 0x61C88647 % (1 << 31)).mul_(0x2C1B3C6D)
    return mixed.bitwise_xor_(mixed >> 15).mul_(0x297A2D39) >= int((dropout - 0.5) * (1 << 32))

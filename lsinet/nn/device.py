"""Where the tensors live."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from lsinet.errors import ConfigError


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise ConfigError(f'The device must be auto, cpu or cuda, not "{name}".')
    if name == "cuda" and not torch.cuda.is_available():
        cause = "no CUDA GPU was found" if torch.version.cuda else "this build of torch has no CUDA support"
        raise ConfigError(f"A GPU was asked for, but {cause}. Use --device cpu.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())


def reseed(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` would also seed the GPUs that are not ours."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """The caller's random state is left as it was."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        reseed(seed, device)
        yield


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks bfloat16 it is emulated, and far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def training_precision(device: torch.device) -> torch.dtype:
    """For the wide products of training only. Suggestions are computed in float32 on every device."""
    return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32


def block_rows(width: int, device: torch.device) -> int:
    """How many rows of a block to work on at once: what suits a CPU's cache, or a GPU's free memory."""
    cells = 1 << 22
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        cells = min(1 << 28, (torch.cuda.mem_get_info(device)[0] + unused) // 256)
    return max(16, cells // max(1, width))

"""Where the tensors live."""

import torch

from lsinet.errors import ConfigError


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise ConfigError(f'The device must be auto, cpu or cuda, not "{name}".')
    if name == "cuda" and not torch.cuda.is_available():
        cause = "no CUDA GPU was found" if torch.version.cuda else "this build of torch has no CUDA support"
        raise ConfigError(f"A GPU was asked for, but {cause}. Use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks bfloat16 it is emulated, and far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

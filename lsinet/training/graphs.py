"""CUDA graphs, for a step so small that a GPU does it faster than Python can ask for its parts."""

from collections.abc import Callable, Iterator
from itertools import repeat

import torch

WARM_UP = 3  # plain calls, in which the libraries and the optimiser set up their state


def repeated(step: Callable[[], None], times: int, device: torch.device) -> Iterator[Callable[[], None]]:
    """Yields what does `step`, `times` times. The step must always read the same tensors."""
    if device.type != "cuda" or times <= WARM_UP:
        yield from repeat(step, times)
        return
    side, graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(side):
        yield from repeat(step, WARM_UP)
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        step()
    yield from repeat(graph.replay, times - WARM_UP)

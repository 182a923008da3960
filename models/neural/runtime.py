"""The device, threads and random numbers that a network runs with."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import torch

_RANDOM = RLock()  # torch has one generator for all threads


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Results then don't depend on the number of cores, and a busy core stalls nothing."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """The caller's random numbers go on afterwards as they would have."""
    with _RANDOM, torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield

"""The device, threads and random numbers that a network runs with."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import torch

_GENERATOR_LOCK = RLock()  # torch has one generator for all threads


def best_device() -> torch.device:
    """A CUDA GPU if there is one, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread, so that results don't depend on the number of cores.

    Several threads are also much slower than one when the cores are busy.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's generator with `seed`, and restore its state afterwards."""
    with _GENERATOR_LOCK, torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield

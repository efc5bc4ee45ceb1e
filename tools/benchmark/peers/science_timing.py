"""What the peers of science/ share: reading a problem's dump, and answering requests to time it."""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np


def read_problem(path: str) -> list[Any]:
    """The parameters and the data."""
    numbers = np.fromfile(path)
    return list(np.split(numbers[1:], [int(numbers[0])]))


def answer(loss_and_gradient: Callable[[], Any]) -> None:
    """Each line of input is the seconds to time for."""
    for request in sys.stdin:
        loss, gradient = map(np.asarray, loss_and_gradient())
        calls, elapsed, start = 0, 0.0, perf_counter()
        while calls == 0 or elapsed < float(request.strip("[]\n")):
            loss_and_gradient()
            calls, elapsed = calls + 1, perf_counter() - start
        total = gradient @ np.cos(np.arange(gradient.size))
        print(f"loss {float(loss)} gradient {total} time {1e6 * elapsed / calls}", flush=True)

"""Times a call as `tarry bench` does."""

import statistics
from collections.abc import Callable
from time import perf_counter
from typing import Any

BATCHES = 5
CALLS_PER_BATCH = 20
# A batch this long hides the cost of its synchronisation, so slow programs get
# fewer calls.
LONG_BATCH_SECONDS = 0.1
# CUDA graphs are recorded on the call after the first, and replayed from then.
WARM_UP_CALLS = 2


def seconds_per_call(
    call: Callable[[], Any],
    wait: Callable[[Any], object],
    clock: Callable[[], float] = perf_counter,
) -> float:
    """The median over batches of back-to-back calls.

    `wait` takes the last call's results and returns when the device is idle.
    """

    def batch(calls: int) -> float:
        start = clock()
        for _ in range(calls - 1):
            call()
        wait(call())
        return (clock() - start) / calls

    estimate = min(batch(1) for _ in range(WARM_UP_CALLS))
    calls = max(1, min(CALLS_PER_BATCH, int(LONG_BATCH_SECONDS / estimate)))
    return statistics.median(batch(calls) for _ in range(BATCHES))

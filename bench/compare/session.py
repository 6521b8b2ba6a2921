"""Schedules one comparison, and writes its results as they come."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bench.compare import workloads
from bench.compare.program import Program
from bench.compare.tarry_cli import Record, Tarry
from bench.compare.worker import TaskError, Worker

T = TypeVar("T")

# Enough programs to pay for starting a process, and few enough to lose little
# when the run is cut short.
PROGRAMS_PER_PROCESS = 33


class Results:
    """The JSON file. It is whole after every update."""

    def __init__(self, path: Path, header: Record) -> None:
        self.data: Record = header | {"versions": {}, "workloads": {}, "sweep": {}}
        self._path = path
        self._lock = threading.Lock()
        self._start = time.monotonic()
        self.update({})

    def update(self, values: Record, *keys: str) -> None:
        with self._lock:
            target = self.data
            for key in keys:
                target = target.setdefault(key, {})
            target |= values
            draft = self._path.with_name(self._path.name + ".part")
            draft.write_text(json.dumps(self.data, indent=1) + "\n")
            draft.replace(self._path)
            news = values.get("error") or values.get("disagreement")
            if not news and "seconds" in values:
                news = f"{values['seconds'] * 1e6:.1f} us"
            if news:
                self.log(f"{' '.join(keys[1:])}: {news}")

    def log(self, message: str) -> None:
        print(f"[{time.monotonic() - self._start:4.0f} s] {message}", flush=True)


def _drain(queue: deque[T]) -> Iterator[T]:
    """Takes items from a queue that other threads take from too."""
    with suppress(IndexError):
        while True:
            yield queue.popleft()


def _on_each(workers: Sequence[Worker], function: Callable[[Worker], None]) -> None:
    with ThreadPoolExecutor(len(workers)) as pool:
        try:
            list(pool.map(function, workers))
        except KeyboardInterrupt:
            for worker in workers:
                worker.close()
            raise


def _ask(worker: Worker, task: str, *arguments: object) -> Record | None:
    try:
        record: Record | None = worker.call(task, *arguments)
    except TaskError as error:
        return {"error": str(error)}
    return record


def time_tarry(
    tarry: Tarry, programs: Sequence[Program], part: str, results: Results
) -> None:
    for first in range(0, len(programs), PROGRAMS_PER_PROCESS):
        for name, record in tarry.bench(programs[first : first + PROGRAMS_PER_PROCESS]):
            results.update(record, part, name, "tarry")


def check_tarry(
    tarry: Tarry,
    programs: Sequence[Program],
    workers: Sequence[Worker],
    results: Results,
) -> None:
    queue = deque(programs)

    def work(worker: Worker) -> None:
        for program in _drain(queue):
            record = _ask(worker, "check_tarry", program, tarry) or {}
            problem = record.get("error") or record["disagreement"]
            results.update(
                {"disagreement": problem}, "workloads", program.name, "tarry"
            )

    _on_each(workers, work)


def time_peer(
    peer: str, programs: Sequence[Program], workers: Sequence[Worker], results: Results
) -> None:
    """Workers compile side by side, and nothing is timed until all have finished."""
    # The longest text compiles longest, so it starts first.
    ordered = sorted(programs, key=lambda p: -len(p.body))
    queue = deque(p for p in ordered if workloads.has_peer(p, peer))
    postponed: list[tuple[Worker, Program]] = []

    def step(worker: Worker, task: str, program: Program) -> bool:
        record = _ask(worker, task, program, peer)
        if record is not None:
            results.update(record, "workloads", program.name, peer)
        return record is not None and "error" not in record

    def work(worker: Worker) -> None:
        try:
            results.update(worker.call("warm_up", peer), "versions")
        except TaskError as error:
            for program in _drain(queue):
                results.update({"error": str(error)}, "workloads", program.name, peer)
        for program in _drain(queue):
            if not step(worker, "prepare", program):
                continue
            if len(workers) > 1:
                postponed.append((worker, program))
            else:
                step(worker, "time", program)

    if queue:
        _on_each(workers[: len(queue)], work)
    for worker, program in postponed:
        step(worker, "time", program)

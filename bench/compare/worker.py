"""A process that runs functions of tasks.py, and survives their failures."""

import importlib
import multiprocessing
import traceback
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any


class TaskError(Exception):
    pass


def _serve(connection: Connection, module: str) -> None:
    while True:
        try:
            task, arguments = connection.recv()
        except EOFError:
            return
        try:
            function = getattr(importlib.import_module(module), task)
            connection.send((function(*arguments), None))
        except Exception as error:
            traceback.print_exc(limit=-4)
            connection.send((None, f"{type(error).__name__}: {error}"[:300]))


class Worker:
    """Calls functions of `module` in a process that begins with its `start`.

    A process that dies or hangs is replaced on the next call. So is one that
    reports a CUDA error, since that can leave its context unusable.
    """

    def __init__(self, module: str, timeout: float, *start_arguments: Any) -> None:
        self._module = module
        self._timeout = timeout
        self._start_arguments = start_arguments
        self._process: BaseProcess | None = None
        self._closed = False

    def call(self, task: str, *arguments: Any) -> Any:
        if self._closed:
            raise ValueError("the worker is closed")
        if self._process is None:
            self._start()
        try:
            self._connection.send((task, arguments))
            if not self._connection.poll(self._timeout):
                self._stop()
                raise TaskError(f"no answer in {self._timeout:g} s")
            value, error = self._connection.recv()
        except (EOFError, OSError):
            self._stop()
            raise TaskError("the process died") from None
        if error is None:
            return value
        if task == "start" or "CUDA" in error:
            self._stop()
        raise TaskError(error)

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._module))
        self._process.start()
        theirs.close()
        self.call("start", *self._start_arguments)

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.join()

    def close(self) -> None:
        """Ends the process for good, even during another thread's call."""
        self._closed = True
        self._stop()

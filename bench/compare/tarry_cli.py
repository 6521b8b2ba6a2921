"""Runs the tarry command, each time with empty caches."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.compare.program import Program

Record = dict[str, Any]

# A call that takes longer than this, plus a share for each program, has hung.
TIMEOUT_SECONDS = 30
TIMEOUT_SECONDS_PER_PROGRAM = {"cuda": 5, "cpu": 30}


class TarryError(Exception):
    pass


@dataclass(frozen=True)
class Tarry:
    binary: Path
    device: str
    scratch: Path

    def _call(self, verb: str, programs: Sequence[Program], *arguments: str) -> str:
        paths = [self.scratch / f"{program.name}.ta" for program in programs]
        for path, program in zip(paths, programs, strict=True):
            path.write_text(program.text)
        command = [self.binary, verb, *paths, *arguments, "--device", self.device]
        timeout = TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_PROGRAM[self.device] * len(
            programs
        )
        try:
            with TemporaryDirectory(dir=self.scratch) as empty:
                # NVRTC keeps a cache of its own in the driver's folder.
                caches = {"TARRY_CACHE_DIR": empty, "CUDA_CACHE_PATH": f"{empty}/cuda"}
                done = subprocess.run(
                    list(map(str, command)),
                    capture_output=True,
                    text=True,
                    timeout=timeout,
                    env=os.environ | caches,
                )
        except subprocess.TimeoutExpired:
            raise TarryError(f"no answer in {timeout} s") from None
        if done.returncode != 0:
            last_lines = " ".join(done.stderr.strip().splitlines()[-3:])
            raise TarryError(f"exit status {done.returncode}: {last_lines}")
        return done.stdout

    def build(self) -> None:
        """Lets tools/tarry build the binary, which no timeout allows for."""
        subprocess.run([self.binary, "--help"], stdout=subprocess.DEVNULL)

    def run(self, program: Program, folder: Path) -> None:
        """Reads `NAME.npy` from the folder, and writes results to its `out/`."""
        inputs = (f"{x.name}={folder / x.name}.npy" for x in program.inputs)
        self._call("run", [program], *inputs, "--out", str(folder / "out"))

    def bench(self, programs: Sequence[Program]) -> Iterator[tuple[str, Record]]:
        """Yields each program's name and record, with its device and bandwidth.

        The programs share a process. If that fails they are run again in
        halves, so that one failure costs one record.
        """
        try:
            answer = json.loads(self._call("bench", programs, "--json"))
        except TarryError as error:
            if len(programs) == 1:
                yield programs[0].name, {"error": str(error)}
                return
            middle = len(programs) // 2
            yield from self.bench(programs[:middle])
            yield from self.bench(programs[middle:])
            return
        for program, record in zip(programs, answer.pop("programs"), strict=True):
            yield program.name, record | answer

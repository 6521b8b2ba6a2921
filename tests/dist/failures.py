"""Run by every rank: the last one goes wrong as the argument says."""

import enum
import os
import signal
import sys
import time

import numpy as np
import tarry as ta
from tarry import dist

world = dist.init()
other = world.split(0)
odd = world.rank == world.size - 1
x = ta.asarray([1.0, 2.0, 3.0])
kept = dist.all_reduce(x)
ta.wait(kept)
how = sys.argv[1] if odd or sys.argv[1] == "keys" else "right"
KEYS = {
    "strings": ["a", "b"],
    "numbers": list(np.arange(2)),
    "enumerators": list(enum.Enum("Part", "a b")),
}
start = time.monotonic()
if how == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
if how == "ends":
    sys.exit(0)
if how == "late":
    time.sleep(2 + int(os.environ["TARRY_DIST_TIMEOUT"]))
    os._exit(0)
calls = {
    "right": lambda: (dist.all_reduce(x), dist.shift(x)),
    "kind": lambda: dist.all_reduce(x, "mean"),
    "shape": lambda: dist.all_reduce(ta.asarray([[1.0, 2.0, 3.0]])),
    "order": lambda: (dist.shift(x), dist.all_reduce(x)),
    "second": lambda: (dist.all_reduce(x), dist.broadcast(x)),
    "empty": lambda: (dist.all_reduce(x[:0]), dist.all_reduce(x)),
    "keys": lambda: dist.all_reduce(
        dict.fromkeys(KEYS[sys.argv[2]][:: -1 if odd else 1], x)
    ),
    "group": lambda: dist.all_reduce(x, group=other),
}
for attempt in (calls[how], calls["right"]):
    try:
        ta.wait(attempt())
    except ta.Error as error:
        seconds = time.monotonic() - start
        line = f"{world.rank} {type(error).__name__} at {seconds:.1f} s: {error}\n"
        os.write(1, line.encode())
os.write(1, f"{world.rank} keeps {kept.tolist()}\n".encode())

import os
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tarry as ta

# The compiler waits for a file that only a Python thread can make.
COMPILER = """#!/bin/sh
if [ -e {folder}/armed ]; then
  touch {folder}/started
  for i in $(seq 1000); do [ -e {folder}/go ] && exec c++ "$@"; sleep 0.01; done
  echo "the GIL was held" >&2
  exit 1
fi
exec c++ "$@"
"""
PROGRAM = """
import pathlib, sys, threading, time
import numpy as np
import tarry as ta

folder = pathlib.Path(sys.argv[1])
x = ta.asarray([1.0, 2.0])

def let_it_go():
    while not (folder / "started").exists():
        time.sleep(0.005)
    (folder / "go").touch()

(folder / "armed").touch()
for read in [
    lambda: ta.eval(x + 1),
    lambda: (x * 2).tolist(),
    lambda: np.from_dlpack(-x),
    lambda: ta.compile(ta.abs)(x),
    lambda: ta.nonzero(x > 1),
]:
    thread = threading.Thread(target=let_it_go, daemon=True)
    thread.start()
    read()
    (folder / "go").unlink()
    (folder / "started").unlink()
"""


def test_other_threads_run_while_a_kernel_compiles(tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text(COMPILER.format(folder=shlex.quote(str(tmp_path))))
    compiler.chmod(0o755)
    variables = {"TARRY_DEVICE": "cpu", "TARRY_CXX": compiler, "TARRY_CPU": ""}
    subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path],
        env=os.environ | variables | {"TARRY_CACHE_DIR": tmp_path / "cache"},
        check=True,
    )


def test_threads_share_arrays_and_compiled_functions():
    shared = ta.zeros(64, ta.int64)
    double = ta.compile(lambda x, y: x * 2 + y * 0)

    def work(n):
        with ta.Scope("cpu"):
            for i in range(100):
                result = double(ta.from_dlpack(np.full(64, n + i)), shared)
                shared[:] = result
                assert result.tolist() == [2 * (n + i)] * 64

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_scope_is_for_one_thread_and_ends_with_its_block():
    stream, seen = ta.Stream("cpu"), []
    with pytest.raises(KeyError), ta.Scope(stream, ta.Math.fast):
        assert (ta.math_mode(), ta.Stream.current()) == (ta.Math.fast, stream)
        thread = threading.Thread(target=lambda: seen.append(ta.math_mode()))
        thread.start()
        thread.join()
        raise KeyError
    assert seen == [ta.Math.standard] == [ta.math_mode()]
    assert ta.Stream.current() != stream
    assert stream.record().done()


def test_leaving_scopes_out_of_order_is_an_error():
    outer = ta.Scope(ta.Math.fast)
    with outer, ta.Scope(ta.Math.strict):
        with pytest.raises(ta.ValueError, match="reverse order"):
            outer.__exit__(None, None, None)
        assert ta.math_mode() == ta.Math.strict


def test_python_may_exit_while_a_daemon_thread_works():
    program = """
import threading, time, numpy, tarry
kept = tarry.from_dlpack(numpy.ones(3))
def repeat(work):
    while True:
        work()
for work in (lambda: tarry.compile(lambda x: x)(kept).tolist(), lambda: kept + 1):
    threading.Thread(target=repeat, args=[work], daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

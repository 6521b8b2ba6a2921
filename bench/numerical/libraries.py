"""Each library's spelling of what the cases need, in its fastest form."""

import dataclasses
import functools
import importlib
import operator
import os
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tarry as ta


def _same(x: Any) -> Any:
    return x


def _on_host(count: int, step: Callable[..., Any], state: Any) -> Any:
    for i in range(count):
        state = step(i, state)
    return state


@dataclasses.dataclass
class Library:
    xp: Any
    array: Callable[[Any], Any] = _same
    csr: Callable[[Any], Any] = _same
    wait: Callable[[Any], Any] = _same
    to_host: Callable[[Any], Any] = np.asarray
    loop: Callable[..., Any] = _on_host
    # The ways in which to run a program. The fastest counts.
    compilers: tuple[Callable[[Any], Any], ...] = (_same,)
    lone: Callable[[Any], Any] = _same
    # A solve that does not wait to check for a singular matrix.
    unchecked_solve: Callable[..., Any] | None = None

    def function(self, name: str) -> Any:
        return operator.attrgetter(name)(self.xp)

    def solve(self, a: Any, b: Any) -> Any:
        return (self.unchecked_solve or self.xp.linalg.solve)(a, b)


def tarry() -> Library:
    def array(x: Any) -> Any:
        ta.wait(y := ta.asarray(x))
        return y

    def queued(function: Any) -> Any:
        def call(*arguments: Any) -> Any:
            ta.eval(result := function(*arguments))
            return result

        return call

    return Library(
        ta,
        array,
        ta.sparse.from_scipy,
        ta.wait,
        loop=functools.partial(ta.fori_loop, 0),
        compilers=(ta.compile,),
        lone=queued,
    )


def pytorch() -> Library:
    """A lone call is the `_ex` form, which does not wait, where there is one."""
    torch = importlib.import_module("torch")

    def array(x: Any) -> Any:
        return torch.from_numpy(x).cuda()

    def csr(m: Any) -> Any:
        parts = m.indptr.astype(np.int32), m.indices.astype(np.int32), m.data
        return torch.sparse_csr_tensor(*map(array, parts), m.shape)

    def captured(function: Any) -> Any:
        """As one CUDA graph. torch.compile generates no complex or sparse code."""
        made: list[Any] = []

        def call(*arguments: Any) -> Any:
            if not made:
                function(*arguments)
                with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                    made.extend([graph, function(*arguments)])
            made[0].replay()
            return made[1]

        return call

    linalg = types.SimpleNamespace(**vars(torch.linalg))
    for name in ("cholesky", "inv", "solve"):
        checked = getattr(linalg, f"{name}_ex")
        setattr(linalg, name, lambda *arguments, f=checked: f(*arguments)[0])
    return Library(
        types.SimpleNamespace(linalg=linalg, fft=torch.fft, swapaxes=torch.swapaxes),
        array,
        csr,
        lambda _: torch.cuda.synchronize(),
        lambda x: x.cpu().numpy(),
        compilers=(_same, captured),
    )


def jax() -> Library:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = importlib.import_module("jax")
    sparse = importlib.import_module("jax.experimental.sparse")
    module.config.update("jax_default_matmul_precision", "highest")
    module.config.update("jax_enable_x64", True)
    module.config.update("jax_bcoo_cusparse_lowering", True)
    return Library(
        module.numpy,
        module.numpy.asarray,
        sparse.BCSR.from_scipy_sparse,
        module.block_until_ready,
        loop=functools.partial(module.lax.fori_loop, 0),
        compilers=(module.jit,),
        lone=module.jit,
    )


def cupy() -> Library:
    module = importlib.import_module("cupy")
    return Library(
        module,
        module.asarray,
        importlib.import_module("cupyx.scipy.sparse").csr_matrix,
        lambda _: module.cuda.Device().synchronize(),
        module.asnumpy,
    )


def scipy() -> Library:
    fft, linalg = (importlib.import_module(f"scipy.{n}") for n in ("fft", "linalg"))
    unchecked = types.SimpleNamespace(
        cholesky=functools.partial(linalg.cholesky, lower=True, check_finite=False),
        qr=functools.partial(linalg.qr, mode="economic", check_finite=False),
        eigh=functools.partial(linalg.eigh, driver="evd", check_finite=False),
        **{
            name: functools.partial(getattr(linalg, name), check_finite=False)
            for name in ("solve", "inv", "svd")
        },
    )
    xp = types.SimpleNamespace(fft=fft, linalg=unchecked, swapaxes=np.swapaxes)
    return Library(xp, unchecked_solve=np.linalg.solve)


ON_GPU = {"Tarry": tarry, "PyTorch": pytorch, "JAX": jax, "CuPy": cupy}
ON_CPU = {"Tarry": tarry, "NumPy": lambda: Library(np), "SciPy": scipy}

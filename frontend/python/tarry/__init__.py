"""A lazy array compiler for CUDA and the CPU.

This module is an array API standard namespace. Operations record what to compute;
reading a value, or `eval`, fuses them into kernels and runs those.
"""

import typing as _typing
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from . import _core, _methods, _workers
from . import dist as dist
from . import fft as fft
from . import linalg as linalg
from . import nn as nn
from . import random as random
from . import sparse as sparse
from . import special as special
from ._bundles import Bundle as Bundle
from ._bundles import export_bundle as export_bundle
from ._callback import custom_call as custom_call
from ._compile import compile as compile
from ._control import associative_scan as associative_scan
from ._control import cond as cond
from ._control import fori_loop as fori_loop
from ._control import scan as scan
from ._control import switch as switch
from ._control import while_loop as while_loop
from ._conversion import asarray as asarray
from ._conversion import astype as astype
from ._conversion import expand_dims as expand_dims
from ._conversion import reshape as reshape
from ._core import Array as Array
from ._core import Device as Device
from ._core import DeviceError as DeviceError
from ._core import DType as DType
from ._core import DTypeError as DTypeError
from ._core import ElementwiseFunction as ElementwiseFunction
from ._core import Error as Error
from ._core import Event as Event
from ._core import IndexError as IndexError
from ._core import InternalError as InternalError
from ._core import IoError as IoError
from ._core import LinAlgError as LinAlgError
from ._core import Math as Math
from ._core import OutOfMemoryError as OutOfMemoryError
from ._core import Scope as Scope
from ._core import ShapeError as ShapeError
from ._core import Stream as Stream
from ._core import ValueError as ValueError
from ._core import default_device as default_device
from ._core import default_float as default_float
from ._core import devices as devices
from ._core import math_mode as math_mode
from ._core import reset_peak_memory as reset_peak_memory
from ._core import set_memory_limit as set_memory_limit
from ._core import trim_memory as trim_memory
from ._dlpack import from_dlpack as from_dlpack
from ._dtypes import *  # noqa: F403
from ._evaluation import Benchmark as Benchmark
from ._evaluation import MemoryStats as MemoryStats
from ._evaluation import Stats as Stats
from ._evaluation import bench as bench
from ._evaluation import eval as eval
from ._evaluation import explain as explain
from ._evaluation import memory_stats as memory_stats
from ._evaluation import stats as stats
from ._evaluation import wait as wait
from ._files import load as load
from ._files import load_all as load_all
from ._files import load_metadata as load_metadata
from ._files import save as save
from ._files import save_safetensors as save_safetensors
from ._files import savez as savez
from ._files import savez_compressed as savez_compressed
from ._info import __array_api_version__ as __array_api_version__
from ._info import __array_namespace_info__ as __array_namespace_info__
from ._mapping import checkpoint as checkpoint
from ._mapping import custom_jvp as custom_jvp
from ._mapping import hessian as hessian
from ._mapping import jacfwd as jacfwd
from ._mapping import jacrev as jacrev
from ._mapping import jvp as jvp
from ._mapping import vmap as vmap
from ._operations import *  # noqa: F403
from ._snapshots import load_snapshot as load_snapshot
from ._snapshots import save_snapshot as save_snapshot
from ._transforms import check_gradients as check_gradients
from ._transforms import custom_vjp as custom_vjp
from ._transforms import grad as grad
from ._transforms import map_arrays as map_arrays
from ._transforms import stop_gradient as stop_gradient
from ._transforms import value_and_grad as value_and_grad
from ._transforms import vjp as vjp

__version__ = "0.2.0"

newaxis = None

_methods.install()
_workers.identify()

# A type checker that saw this would accept any name.
if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        ours = _core.in_place_of_numpys(name)
        hint = f"; use '{ours}'" if ours else ""
        raise AttributeError(f"module 'tarry' has no attribute '{name}'{hint}")


# A star import must not hide the built-in errors of the same names. Type checkers
# cannot follow a computed `__all__`, so they are not shown it.
globals()["__all__"] = [
    name
    for name in list(globals())
    if not name.startswith("_") and name not in ("IndexError", "ValueError")
]

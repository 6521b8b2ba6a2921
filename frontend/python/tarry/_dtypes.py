"""The dtypes, by the standard's names and by the short ones that messages use."""

import builtins as _builtins
import sys as _sys

from ._core import DType as _DType

bool = _DType.bool
int8 = i8 = _DType.int8
int16 = i16 = _DType.int16
int32 = i32 = _DType.int32
int64 = i64 = _DType.int64
uint8 = u8 = _DType.uint8
uint16 = u16 = _DType.uint16
uint32 = u32 = _DType.uint32
uint64 = u64 = _DType.uint64
float8_e4m3fn = e4m3 = _DType.float8_e4m3fn
float8_e5m2 = e5m2 = _DType.float8_e5m2
float16 = f16 = _DType.float16
bfloat16 = bf16 = _DType.bfloat16
float32 = f32 = _DType.float32
float64 = f64 = _DType.float64
complex64 = c64 = _DType.complex64
complex128 = c128 = _DType.complex128

# Those that NumPy gets from ml_dtypes, and the integers that hold their bits.
_BITS = {bfloat16: uint16, float8_e4m3fn: uint8, float8_e5m2: uint8}

_OF_BUILTINS: dict[type, _DType] = {
    _builtins.bool: bool,
    int: int64,
    float: float64,
    complex: complex128,
}


def _foreign(dtype: object) -> _DType | None:
    """What NumPy would make of a Python type or of its own, if Tarry has that."""
    if isinstance(dtype, type) and dtype in _OF_BUILTINS:
        return _OF_BUILTINS[dtype]
    numpy = _sys.modules.get("numpy")
    if numpy is not None and (
        isinstance(dtype, numpy.dtype)
        or (isinstance(dtype, type) and issubclass(dtype, numpy.generic))
    ):
        return _DType.__members__.get(numpy.dtype(dtype).name)
    return None

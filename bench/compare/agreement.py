"""Decides whether a result agrees with the reference."""

from typing import Any

# The largest error allowed in any element, relative to its own magnitude plus
# the mean magnitude. The narrow types get two units in the last place. f32 gets
# room for long sums in any order and for approximate functions.
TOLERANCE = {"bfloat16": 2**-6, "float16": 2**-9, "float32": 1e-4}

# Rounding may break a near tie in argmin either way.
DIFFERING_INDEX_SHARE = 1e-4


def disagreement(got: Any, want: Any, dtype: str) -> str | None:
    """Describes the difference, or returns None if there is none to speak of.

    `got` and `want` are f64 arrays, both NumPy's or both PyTorch's. `dtype` is
    the type that `got` was computed in.
    """
    if got.shape != want.shape:
        return f"shape {tuple(got.shape)}, not {tuple(want.shape)}"
    if "float" not in dtype:
        share = float(((got != want) * 1.0).mean())
        return (
            f"{share:.2%} of elements differ" if share > DIFFERING_INDEX_SHARE else None
        )
    if dtype not in TOLERANCE:
        return f"unexpected dtype {dtype}"
    magnitude = abs(want)
    error = float((abs(got - want) / (magnitude + magnitude.mean())).max())
    return None if error <= TOLERANCE[dtype] else f"relative error {error:.2g}"

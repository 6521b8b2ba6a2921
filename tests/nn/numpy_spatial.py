"""The definitions of pooling, resizing and convolution, for numpy_nn."""

import math

import numpy as np

from tests.nn.harness import any_layout


def by_channel(x, values):
    return np.reshape(values, (-1,) + (1,) * (x.ndim - 2))


def affine(x, weight, bias):
    return x * by_channel(x, weight) + by_channel(x, bias)


def axis_by_axis(x, lines, *settings):
    """`lines(x, settings...)` gives each result along the first axis of x."""
    for axis in range(2, x.ndim):
        own = [np.broadcast_to(s, x.ndim - 2)[axis - 2] for s in settings]
        x = np.stack(list(lines(np.moveaxis(x, axis, 0), *own)), axis)
    return x


def windows(length, size, stride, padding, dilation, ceil_mode):
    room = (length + 2 * padding - dilation * (size - 1) - 1) / stride
    for i in range((math.ceil if ceil_mode else math.floor)(room) + 1):
        if i * stride - padding < length:
            at = i * stride - padding + dilation * np.arange(size)
            yield at[(at >= 0) & (at < length)], (at < length + padding).sum()


@any_layout
def max_pool(x, size, stride=None, padding=0, dilation=1, ceil_mode=False):
    def lines(x, *settings):
        return (x[at].max(0) for at, _ in windows(len(x), *settings))

    return axis_by_axis(x, lines, size, stride or size, padding, dilation, ceil_mode)


@any_layout
def avg_pool(x, size, stride=None, padding=0, ceil_mode=False, count_include_pad=True):
    def lines(x, *settings):
        for at, padded in windows(len(x), *settings):
            yield x[at].sum(0) / (padded if count_include_pad else len(at))

    return axis_by_axis(x, lines, size, stride or size, padding, 1, ceil_mode)


def adaptive(combine):
    def lines(x, m):
        for i in range(m):
            yield combine(x[i * len(x) // m : -(-(i + 1) * len(x) // m)], 0)

    return any_layout(lambda x, size: axis_by_axis(x, lines, size))


adaptive_max_pool = adaptive(np.max)
adaptive_avg_pool = adaptive(np.mean)


@any_layout
def resize(x, size, mode="nearest", align_corners=False):
    def lines(x, m):
        n = len(x)
        if mode == "nearest":
            return x[(np.arange(m, dtype="f") * np.float32(n / m)).astype(int)]
        centres = (np.arange(m) + 0.5) * n / m - 0.5
        at = np.linspace(0, n - 1, m) if align_corners else centres
        return np.apply_along_axis(lambda line: np.interp(at, range(n), line), 0, x)

    return axis_by_axis(x, lines, size)


def taps(weight, groups, counts, stride, dilation):
    """Each tap as a full matrix, and the part of the larger array that it meets."""
    for tap in np.ndindex(weight.shape[2:]):
        blocks = weight[:, :, *tap].reshape(groups, -1, weight.shape[1])
        matrix = np.einsum("gfc,gh->gfhc", blocks, np.eye(groups))
        at = [
            d * t + s * np.arange(n)
            for t, n, s, d in zip(tap, counts, stride, dilation, strict=True)
        ]
        yield matrix.reshape(len(weight), -1), (..., *np.ix_(*at))


def convolve(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    s, p, d = (np.broadcast_to(v, x.ndim - 2) for v in (stride, padding, dilation))
    x = np.pad(x, [(0, 0), (0, 0), *zip(p, p, strict=True)])
    counts = (x.shape[2:] - d * np.subtract(weight.shape[2:], 1) - 1) // s + 1
    y = sum(
        np.einsum("fc,nc...->nf...", matrix, x[at], optimize=True)
        for matrix, at in taps(weight, groups, counts, s, d)
    )
    return y if bias is None else affine(y, 1, bias)


def spread(x, weight, bias=None, stride=1, padding=0, extra=0, dilation=1, groups=1):
    s, p, d = (np.broadcast_to(v, x.ndim - 2) for v in (stride, padding, dilation))
    reach = d * np.subtract(weight.shape[2:], 1) + 1
    sizes = s * np.subtract(x.shape[2:], 1) + reach + extra
    y = np.zeros((len(x), weight.shape[1] * groups, *sizes))
    for matrix, at in taps(weight, groups, x.shape[2:], s, d):
        y[at] += np.einsum("cf,nc...->nf...", matrix, x)
    y = y[..., *map(slice, p, sizes - p)]
    return y if bias is None else affine(y, 1, bias)


conv = any_layout(convolve, images=2)
conv_transpose = any_layout(spread, images=2)

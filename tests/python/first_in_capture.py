"""A program whose first use of a library lies inside PyTorch's capture of a graph.

A library starts once in a process, so each case needs a process of its own.
"""

import sys

import numpy as np
import tarry as ta


def positive(x):
    return x @ x.mT + ta.eye(x.shape[-2], dtype=x.dtype)


def attention(x):
    x = ta.astype(x, ta.float16)
    return ta.nn.scaled_dot_product_attention(x, x, x)


CASES = {
    "product": ((300, 200), lambda x: x @ x.mT),
    "convolution": ((8, 8, 16, 16), lambda x: ta.nn.conv(x, x[..., :3, :3])),
    "attention": ((2, 4, 256, 256), attention),
    "transform": ((7, 22), lambda x: ta.fft.irfft(ta.fft.rfft(x)[:, :5], 12)),
    "cholesky": ((70, 22), lambda x: ta.linalg.cholesky(positive(x))),
    "inverse": ((70, 22), lambda x: ta.linalg.inv(positive(x))),
    "large_solve": ((1500, 22), lambda x: ta.linalg.solve(positive(x), x)),
    "qr": ((300, 70), lambda x: ta.linalg.qr(x)[0]),
    "many_solves": ((50, 40, 22), lambda x: ta.linalg.solve(positive(x), x)),
}


def main(name):
    import torch

    shape, function = CASES[name]
    x = torch.zeros(shape, device="cuda")
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    shared = ta.from_dlpack(x, copy=False)
    torch.cuda.synchronize()
    with (
        ta.Scope(ta.Stream.borrow(side.cuda_stream, shared.device)),
        torch.cuda.graph(graph, stream=side),
    ):
        y = torch.from_dlpack(function(shared))
    for _ in range(2):
        x.normal_()
        graph.replay()
        np.testing.assert_array_equal(y.cpu(), function(ta.from_dlpack(x)))


if __name__ == "__main__":
    main(sys.argv[1])

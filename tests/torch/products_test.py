"""Products round, ignore and refuse as eager PyTorch's do."""

import os
import subprocess
import sys

import pytest
import tarry as ta
import torch
import torch.nn.functional as F
from comparing import assert_all_in_tarry, check, compiled


@pytest.mark.parametrize("dtype, big", [(torch.bfloat16, 256), (torch.half, 2048)])
def test_halves_are_rounded_once(device, dtype, big):
    x = torch.tensor([[big, 1]] * 8, dtype=dtype, device=device)
    bias = torch.full((8,), -big, dtype=dtype, device=device)

    def products(x, bias):
        ones = torch.ones_like(x)
        return F.linear(x, ones, bias), torch.addmv(bias, x, ones[0])

    assert all((y == 1).all() for y in compiled(products)(x, bias))
    assert_all_in_tarry()


def test_alpha_scales_before_rounding(device):
    q = torch.full((1, 1, 64), 40.0, dtype=torch.half, device=device)
    scores = compiled(lambda c, q: torch.baddbmm(c, q, q.mT, beta=0, alpha=1 / 8))
    assert scores(q[..., :1], q).item() == 12800


def test_an_alpha_of_zero_ignores_the_product():
    a = torch.full((2, 3), torch.nan)
    check(lambda c, a: torch.addmm(c, a, a.T, alpha=0), torch.ones(2), a)


@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 3, 3), (3, 3), (3,)])
def test_a_product_of_two_dtypes_is_an_error(shape):
    a = torch.ones(shape)
    with pytest.raises(RuntimeError):
        compiled(lambda a, b: a @ b)(a.half(), a)


@pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune"])
def test_inductors_modes_are_accepted(mode):
    assert compiled(lambda x: x + 1, mode=mode)(torch.ones(1)).item() == 2


def test_a_lazy_sign_is_applied_or_refused():
    z = torch.tensor([1 + 2j, 3 - 4j]).conj()
    for t in (z, z.imag):
        assert ta.asarray(t).tolist() == ta.from_dlpack(t).tolist() == t.tolist()
        with pytest.raises(ta.ValueError, match="resolve_neg"):
            ta.from_dlpack(t, copy=False)


def test_kernels_share_the_threads_of_the_programs_blas():
    script = """
import glob, os, torch, tarry as ta
def work():
    x = ta.ones((512, 512), device="cpu")
    return ta.sum(ta.sqrt(x @ x * 2)).item() == 32 * 512 * 512
def own_threads():
    names = [open(f).read().strip() for f in glob.glob("/proc/self/task/*/comm")]
    return names.count("tarry")
print("BLAS_INFO=open" in torch.__config__.show(), work(), own_threads(), flush=True)
if os.fork() == 0:  # OpenMP's threads are gone.
    os._exit(ta.sum(ta.arange(1 << 22, device="cpu") % 2).item() != 1 << 21)
print(os.wait()[1])
"""
    command = [sys.executable, "-W", "ignore", "-c", script]
    variables = os.environ | {"TARRY_CPU": "", "TARRY_DEVICE": "cpu"}
    text = subprocess.check_output(command, env=variables, text=True, timeout=120)
    has_openblas, right, own_threads, child = text.split()
    assert (right, child) == ("True", "0")
    assert has_openblas == "False" or own_threads == "0"


def test_fp8_weights_are_widened_in_tarry_and_narrowed_as_in_eager(device):
    w = torch.linspace(-1000, 1000, 64, device=device).reshape(8, 8)
    narrow = (w / 4).to(torch.float8_e4m3fn)
    check(lambda x, w: x @ w.T.float(), torch.ones(2, 8, device=device), narrow)
    assert_all_in_tarry()
    check(lambda w: (w * 2).to(torch.float8_e4m3fn).float(), w)

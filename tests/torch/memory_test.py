"""What the back end writes, holds and traces again."""

import pytest
import tarry as ta
import torch
import torch.nn.functional as F
from comparing import assert_all_in_tarry, check, compiled
from tarry.torch_backend import _segment
from torch.multiprocessing.reductions import StorageWeakRef


def plans(monkeypatch):
    """The text of each plan that is made from now on."""
    texts, trace = [], _segment.Segment._trace

    def noting(*arguments):
        result = trace(*arguments)
        texts.append(result.function.explain(""))
        return result

    monkeypatch.setattr(_segment.Segment, "_trace", noting)
    return texts


def test_a_row_of_a_cache_costs_a_row(device, monkeypatch):
    def write(cache, other, at, row):
        cache.index_copy_(2, at, row)
        other[:, :, 5] = row[:, :, 0] + cache[:, :, 3]
        return row.sum()

    texts = plans(monkeypatch)
    caches = torch.randn(2, 2, 4, 4096, 16, device=device).unbind()
    at, row = torch.tensor([3], device=device), torch.randn(2, 4, 1, 16, device=device)
    check(write, *(cache.clone() for cache in caches), at, row)
    assert_all_in_tarry()
    assert "MiB" not in texts[0].partition("moved")[0]


def test_inputs_that_exchange_values_are_changed_in_place(device):
    def mix(a, b, c, unread):
        old = a.clone()
        a.copy_(b.T)
        b.copy_(old + b)
        c.add_(c.flip(0))
        unread.fill_(3)
        return old * 2

    a, b, c, unread = (torch.randn(128, 128, device=device) for _ in range(4))
    check(mix, a, b.T, c, unread)
    check(mix, a, b, c, unread, through=compiled(mix, dynamic=True))
    assert_all_in_tarry()


def test_a_fallback_after_the_write_sees_the_old_value(device):
    def change(x):
        y = x.sin()
        z = torch.special.zeta(y + 2, x)
        x.copy_(y)
        return z

    check(change, torch.rand(128, 128, device=device))


def test_saved_tensors_go_before_the_backward_pass_ends(device, monkeypatch):
    def layers(x, *weights):
        for weight in weights:
            x = (x @ weight).sin()
        return x.sum()

    x = torch.randn(2**20, 12, device=device, requires_grad=True)
    weights = [torch.randn(12, 12, device=device, requires_grad=True) for _ in range(3)]
    loss = compiled(layers)(x, *weights)
    saved = [StorageWeakRef(t.untyped_storage()) for t in loss.grad_fn.saved_tensors]
    held, address = [], _segment._address

    def counting(tensor):
        held.append(sum(not each.expired() for each in saved))
        return address(tensor)

    monkeypatch.setattr(_segment, "_address", counting)
    loss.backward()
    assert held[-1] <= held[0] - 3


def test_temporaries_are_pytorchs_on_a_gpu(device):
    if device == "cpu":
        pytest.skip("on the CPU they come from Tarry's pool")
    x = torch.randn(4096, 4096, device=device)
    function = compiled(lambda x: (x @ x @ x).sum())
    ta.reset_peak_memory("cuda")
    torch.cuda.reset_peak_memory_stats()
    before, own = torch.cuda.memory_allocated(), ta.stats().peak_bytes_in_use
    function(x)
    assert torch.cuda.max_memory_allocated() >= before + 2 * x.nbytes
    assert torch.cuda.memory_allocated() == before
    assert ta.stats().peak_bytes_in_use < own + x.nbytes


def test_a_longer_cache_traces_only_what_reads_it_and_only_once(device):
    def step(x, weight, *caches):
        grown = []
        for cache in caches:
            for _ in range(6):
                x = (x @ weight).tanh() * 2
            grown.append(torch.cat([cache, x], 2))
            x = F.scaled_dot_product_attention(x, grown[-1], grown[-1])
        return x, *grown

    function = compiled(step, dynamic=None)
    x, weight = torch.randn(1, 2, 1, 8, device=device), torch.eye(8, device=device)
    for length in (3, 4, 5):
        before = ta.stats().traces
        caches = [torch.randn(1, 2, length, 8, device=device) for _ in range(4)]
        check(step, x, weight, *caches, through=function)
    assert ta.stats().traces - before <= 2
    assert_all_in_tarry()

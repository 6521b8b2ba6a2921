"""Each lowering against eager PyTorch."""

import inspect

import cases
import kit_cases
import numerical_cases
import pytest
from comparing import assert_all_in_tarry, check
from tarry.torch_backend import _lowering
from tarry.torch_backend._lowerings import TABLE

CASES = cases.CASES | kit_cases.CASES | numerical_cases.CASES
_lowered = set()
_passed = set()


@pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")
@pytest.mark.parametrize("name", CASES)
def test_an_operation_matches_eager(name, device, monkeypatch):
    lower = _lowering.lower
    monkeypatch.setattr(
        _lowering,
        "lower",
        lambda node, *rest: (_lowered.add(node.target), lower(node, *rest))[1],
    )
    values = cases.inputs()
    given = [values[p] for p in inspect.signature(CASES[name]).parameters]
    check(
        CASES[name],
        *(x.detach().to(device).requires_grad_(x.requires_grad) for x in given),
    )
    assert_all_in_tarry()
    _passed.add(name)


def test_the_table_reaches_every_lowering():
    if _passed != set(CASES):
        pytest.skip("it needs the whole table to have run")
    # Other tests have the random draws, and the division
    # that PyTorch writes only for a changing number.
    missed = {str(op) for op in TABLE if op not in _lowered and not TABLE[op].draws}
    missed.discard("aten.true_divide.Tensor")
    missed.discard("aten.native_batch_norm.default")  # Only cuDNN's becomes this.
    missed -= {"aten.mm.dtype", "aten.bmm.dtype"}  # Eager has them only on a GPU.
    assert missed == set()

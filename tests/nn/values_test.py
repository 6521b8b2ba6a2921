import numpy as np
import pytest

from tests.nn import numpy_nn
from tests.nn.cases import GROUPS
from tests.nn.harness import REFERENCE, mismatches


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("group", GROUPS)
def test_functions_follow_their_definitions(group, dtype):
    assert mismatches(GROUPS[group], numpy_nn, dtype, REFERENCE) == []


@pytest.mark.parametrize("group", GROUPS)
def test_a_sample_is_also_right_when_compiled_for_the_default_device(group):
    sample = GROUPS[group][6::19]
    assert mismatches(sample, numpy_nn, np.float32, {}) == []


@pytest.mark.parametrize("group", GROUPS)
def test_functions_agree_with_pytorch(group):
    torch = pytest.importorskip("torch")
    from tests.nn import torch_nn

    found = mismatches(GROUPS[group], torch_nn, np.float64, REFERENCE, torch.tensor)
    assert found == []

import numpy as np
import pytest

from bench.compare import numpy_dialect, workloads
from bench.compare.program import Input, parse

TEXT = """
x: f32[2, 3]  # a comment
w: f32[3] = uniform(0.5, 1.5)
y = (x *
     w)
return y.T, y, sum(y)
"""


def shapes(name, shrink):
    program = next(p for p in workloads.workloads(shrink) if p.name == name)
    return [x.shape for x in program.inputs]


def test_declarations_become_inputs():
    assert parse("p", TEXT).inputs == (
        Input("x", "f32", (2, 3)),
        Input("w", "f32", (3,), "uniform", (0.5, 1.5)),
    )


def test_results_that_are_not_names_are_numbered_by_position():
    assert parse("p", TEXT).output_names == ["out0", "y", "out2"]


def test_a_program_runs_under_numpy_and_gives_row_major_results():
    function = parse("p", TEXT).function(numpy_dialect.NAMESPACE)
    transposed, _, total = function(np.arange(6).reshape(2, 3), np.array([1, 2, 3]))
    assert transposed.tolist() == [[0, 3], [2, 8], [6, 15]]
    assert transposed.flags.c_contiguous
    assert (total.shape, total) == ((), 34)


def test_a_program_without_return_is_refused():
    with pytest.raises(ValueError, match="must end with `return`"):
        parse("p", "x: f32[2]\nx + 1").function({})


def test_the_text_given_to_tarry_is_the_program_given_to_the_peers():
    for program in workloads.workloads(1) + workloads.sweep(1):
        assert parse(program.name, program.text) == program


def test_shrinking_divides_leading_axes_and_keeps_rows():
    assert shapes("add_rms_norm", 16) == [(2048, 4096), (2048, 4096), (4096,)]
    assert shapes("kmeans_assign", 16) == [(65536, 16), (64, 16)]
    assert shapes("swiglu", 16) == [(1024, 16384)]


def test_shrinking_keeps_transposed_inputs_square_and_tiny_inputs_whole():
    assert shapes("transpose_add", 16) == [(2048, 2048)] * 2
    assert shapes("tiny_chain", 16) == [(1024,)] * 3


def test_adam_64_tensors_has_four_inputs_for_each_of_64_sizes():
    sizes = [(1024 * (1 + i % 16) ** 2,) for i in range(64) for _ in range(4)]
    assert shapes("adam_64_tensors", 1) == sizes


def test_the_sweep_has_30_widths_and_inputs_of_about_256_mib():
    assert len(set(workloads.SWEEP_WIDTHS)) == 30
    for program in workloads.sweep(1):
        x = program.inputs[0]
        size = x.size * {"f32": 4, "bf16": 2}[x.dtype]
        assert size == pytest.approx(2**28, rel=0.01)


def test_numexpr_gets_whole_expressions_and_numpy_the_reductions():
    seen = []

    def evaluate(text, **operands):
        seen.append(len(operands))
        return eval(text, {"sqrt": np.sqrt, "where": np.where}, operands)

    text = "x: f32[2]\nreturn maximum(x - 3, 0.5) / rsqrt(sum(x * x)) * -(1 / 5)"
    namespace = numpy_dialect.NAMESPACE | {"evaluate": evaluate}
    function = parse("p", text).function(namespace, numpy_dialect.NumexprRewriter())
    assert function(np.array([3.0, 4.0]))[0] == pytest.approx([-0.5, -1])
    assert seen == [1, 5]

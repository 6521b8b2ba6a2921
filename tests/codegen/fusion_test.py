"""Kernel counts, schedules and bytes moved, read from `tarry explain`."""

import json
import subprocess

import pytest

SOFTMAX = (
    "e = exp(x - max(x, axis={0}, keepdims=True)); e / sum(e, axis={0}, keepdims=True)"
)
MIB = 1 << 20


def explain(*arguments, target="sm_90"):
    command = [
        "frontend/cli/tarry",
        "explain",
        *arguments,
        "--target",
        target,
        "--json",
    ]
    return json.loads(
        subprocess.run(command, check=True, capture_output=True, text=True).stdout
    )


def plan(text, target="sm_90", **inputs):
    return explain(
        "-e",
        text,
        *(f"{name}={type_}" for name, type_ in inputs.items()),
        target=target,
    )


def schedules(explained):
    return [kernel["schedule"] for kernel in explained["kernels"]]


def sources(explained):
    return {kernel["source"] for kernel in explained["kernels"]}


@pytest.mark.parametrize(
    ("workload", "expected"),
    [
        ("adam", ["pointwise"]),
        ("add_rms_norm", ["row"]),
        ("batch_norm_relu", ["row"]),
        ("bias_gelu", ["pointwise"]),
        ("black_scholes", ["pointwise"]),
        ("chain", ["pointwise"]),
        ("column_stats", ["column"]),
        ("cross_entropy_and_grad", ["row"]),
        ("heat_3d", ["pointwise"]),
        ("image_to_nchw", ["pointwise"]),
        ("kmeans_assign", ["contraction"]),
        ("layer_norm_backward", ["row and column", "column"]),
        ("nbody", ["contraction"]),
        ("rope", ["pointwise"]),
        ("scan_of_squares", ["scan"]),
        ("softmax_10", ["row"]),
        ("softmax_128k", ["row"]),
        ("softmax_4k", ["row"]),
        ("squared_error", ["row"]),
        ("swiglu", ["pointwise"]),
        ("transpose_add", ["tiled"]),
    ],
)
def test_a_workload_moves_each_input_and_output_once(workload, expected):
    explained = explain(f"bench/workloads/{workload}.ta")
    assert schedules(explained) == expected
    assert (
        explained["minimum_bytes"]
        <= explained["bytes_moved"]
        <= 1.03 * explained["minimum_bytes"]
    )


@pytest.mark.parametrize("target", ["sm_75", "sm_90", "cpu"])
def test_bytes_are_those_of_the_arrays(target):
    explained = plan("a * b + 1", target, a="f32[1024,1024]", b="f16[1024]")
    (kernel,) = explained["kernels"]
    assert (kernel["bytes_read"], kernel["bytes_written"]) == (4 * MIB + 2048, 4 * MIB)


@pytest.mark.parametrize("width", [2, 3, 10, 37, 257, 1000, 4099, 50257, 262144])
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_a_softmax_of_any_width_that_fits_a_cluster_is_one_kernel(width, dtype):
    text = "x = astype(x, f32); " + SOFTMAX.format(-1)
    assert len(schedules(plan(text, x=f"{dtype}[{(64 * MIB) // width},{width}]"))) == 1


@pytest.mark.parametrize(("target", "width"), [("sm_90", MIB), ("sm_75", MIB // 8)])
def test_a_softmax_too_wide_for_the_chip_reads_twice_and_says_why(target, width):
    explained = plan(SOFTMAX.format(-1), target, x=f"f32[{64 * MIB // width},{width}]")
    assert schedules(explained) == ["row", "pointwise"]
    assert explained["bytes_moved"] == pytest.approx(3 * 256 * MIB, rel=0.001)
    assert all("on chip" in boundary["reason"] for boundary in explained["boundaries"])


def test_strict_math_does_not_merge_dependent_reductions():
    text = "var(x, axis=0)"
    assert len(plan(text, x="f32[1048576,64]")["kernels"]) == 1
    assert (
        len(explain("-e", text, "x=f32[1048576,64]", "--math", "strict")["kernels"])
        == 2
    )


def test_a_softmax_over_a_middle_axis_is_one_kernel():
    assert schedules(plan(SOFTMAX.format(1), x="f32[64,1000,512]")) == ["column"]


def test_short_strips_of_columns_take_a_whole_block_before_a_cluster():
    [kernel] = plan(SOFTMAX.format(1), x="f32[8192,640,8]")["kernels"]
    assert "cluster" not in kernel["tags"]


def test_a_reduction_leaves_a_store_of_part_sectors_to_a_tiled_kernel():
    text = "mean(x, axis=(1, 3)), ascontiguousarray(permute_dims(x * 2, (3, 0, 1, 2)))"
    assert "tiled" in schedules(plan(text, x="bf16[97,224,8,768]"))


@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_a_norm_between_reshapes_is_one_kernel(target):
    text = """g = reshape(x, (32, 8, -1))
c = g - mean(g, axis=-1, keepdims=True)
reshape(c * rsqrt(mean(c * c, axis=-1, keepdims=True) + 1e-5), (32, 64, 28, 28)) * w"""
    assert (
        len(plan(text, target, x="f32[32,64,28,28]", w="f32[64,1,1]")["kernels"]) == 1
    )


def test_reductions_of_unrelated_arrays_share_the_kernel_that_adds_them():
    text = "sum(a, axis=1) + max(b, axis=1)"
    assert schedules(plan(text, a="f32[4096,4096]", b="f32[4096,4096]")) == ["row"]


def test_a_chain_of_stencils_stores_no_intermediate():
    text = """for i in range(2):
    u = u[1:-1, 1:-1] + 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
return u"""
    assert schedules(plan(text, u="f32[8192,8192]")) == ["pointwise"]


def test_pairwise_distances_store_no_differences():
    text = "d = a[:, None, :] - b[None, :, :]; sqrt(sum(d * d, axis=-1))"
    explained = plan(text, a="f32[4096,128]", b="f32[4096,128]")
    assert schedules(explained) == ["contraction"]
    assert explained["bytes_moved"] == 68 * MIB


def test_a_costly_operand_of_a_broadcast_is_stored_and_a_cheap_one_is_not():
    inputs = {"x": "f32[16384,8192]", "w": "f32[8192]"}
    assert len(plan("x * (w + 1)", **inputs)["kernels"]) == 1
    costly = "x * sin(exp(tanh(log(erf(cos(asinh(atanh(tan(acos(w))))))))))"
    assert len(plan(costly, **inputs)["kernels"]) == 2


def test_many_small_updates_share_a_launch():
    declared = [
        f"p{i}: f32[{1024 * (i + 1)}]\ng{i}: f32[{1024 * (i + 1)}]\n" for i in range(40)
    ]
    results = ", ".join(f"p{i} - 0.1 * g{i}" for i in range(40))
    assert len(plan("".join(declared) + "return " + results)["kernels"]) == 1


def test_a_transposed_operand_folds_into_the_library_call():
    explained = plan("a.T @ b[:, 8:40]", a="f32[256,128]", b="f32[256,64]")
    assert (len(explained["kernels"]), len(explained["library_calls"])) == (0, 1)


def test_a_library_call_is_a_boundary_with_a_reason():
    explained = plan("sin(exp(a) @ a)", a="f32[256,256]")
    reasons = [boundary["reason"] for boundary in explained["boundaries"]]
    assert reasons == ["a library call reads it", "a library call writes it"]


def test_new_lengths_and_scalars_need_few_kernels():
    lengths = [1, 2, 3, 4, 7, 64, 1000, 4097, 65536, 1000003, 1 << 26]
    assert (
        len(
            set().union(
                *(sources(plan(f"x * {n} + 1", x=f"f32[{n}]")) for n in lengths)
            )
        )
        <= 3
    )


def test_offsets_past_two_to_the_31_get_wide_indices():
    (narrow,) = sources(plan("x[::1048576] + 1", x=f"u8[{1 << 30}]"))
    (wide,) = sources(plan("x[::1048576] + 1", x=f"u8[{1 << 32}]"))
    assert "using idx = i32" in narrow
    assert "using idx = i64" in wide


@pytest.mark.parametrize(
    "text",
    [
        "max(exp(cumulative_sum(x, axis={0})), axis={0})",
        "cumulative_sum(x, axis={0}) / sum(x, axis={0}, keepdims=True)",
        "cumulative_sum(x - max(x, axis={0}, keepdims=True), axis={0})",
        "cumulative_sum(cumulative_sum(x, axis={0}), axis={0})",
    ],
)
@pytest.mark.parametrize(
    ("axis", "shape"), [(1, "90001,101"), (1, "9001,1000"), (0, "101,90001")]
)
def test_a_scan_shares_a_kernel_with_reductions_and_scans(text, axis, shape):
    explained = plan(text.format(axis), x=f"f32[{shape}]")
    assert len(explained["kernels"]) == 1
    assert explained["bytes_moved"] == explained["minimum_bytes"]


def test_a_scan_too_long_for_a_block_keeps_its_own_kernel():
    explained = plan("max(cumulative_sum(x, axis=1), axis=1)", x="f32[8,1000000]")
    assert schedules(explained) == ["scan", "row"]


def test_short_odd_rows_are_stored_through_shared_memory():
    (kernel,) = plan("exp(x * c)", x="f32[1000003,1]", c="f32[11]")["kernels"]
    assert "staged stores" in kernel["tags"]


def test_a_row_of_several_odd_axes_is_read_in_vectors():
    (kernel,) = plan(
        "(x - mean(x, axis=(1, 2), keepdims=True)) * w",
        x="f32[2000,9,961]",
        w="f32[9,1]",
    )["kernels"]
    assert "vectors" in kernel["tags"]


def test_a_quantised_matrix_is_not_stored_to_multiply_a_vector():
    explained = plan(
        "(astype(w, f16) * s) @ v", w="i8[4096,4096]", s="f16[4096,1]", v="f16[4096]"
    )
    assert (schedules(explained), explained["library_calls"]) == (["row"], [])


def test_an_operand_and_its_transpose_share_one_copy():
    explained = plan(
        "h = permute_dims(x, (0, 2, 1, 3)); h @ permute_dims(h, (0, 1, 3, 2))",
        x="f32[8,128,4,64]",
    )
    (copy,) = explained["kernels"]
    assert (copy["schedule"], copy["bytes_written"]) == ("pointwise", MIB)


def test_each_launch_is_said_to_store_what_it_writes():
    text = "y = x / sum(x, axis=1, keepdims=True); return y, sum(y, axis=0)"
    command = ["frontend/cli/tarry", "explain", "-e", text, "x=f32[32768,4096]"]
    shown = subprocess.check_output([*command, "--target", "sm_90"], text=True)
    stores = [line for line in shown.splitlines() if line.startswith("  stores")]
    assert ["f32[32768, 4096]" in line for line in stores] == [True, False]


@pytest.mark.parametrize(("products", "stored"), [(1, 2), (6, 1)])
def test_a_value_is_carried_only_past_a_few_products(products, stored):
    text = (
        "h = x @ w; e = erfc(h) * exp(h); y = e * h\n"
        f"for i in range({products}):\n  y = y @ w\nreturn y * e * h"
    )
    first = plan(text, x="f32[1024,1024]", w="f32[1024,1024]")["kernels"][0]
    assert first["bytes_written"] == stored * 4 * MIB


@pytest.mark.parametrize("depth", [2, 3, 16, 32, 64, 65, 100, 512])
def test_a_search_for_the_nearest_centre_stores_no_distances(depth):
    explained = plan(
        "d = x[:, None] - c; argmin(sum(d * d, axis=-1), axis=-1)",
        x=f"f32[262144,{depth}]",
        c=f"f32[1024,{depth}]",
    )
    (kernel,) = explained["kernels"]
    assert explained["bytes_moved"] == explained["minimum_bytes"]
    assert kernel["shared_bytes"] <= 48 << 10


@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_a_batch_of_tiny_products_is_generated(target):
    explained = plan("f @ p @ f.mT + f", target, f="f64[99999,4,4]", p="f64[99999,4,4]")
    assert explained["library_calls"] == []
    assert target == "cpu" or len(explained["kernels"]) == 1


@pytest.mark.parametrize(
    ("text", "shape", "calls"),
    [
        ("a.mT @ a", "f32[9999,200,6]", 0),
        ("a.mT @ a", "f32[9999,200,7]", 1),
        ("tanh(a @ a.mT)", "f64[4000,4]", 0),
        ("tanh(a @ a.mT)", "f64[4000,5]", 1),
    ],
)
def test_small_results_and_short_sums_are_generated(text, shape, calls):
    assert len(plan(text, a=shape)["library_calls"]) == calls


def test_a_total_over_more_axes_shares_the_pass_over_the_rows():
    explained = plan(
        "sum(y * (x - logsumexp(x, axis=1, keepdims=True)))",
        x="f32[65536,1024]",
        y="f32[65536,1024]",
    )
    assert explained["bytes_moved"] < 1.01 * explained["minimum_bytes"]


def test_a_maximum_leaves_an_earlier_merge_for_its_sum_of_exponentials():
    explained = plan("mean(x, axis=0), logsumexp(x, axis=1)", x="f32[4096,32768]")
    assert explained["bytes_moved"] < 2.1 * explained["minimum_bytes"]


def test_no_merged_kernel_is_larger_than_the_limit():
    text = (
        "for i in range(60):\n    x = sin(x) * 2 + cos(x + i) - sum(x, 1, None, True)"
    )
    explained = plan(text + "\nreturn x", x="f32[4096,256]")
    assert max(k["source"].count("const float v") for k in explained["kernels"]) <= 448


def test_short_odd_rows_of_halves_are_stored_through_shared_memory():
    text = "f = astype(x, f32); astype((f - mean(f, -1, keepdims=True)) * w, bf16)"
    (kernel,) = plan(text, x="bf16[20000000,7]", w="f32[7]")["kernels"]
    assert "staged stores" in kernel["tags"]

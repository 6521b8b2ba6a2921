"""What needs no second process."""

import os
import subprocess
import sys

import numpy as np
import pytest
import tarry as ta
from tarry import dist


def test_with_no_launcher_a_collective_is_its_operand():
    world = dist.init()
    assert (world.rank, world.size, world.split(3).size) == (0, 1, 1)
    x = ta.asarray([[1.0, 2.0]])
    for name in ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "shift"):
        assert getattr(dist, name)(x).tolist() == [[1, 2]]
    assert dist.halo(x, axis=1).tolist() == [[0, 1, 2, 0]]
    assert dist.halo(x, axis=1, periodic=True).tolist() == [[2, 1, 2, 1]]


def test_explain_counts_the_bytes_that_a_ring_sends():
    group = dist.Group.planned(8)
    arrays = [ta.zeros(1 << 18) + i for i in range(4)]
    text = ta.explain(dist.all_reduce(arrays, group=group), target="sm_90")
    assert "and 3 more, among 8 ranks" in text
    # 2 * 7 / 8 of 4 MiB, at 450 GB/s, after four rounds of 5 us.
    assert "collectives send 7.00 MiB from each rank, in about 36 us" in text


def test_the_backward_pass_goes_on_while_gradients_travel():
    group = dist.Group.planned(4)

    def loss(weights, x):
        for w in weights:
            x = ta.tanh(x @ w)
        return ta.sum(x)

    def step(weights, x):
        gradients = dist.all_reduce(ta.grad(loss)(weights, x), "mean", group)
        return [w - g for w, g in zip(weights, gradients, strict=True)]

    weights = [ta.zeros((2048, 2048)) for _ in range(3)]
    text = ta.explain(ta.compile(step), weights, ta.zeros((256, 2048)), target="sm_90")
    heads = [line.split()[0] for line in text.splitlines() if line.strip()]
    steps = "".join(
        {"NCCL:": "S", "cuBLASLt:": "P", "awaits": "W"}.get(h, "") for h in heads
    )
    assert steps == "PPP" + "PS" + "PPS" + "PPS" + "WWW"


def test_a_planned_group_cannot_run():
    compiled = ta.compile(lambda x: dist.shift(x, group=dist.Group.planned(2)))
    with pytest.raises(ta.ValueError, match="can only be explained"):
        compiled(ta.ones(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, g: dist.reduce_scatter(x, group=g), "does not divide among 2"),
        (lambda x, g: dist.reduce_scatter(x[:2], "max", group=g), "a sum or a mean"),
        (lambda x, g: dist.all_reduce(x, "mean", g), "a mean takes floats"),
        (lambda x, g: dist.all_reduce(x > 0, group=g), "a sum takes numbers"),
        (lambda x, g: dist.all_reduce(x, "total", g), "total"),
        (lambda x, g: dist.broadcast(x, 2, g), "the ranks are 0 to 1"),
        (lambda x, g: dist.halo(x, 4, group=g), "has 3 slices"),
        (lambda x, g: dist.unshard(x, (8,), g), r"has the shape \(4,"),
        (lambda x, g: dist.shift(x, group=0), "expected a Group"),
        (lambda x, g: g.split(-1), "the color must be from 0"),
        (lambda x, g: ta.compile(lambda x: dist.barrier())(x), "only once"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ta.Error, match=message):
        call(ta.asarray(np.arange(3)), dist.Group.planned(2))


TORCHRUN = {"WORLD_SIZE": "2", "RANK": "1", "MASTER_PORT": "1"}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, "rank 0 of 1"),
        ({"SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}, "rank 0 of 1"),
        ({"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "2"}, "SLURM_PROCID is 2, but"),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, "OMPI_COMM_WORLD_RANK must be a number"),
        (TORCHRUN, "but MASTER_ADDR is not"),
        (TORCHRUN | {"MASTER_ADDR": "127.0.0.1"}, "under torchrun the ranks need GPUs"),
    ],
)
def test_a_launchers_variables_are_read_or_refused(variables, expected):
    done = subprocess.run(
        [sys.executable, "-B", "-c", "import tarry; print(tarry.dist.init())"],
        env=os.environ | variables | {"TARRY_DEVICE": "cpu"},
        capture_output=True,
        text=True,
    )
    assert expected in done.stdout + done.stderr

"""Run by every rank. Each knows all ranks' data, and so what NumPy would give."""

import ctypes
import os
import sys
import traceback

import numpy as np
import tarry as ta
from tarry import dist

CASES = []
world = rank = size = None


def case(function):
    CASES.append(function)


def data(*shape, dtype=np.float64, seed=0):
    """Small integers, whose sums are exact, with a first axis of ranks."""
    return np.random.default_rng(seed).integers(0, 9, (size, *shape)).astype(dtype)


def same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


def close(got, expected):
    np.testing.assert_allclose(np.asarray(got), expected, rtol=1e-11, atol=1e-12)


def part(x, r, axis=0):
    return np.split(x, size, axis)[r]


def with_halo(x, r, width, periodic):
    mode = "wrap" if periodic else "constant"
    whole = np.pad(np.concatenate(x, 1), ((0, 0), (width, width)), mode)
    return whole[:, r * x.shape[2] : (r + 1) * x.shape[2] + 2 * width]


# Each is a collective, and what rank r gets from the stack of all ranks' arrays.
LINEAR = {
    "sum": (dist.all_reduce, lambda x, r: x.sum(0)),
    "mean": (lambda x: dist.all_reduce(x, "mean"), lambda x, r: x.mean(0)),
    "gather": (lambda x: dist.all_gather(x, 1), lambda x, r: np.concatenate(x, 1)),
    "scatter": (
        lambda x: dist.reduce_scatter(x, axis=-1),
        lambda x, r: part(x.sum(0), r, 1),
    ),
    "all_to_all": (
        lambda x: dist.all_to_all(x, 0, 1),
        lambda x, r: np.concatenate([part(y, r) for y in x], 1),
    ),
    "broadcast": (lambda x: dist.broadcast(x, 1), lambda x, r: x[1]),
    "shift": (lambda x: dist.shift(x, -1), lambda x, r: x[(r + 1) % size]),
    "halo": (lambda x: dist.halo(x, 2, 1), lambda x, r: with_halo(x, r, 2, False)),
    "ring": (
        lambda x: dist.halo(x, 1, 1, periodic=True),
        lambda x, r: with_halo(x, r, 1, True),
    ),
}


def linear_case(name, ours, theirs):
    def check():
        x = data(size, 2 * size)
        own = ta.asarray(x[rank])
        close(ours(own), theirs(x, rank))
        weights = data(*theirs(x, rank).shape, seed=1)

        def total(y):
            return sum((theirs(y, r) * weights[r]).sum() for r in range(size))

        expected = np.zeros(own.shape)
        for index in np.ndindex(own.shape):
            unit = np.zeros_like(x)
            unit[rank, *index] = 1
            expected[index] = total(unit)
        gradient = ta.grad(lambda y: ta.sum(ours(y) * weights[rank]))
        close(gradient(own), expected)
        compiled = ta.compile(lambda y: (ours(y), gradient(y)))
        for _ in range(2):
            y, g = compiled(own)
            close(y, theirs(x, rank))
            close(g, expected)

    check.__name__ = f"{name}_and_its_gradient"
    return check


CASES += [linear_case(name, *pair) for name, pair in LINEAR.items()]


@case
def every_dtype_is_summed_and_moved():
    names = "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 c8"
    arrays = [data(3, dtype=name) for name in names.split()]
    arrays[-1] *= 1 + 2j
    own = [ta.asarray(x[rank]) for x in arrays]
    for x, total, all_ in zip(
        arrays, dist.all_reduce(own), dist.all_gather(own), strict=True
    ):
        same(total, x.sum(0, dtype=x.dtype))
        same(all_, x.ravel())
    halves = ta.astype(own[-2], ta.bfloat16)
    same(ta.astype(dist.all_reduce(halves), ta.float32), arrays[-2].sum(0))
    same(dist.all_reduce(ta.asarray([rank == 1, False]), "max"), [True, False])
    same(dist.all_gather(ta.asarray(rank)), np.arange(size))
    same(
        dist.all_gather(ta.zeros((0, 2), dtype=ta.float64), 1), np.zeros((0, 2 * size))
    )


@case
def a_long_array_is_summed_to_its_end():
    x = data(300_001)
    same(dist.all_reduce(ta.asarray(x[rank])), x.sum(0))


@case
def extremes_keep_nan_and_share_their_gradient():
    x = data(6) - 4
    x[1, 0], x[0, 1], x[:, 2] = np.nan, -np.inf, 3
    own = ta.asarray(x[rank])
    same(dist.all_reduce(own, "max"), x.max(0))
    same(dist.all_reduce(ta.astype(own, ta.float32), "min"), x.min(0).astype("f4"))
    close(dist.all_reduce(own[2:], "prod"), x[:, 2:].prod(0))
    wins = x[:, 2:] == x[:, 2:].max(0)
    gradient = ta.grad(lambda y: ta.sum(dist.all_reduce(y, "max")))(own[2:])
    close(gradient, size * wins[rank] / wins.sum(0))


@case
def nothing_runs_until_something_is_read():
    own = ta.asarray(data(3)[rank])
    before = ta.stats().evaluations
    total = dist.all_reduce({"not UTF-8: \udcff": own, "count": 1})
    assert ta.stats().evaluations == before
    assert total["count"].item() == size


@case
def ranks_may_read_and_drop_differently():
    arrays = [data(5, seed=seed) for seed in range(6)]
    totals = []
    for i, x in enumerate(arrays):
        totals.append(dist.all_reduce(ta.asarray(x[rank])))
        if i == rank:
            same(totals[i], x.sum(0))
        if i == 4 and rank != 0:
            totals[i] = None
    for x, total in reversed(list(zip(arrays, totals, strict=True))):
        if total is not None:
            same(total, x.sum(0))


@case
def equal_collectives_are_not_merged_nor_folded_on_one_rank():
    def function(x):
        first = dist.all_reduce(x if rank == 0 else ta.ones(3, dtype=ta.float64))
        second = dist.all_reduce(x if rank == 0 else 2 * x)
        dist.shift(x)
        return first + second

    compiled = ta.compile(function)
    for value in (1.0, 5.0):
        pending = dist.all_reduce(ta.asarray(rank))
        got = compiled(ta.full(3, value, dtype=ta.float64))
        same(got, np.full(3, 2 * value + (size - 1) * (1 + 2 * value)))
        assert pending.item() == sum(range(size))


@case
def a_compiled_function_may_capture_a_pending_result():
    total = dist.all_reduce(ta.asarray(data(3)[rank]))[None]
    compiled = ta.compile(lambda x: x + total)
    for _ in range(1 + rank):
        same(compiled(ta.asarray(np.ones(3))), data(3).sum(0)[None] + 1)


@case
def a_gradient_runs_on_ranks_that_do_not_use_the_result():
    def loss(x):
        gathered = dist.all_gather(x)
        return ta.sum(gathered**2) if rank == 0 else ta.sum(x)

    x = data(3)
    same(ta.grad(loss)(ta.asarray(x[rank])), 2 * x[rank] + (rank != 0))


def heat(u, extend, steps):
    def step(_, u):
        wide = ta.pad(extend(u), ((0, 0), (1, 1)))
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        return u + 0.2 * (around - 4 * u)

    return ta.fori_loop(0, steps, step, u)


def alone(u):
    return ta.pad(u, ((1, 1), (0, 0)))


@case
def a_heat_equation_with_halos_has_the_same_bits():
    first = np.random.default_rng(0).random((24, 33), np.float32)
    expected = np.asarray(heat(ta.asarray(first), alone, 101))
    own = ta.asarray(part(first, rank))
    same(dist.all_gather(heat(own, dist.halo, 101)), expected)
    same(ta.compile(lambda u: heat(u, dist.halo, 101))(own), part(expected, rank))


@case
def a_loop_with_halos_has_the_unsplit_gradient():
    first = np.random.default_rng(0).random((12, 5))

    def gradient(u, extend):
        return ta.grad(lambda u: ta.sum(heat(u, extend, 40) ** 2))(ta.asarray(u))

    expected = np.asarray(gradient(first, alone))
    close(gradient(part(first, rank), dist.halo), part(expected, rank))


@case
def loops_stop_and_branch_on_a_shared_value():
    def halve(x):
        return ta.cond(
            dist.all_reduce(x, "min") > 4,
            lambda x: dist.shift(x) / 4,
            lambda x: x / 2,
            x,
        )

    x = ta.while_loop(
        lambda x: dist.all_reduce(x) > 1, halve, ta.asarray(np.float64(100 + rank))
    )
    expected = 100.0 + np.arange(size)
    while expected.sum() > 1:
        expected = np.roll(expected, 1) / 4 if expected.min() > 4 else expected / 2
    same(x, expected[rank])
    rows = data(4, 3)
    _, sums = ta.scan(
        lambda c, row: (c, dist.all_reduce(row)), (), ta.asarray(rows[rank])
    )
    same(sums, rows.sum(0))


@case
def vmap_jvp_and_checkpoint_take_collectives():
    x = data(3, 2)
    own = ta.asarray(x[rank])
    same(ta.vmap(dist.all_gather)(own), np.concatenate(x, 1))
    _, tangent = ta.jvp(lambda y: dist.all_reduce(y * y), (own,), (ta.ones_like(own),))
    same(tangent, 2 * x.sum(0))
    squared = ta.checkpoint(lambda y: dist.all_reduce(y) ** 2)
    same(ta.grad(lambda y: ta.sum(squared(y)))(own), 2 * size * x.sum(0))


@case
def a_sharded_optimiser_takes_the_same_steps():
    def update(p, g, m, v, step):
        new = {k: ta.nn.adam(p[k], g[k], m[k], v[k], step, 0.1) for k in p}
        return tuple({k: new[k][i] for k in p} for i in range(3))

    shapes = {"w": (3, 3), "b": ()}
    gradients = {k: data(*shape) + 1 for k, shape in shapes.items()}
    zeros = {k: ta.zeros(shape, dtype=ta.float64) for k, shape in shapes.items()}
    whole = split = (zeros, zeros, zeros)
    mean = {k: ta.asarray(g.mean(0)) for k, g in gradients.items()}
    own = {k: ta.asarray(g[rank]) for k, g in gradients.items()}
    sharded = ta.compile(dist.sharded(update))
    for step in (1, 2, 3):
        whole = ta.compile(update)(whole[0], mean, *whole[1:], step)
        split = sharded(split[0], own, *split[1:], step)
    assert split[1]["w"].shape == (-(-9 // size),)
    for k, shape in shapes.items():
        close(split[0][k], np.asarray(whole[0][k]))
        close(dist.unshard(split[2][k], shape), np.asarray(whole[2][k]))


@case
def many_large_arrays_overlap_with_updates_in_place():
    def step(state):
        sums = dist.all_reduce(state)
        changed = [x.copy() for x in state]
        for x in changed:
            x[0] = -1
        return [x + y for x, y in zip(changed, sums, strict=True)]

    state = [ta.full(3 << 20, rank + i, dtype=ta.float32) for i in range(3)]
    ta.eval(state)
    for i, x in enumerate(ta.compile(step, donate_argnums=0)(state)):
        total = sum(range(size)) + size * i
        same(np.unique(np.asarray(x)), np.float32([total - 1, total + rank + i]))


@case
def groups_split_by_color_and_key():
    group = world.split(rank % 2, -rank)
    members = np.arange(size)[rank % 2 :: 2][::-1]
    assert (group.size, members[group.rank]) == (len(members), rank)
    same(dist.all_gather(ta.asarray(rank), group=group), members)
    backwards = world.split(0, -rank)
    assert dist.broadcast(ta.asarray(rank), group=backwards).item() == size - 1
    dist.barrier()


def fails_everywhere(x, faulty=1, error=ta.IndexError):
    with np.testing.assert_raises_regex(
        error, "on one of the ranks" * (rank != faulty)
    ):
        x.tolist()


def indices(faulty):
    return ta.asarray([0, 7 if rank == faulty else 1])


@case
def a_fault_on_one_rank_spoils_what_every_rank_receives():
    x = ta.asarray([1.0, 2.0, 3.0])
    compiled = ta.compile(lambda i: dist.shift(x[i]))
    for faulty in (1, 0):
        fails_everywhere(dist.all_reduce(x[indices(faulty)]), faulty)
        fails_everywhere(compiled(indices(faulty)), faulty)
        ta.eval(earlier := x[indices(faulty)])
        ta.eval(later := earlier + 1)
        fails_everywhere(dist.broadcast(later, faulty), faulty)
        same(compiled(indices(None)), np.float32([1, 2]))
    singular = ta.asarray(np.eye(3) * (rank != 1))
    fails_everywhere(dist.all_reduce(ta.linalg.inv(singular)), error=ta.LinAlgError)


@case
def a_fault_passes_through_loops_and_from_group_to_group():
    x = ta.asarray([1.0, 2.0, 3.0])
    i = indices(1)
    fails_everywhere(ta.fori_loop(0, 20, lambda _, y: dist.shift(y), x[i]))
    fails_everywhere(ta.fori_loop(0, 20, lambda _, y: dist.shift(y[i]), x[:2]))
    pairs, others = world.split(rank // 2), world.split(rank % 2)
    for between in (ta.eval, lambda _: None):
        between(first := dist.all_reduce(x[i], group=pairs))
        fails_everywhere(dist.all_reduce(first, group=others))


@case
def a_fault_in_what_is_not_sent_stays_on_its_rank():
    x = ta.asarray([1.0, 2.0, 3.0])
    kept, total = x[indices(1)], dist.all_reduce(x[indices(None)])
    ta.eval(kept, total)
    same(total, size * np.float32([1, 2]))
    if rank == 1:
        np.testing.assert_raises_regex(ta.IndexError, "range, in", kept.tolist)
    else:
        same(kept, np.float32([1, 2]))


def host_communicator():
    """As a host program has it, from the library that is in the process."""
    if str(ta.default_device()) == "cpu":
        return dist.Group.borrow_mpi(0x44000000)  # MPICH's MPI_COMM_WORLD.

    class Id(ctypes.Structure):
        _fields_ = [("bytes", ctypes.c_uint8 * 128)]

    nccl, name, handle = ctypes.CDLL("libnccl.so.2"), Id(), ctypes.c_void_p()
    assert nccl.ncclGetUniqueId(ctypes.byref(name)) == 0
    name.bytes[:] = dist.broadcast(ta.asarray(np.array(name.bytes))).tolist()
    assert nccl.ncclCommInitRank(ctypes.byref(handle), size, name, rank) == 0
    return dist.Group.borrow_nccl(handle.value)


@case
def a_host_lends_its_communicator():
    group = host_communicator()
    assert (group.rank, group.size) == (rank, size)
    same(dist.all_gather(ta.asarray(rank), group=group), np.arange(size))


def report(line):
    os.write(1, f"{line}\n".encode())


if __name__ == "__main__":
    world = dist.init()
    rank, size = world.rank, world.size
    for function in CASES:
        try:
            if sys.argv[1:] in ([], [function.__name__]):
                function()
                report(f"passed {function.__name__} on {rank}")
        except Exception:
            report(traceback.format_exc())
    last = dist.all_reduce(ta.asarray(1))
    if rank == 0:
        report(f"only rank 0 read {last.item()}")

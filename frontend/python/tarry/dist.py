"""One program in several processes, each with a device of its own.

A collective is lazy, like any operation. Every rank of its group must call it, in the
same order and with the same shape, but each may read or drop what it likes. Each takes
an array or a nest. Its gradient is that of the sum of all ranks' losses.
"""

import atexit as _atexit
import typing as _t

from . import _core
from ._conversion import asarray as _asarray
from ._registry import functions as _functions
from ._transforms import NO_GRADIENT as _NO_GRADIENT
from ._transforms import map_arrays as _map_arrays
from ._types import DeviceLike as _DeviceLike

_T = _t.TypeVar("_T")
_operations: dict[str, _t.Any] = _functions("dist")


class Group:
    """Processes that take part in the same collectives."""

    def __init__(self, number: int) -> None:
        self._number = number
        self.rank: int = _operations["rank"](number)
        self.size: int = _operations["size"](number)

    @staticmethod
    def planned(size: int) -> "Group":
        """Rank 0 of `size` that are not there, for `explain`."""
        return Group(_operations["planned"](size))

    @staticmethod
    def borrow_mpi(handle: int, device: _DeviceLike = None) -> "Group":
        """A copy of the host's MPI_Comm, such as mpi4py's `comm.handle`."""
        return Group(_core.borrow_group(False, handle, device))

    @staticmethod
    def borrow_nccl(handle: int, device: _DeviceLike = None) -> "Group":
        """A copy of the host's ncclComm_t, given as an address."""
        return Group(_core.borrow_group(True, handle, device))

    def split(self, color: int, key: int = 0) -> "Group":
        """The ranks that give this color, in the order of their keys. All call it."""
        return Group(_operations["split"](color, key, self._number))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Group) and other._number == self._number

    def __hash__(self) -> int:
        return self._number

    def __repr__(self) -> str:
        return f"<Group: rank {self.rank} of {self.size}>"


def _number(group: Group | None) -> int | None:
    if group is not None and not isinstance(group, Group):
        raise _core.DTypeError(f"expected a Group, but got a '{type(group).__name__}'")
    return None if group is None else group._number


def _each(name: str, nest: _T, group: Group | None, *options: object) -> _T:
    """From the last array to the first, which is how gradients become ready."""
    function, number = _operations[name], _number(group)
    if isinstance(nest, _core.Array):
        return _t.cast(_T, function(nest, *options, number))
    arrays, structure = _core.flatten(_core.map_leaves(_array_if_data, nest))
    if name != "shard":
        _core.compare_keys(structure, (group or init())._number)
    results = [function(x, *options, number) for x in reversed(arrays)]
    return _t.cast(_T, structure.rebuild(results[::-1]))


def _array_if_data(leaf: _t.Any) -> _t.Any:
    """A number that stayed one would silently keep this rank's value."""
    return leaf if isinstance(leaf, _NO_GRADIENT) else _asarray(leaf)


def init() -> Group:
    """All the processes that mpirun, srun or torchrun started, or else this one.

    The first call joins them, and makes this rank's GPU the default device.
    """
    return Group(_operations["init"]())


def barrier(group: Group | None = None) -> None:
    """Runs the collectives made so far, and returns once every rank has."""
    _operations["barrier"](_number(group))


def all_reduce(x: _T, op: str = "sum", group: Group | None = None) -> _T:
    """The ranks' "sum", "mean", "prod", "max" or "min", element by element."""
    return _each("all_reduce", x, group, op)


def all_gather(x: _T, axis: int = 0, group: Group | None = None) -> _T:
    """The ranks' arrays, joined along an axis. Those with no axes give a vector."""
    return _each("all_gather", x, group, axis)


def reduce_scatter(
    x: _T, op: str = "sum", axis: int = 0, group: Group | None = None
) -> _T:
    """This rank's part of the "sum" or the "mean", cut evenly along an axis."""
    return _each("reduce_scatter", x, group, op, axis)


def all_to_all(
    x: _T, split_axis: int = 0, concat_axis: int = 0, group: Group | None = None
) -> _T:
    """Sends part i along one axis to rank i, and joins what arrives along another."""
    return _each("all_to_all", x, group, split_axis, concat_axis)


def broadcast(x: _T, root: int = 0, group: Group | None = None) -> _T:
    """The array of rank `root`."""
    return _each("broadcast", x, group, root)


def shift(x: _T, offset: int = 1, group: Group | None = None) -> _T:
    """The array of the rank `offset` below this one, round the ring."""
    return _each("shift", x, group, offset)


def halo(
    x: _T,
    width: int = 1,
    axis: int = 0,
    periodic: bool = False,
    group: Group | None = None,
) -> _T:
    """`x` between the nearest `width` slices of the ranks below and above it.

    Beyond the first and the last rank lie zeros, unless it is `periodic`.
    """
    return _each("halo", x, group, width, axis, periodic)


def shard(x: _T, group: Group | None = None) -> _T:
    """This rank's part of the flattened array, padded with zeros.

    An array with fewer elements than there are ranks stays whole.
    """
    return _each("shard", x, group)


def mean_shard(x: _T, group: Group | None = None) -> _T:
    """The same of the ranks' mean."""
    return _each("mean_shard", x, group)


def unshard(
    part: _core.Array, shape: tuple[int, ...], group: Group | None = None
) -> _core.Array:
    """The array of this shape, from every rank's shard."""
    return _t.cast(_core.Array, _operations["unshard"](part, shape, _number(group)))


def _is_like(nest: object, structure: _core.Structure) -> bool:
    try:
        leaves = structure.leaves_of(nest)
    except _core.Error:
        return False
    return all(isinstance(leaf, _core.Array) for leaf in leaves)


def sharded(
    update: _t.Callable[..., _t.Any], group: Group | None = None
) -> _t.Callable[..., _t.Any]:
    """Makes an optimiser's step data-parallel, with a shard of the state on each rank.

    `update(parameters, gradients, *rest)` works element by element, and returns the
    new parameters, or a tuple that begins with them. The result takes this rank's own
    gradients, and gives whole parameters and sharded state. Of the rest, a nest like
    the parameters is state, and is sharded if it is not yet.
    """

    def own(x: _core.Array, parameter: _core.Array) -> _core.Array:
        return shard(x, group) if x.shape == parameter.shape else x

    def whole(parameter: _core.Array, part: _core.Array) -> _core.Array:
        return unshard(part, parameter.shape, group)

    def step(
        parameters: _t.Any, gradients: _t.Any, *rest: _t.Any, **named: _t.Any
    ) -> _t.Any:
        structure = _core.flatten(parameters)[1]

        def local(x: _t.Any) -> _t.Any:
            return _map_arrays(own, x, parameters) if _is_like(x, structure) else x

        result = update(
            local(parameters),
            mean_shard(gradients, group),
            *map(local, rest),
            **{name: local(x) for name, x in named.items()},
        )
        _core.compare_keys(structure, (group or init())._number)
        if _is_like(result, structure):
            return _map_arrays(whole, parameters, result)
        return (_map_arrays(whole, parameters, result[0]), *result[1:])

    return step


# Other ranks may be waiting for a collective that this one never read.
_atexit.register(_core.run_outstanding)

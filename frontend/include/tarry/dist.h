// One program in several processes, each with a device of its own.
//
// A collective is a lazy node, like any operation. Every rank of its group must
// make it, in the same order and with the same shape, but each may read or drop
// what it likes. Each takes an array or a nest. Its gradient is that of the sum
// of all ranks' losses.

#ifndef TARRY_DIST_H_
#define TARRY_DIST_H_

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/device.h"
#include "tarry/export.h"
#include "tarry/nest.h"

namespace tarry::dist {

// Processes that take part in the same collectives. It lasts as long as the
// process, and copies name the same group.
class TARRY_API Group {
 public:
  // Rank 0 of `size` that are not there. Its collectives can only be explained.
  static Group planned(Int size);

  // A copy of the host's MPI_Comm, for arrays on `device`. All its ranks call
  // this.
  template <typename Communicator>
  static Group borrow_mpi(Communicator communicator,
                          Device device = default_device()) {
    if constexpr (std::is_pointer_v<Communicator>) {
      return of_mpi(reinterpret_cast<std::uintptr_t>(communicator), device);
    } else {
      return of_mpi(
          static_cast<std::make_unsigned_t<Communicator>>(communicator),
          device);
    }
  }
  // The same for an ncclComm_t.
  static Group borrow_nccl(void* communicator,
                           Device device = default_device());

  // By the number that stands for it in C. Throws ValueError if there is none.
  static Group numbered(Int number);
  int number() const { return number_; }

  int rank() const;
  int size() const;

  // Every rank calls it. Those that give one color form a group, in the order
  // of their keys and then of their ranks here.
  Group split(Int color, Int key = 0) const;

 private:
  explicit Group(int number) : number_(number) {}
  static Group of_mpi(std::uintptr_t communicator, Device device);

  int number_;
};

// The group of all the processes that mpirun, srun or torchrun started, or else
// of this one. The first call joins them, and makes this rank's GPU the default
// device, unless a Scope or TARRY_DEVICE has chosen another.
TARRY_API Group init();

// Runs the collectives made so far, and returns once every rank has.
TARRY_API void barrier(Group group = init());

// NaN wins in `max` and `min`.
enum class Op : std::uint8_t { sum, mean, prod, max, min };

// Combines the ranks' arrays element by element.
TARRY_API Array all_reduce(const Array& x, Op op = Op::sum,
                           Group group = init());

// The ranks' arrays, joined along an axis. Those with no axes give a vector.
TARRY_API Array all_gather(const Array& x, Int axis = 0, Group group = init());

// This rank's part of the sum or the mean, cut evenly along an axis.
TARRY_API Array reduce_scatter(const Array& x, Op op = Op::sum, Int axis = 0,
                               Group group = init());

// Cuts `x` evenly along one axis, sends part i to rank i, and joins what
// arrives along another.
TARRY_API Array all_to_all(const Array& x, Int split_axis = 0,
                           Int concat_axis = 0, Group group = init());

// The array of rank `root`.
TARRY_API Array broadcast(const Array& x, Int root = 0, Group group = init());

// The array of the rank `offset` below this one, round the ring.
TARRY_API Array shift(const Array& x, Int offset = 1, Group group = init());

// `x` between the nearest `width` slices of the ranks below and above it.
// Beyond the first and the last rank lie zeros, unless it is `periodic`.
TARRY_API Array halo(const Array& x, Int width = 1, Int axis = 0,
                     bool periodic = false, Group group = init());

// This rank's part of the flattened array, which is first padded with zeros to
// a multiple of the ranks. An array with fewer elements than ranks stays whole.
TARRY_API Array shard(const Array& x, Group group = init());
// The same of the ranks' mean.
TARRY_API Array mean_shard(const Array& x, Group group = init());
// The array of this shape, from every rank's shard.
TARRY_API Array unshard(const Array& part, const Shape& shape,
                        Group group = init());

}  // namespace tarry::dist

namespace tarry::detail {

// From the last array to the first, which is how gradients become ready.
template <typename Nest, typename Function>
Nest map_backwards(const Nest& nest, Function function) {
  std::vector<Array> arrays = arrays_of(nest);
  for (std::size_t i = arrays.size(); i-- > 0;) arrays[i] = function(arrays[i]);
  return with_arrays(nest, std::move(arrays));
}

}  // namespace tarry::detail

namespace tarry::dist {

#define TARRY_OF_NESTS(name)                                        \
  template <typename Nest, typename... Options,                     \
            std::enable_if_t<detail::holds_arrays<Nest>() &&        \
                                 !std::is_same_v<Nest, Array>,      \
                             int> = 0>                              \
  Nest name(const Nest& nest, const Options&... options) {          \
    return detail::map_backwards(                                   \
        nest, [&](const Array& x) { return name(x, options...); }); \
  }
TARRY_OF_NESTS(all_reduce)
TARRY_OF_NESTS(all_gather)
TARRY_OF_NESTS(reduce_scatter)
TARRY_OF_NESTS(all_to_all)
TARRY_OF_NESTS(broadcast)
TARRY_OF_NESTS(shift)
TARRY_OF_NESTS(halo)
TARRY_OF_NESTS(shard)
TARRY_OF_NESTS(mean_shard)
#undef TARRY_OF_NESTS

// Makes an optimiser's step data-parallel, and has each rank keep only its
// shard of the state. `update(parameters, gradients, rest...)` works element by
// element, and returns the new parameters, or a tuple that begins with them.
//
// The result takes this rank's own gradients, and gives whole parameters and
// sharded state. Of the rest, a nest like the parameters is state, and is
// sharded if it is not yet.
template <typename Update>
auto sharded(Update update, Group group = init()) {
  return
      [=](const auto& parameters, const auto& gradients, const auto&... rest) {
        using Nest = std::decay_t<decltype(parameters)>;
        const auto own = [&](const auto& state) {
          if constexpr (std::is_same_v<std::decay_t<decltype(state)>, Nest>) {
            if (!detail::same_structure(state, parameters)) return state;
            return map_arrays(
                [&](const Array& x, const Array& parameter) {
                  return x.shape() == parameter.shape() ? shard(x, group) : x;
                },
                state, parameters);
          } else {
            return state;
          }
        };
        const auto whole = [&](const Nest& parts) {
          return map_arrays(
              [&](const Array& part, const Array& parameter) {
                return unshard(part, parameter.shape(), group);
              },
              parts, parameters);
        };
        auto result =
            update(own(parameters), mean_shard(gradients, group), own(rest)...);
        if constexpr (std::is_same_v<decltype(result), Nest>) {
          result = whole(result);
        } else {
          std::get<0>(result) = whole(std::get<0>(result));
        }
        return result;
      };
}

}  // namespace tarry::dist

#endif  // TARRY_DIST_H_

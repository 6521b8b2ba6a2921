// A group is its number here, and None is that of `dist.init`. Python wraps
// these in tarry/dist.py.

#include "tarry/dist.h"

#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"

namespace tarry::frontend {
namespace {

using dist::Group;
using Number = std::optional<Int>;

Group GroupOf(Number number) {
  return number ? Group::numbered(*number) : dist::init();
}

dist::Op OpOf(std::string_view op, std::string_view name) {
  return Choose<dist::Op>(op, name, {"sum", "mean", "prod", "max", "min"});
}

template <Array (*kFunction)(const Array&, Int, Group)>
Array WithInteger(const Array& x, Int integer, Number group) {
  return kFunction(x, integer, GroupOf(group));
}

template <Array (*kFunction)(const Array&, Group)>
Array Alone(const Array& x, Number group) {
  return kFunction(x, GroupOf(group));
}

Value Init() { return Scalar(dist::init().number()); }
Value Planned(Int size) { return Scalar(Group::planned(size).number()); }
Value Rank(Number group) { return Scalar(GroupOf(group).rank()); }
Value Size(Number group) { return Scalar(GroupOf(group).size()); }

Value Split(Int color, Int key, Number group) {
  return Scalar(GroupOf(group).split(color, key).number());
}

Value Barrier(Number group) {
  dist::barrier(GroupOf(group));
  return None();
}

Array AllReduce(const Array& x, std::string_view op, Number group) {
  return dist::all_reduce(x, OpOf("all_reduce", op), GroupOf(group));
}

Array ReduceScatter(const Array& x, std::string_view op, Int axis,
                    Number group) {
  return dist::reduce_scatter(x, OpOf("reduce_scatter", op), axis,
                              GroupOf(group));
}

Array AllToAll(const Array& x, Int split_axis, Int concat_axis, Number group) {
  return dist::all_to_all(x, split_axis, concat_axis, GroupOf(group));
}

Array Halo(const Array& x, Int width, Int axis, bool periodic, Number group) {
  return dist::halo(x, width, axis, periodic, GroupOf(group));
}

Array Unshard(const Array& part, const Shape& shape, Number group) {
  return dist::unshard(part, shape, GroupOf(group));
}

}  // namespace

std::vector<Function> DistributedFunctions() {
  return {
      {"dist.init", "", nullptr,
       [](void (*)(), const BoundArguments&) { return Init(); }},
      Plain("dist.planned", Planned, "size"),
      Plain("dist.rank", Rank, "group=None"),
      Plain("dist.size", Size, "group=None"),
      Plain("dist.split", Split, "color, key=0, group=None"),
      Plain("dist.barrier", Barrier, "group=None"),
      Plain("dist.all_reduce", AllReduce, "x, op='sum', group=None"),
      Plain("dist.all_gather", WithInteger<dist::all_gather>,
            "x, axis=0, group=None"),
      Plain("dist.reduce_scatter", ReduceScatter,
            "x, op='sum', axis=0, group=None"),
      Plain("dist.all_to_all", AllToAll,
            "x, split_axis=0, concat_axis=0, group=None"),
      Plain("dist.broadcast", WithInteger<dist::broadcast>,
            "x, root=0, group=None"),
      Plain("dist.shift", WithInteger<dist::shift>, "x, offset=1, group=None"),
      Plain("dist.halo", Halo,
            "x, width=1, axis=0, periodic=False, group=None"),
      Plain("dist.shard", Alone<dist::shard>, "x, group=None"),
      Plain("dist.mean_shard", Alone<dist::mean_shard>, "x, group=None"),
      Plain("dist.unshard", Unshard, "part, shape, group=None"),
  };
}

}  // namespace tarry::frontend

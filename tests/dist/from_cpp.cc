// Run by two ranks.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tarry/c_api.h"
#include "tarry/tarry.h"

namespace {

namespace ta = tarry;
namespace dist = tarry::dist;
using Floats = std::vector<float>;

void Expect(bool holds, const char* what) {
  if (holds) return;
  std::printf("wrong: %s %s\n", what, tarry_last_error());
  std::exit(1);
}

void InCpp(dist::Group world) {
  const ta::Array x = ta::arange(3.0) + 10 * world.rank();
  const std::map<std::string, ta::Array> nest = {{"a", x}, {"b", 2 * x}};
  Expect(dist::all_reduce(nest, dist::Op::mean).at("b").to_vector<float>() ==
             Floats{10, 12, 14},
         "the mean of a nest");

  const auto step = dist::sharded(
      [](const ta::Array& p, const ta::Array& g, const ta::Array& velocity) {
        return ta::nn::sgd_momentum(p, g, velocity, 1.0, {0.5});
      });
  ta::Array p = ta::zeros(3);
  ta::Array velocity = ta::zeros(3);
  for (int i = 0; i < 2; ++i) std::tie(p, velocity) = step(p, x, velocity);
  Expect(
      p.to_vector<float>() == Floats{-12.5, -15, -17.5} && velocity.size() == 2,
      "two sharded steps");
}

void InC(int rank) {
  const float own = rank == 0 ? 3 : 4;
  tarry_value* x = nullptr;
  tarry_value* all = nullptr;
  Floats read(2);
  tarry_from_host(&own, nullptr, 0, TARRY_F32, &x);
  const tarry_arg argument = tarry_use(x);
  tarry_call("dist.all_gather", &argument, 1, &all);
  tarry_to_host(all, read.data(), 2 * sizeof(float), TARRY_F32);
  Expect(read == Floats{3, 4}, "a gather in C");
  tarry_release(x);
  tarry_release(all);
}

}  // namespace

int main() {
  const dist::Group world = dist::init();
  InCpp(world);
  InC(world.rank());
  // Rank 1 ends without evaluating this.
  const ta::Array last = dist::all_reduce(ta::arange(2) * 3);
  if (world.rank() == 0) Expect(last(1).item<int>() == 6, "the last sum");
  std::puts("done");
}

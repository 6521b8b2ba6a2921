// A training step of a small transformer: forward, backward and Adam. The same
// model is in peers.py.
//
//   transformer f32|bf16

#include <cstdio>
#include <string_view>
#include <tuple>
#include <vector>

#include "bench/runtime/timing.h"
#include "tarry/tarry.h"

namespace {

namespace ta = tarry;
namespace nn = tarry::nn;
using ta::Array;
using Arrays = std::vector<Array>;

constexpr int kLayers = 4;
constexpr int kWidth = 256;
constexpr int kHeads = 4;
constexpr int kLength = 128;
constexpr int kBatch = 16;
constexpr int kVocabulary = 4096;

Arrays Initialize() {
  Arrays weights;
  const auto matrix = [&](int rows, int columns) {
    weights.push_back(ta::random::normal({rows, columns}) * 0.02);
  };
  const auto norm = [&] {
    weights.insert(weights.end(), {ta::ones({kWidth}), ta::zeros({kWidth})});
  };
  const auto linear = [&](int in, int out) {
    matrix(out, in);
    weights.push_back(ta::zeros({out}));
  };
  matrix(kVocabulary, kWidth);
  matrix(kLength, kWidth);
  for (int layer = 0; layer < kLayers; ++layer) {
    norm();
    linear(kWidth, 3 * kWidth);
    linear(kWidth, kWidth);
    norm();
    linear(kWidth, 4 * kWidth);
    linear(4 * kWidth, kWidth);
  }
  norm();
  linear(kWidth, kVocabulary);
  return weights;
}

// Products are in `dtype`. The weights, the norms and the loss are in f32.
Array Loss(const Arrays& weights, const Array& tokens, ta::DType dtype) {
  const Array* next = &weights[2];
  const auto norm = [&](const Array& x) {
    next += 2;
    return nn::layer_norm(x, {kWidth}, next[-2], next[-1]);
  };
  const auto linear = [&](const Array& x) {
    next += 2;
    return nn::linear(astype(x, dtype), astype(next[-2], dtype),
                      astype(next[-1], dtype));
  };
  Array x = nn::embedding(tokens(ta::slice(), ta::slice(kLength)), weights[0]) +
            weights[1];
  for (int layer = 0; layer < kLayers; ++layer) {
    const Array qkv = permute_dims(
        reshape(linear(norm(x)), {kBatch, kLength, 3, kHeads, kWidth / kHeads}),
        {2, 0, 3, 1, 4});
    const Array mixed = nn::scaled_dot_product_attention(qkv(0), qkv(1), qkv(2),
                                                         {.causal = true});
    x += linear(reshape(permute_dims(mixed, {0, 2, 1, 3}), x.shape()));
    x += linear(nn::gelu(linear(norm(x))));
  }
  return nn::cross_entropy(
      astype(reshape(linear(norm(x)), {-1, kVocabulary}), ta::f32),
      reshape(tokens(ta::slice(), ta::slice(1, ta::none)), {-1}));
}

// The weights, and Adam's two means.
using State = std::tuple<Arrays, Arrays, Arrays>;

std::pair<State, Array> Update(State state, const Array& tokens,
                               const Array& step, ta::DType dtype) {
  auto& [w, m, v] = state;
  const auto [loss, gradients] = ta::value_and_grad(Loss)(w, tokens, dtype);
  for (size_t i = 0; i < w.size(); ++i) {
    std::tie(w[i], m[i], v[i]) = nn::adam(w[i], gradients[i], m[i], v[i], step);
  }
  return {std::move(state), loss};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view name = argc == 2 ? argv[1] : "";
  if (name != "f32" && name != "bf16") {
    std::fprintf(stderr, "usage: transformer f32|bf16\n");
    return 2;
  }
  const ta::DType dtype = name == "f32" ? ta::f32 : ta::bf16;
  State state;
  auto& [w, m, v] = state;
  w = Initialize();
  for (const Array& x : w) {
    for (Arrays* means : {&m, &v}) {
      means->push_back(ta::asarray(std::vector<float>(x.size()), x.shape()));
    }
  }
  const Array tokens =
      ta::random::integers({kBatch, kLength + 1}, 0, kVocabulary);
  ta::eval(state, tokens);

  const auto update = ta::compile(Update);
  int steps = 0;
  Array loss;
  const auto step = [&] {
    std::tie(state, loss) = update(std::move(state), tokens, ++steps, dtype);
  };
  const double first_seconds = Seconds(step);
  const auto first_loss = loss.item<float>();
  ta::reset_peak_memory();
  const ta::Stats before = ta::stats();
  step();
  const ta::Stats after = ta::stats();
  const double time = Microseconds(20, step);
  std::printf(
      "transformer %s: %.0f us a step, peak %.0f MiB, first result %.2f s, %d "
      "launches and %d library calls, loss %.2f to %.4f\n",
      argv[1], time, static_cast<double>(ta::memory_stats().peak) / (1 << 20),
      first_seconds, static_cast<int>(after.launches - before.launches),
      static_cast<int>(after.library_calls - before.library_calls), first_loss,
      loss.item<float>());
} catch (const ta::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

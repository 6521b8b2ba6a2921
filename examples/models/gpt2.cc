#include "examples/models/gpt2.h"

#include <tarry/tarry.h>

namespace examples {

namespace ta = tarry;
namespace nn = tarry::nn;

// Attention over this many keys is a small part of a token's time.
constexpr std::int64_t kFirstRoom = 128;

Gpt2::Gpt2(const Weights& weights, int heads, double epsilon, ta::DType dtype)
    : heads_(heads), epsilon_(epsilon) {
  const std::string prefix = "transformer.";
  for (const auto& [name, array] : weights) {
    const bool prefixed = name.rfind(prefix, 0) == 0;
    weights_[name.substr(prefixed ? prefix.size() : 0)] = astype(array, dtype);
  }
  ta::eval(weights_);
}

ta::Array Gpt2::norm(const std::string& name, const ta::Array& x) const {
  return nn::layer_norm(x, x.shape(-1), weight(name + ".weight"),
                        weight(name + ".bias"), epsilon_);
}

// These weights are [in, out].
ta::Array Gpt2::dense(const std::string& name, const ta::Array& x) const {
  return matmul(x, weight(name + ".weight")) + weight(name + ".bias");
}

ta::Array Gpt2::attend(const ta::Array& projected, const ta::Array& positions,
                       size_t layer, Cache& cache) const {
  const std::int64_t count = positions.size();
  const ta::Array qkv =
      permute_dims(reshape(projected, {count, 3, heads_, -1}), {1, 2, 0, 3});
  if (layer == cache.layers.size()) {
    cache.layers.push_back(
        ta::zeros({2, heads_, 0, qkv.shape(3)}, qkv.dtype()));
  }
  ta::Array& kept = cache.layers[layer];
  std::int64_t room = kFirstRoom;
  while (room < cache.length + count) room *= 2;
  kept = pad(kept, {{0, 0}, {0, 0}, {0, room - kept.shape(2)}, {0, 0}});
  kept = dynamic_update_slice(kept, qkv(ta::slice(1, 3)),
                              positions(ta::slice(1)), 2);
  nn::AttentionOptions options;
  options.mask = ta::arange(room) <= expand_dims(positions, 1);
  const ta::Array mixed =
      nn::scaled_dot_product_attention(qkv(0), kept(0), kept(1), options);
  return reshape(swapaxes(mixed, 0, 1), {count, -1});
}

ta::Array Gpt2::operator()(const ta::Array& tokens, Cache& cache) const {
  const ta::Array positions = ta::arange(tokens.size()) + cache.length;
  ta::Array x = nn::embedding(tokens, weight("wte.weight")) +
                nn::embedding(positions, weight("wpe.weight"));
  for (size_t layer = 0;; ++layer) {
    const std::string at = "h." + std::to_string(layer) + ".";
    if (layer > 0 && weights_.count(at + "ln_1.weight") == 0) break;
    const ta::Array projected = dense(at + "attn.c_attn", norm(at + "ln_1", x));
    x += dense(at + "attn.c_proj", attend(projected, positions, layer, cache));
    const ta::Array wide = dense(at + "mlp.c_fc", norm(at + "ln_2", x));
    x += dense(at + "mlp.c_proj", nn::gelu(wide, nn::Approximate::tanh));
  }
  cache.length += tokens.size();
  return nn::linear(norm("ln_f", x(-1)), weight("wte.weight"));
}

}  // namespace examples

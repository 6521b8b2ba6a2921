#include "examples/models/gpt2.h"

#include <tarry/tarry.h>

namespace examples {

namespace ta = tarry;
namespace nn = tarry::nn;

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

ta::Array Gpt2::attend(const ta::Array& projected, size_t layer,
                       Cache& cache) const {
  const std::int64_t length = projected.shape(0);
  const std::vector<ta::Array> qkv = unstack(
      permute_dims(reshape(projected, {length, 3, heads_, -1}), {1, 2, 0, 3}));
  if (layer == cache.size()) {
    cache.emplace_back(qkv[1], qkv[2]);
  } else {
    cache[layer] = {ta::concat({cache[layer].first, qkv[1]}, 1),
                    ta::concat({cache[layer].second, qkv[2]}, 1)};
  }
  nn::AttentionOptions options;
  options.causal = true;
  const ta::Array mixed = nn::scaled_dot_product_attention(
      qkv[0], cache[layer].first, cache[layer].second, options);
  return reshape(swapaxes(mixed, 0, 1), {length, -1});
}

ta::Array Gpt2::operator()(const ta::Array& tokens, Cache& cache) const {
  const std::int64_t past = cache.empty() ? 0 : cache[0].first.shape(1);
  ta::Array x = nn::embedding(tokens, weight("wte.weight")) +
                nn::embedding(ta::arange(past, past + tokens.size()),
                              weight("wpe.weight"));
  for (size_t layer = 0;; ++layer) {
    const std::string at = "h." + std::to_string(layer) + ".";
    if (layer > 0 && weights_.count(at + "ln_1.weight") == 0) break;
    const ta::Array projected = dense(at + "attn.c_attn", norm(at + "ln_1", x));
    x += dense(at + "attn.c_proj", attend(projected, layer, cache));
    const ta::Array wide = dense(at + "mlp.c_fc", norm(at + "ln_2", x));
    x += dense(at + "mlp.c_proj", nn::gelu(wide, nn::Approximate::tanh));
  }
  return nn::linear(norm("ln_f", x(-1)), weight("wte.weight"));
}

}  // namespace examples

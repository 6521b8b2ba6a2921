// GPT-2 for inference, from weights with the names that `transformers` uses.

#ifndef TARRY_EXAMPLES_MODELS_GPT2_H_
#define TARRY_EXAMPLES_MODELS_GPT2_H_

#include <tarry/array.h>

#include <string>
#include <vector>

#include "examples/models/weights.h"

namespace examples {

class Gpt2 {
 public:
  // For each layer, the keys and values so far, as [2, heads, room, width]. The
  // room doubles when it runs out. Until then no shape changes, so each token
  // reuses the last one's plan, and writes its own row in place.
  struct Cache {
    std::vector<tarry::Array> layers;
    std::int64_t length = 0;
  };

  Gpt2(const Weights& weights, int heads, double epsilon, tarry::DType dtype);

  // The most tokens that a text may have.
  std::int64_t context() const { return weight("wpe.weight").shape(0); }

  // The logits of the token after `tokens`, which follow those in `cache`. They
  // are added to it, so evaluate its layers together with the result.
  tarry::Array operator()(const tarry::Array& tokens, Cache& cache) const;

 private:
  const tarry::Array& weight(const std::string& name) const {
    return find_weight(weights_, name);
  }
  tarry::Array norm(const std::string& name, const tarry::Array& x) const;
  tarry::Array dense(const std::string& name, const tarry::Array& x) const;
  tarry::Array attend(const tarry::Array& projected,
                      const tarry::Array& positions, size_t layer,
                      Cache& cache) const;

  Weights weights_;
  int heads_;
  double epsilon_;
};

}  // namespace examples

#endif  // TARRY_EXAMPLES_MODELS_GPT2_H_

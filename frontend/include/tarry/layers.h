// Dense layers, embeddings, dropout and attention.

#ifndef TARRY_LAYERS_H_
#define TARRY_LAYERS_H_

#include <optional>

#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/export.h"
#include "tarry/random.h"

namespace tarry::nn {

// Multiplies `x` [..., in] by the transpose of `weight` [out, in], and adds
// `bias` [out].
TARRY_API Array linear(const Array& x, const Array& weight,
                       const std::optional<Array>& bias = none);

// The rows of `weight` [count, width] at `indices`, as [..., width]. An index
// that is negative or too large makes reading the result throw IndexError.
TARRY_API Array embedding(const Array& indices, const Array& weight);

// [..., num_classes], with 1 at each index and 0 elsewhere. Indices are checked
// likewise.
TARRY_API Array one_hot(const Array& indices, Int num_classes,
                        DType dtype = i64);

// Zeroes each element with probability `p`, and divides the rest by 1 - p.
TARRY_API Array dropout(random::Key key, const Array& x, double p = 0.5);
inline Array dropout(const Array& x, double p = 0.5) {
  return dropout(random::next_key(), x, p);
}

// The same for whole channels of each sample.
TARRY_API Array channel_dropout(random::Key key, const Array& x, double p = 0.5,
                                Layout layout = Layout::channels_first);
inline Array channel_dropout(const Array& x, double p = 0.5,
                             Layout layout = Layout::channels_first) {
  return channel_dropout(random::next_key(), x, p, layout);
}

// The tag changes with the fields, so a program built with others cannot load.
struct [[gnu::abi_tag("v2")]] AttentionOptions {
  // Broadcasts to [..., H, Q, K]. Bools say which keys a query sees, and floats
  // are added to the scores. A query that sees no key gives zeros.
  std::optional<Array> mask = none;
  // Query i sees the keys up to i + K - Q, so the last one sees them all.
  bool causal = false;
  std::optional<double> scale = none;  // By default, 1 / sqrt(D).
  // With `causal`, a query sees only this many of the last of those keys.
  std::optional<Int> window = none;
  // Integers that broadcast to the axes before the heads. The keys after that
  // many are padding, and hidden.
  std::optional<Array> key_lengths = none;
  // The probability of dropping each weight, and by default random::next_key().
  double dropout = 0;
  std::optional<random::Key> dropout_key = none;
};

// softmax(scale * query key^T) value, for `query` [..., H, Q, D], `key`
// [..., G, K, D] and `value` [..., G, K, E], which gives [..., H, Q, E]. Each
// run of H / G query heads shares a key head. The axes before the heads
// broadcast, and matrices are one head.
TARRY_API Array scaled_dot_product_attention(
    const Array& query, const Array& key, const Array& value,
    const AttentionOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_LAYERS_H_

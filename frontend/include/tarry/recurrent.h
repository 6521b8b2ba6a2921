// Recurrent networks over `x` [T, N, in], with states of H elements.
//
// `weights` is PyTorch's list: for each layer, and in it for each direction,
// weight_ih [gates * H, in], weight_hh [gates * H, H] and then, in all or in
// none, bias_ih and bias_hh [gates * H]. A state is [layers * directions, N,
// H], and starts as zeros by default. Each function gives the last layer's
// outputs [T, N, directions * H], and then the final states.

#ifndef TARRY_RECURRENT_H_
#define TARRY_RECURRENT_H_

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry::nn {

// The tag changes with the fields, so a program built with others cannot load.
struct [[gnu::abi_tag("v2")]] RecurrentOptions {
  bool bidirectional = false;
  bool batch_first = false;  // `x` and the outputs are [N, T, ...].
  // Integers [N], from 0 to T. Later steps are padding: they are not read, and
  // their outputs are zeros. The final states are each sequence's own.
  std::optional<Array> lengths = none;
};

enum class Nonlinearity : std::uint8_t { tanh, relu };

// An Elman network, which has one gate.
TARRY_API std::tuple<Array, Array> rnn(
    const Array& x, const std::vector<Array>& weights,
    const std::optional<Array>& h0 = none,
    Nonlinearity nonlinearity = Nonlinearity::tanh,
    const RecurrentOptions& options = {});

// The gates are reset, update and new.
TARRY_API std::tuple<Array, Array> gru(const Array& x,
                                       const std::vector<Array>& weights,
                                       const std::optional<Array>& h0 = none,
                                       const RecurrentOptions& options = {});

// The gates are input, forget, cell and output. The states are h and c.
TARRY_API std::tuple<Array, Array, Array> lstm(
    const Array& x, const std::vector<Array>& weights,
    const std::optional<Array>& h0 = none,
    const std::optional<Array>& c0 = none,
    const RecurrentOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_RECURRENT_H_

// The inputs of all steps are multiplied at once. Each step is then one product
// and one elementwise kernel, which also writes its row of the outputs.

#include "tarry/recurrent.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "frontend/nn/support.h"
#include "tarry/activation.h"
#include "tarry/elementwise.h"
#include "tarry/layers.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::ShapeOf;
using frontend::ShapeText;

using Arrays = std::vector<Array>;

struct Cell {
  std::string_view op;
  int gates;
  // Whether the step only adds its two products, so that the biases can be one.
  bool adds_products;
  // The new states from the products [N, gates * H] and the old ones, h first.
  Arrays (*step)(const Array& input, const Array& hidden, const Arrays& old);
};

Arrays TanhStep(const Array& input, const Array& hidden, const Arrays&) {
  return {tanh(input + hidden)};
}

Arrays ReluStep(const Array& input, const Array& hidden, const Arrays&) {
  return {relu(input + hidden)};
}

Arrays GruStep(const Array& input, const Array& hidden, const Arrays& old) {
  const Arrays x = split(input, 3, 1);
  const Arrays h = split(hidden, 3, 1);
  const Array fresh = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
  return {fresh + sigmoid(x[1] + h[1]) * (old[0] - fresh)};
}

Arrays LstmStep(const Array& input, const Array& hidden, const Arrays& old) {
  const Arrays gate = split(input + hidden, 4, 1);
  const Array c = sigmoid(gate[1]) * old[1] + sigmoid(gate[0]) * tanh(gate[2]);
  return {sigmoid(gate[3]) * tanh(c), c};
}

// Checks the arguments of one call, and builds its steps.
class Network {
 public:
  Network(const Cell& cell, const Array& x, const Arrays& weights,
          const RecurrentOptions& options)
      : cell_(cell),
        weights_(weights),
        batch_first_(options.batch_first),
        directions_(options.bidirectional ? 2 : 1),
        per_pass_(weights.size() > 2 && weights[2].ndim() == 1 ? 4 : 2),
        passes_(std::ssize(weights) / per_pass_),
        precision_(cell.op, {x, weights.empty() ? x : weights[0]}) {
    if (x.ndim() != 3 || x.shape(batch_first_ ? 1 : 0) == 0) {
      Fail<ShapeError>(cell.op, "the input must be ",
                       batch_first_ ? "[N, T, in]" : "[T, N, in]",
                       " with at least one step, but has shape ",
                       ShapeText(ShapeOf(x)));
    }
    x_ = Swapped(precision_.Round(x));
    CheckWeights();
    if (options.lengths) {
      lengths_ =
          expand_dims(frontend::Lengths(cell.op, "lengths", *options.lengths,
                                        x_, x_.shape(1), x_.shape(0)),
                      1);
      x_ = Unpadded(x_);
    }
  }

  // The outputs, and then a final state for each initial one.
  Arrays Run(std::initializer_list<std::optional<Array>> initial) const {
    std::vector<Arrays> states(passes_);
    std::string_view name = "h0";
    for (const std::optional<Array>& given : initial) {
      const Arrays parts = unstack(Initial(std::exchange(name, "c0"), given));
      for (int64_t i = 0; i < passes_; ++i) states[i].push_back(parts[i]);
    }
    Array x = x_;
    for (int64_t first = 0; first < passes_; first += directions_) {
      Arrays outputs;
      for (int64_t pass = first; pass < first + directions_; ++pass) {
        outputs.push_back(Pass(pass, x, states[pass]));
      }
      x = Unpadded(concat(outputs, -1));
    }
    Arrays results = {Swapped(x)};
    for (size_t kind = 0; kind < initial.size(); ++kind) {
      Arrays parts;
      for (const Arrays& state : states) parts.push_back(state[kind]);
      results.push_back(precision_.Round(stack(parts)));
    }
    return results;
  }

 private:
  Array Swapped(const Array& x) const {
    return batch_first_ ? swapaxes(x, 0, 1) : x;
  }

  Array Unpadded(const Array& x) const {
    return lengths_
               ? where(frontend::PositionsAlong(x, 0, x.shape(0)) < *lengths_,
                       x, 0)
               : x;
  }

  int64_t width() const {
    return weights_[1].ndim() == 0 ? 0 : weights_[1].shape(-1);
  }

  void CheckWeights() const {
    if (weights_.empty() ||
        std::ssize(weights_) % (per_pass_ * directions_) != 0) {
      Fail<ValueError>(cell_.op, "got ", weights_.size(),
                       " weights, but each layer has ", per_pass_ * directions_,
                       per_pass_ == 4 ? " with" : " without", " biases");
    }
    constexpr std::string_view kNames[] = {"weight_ih", "weight_hh", "bias_ih",
                                           "bias_hh"};
    for (int64_t i = 0; i < std::ssize(weights_); ++i) {
      const int64_t pass = i / per_pass_;
      const int64_t kind = i % per_pass_;
      const int64_t layer = pass / directions_;
      ir::Shape shape = {cell_.gates * width()};
      if (kind == 1) shape.push_back(width());
      if (kind == 0) {
        shape.push_back(layer == 0 ? x_.shape(2) : directions_ * width());
      }
      frontend::CheckHasShape(
          cell_.op,
          absl::StrCat(kNames[kind], "_l", layer,
                       pass % directions_ == 1 ? "_reverse" : ""),
          weights_[i], shape);
      frontend::CheckDevice(cell_.op, frontend::DeviceOf(x_), weights_[i]);
    }
  }

  Array Initial(std::string_view name,
                const std::optional<Array>& given) const {
    const ir::Shape shape = {passes_, x_.shape(1), width()};
    if (!given) {
      return frontend::Constant(0, precision_.result(), shape,
                                frontend::DeviceOf(x_));
    }
    frontend::CheckHasShape(cell_.op, name, *given, shape);
    return precision_.Round(*given);
  }

  // One direction of one layer. It leaves the final states in `state`. Only h
  // is rounded at each step, since it goes into a product.
  Array Pass(int64_t pass, const Array& x, Arrays& state) const {
    const auto weight = [&](int kind) {
      return precision_.Round(weights_[pass * per_pass_ + kind]);
    };
    std::optional<Array> input_bias;
    std::optional<Array> hidden_bias;
    if (per_pass_ == 4 && cell_.adds_products) {
      input_bias = weight(2) + weight(3);
    } else if (per_pass_ == 4) {
      input_bias = weight(2);
      hidden_bias = precision_.Widen(weight(3));
    }
    Arrays steps = unstack(linear(x, weight(0), input_bias));
    const Array recurrent = matrix_transpose(weight(1));
    const bool reverse = pass % directions_ == 1;
    for (size_t i = 0; i < steps.size(); ++i) {
      const size_t t = reverse ? steps.size() - 1 - i : i;
      Array& step = steps[t];
      Array hidden = precision_.Widen(matmul(state[0], recurrent));
      if (hidden_bias) hidden = hidden + *hidden_bias;
      for (Array& part : state) part = precision_.Widen(part);
      const Arrays next = cell_.step(precision_.Widen(step), hidden, state);
      for (size_t k = 0; k < next.size(); ++k)
        state[k] = lengths_ ? where(*lengths_ > t, next[k], state[k]) : next[k];
      step = state[0] = precision_.Round(state[0]);
    }
    return stack(steps);
  }

  const Cell cell_;
  const Arrays& weights_;
  const bool batch_first_;
  const int64_t directions_;
  const int64_t per_pass_;  // Weights for one direction of one layer.
  const int64_t passes_;
  const frontend::Precision precision_;
  Array x_;                       // [T, N, in]
  std::optional<Array> lengths_;  // [N, 1]
};

}  // namespace

std::tuple<Array, Array> rnn(const Array& x, const Arrays& weights,
                             const std::optional<Array>& h0,
                             Nonlinearity nonlinearity,
                             const RecurrentOptions& options) {
  const Cell cell = {
      .op = "rnn",
      .gates = 1,
      .adds_products = true,
      .step = nonlinearity == Nonlinearity::tanh ? TanhStep : ReluStep};
  const Arrays results = Network(cell, x, weights, options).Run({h0});
  return {results[0], results[1]};
}

std::tuple<Array, Array> gru(const Array& x, const Arrays& weights,
                             const std::optional<Array>& h0,
                             const RecurrentOptions& options) {
  const Cell cell = {
      .op = "gru", .gates = 3, .adds_products = false, .step = GruStep};
  const Arrays results = Network(cell, x, weights, options).Run({h0});
  return {results[0], results[1]};
}

std::tuple<Array, Array, Array> lstm(const Array& x, const Arrays& weights,
                                     const std::optional<Array>& h0,
                                     const std::optional<Array>& c0,
                                     const RecurrentOptions& options) {
  const Cell cell = {
      .op = "lstm", .gates = 4, .adds_products = true, .step = LstmStep};
  const Arrays results = Network(cell, x, weights, options).Run({h0, c0});
  return {results[0], results[1], results[2]};
}

}  // namespace tarry::nn

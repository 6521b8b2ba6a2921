// nn::scaled_dot_product_attention, declared in tarry/layers.h.

#include <cmath>

#include "frontend/nn/attention_nodes.h"
#include "frontend/nn/support.h"
#include "frontend/ops/build.h"
#include "frontend/ops/random_key.h"
#include "tarry/elementwise.h"
#include "tarry/layers.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::kInfinity;
using frontend::Precision;
using frontend::Reshape;
using frontend::ShapeOf;
using frontend::ShapeText;

constexpr std::string_view kOp = "scaled_dot_product_attention";

ir::Shape Joined(ir::ShapeSpan first, ir::ShapeSpan second) {
  ir::Shape shape = frontend::CopyShape(first);
  shape.insert(shape.end(), second.begin(), second.end());
  return shape;
}

int64_t Heads(const Array& x) { return x.ndim() > 2 ? x.shape(-3) : 1; }

// The axes before the heads.
ir::ShapeSpan Leading(const Array& x) {
  return ShapeOf(x).first(std::max(x.ndim() - 3, 0));
}

void CheckOperands(const Array& q, const Array& k, const Array& v) {
  const auto fail = [&](const auto&... cause) {
    Fail<ShapeError>(kOp, "query ", ShapeText(ShapeOf(q)), ", key ",
                     ShapeText(ShapeOf(k)), " and value ",
                     ShapeText(ShapeOf(v)), " do not match: ", cause...);
  };
  if (q.ndim() < 2 || k.ndim() < 2 || v.ndim() < 2) {
    fail("each needs at least two axes");
  }
  if (q.shape(-1) != k.shape(-1)) fail("queries and keys differ in width");
  if (k.shape(-2) != v.shape(-2) || Heads(k) != Heads(v)) {
    fail("keys and values differ in number");
  }
  if (Heads(k) == 0 || Heads(q) % Heads(k) != 0) {
    fail(Heads(k), " key heads do not divide ", Heads(q), " query heads");
  }
  frontend::CheckDevice(kOp, frontend::DeviceOf(q), k);
  frontend::CheckDevice(kOp, frontend::DeviceOf(q), v);
}

// The mask as a bias with four axes, of which the first joins the `leading`.
Array BiasOf(const Array& mask, const ir::Shape& leading,
             const ir::Shape& scores, const Precision& precision) {
  if (!frontend::BroadcastsTo(ShapeOf(mask), scores)) {
    Fail<ShapeError>(kOp, "the mask has shape ", ShapeText(ShapeOf(mask)),
                     ", which does not broadcast to the scores' ",
                     ShapeText(scores));
  }
  if (mask.dtype() != bool_ && !ir::IsFloat(mask.dtype())) {
    Fail<DTypeError>(kOp, "the mask holds bools or floats, but got ",
                     name(mask.dtype()));
  }
  const DType dtype = precision.result();
  const Array bias =
      mask.dtype() == bool_
          ? where(mask,
                  frontend::Constant(0, dtype, {}, frontend::DeviceOf(mask)),
                  -kInfinity)
      : mask.dtype() == dtype ? mask
                              : precision.Widen(mask);
  ir::Shape inner =
      frontend::CopyShape(ShapeOf(bias).subspan(Leading(bias).size()));
  inner.insert(inner.begin(), 3 - inner.size(), 1);
  if (ir::ElementCount(Leading(bias)) == 1)
    return Reshape(kOp, bias, Joined({1}, inner));
  return Reshape(kOp, frontend::BroadcastTo(kOp, bias, Joined(leading, inner)),
                 Joined({ir::ElementCount(leading)}, inner));
}

Array LengthsOf(const Array& lengths, const ir::Shape& leading, int64_t keys) {
  if (!frontend::BroadcastsTo(ShapeOf(lengths), leading)) {
    Fail<ShapeError>(
        kOp, "key_lengths has shape ", ShapeText(ShapeOf(lengths)),
        ", which does not broadcast to the axes before the heads, ",
        ShapeText(leading));
  }
  if (!ir::IsInteger(lengths.dtype()))
    Fail<DTypeError>(kOp, "key_lengths holds integers, but got ",
                     name(lengths.dtype()));
  if (keys > INT32_MAX)
    Fail<ShapeError>(
        kOp, "key_lengths serves fewer than 2^31 keys, but there are ", keys);
  const Array clipped =
      frontend::Cast(clip(frontend::ToPositions(kOp, lengths), 0, keys), i32);
  return ravel(frontend::BroadcastTo(kOp, clipped, leading));
}

ir::Attention CallOf(const AttentionOptions& options, const Array& q,
                     const Array& k) {
  frontend::CheckBetween(kOp, "dropout", options.dropout, 0, 1);
  const int64_t window = options.window.value_or(INT64_MAX);
  frontend::CheckBetween(kOp, "window", static_cast<double>(window), 1);
  if (options.window && !options.causal)
    Fail<ValueError>(kOp, "a window needs causal attention");
  const auto width = static_cast<double>(std::max<int64_t>(q.shape(3), 1));
  const bool slides = window < k.shape(2);
  return {.scale = options.scale.value_or(1 / std::sqrt(width)),
          .causal = options.causal && (q.shape(2) > 1 || slides),
          .window = slides ? window : 0,
          .dropout = options.dropout,
          .has_bias = options.mask.has_value(),
          .has_lengths = options.key_lengths.has_value(),
          .own_draws = options.dropout > 0 && options.mask &&
                       frontend::IsRecorded({*options.mask})};
}

}  // namespace

Array scaled_dot_product_attention(const Array& query, const Array& key,
                                   const Array& value,
                                   const AttentionOptions& options) {
  CheckOperands(query, key, value);
  const Precision precision(kOp, {query, key, value});
  if (ir::IsFp8(precision.result())) {
    // Its weights would vanish in eight bits.
    return precision.Round(scaled_dot_product_attention(
        frontend::Cast(query, f16), key, value, options));
  }
  const ir::Shape leading = frontend::Broadcast(
      kOp, frontend::Broadcast(kOp, Leading(query), Leading(key)),
      Leading(value));
  const auto with_four_axes = [&](const Array& x) {
    const ir::Shape inner = {Heads(x), x.shape(-2), x.shape(-1)};
    return Reshape(
        kOp,
        frontend::BroadcastTo(kOp, precision.Round(x), Joined(leading, inner)),
        Joined({ir::ElementCount(leading)}, inner));
  };
  const Array q = with_four_axes(query);
  const Array k = with_four_axes(key);
  const Array v = with_four_axes(value);
  const size_t own_axes = query.ndim() + key.ndim() + value.ndim() == 6 ? 2 : 3;
  const auto over_queries = [&](int64_t width) {
    const ir::Shape inner = {q.shape(1), q.shape(2), width};
    return Joined(leading, ir::ShapeSpan(inner).last(own_axes));
  };

  const ir::Attention call = CallOf(options, q, k);
  runtime::Device& device = frontend::DeviceOf(q);
  std::vector<Array> operands = {q, k, v};
  if (options.mask)
    operands.push_back(
        BiasOf(*options.mask, leading, over_queries(k.shape(2)), precision));
  if (options.key_lengths)
    operands.push_back(LengthsOf(*options.key_lengths, leading, k.shape(2)));
  if (call.dropout > 0) {
    const random::Key seed =
        options.dropout_key ? *options.dropout_key : random::next_key();
    operands.push_back(
        Reshape(kOp, frontend::KeyTrace::OperandFor(seed, device), {1}));
  }
  const ir::Shape shape = over_queries(v.shape(3));
  if (v.size() == 0 || ir::ElementCount(shape) == 0 || call.dropout == 1)
    return frontend::Constant(0, q.dtype(), shape, device);
  return Reshape(kOp, frontend::Attend(call, operands)[0], shape);
}

}  // namespace tarry::nn

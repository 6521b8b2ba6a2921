// The functions of tarry/transforms.h, over flat lists of arrays.

#include "tarry/transforms.h"

#include <algorithm>
#include <utility>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/batch.h"
#include "frontend/transforms/loop_gradient.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using detail::Arrays;
using detail::ArraysFunction;
using frontend::DeviceOf;
using frontend::Fail;
using frontend::Joined;
using frontend::ShapeOf;
using frontend::TypeText;

// For each of the arrays' elements in turn, arrays like them that are 1 there
// and 0 elsewhere.
Arrays Basis(std::string_view op, const Arrays& arrays) {
  int64_t total = 0;
  for (const Array& x : arrays) {
    if (!ir::IsFloat(x.dtype()))
      Fail<DTypeError>(op, "takes and gives real floats, but met ",
                       TypeText(x));
    total += x.size();
  }
  Arrays basis;
  int64_t first = 0;
  for (const Array& x : arrays) {
    ir::Shape column(1 + x.ndim(), 1);
    column[0] = total;
    basis.push_back(
        astype(equal(frontend::Iota(column, DeviceOf(x)),
                     frontend::Iota(ShapeOf(x), DeviceOf(x)) + first),
               x.dtype()));
    first += x.size();
  }
  return basis;
}

Arrays OverFirstAxis(const ArraysFunction& function, const Arrays& arrays) {
  return detail::vmap(function, arrays,
                      std::vector<detail::Axis>(arrays.size(), 0), nullptr,
                      /*numbers_draws=*/false);
}

}  // namespace

Arrays detail::vmap(const ArraysFunction& function, const Arrays& arguments,
                    const std::vector<Axis>& in_axes,
                    const std::function<Axis(std::size_t)>& out_axis,
                    bool numbers_draws) {
  constexpr std::string_view kOp = "vmap";
  frontend::BatchedArrays inputs(1);
  Arrays like(1);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Axis axis = in_axes[i];
    if (!axis) continue;
    const Array x = moveaxis(
        arguments[i], frontend::CheckAxis(kOp, *axis, arguments[i].ndim()), 0);
    if (inputs.size() > 1 && x.shape(0) != inputs[1].array.shape(0)) {
      Fail<ShapeError>(kOp, "array ", i, " of the arguments, ",
                       TypeText(arguments[i]), ", has ", x.shape(0),
                       " items along axis ", int64_t{*axis},
                       ", but an earlier one has ", inputs[1].array.shape(0));
    }
    inputs.push_back({x, true});
    like.push_back(frontend::StandInForPart(x));
  }
  if (inputs.size() == 1) Fail<ValueError>(kOp, "no array is mapped");
  const int64_t size = inputs[1].array.shape(0);
  inputs[0] = {frontend::Iota({size}, DeviceOf(like[1])), true};
  like[0] = frontend::Count(0, DeviceOf(like[1]));
  const auto [procedure, captured] =
      frontend::Trace(kOp,
                      [&](const Arrays& items) {
                        Arrays all = arguments;
                        auto next = items.begin() + 1;
                        for (size_t i = 0; i < all.size(); ++i) {
                          if (in_axes[i]) all[i] = *next++;
                        }
                        return function(std::move(all));
                      },
                      like, {.numbers_draws = numbers_draws});
  for (const Array& x : captured) inputs.push_back({x});
  Arrays results;
  for (const frontend::Batched& y :
       frontend::RunBatched(*procedure, inputs, size)) {
    const Axis axis = out_axis ? out_axis(results.size()) : 0;
    if (!axis && y.mapped)
      Fail<ValueError>(
          kOp, "array ", results.size(),
          " of the result differs between items, so it needs an axis");
    const Array whole = axis ? frontend::Mapped(y, size) : y.array;
    results.push_back(
        axis ? moveaxis(whole, 0, frontend::CheckAxis(kOp, *axis, whole.ndim()))
             : whole);
  }
  return results;
}

Arrays detail::jvp(const ArraysFunction& function, Arrays primals,
                   Arrays tangents) {
  for (size_t i = 0; i < primals.size(); ++i) {
    if (ShapeOf(primals[i]) == ShapeOf(tangents[i]) &&
        primals[i].dtype() == tangents[i].dtype())
      continue;
    Fail<ValueError>("jvp", "array ", i, " of the primals is ",
                     TypeText(primals[i]), ", but its tangent is ",
                     TypeText(tangents[i]));
  }
  const Arrays both = frontend::WithTangents(function, primals, tangents);
  return frontend::Sublist(both, both.size() / 2);
}

Arrays detail::jacobian(const ArraysFunction& function, const Arrays& arguments,
                        bool forward) {
  const std::string_view op = forward ? "jacfwd" : "jacrev";
  const auto [results, pullback] = frontend::WithPullback(function, arguments);
  const Arrays rows = OverFirstAxis(
      forward ? frontend::Transposed(pullback, results) : pullback,
      Basis(op, forward ? arguments : results));
  Arrays blocks;
  for (int64_t i = 0, row = 0; i < std::ssize(results);
       row += results[i++].size()) {
    for (int64_t j = 0, column = 0; j < std::ssize(arguments);
         column += arguments[j++].size()) {
      ir::Shape shape = frontend::CopyShape(ShapeOf(results[i]));
      shape.insert(shape.end(), ShapeOf(arguments[j]).begin(),
                   ShapeOf(arguments[j]).end());
      const Array block =
          forward
              ? moveaxis(rows[i](slice(column, column + arguments[j].size())),
                         0, -1)
              : rows[j](slice(row, row + results[i].size()));
      blocks.push_back(frontend::Reshape(op, block, shape));
    }
  }
  return blocks;
}

// The gradient is computed in a loop of one step, whose nodes cannot be merged
// with the forward pass's, and which waits for the cotangents.
Arrays detail::checkpoint(const ArraysFunction& function, Arrays arguments) {
  constexpr std::string_view kOp = "checkpoint";
  if (arguments.empty() || !frontend::IsRecording())
    return function(std::move(arguments));
  for (Array& x : arguments) x = asarray(x);
  const auto [procedure, captured] = frontend::Trace(kOp, function, arguments);
  const Arrays inputs = Joined({arguments, captured});
  Arrays results = frontend::Run(*procedure, stop_gradient(inputs));
  if (!frontend::IsRecorded(inputs) || results.empty()) return results;
  auto rule = [kOp, body = procedure](const Arrays& cotangents, const Arrays&,
                                      absl::Span<const Array> given,
                                      const std::vector<bool>& wanted) {
    Arrays operands = {frontend::Count(1, *body->device)};
    for (size_t i = 0; i < given.size(); ++i) {
      if (wanted[i]) operands.push_back(zeros_like(given[i]));
    }
    const int count = static_cast<int>(operands.size()) - 1;
    const Arrays some = frontend::Loop(
        kOp, {.carries = count, .bound = 1}, operands, [&](const Arrays&) {
          Arrays shares = frontend::Cotangents(
              [&](const Arrays& all) { return frontend::Run(*body, all); },
              Joined({given}), wanted, cotangents);
          std::erase_if(shares, frontend::IsNothing);
          return shares;
        });
    Arrays shares(given.size());
    auto next = some.begin();
    for (size_t i = 0; i < given.size(); ++i) {
      if (wanted[i]) shares[i] = *next++;
    }
    return shares;
  };
  return frontend::RecordCall({std::move(results), std::move(rule)}, inputs);
}

}  // namespace tarry

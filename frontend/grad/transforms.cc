// The public transforms, over flat lists of arrays.

#include <memory>
#include <string_view>
#include <utility>

#include "frontend/grad/backward.h"
#include "frontend/grad/record.h"
#include "frontend/grad/tape.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "tarry/grad.h"

namespace tarry {
namespace {

using detail::Arrays;
using frontend::Fail;
using frontend::ShapeOf;
using frontend::Tape;
using frontend::TypeText;

// Calls `function`, and gives its record and its results.
std::pair<Tape, Arrays> Trace(std::string_view op,
                              const detail::ArraysFunction& function,
                              Arrays arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!frontend::HasGradient(arguments[i].dtype())) {
      Fail<DTypeError>(op, "differentiates with respect to floats, but array ",
                       i, " of the argument is ", TypeText(arguments[i]));
    }
  }
  frontend::Recorder recorder(arguments);
  Arrays results = function(std::move(arguments));
  Tape tape = std::move(recorder).Finish(results);
  return {std::move(tape), std::move(results)};
}

// Throws unless `given` can be the cotangent of `x`, which is array `i` of
// `whole`.
void CheckCotangent(std::string_view op, const Array& given, const Array& x,
                    size_t i, std::string_view whole) {
  const auto message = [&] {
    return absl::StrCat("array ", i, " of the ", whole, " is ", TypeText(x),
                        ", but its cotangent is ", TypeText(given));
  };
  if (ShapeOf(given) != ShapeOf(x)) Fail<ShapeError>(op, message());
  if (given.dtype() != x.dtype()) Fail<DTypeError>(op, message());
  frontend::CheckDevice(op, frontend::DeviceOf(x), given);
}

}  // namespace

Array stop_gradient(const Array& x) {
  frontend::NodeOf(x);
  return frontend::IsRecorded({&x, 1}) ? frontend::Alias(x) : x;
}

Arrays detail::gradients(const ArraysFunction& function, Arrays arguments) {
  auto [tape, results] = Trace("grad", function, std::move(arguments));
  const Array& loss = results[0];
  if (!ir::IsFloat(loss.dtype())) {
    Fail<DTypeError>("grad", "the function must return a real float, but gave ",
                     TypeText(loss));
  }
  if (loss.size() != 1) {
    Fail<ShapeError>("grad", "the function must return one element, but gave ",
                     TypeText(loss), "; sum it, or use vjp");
  }
  return frontend::Backward(std::move(tape),
                            {frontend::Constant(1, loss.dtype(), ShapeOf(loss),
                                                frontend::DeviceOf(loss))});
}

detail::ArraysFunction detail::pullback(const ArraysFunction& function,
                                        Arrays arguments) {
  return [trace = std::make_shared<const std::pair<Tape, Arrays>>(Trace(
              "vjp", function, std::move(arguments)))](Arrays cotangents) {
    const auto& [tape, results] = *trace;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!frontend::HasGradient(results[i].dtype())) cotangents[i] = Array();
      if (frontend::IsNothing(cotangents[i])) continue;
      CheckCotangent("vjp", cotangents[i], results[i], i, "result");
    }
    return frontend::Backward(tape, cotangents);
  };
}

bool detail::is_recorded(const Arrays& arrays) {
  return frontend::IsRecorded(arrays);
}

Arrays detail::with_rule(Arrays results, const Arrays& arguments,
                         CustomRule rule) {
  auto checked = [rule = std::move(rule)](Arrays cotangents,
                                          const Arrays& values,
                                          absl::Span<const Array> given,
                                          const std::vector<bool>& wanted) {
    Arrays shares =
        rule(std::move(cotangents), values, {given.begin(), given.end()});
    for (size_t i = 0; i < given.size(); ++i) {
      if (!wanted[i] || frontend::IsNothing(shares[i])) continue;
      CheckCotangent("custom_vjp", shares[i], given[i], i, "arguments");
    }
    return shares;
  };
  return frontend::RecordCall({std::move(results), std::move(checked)},
                              arguments);
}

}  // namespace tarry

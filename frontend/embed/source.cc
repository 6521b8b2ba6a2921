#include "tarry/source.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "frontend/embed/source_functions.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "ir/user_code.h"
#include "runtime/os/fork.h"

namespace tarry {
namespace {

using frontend::Fail;

constexpr std::string_view kOp = "ElementwiseFunction";

void CheckIdentifier(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_';
  };
  if (name.empty() || absl::ascii_isdigit(name[0]) ||
      !std::ranges::all_of(name, allowed)) {
    Fail<ValueError>(kOp, "'", name, "' is not an identifier");
  }
}

}  // namespace

const ir::SourceFunction* frontend::InternFunction(
    ir::SourceFunction function) {
  static auto* const mutex = new runtime::ForkSafeMutex;
  static auto* const functions = new std::set<ir::SourceFunction>;
  const std::lock_guard lock(*mutex);
  return &*functions->insert(std::move(function)).first;
}

ElementwiseFunction::ElementwiseFunction(
    const std::string& name, const std::vector<std::string>& parameters,
    const std::string& body) {
  CheckIdentifier(name);
  if (parameters.empty())
    Fail<ValueError>(kOp, name, " needs at least one parameter");
  for (const std::string& parameter : parameters) CheckIdentifier(parameter);
  // Compilers accept that, and the result would be undefined.
  if (!absl::StrContains(body, "return"))
    Fail<ValueError>(kOp, "the body of ", name, " returns nothing");
  function_ = frontend::InternFunction({name, parameters, body});
}

Array ElementwiseFunction::operator()(
    const std::vector<Operand>& operands) const {
  const std::string& op = function_->name;
  if (operands.size() != function_->parameters.size()) {
    Fail<ValueError>(op, "takes ", function_->parameters.size(),
                     " operands, but got ", operands.size());
  }
  const DType dtype = frontend::Promote(op, operands);
  if (dtype == bool_ || ir::IsComplex(dtype)) {
    Fail<DTypeError>(op, "takes integers or floats, but got ", name(dtype));
  }
  runtime::Device& device = frontend::DeviceOf(operands);
  ir::Operation operation = {
      .op = ir::Op::kSource, .dtype = dtype, .attrs = {function_->ToAttr()}};
  std::vector<Array> arrays;
  for (const Operand& operand : operands) {
    arrays.push_back(frontend::ToArray(op, operand, dtype, device));
    operation.shape = frontend::Broadcast(op, operation.shape,
                                          frontend::ShapeOf(arrays.back()));
  }
  return frontend::Make(op, std::move(operation), arrays);
}

}  // namespace tarry

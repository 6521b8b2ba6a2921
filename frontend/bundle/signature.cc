#include "frontend/bundle/signature.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/io/file.h"
#include "frontend/ops/check.h"

namespace tarry::frontend::bundle {
namespace {

constexpr std::string_view kOp = "export";

int64_t CountOf(const VariableAxis& axis) {
  return (axis.most - axis.least) / axis.step + 1;
}

std::string RangeText(const VariableAxis& axis) {
  return absl::StrCat(
      "from ", axis.least, " to ", axis.most,
      axis.step == 1 ? "" : absl::StrCat(" in steps of ", axis.step));
}

template <typename Named>
void CheckDistinct(const std::vector<Named>& all) {
  absl::flat_hash_set<std::string_view> names;
  for (const Named& each : all) {
    if (!names.insert(each.name).second)
      Fail<ValueError>(kOp, "the name ", Quoted(each.name), " is given twice");
  }
}

}  // namespace

Signature::Signature(std::vector<BundleParameter> parameters,
                     const std::vector<VariableAxis>& axes)
    : parameters_(std::move(parameters)) {
  CheckDistinct(parameters_);
  CheckDistinct(axes);
  for (const BundleParameter& parameter : parameters_)
    types_.push_back(Parse(parameter, axes));
  for (const VariableAxis& axis : axes_) {
    if (axis.least < 0 || axis.most < axis.least ||
        axis.most > ir::kMaxElements || axis.step < 1 ||
        (axis.most - axis.least) % axis.step != 0) {
      Fail<ValueError>(kOp, "the axis ", Quoted(axis.name), " cannot go ",
                       RangeText(axis));
    }
    if (CountOf(axis) > kMostVariants / variants_) {
      Fail<ValueError>(kOp, "with ", Quoted(axis.name), " ", RangeText(axis),
                       ", there are more than ", kMostVariants,
                       " combinations of sizes, each of which is planned. "
                       "Narrow a range, or give it a step");
    }
    variants_ *= CountOf(axis);
  }
  for (size_t i = 0; i < types_.size(); ++i)
    CheckShape(parameters_[i].name, TypeIn(variants_ - 1, i).shape);
}

Signature::Type Signature::Parse(const BundleParameter& parameter,
                                 const std::vector<VariableAxis>& axes) {
  const auto fail = [&](const auto&... cause) {
    Fail<ValueError>(kOp, "the type of ", Quoted(parameter.name), " is ",
                     Quoted(parameter.type), ", ", cause...);
  };
  std::string_view text = absl::StripAsciiWhitespace(parameter.type);
  const std::string_view word = text.substr(0, text.find('['));
  const std::optional<DType> dtype =
      ir::ParseDType(absl::StripAsciiWhitespace(word));
  text.remove_prefix(word.size());
  if (!dtype ||
      (absl::ConsumePrefix(&text, "[") && !absl::ConsumeSuffix(&text, "]")))
    fail("which is not a type such as f32[batch, 3]");
  Type type = {dtype.value_or(f32)};
  if (absl::StripAsciiWhitespace(text).empty()) return type;
  absl::ConsumeSuffix(&text, ",");
  for (std::string_view part : absl::StrSplit(text, ',')) {
    part = absl::StripAsciiWhitespace(part);
    Size& size = type.sizes.emplace_back();
    if (absl::SimpleAtoi(part, &size.fixed)) continue;
    const auto axis = std::ranges::find(axes, part, &VariableAxis::name);
    if (axis == axes.end())
      fail("but ", Quoted(part), " is not a variable axis");
    size.axis =
        std::ranges::find(axes_, part, &VariableAxis::name) - axes_.begin();
    if (size.axis == axes_.size()) axes_.push_back(*axis);
  }
  return type;
}

int64_t Signature::SizeIn(int64_t variant, size_t axis) const {
  for (size_t later = axis + 1; later < axes_.size(); ++later)
    variant /= CountOf(axes_[later]);
  return axes_[axis].least + variant % CountOf(axes_[axis]) * axes_[axis].step;
}

ir::Operation Signature::TypeIn(int64_t variant, size_t parameter) const {
  ir::Operation type = {.dtype = types_[parameter].dtype};
  for (const auto& [fixed, axis] : types_[parameter].sizes)
    type.shape.push_back(axis ? SizeIn(variant, *axis) : fixed);
  return type;
}

std::string Signature::SizesText(int64_t variant) const {
  std::vector<std::string> sizes;
  sizes.reserve(axes_.size());
  for (size_t i = 0; i < axes_.size(); ++i)
    sizes.push_back(absl::StrCat(axes_[i].name, " = ", SizeIn(variant, i)));
  return absl::StrJoin(sizes, ", ");
}

// Axes are numbered in the order in which the parameters name them.
int64_t Signature::VariantOf(std::string_view function,
                             absl::Span<const Array> arguments) const {
  if (arguments.size() != types_.size()) {
    Fail<ValueError>(
        function, "it takes (",
        absl::StrJoin(parameters_, ", ",
                      [](std::string* out, auto& x) { *out += x.name; }),
        "), but got ", arguments.size(), " arrays");
  }
  absl::InlinedVector<int64_t, 4> sizes;
  int64_t variant = 0;
  for (size_t i = 0; i < types_.size(); ++i) {
    const auto wrong = [&] {
      return absl::StrCat("the argument '", parameters_[i].name, "' must be ",
                          parameters_[i].type, ", but is ",
                          TypeText(arguments[i]));
    };
    const ir::ShapeSpan shape = ShapeOf(arguments[i]);
    if (arguments[i].dtype() != types_[i].dtype)
      Fail<DTypeError>(function, wrong());
    if (shape.size() != types_[i].sizes.size())
      Fail<ShapeError>(function, wrong());
    for (size_t k = 0; k < shape.size(); ++k) {
      const auto& [fixed, number] = types_[i].sizes[k];
      if (!number) {
        if (shape[k] != fixed) Fail<ShapeError>(function, wrong());
        continue;
      }
      const VariableAxis& axis = axes_[*number];
      if (*number < sizes.size()) {
        if (shape[k] == sizes[*number]) continue;
        Fail<ShapeError>(function, wrong(), ", and ", axis.name, " is already ",
                         sizes[*number]);
      }
      if (shape[k] < axis.least || shape[k] > axis.most ||
          (shape[k] - axis.least) % axis.step != 0)
        Fail<ShapeError>(function, wrong(), ", and ", axis.name, " goes ",
                         RangeText(axis));
      sizes.push_back(shape[k]);
      variant = variant * CountOf(axis) + (shape[k] - axis.least) / axis.step;
    }
  }
  return variant;
}

}  // namespace tarry::frontend::bundle

#include <algorithm>
#include <complex>
#include <iterator>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "frontend/ops/check.h"
#include "frontend/registry/registry.h"
#include "frontend/registry/topics.h"
#include "ir/check.h"

namespace tarry::frontend {
namespace {

using Complex = std::complex<double>;

struct ComplexFunction {
  std::string_view name;
  Complex (*apply)(const Complex&);
};

// So that exp(2j * pi / n) stays a host number, as sqrt(2) does.
constexpr ComplexFunction kOfComplexNumbers[] = {
    {"sqrt", std::sqrt<double>},   {"exp", std::exp<double>},
    {"log", std::log<double>},     {"log10", std::log10<double>},
    {"sin", std::sin<double>},     {"cos", std::cos<double>},
    {"tan", std::tan<double>},     {"asin", std::asin<double>},
    {"acos", std::acos<double>},   {"atan", std::atan<double>},
    {"sinh", std::sinh<double>},   {"cosh", std::cosh<double>},
    {"tanh", std::tanh<double>},   {"asinh", std::asinh<double>},
    {"acosh", std::acosh<double>}, {"atanh", std::atanh<double>}};

Value DefaultValue(std::string_view text) {
  if (text == "None") return None{};
  if (text == "True" || text == "False") return Scalar(text == "True");
  if (const auto dtype = ir::ParseDType(text)) return *dtype;
  if (text == "()") return Sequence(Sequence::kTuple, {});
  if (text.starts_with('\''))
    return std::string(text.substr(1, text.size() - 2));
  // These two, unlike the C library's, ignore the host program's locale.
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer))
    return Scalar(integer);
  double number = 0;
  TARRY_CHECK(absl::SimpleAtod(text, &number));
  return Scalar(number);
}

std::string_view FirstName(std::string_view names) {
  return names.substr(0, names.find('|'));
}

bool IsNamed(std::string_view names, std::string_view keyword) {
  return FirstName(names) == keyword ||
         names.substr(names.find('|') + 1) == keyword;
}

}  // namespace

absl::Span<const Function> AllFunctions() {
  static const auto& all = *[] {
    auto* functions = new std::vector<Function>;
    for (const auto topic : kTopics) {
      std::ranges::copy(topic(), std::back_inserter(*functions));
    }
    return functions;
  }();
  return all;
}

const Function* FindFunction(std::string_view name) {
  const auto all = AllFunctions();
  const auto found = std::ranges::find(all, name, &Function::name);
  return found == all.end() ? nullptr : found;
}

BoundArguments::BoundArguments(std::string_view function,
                               std::string_view parameters, Arguments arguments)
    : function_(function), values_(std::move(arguments.positional)) {
  const auto fail = [&](const auto&... cause) {
    Fail<ValueError>(function, cause..., "; it takes (", parameters, ")");
  };
  std::vector<std::string_view> defaults;
  for (std::string_view parameter :
       absl::StrSplit(parameters, ", ", absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(parameter, '=');
    if (parameter.starts_with('*') && values_.size() >= names_.size()) {
      const auto rest = values_.begin() + std::ssize(names_);
      Sequence gathered(Sequence::kTuple, {rest, values_.end()});
      values_.erase(rest, values_.end());
      values_.emplace_back(std::move(gathered));
    }
    names_.push_back(parts.first);
    defaults.push_back(parts.second);
  }
  if (values_.size() > names_.size()) fail("got too many arguments");
  std::vector<bool> given(values_.size(), true);
  given.resize(names_.size());
  values_.resize(names_.size());
  for (auto& [keyword, value] : arguments.keywords) {
    size_t i = 0;
    while (i < names_.size() && !IsNamed(names_[i], keyword)) ++i;
    if (i == names_.size()) fail("has no argument '", keyword, "'");
    if (given[i]) fail("got two values for '", keyword, "'");
    given[i] = true;
    values_[i] = std::move(value);
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    if (defaults[i].empty()) {
      if (!given[i]) fail("needs the argument '", FirstName(names_[i]), "'");
    } else if (!given[i] || (names_[i] == "dtype" &&
                             std::holds_alternative<None>(values_[i]))) {
      values_[i] = DefaultValue(defaults[i]);
    }
  }
}

void BoundArguments::RethrowAbout(size_t i) const {
  try {
    throw;
  } catch (const DTypeError& error) {
    Fail<DTypeError>(function_, "for '", FirstName(names_[i]), "', ",
                     error.what());
  }
}

Value Call(const Function& function, Arguments arguments) {
  const BoundArguments bound(function.name, function.parameters,
                             std::move(arguments));
  if (function.of_number != nullptr) {
    if (const auto* number = std::get_if<Scalar>(&bound[0])) {
      if (number->held_as() != c128)
        return Scalar(function.of_number(number->as_double()));
      for (const auto& [name, apply] : kOfComplexNumbers) {
        if (name == function.name)
          return Scalar(apply({number->as_double(), number->imaginary()}));
      }
    }
  }
  return function.invoke(function.target, bound);
}

}  // namespace tarry::frontend

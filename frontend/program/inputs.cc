#include "frontend/program/inputs.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/io/npy_header.h"
#include "frontend/ops/check.h"
#include "tarry/eval.h"
#include "tarry/io.h"
#include "tarry/manipulation.h"

namespace tarry::frontend {
namespace {

// Nothing if the text is a path.
std::optional<ArrayType> ParseType(std::string_view input,
                                   std::string_view text) {
  const std::string_view word = text.substr(0, text.find('['));
  const std::optional<DType> dtype = ir::ParseDType(word);
  if (word == text) {
    return dtype ? std::optional(ArrayType{*dtype}) : std::nullopt;
  }
  if (text.find_first_of("./") < word.size() || text.ends_with(".npy")) {
    return std::nullopt;
  }
  if (!dtype) {
    Fail<DTypeError>(input, "unknown dtype '", word,
                     "'; there are bool, i8 to ",
                     "i64, u8 to u64, f16, bf16, f32 and f64");
  }
  ArrayType type = {*dtype};
  std::string_view sizes = text.substr(word.size() + 1);
  bool valid = absl::ConsumeSuffix(&sizes, "]");
  if (!absl::StripAsciiWhitespace(sizes).empty()) {
    absl::ConsumeSuffix(&sizes, ",");
    for (std::string_view digits : absl::StrSplit(sizes, ',')) {
      int64_t size = 0;
      valid &= absl::SimpleAtoi(digits, &size);
      type.shape.push_back(size);
    }
  }
  if (!valid) {
    Fail<ShapeError>(input, "'", text, "' is not a type such as f32[3,4]");
  }
  return type;
}

Array Placeholder(DType dtype, ir::ShapeSpan shape) {
  return Wrap(runtime::MakePlaceholder(dtype, shape, CurrentDevice()));
}

}  // namespace

Array Inputs::Get(std::string_view name,
                  const std::optional<ArrayType>& declared,
                  const Distribution& distribution) {
  if (const auto made = arrays_.find(name); made != arrays_.end()) {
    return made->second;
  }
  const std::string label = absl::StrCat("input ", name);
  const auto given = given_.find(name);
  const std::optional<ArrayType> type =
      given == given_.end() ? declared : ParseType(label, given->second);
  if (type) CheckShape(label, type->shape);
  return arrays_[std::string(name)] =
             type ? Generate(name, *type, distribution) : Load(given->second);
}

Array Inputs::Load(const std::string& path) const {
  if (mode_ == kData) return load(path);
  InputFile file(path);
  NpyHeader header = ReadNpyHeader(file, path);
  if (!header.fortran_order) return Placeholder(header.dtype, header.shape);
  std::ranges::reverse(header.shape);
  return transpose(Placeholder(header.dtype, header.shape));
}

Array Inputs::Generate(std::string_view name, const ArrayType& type,
                       const Distribution& distribution) const {
  // Built in either mode, since that checks the distribution.
  Array data = SeededData(name, type, distribution);
  if (mode_ == kPlaceholders) return Placeholder(type.dtype, type.shape);
  eval(data);
  return data;
}

}  // namespace tarry::frontend

#include "frontend/program/inputs.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/io/array_file.h"
#include "frontend/ops/check.h"
#include "tarry/eval.h"
#include "tarry/manipulation.h"

namespace tarry::frontend {
namespace {

// Nothing if the text is a path.
std::optional<ArrayType> ParseType(std::string_view input,
                                   std::string_view text) {
  if (!NamesType(text)) return std::nullopt;
  const std::string_view word = text.substr(0, text.find('['));
  const std::optional<DType> dtype = ir::ParseDType(word);
  if (!dtype) Fail<DTypeError>(input, UnknownDTypeText(word));
  ArrayType type = {*dtype};
  if (word == text) return type;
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

// "a.npz:w" is the array w of a.npz, unless a file has that whole name.
std::pair<std::string, std::optional<std::string>> SplitMember(
    const std::string& text) {
  for (size_t end = text.size(); end != 0 && end != std::string::npos;
       end = text.rfind(':', end - 1)) {
    std::string path = text.substr(0, end);
    if (access(path.c_str(), F_OK) != 0) continue;
    if (end == text.size()) break;
    return {std::move(path), text.substr(end + 1)};
  }
  return {text, std::nullopt};
}

Array Placeholder(DType dtype, ir::ShapeSpan shape) {
  return Wrap(runtime::MakePlaceholder(dtype, shape, CurrentDevice()));
}

}  // namespace

bool NamesType(std::string_view text) {
  const std::string_view word = text.substr(0, text.find('['));
  if (word == text) return ir::ParseDType(word).has_value();
  return text.find_first_of("./") >= word.size() &&
         !absl::StrContains(text, ".np") &&
         !absl::StrContains(text, ".safetensors");
}

std::string UnknownDTypeText(std::string_view word) {
  return absl::StrCat("unknown dtype '", word,
                      "'; there are bool, i8 to i64, u8 to u64, f16, bf16, "
                      "f32, f64, c64, c128, e4m3 and e5m2");
}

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
  return arrays_[std::string(name)] = type ? Generate(name, *type, distribution)
                                           : Load(name, given->second);
}

Array Inputs::Load(std::string_view name, const std::string& text) const {
  const auto [path, member] = SplitMember(text);
  ArrayFile file(path);
  const StoredArray stored = member           ? file.Open(*member)
                             : file.Has(name) ? file.Open(name)
                                              : file.OpenOnly();
  if (mode_ == kData) return stored.Load();
  Layout layout = stored.layout;
  if (!layout.fortran_order) return Placeholder(layout.dtype, layout.shape);
  std::ranges::reverse(layout.shape);
  return transpose(Placeholder(layout.dtype, layout.shape));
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

#include "frontend/io/number_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tarry::frontend {
namespace {

// NumPy's print options: the most digits after the point in an array, and the
// magnitudes and spread at which it turns to scientific notation.
constexpr int kPrecision = 8;
constexpr double kSmall = 1e-4;
constexpr double kMaxSpread = 1e3;

double Large(DType dtype, double for_f64) {
  return ir::IsNarrow(dtype) ? 1e3 : dtype == f32 ? 1e6 : for_f64;
}

// A finite number as whole.fraction, times ten to `exponent` if scientific.
struct Decimal {
  std::string whole;  // With the sign.
  std::string fraction;
  int exponent = 0;
};

template <typename T, typename... Precision>
std::string Chars(T value, bool scientific, Precision... precision) {
  char text[64];
  const auto format =
      scientific ? std::chars_format::scientific : std::chars_format::fixed;
  return {text,
          std::to_chars(text, std::end(text), value, format, precision...).ptr};
}

Decimal Split(std::string_view text) {
  Decimal decimal;
  if (const size_t e = text.find('e'); e != std::string_view::npos) {
    decimal.exponent = std::stoi(std::string(text.substr(e + 1)));
    text = text.substr(0, e);
  }
  const size_t point = text.find('.');
  decimal.whole = text.substr(0, point);
  if (point != std::string_view::npos)
    decimal.fraction = text.substr(point + 1);
  decimal.fraction.erase(decimal.fraction.find_last_not_of('0') + 1);
  return decimal;
}

// The fewest digits that identify `value` among the values of its dtype.
Decimal Shortest(double value, DType dtype, bool scientific) {
  if (dtype == f64) return Split(Chars(value, scientific));
  if (dtype == f32) return Split(Chars(static_cast<float>(value), scientific));
  for (int digits = 0;; ++digits) {
    const std::string text = Chars(value, scientific, digits);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (ir::Literal::FromDouble(read, dtype).as_double() == value) {
      return Split(text);
    }
  }
}

std::string ExponentText(int exponent, size_t digits) {
  const std::string magnitude = absl::StrCat(std::abs(exponent));
  return absl::StrCat(
      exponent < 0 ? "e-" : "e+",
      std::string(digits - std::min(digits, magnitude.size()), '0'), magnitude);
}

std::string NonFiniteText(double value) {
  return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

bool NeedsScientific(absl::Span<const ir::Literal> values, DType dtype) {
  double least = std::numeric_limits<double>::infinity();
  double greatest = 0;
  for (ir::Literal value : values) {
    const double magnitude = std::abs(value.as_double());
    if (magnitude == 0 || !std::isfinite(magnitude)) continue;
    least = std::min(least, magnitude);
    greatest = std::max(greatest, magnitude);
  }
  const auto rounded = [&](double x) {
    return ir::Literal::FromDouble(x, dtype).as_double();
  };
  return greatest >= Large(dtype, 1e8) || least < rounded(kSmall) ||
         rounded(greatest / least) > kMaxSpread;
}

// Finite values come out with their points aligned at the right-hand end.
std::vector<std::string> FloatTexts(absl::Span<const ir::Literal> values,
                                    DType dtype) {
  const bool scientific = NeedsScientific(values, dtype);
  std::vector<Decimal> decimals(values.size());
  size_t digits = 0;
  size_t exponent_digits = 2;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i].as_double();
    if (!std::isfinite(value)) continue;
    Decimal& decimal = decimals[i] = Shortest(value, dtype, scientific);
    if (decimal.fraction.size() > kPrecision) {
      decimal = Split(Chars(value, scientific, kPrecision));
    }
    digits = std::max(digits, decimal.fraction.size());
    if (std::abs(decimal.exponent) >= 100) exponent_digits = 3;
  }
  std::vector<std::string> texts;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i].as_double();
    if (!std::isfinite(value)) {
      texts.push_back(NonFiniteText(value));
      continue;
    }
    Decimal& decimal = decimals[i];
    if (scientific && decimal.fraction.size() < digits) {
      decimal = Split(Chars(value, scientific, static_cast<int>(digits)));
    }
    decimal.fraction.resize(digits, scientific ? '0' : ' ');
    texts.push_back(absl::StrCat(
        decimal.whole, ".", decimal.fraction,
        scientific ? ExponentText(decimal.exponent, exponent_digits) : ""));
  }
  return texts;
}

std::string WithSign(const std::string& text) {
  return text.starts_with('-') ? text : "+" + text;
}

void AlignRight(std::vector<std::string>& texts, size_t width = 0) {
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
}

}  // namespace

std::string LoneElementText(ir::Literal value, DType dtype) {
  if (dtype == bool_) return value.bits != 0 ? "True" : "False";
  if (ir::IsSigned(dtype)) return absl::StrCat(value.as_int());
  if (ir::IsUnsigned(dtype)) return absl::StrCat(value.bits);
  const double real = value.as_double();
  if (!std::isfinite(real)) return NonFiniteText(real);
  const bool scientific = real != 0 && (std::abs(real) < kSmall ||
                                        std::abs(real) >= Large(dtype, 1e16));
  const auto [whole, fraction, exponent] = Shortest(real, dtype, scientific);
  if (!scientific) {
    return absl::StrCat(whole, ".", fraction.empty() ? "0" : fraction);
  }
  return absl::StrCat(whole, fraction.empty() ? "" : ".", fraction,
                      ExponentText(exponent, 2));
}

std::vector<std::string> AlignedElementTexts(
    absl::Span<const ir::Literal> values, DType dtype) {
  std::vector<std::string> texts;
  if (ir::IsFloat(dtype)) {
    texts = FloatTexts(values, dtype);
  } else {
    for (ir::Literal value : values) {
      texts.push_back(LoneElementText(value, dtype));
    }
  }
  AlignRight(texts, dtype == bool_ ? std::string_view("False").size() : 0);
  return texts;
}

std::string LoneComplexText(absl::Span<const ir::Literal> parts, DType dtype) {
  const auto text = [&](ir::Literal part) {
    return std::string(absl::StripSuffix(LoneElementText(part, dtype), ".0"));
  };
  if (parts[0].bits == 0) return text(parts[1]) + "j";
  return absl::StrCat("(", text(parts[0]), WithSign(text(parts[1])), "j)");
}

std::vector<std::string> AlignedComplexTexts(
    absl::Span<const ir::Literal> parts, DType dtype) {
  std::vector<ir::Literal> sides[2];
  for (size_t i = 0; i < parts.size(); ++i) sides[i % 2].push_back(parts[i]);
  std::vector<std::string> texts = AlignedElementTexts(sides[0], dtype);
  std::vector<std::string> imaginary = FloatTexts(sides[1], dtype);
  for (std::string& text : imaginary) {
    text = WithSign(text);
    text.insert(text.find_last_not_of(' ') + 1, "j");
  }
  AlignRight(imaginary);
  for (size_t i = 0; i < texts.size(); ++i) texts[i] += imaginary[i];
  return texts;
}

}  // namespace tarry::frontend

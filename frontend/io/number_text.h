// Elements as NumPy prints them with its default options.

#ifndef TARRY_FRONTEND_IO_NUMBER_TEXT_H_
#define TARRY_FRONTEND_IO_NUMBER_TEXT_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "ir/dtype.h"

namespace tarry::frontend {

// A value that stands alone: "3", "32.0", "1e-07", "True".
std::string LoneElementText(ir::Literal value, DType dtype);

// The elements of an array, in one format and of one width.
std::vector<std::string> AlignedElementTexts(
    absl::Span<const ir::Literal> values, DType dtype);

// The same for complex numbers. `parts` has each one's real part and then its
// imaginary part, and `dtype` is theirs.
std::string LoneComplexText(absl::Span<const ir::Literal> parts, DType dtype);
std::vector<std::string> AlignedComplexTexts(
    absl::Span<const ir::Literal> parts, DType dtype);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_NUMBER_TEXT_H_

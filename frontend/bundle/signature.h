#ifndef TARRY_FRONTEND_BUNDLE_SIGNATURE_H_
#define TARRY_FRONTEND_BUNDLE_SIGNATURE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"
#include "tarry/bundle.h"

namespace tarry::frontend::bundle {

// The parameters of an exported function. Each combination of the sizes of its
// variable axes is a variant, and they are numbered in row-major order.
class Signature {
 public:
  static constexpr int64_t kMostVariants = 1 << 20;

  // It keeps the axes that the parameters name. Throws for a mistake in either.
  Signature(std::vector<BundleParameter> parameters,
            const std::vector<VariableAxis>& axes);

  const std::vector<BundleParameter>& parameters() const { return parameters_; }
  const std::vector<VariableAxis>& axes() const { return axes_; }
  int64_t variants() const { return variants_; }

  // The dtype and shape of a parameter.
  ir::Operation TypeIn(int64_t variant, size_t parameter) const;
  // "batch = 3, length = 8".
  std::string SizesText(int64_t variant) const;

  // Throws, and names the argument, if they are outside the signature.
  int64_t VariantOf(std::string_view function,
                    absl::Span<const Array> arguments) const;

 private:
  struct Size {
    int64_t fixed = 0;
    std::optional<size_t> axis = {};
  };
  struct Type {
    DType dtype = f32;
    std::vector<Size> sizes = {};
  };

  Type Parse(const BundleParameter& parameter,
             const std::vector<VariableAxis>& axes);
  int64_t SizeIn(int64_t variant, size_t axis) const;

  std::vector<BundleParameter> parameters_;
  std::vector<VariableAxis> axes_;
  std::vector<Type> types_;
  int64_t variants_ = 1;
};

}  // namespace tarry::frontend::bundle

#endif  // TARRY_FRONTEND_BUNDLE_SIGNATURE_H_

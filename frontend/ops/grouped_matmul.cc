// grouped_matmul, declared in tarry/linalg.h.

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "tarry/elementwise.h"
#include "tarry/linalg.h"

namespace tarry {

Array grouped_matmul(const Array& x1, const Array& x2, const Array& ends) {
  using frontend::Cast;
  using frontend::Fail;
  using frontend::TypeText;
  constexpr std::string_view kOp = "grouped_matmul";
  const DType dtype = frontend::PromoteToFloat({x1, x2});
  if (ir::IsComplex(dtype))
    Fail<DTypeError>(kOp, "takes real numbers, but got ", name(dtype));
  if (x1.ndim() != 2 || x2.ndim() < 2 || x2.ndim() > 3 ||
      x1.shape(1) != x2.shape(-2) || ends.ndim() != 1 ||
      (x2.ndim() == 3 && x2.shape(0) != ends.size())) {
    Fail<ShapeError>(
        kOp, "takes [M, K], then [G, K, N] or [K, N], and G ends, but got ",
        TypeText(x1), ", ", TypeText(x2), " and ", TypeText(ends));
  }
  if (x1.shape(x2.ndim() == 3 ? 0 : 1) >= INT32_MAX)
    Fail<ShapeError>(kOp, "groups fewer than 2^31 - 1 positions, but got ",
                     TypeText(x1));
  ir::Shape shape = {x1.shape(0), x2.shape(-1)};
  if (x2.ndim() == 2) shape.insert(shape.begin(), ends.size());
  // An end that is out of range must stay so.
  const Array narrow =
      ends.dtype() == i32
          ? ends
          : Cast(clip(frontend::ToPositions(kOp, ends), -1, INT32_MAX), i32);
  return frontend::Make(
      kOp, {.op = ir::Op::kGroupedMatmul, .dtype = dtype, .shape = shape},
      {Cast(kOp, x1, dtype), Cast(kOp, x2, dtype), narrow});
}

}  // namespace tarry

#ifndef TARRY_FRONTEND_OPS_RANDOM_DRAW_H_
#define TARRY_FRONTEND_OPS_RANDOM_DRAW_H_

#include <initializer_list>
#include <string_view>

#include "frontend/ops/build.h"
#include "tarry/device.h"
#include "tarry/random.h"

namespace tarry::frontend {

// The random bits of one call: 128 for each element, whose row-major position
// is the low half of Philox's counter. The high half numbers further attempts.
// While it lives the math mode is the standard one, so that no mode changes a
// draw.
class Draw {
 public:
  // Checks the shape, and that the parameters fit it and share a device.
  Draw(std::string_view op, random::Key key, const Shape& shape,
       std::initializer_list<Operand> parameters = {});

  runtime::Device& device() const { return device_; }

  // The two halves, as u64.
  Array Low() const { return Half(ir::Op::kPhiloxLow, position_, first_); }
  Array High() const { return Half(ir::Op::kPhiloxHigh, position_, first_); }

  // A half for any positions and attempts, which broadcast together.
  Array Half(ir::Op half, const Array& position, const Array& attempt) const;
  const Array& position() const { return position_; }

  Array Parameter(const Operand& value, DType dtype) const {
    return ToArray(op_, value, dtype, device_);
  }

  // Throws unless a host number is from `least` to `most`.
  void CheckRange(std::string_view name, const Operand& value, double least,
                  double most) const;

 private:
  const Scope standard_{Math::standard};
  const std::string_view op_;
  runtime::Device& device_;
  Array key_;
  Array position_;
  Array first_;
};

// Evenly spaced values in [0, 1), as f32 or f64.
Array UnitInterval(const Array& bits, DType dtype);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_RANDOM_DRAW_H_

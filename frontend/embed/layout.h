// The caller's strided memory, as a view of a row-major array.

#ifndef TARRY_FRONTEND_EMBED_LAYOUT_H_
#define TARRY_FRONTEND_EMBED_LAYOUT_H_

#include <cstddef>
#include <string_view>

#include "ir/graph.h"
#include "tarry/embed.h"

namespace tarry::frontend {

struct Layout {
  enum Kind : uint8_t {
    kDense,        // The view shows each element of the base once.
    kGapped,       // It leaves some out.
    kOverlapping,  // It may show one twice.
  };

  Kind kind = kDense;
  // From the lowest address to the highest. It has one axis, unless it is
  // dense.
  const std::byte* base = nullptr;
  ir::Shape base_shape;
  ir::ViewMap view;
  bool row_major = false;  // Then the base has the buffer's shape.
};

// Throws if the buffer makes no sense, or is not on its device.
Layout LayoutOf(std::string_view op, const ConstBuffer& buffer);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_EMBED_LAYOUT_H_

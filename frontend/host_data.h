// Elements in host memory.

#ifndef TARRY_FRONTEND_HOST_DATA_H_
#define TARRY_FRONTEND_HOST_DATA_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "ir/dtype.h"

namespace tarry::frontend {

// Uninitialised memory. Throws OutOfMemoryError.
std::unique_ptr<char[]> AllocateHost(int64_t bytes);

// These convert as `astype` does. A Literal holds no complex number.
ir::Literal Convert(ir::Literal value, DType from, DType to);
void ConvertElements(const void* in, DType from, void* out, DType to,
                     int64_t count);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_HOST_DATA_H_

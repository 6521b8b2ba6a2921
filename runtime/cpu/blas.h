// Matrix products on OpenBLAS, which is loaded at first use.

#ifndef TARRY_RUNTIME_CPU_BLAS_H_
#define TARRY_RUNTIME_CPU_BLAS_H_

#include <memory>

#include "codegen/plan.h"
#include "runtime/backend.h"
#include "runtime/diagnostics.h"

namespace tarry::runtime::cpu {

const LibraryReport& BlasReport();

// Throws DeviceError if there is no OpenBLAS.
std::unique_ptr<const Product> PrepareBlasProduct(const codegen::Gemm& gemm);

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_CPU_BLAS_H_

#ifndef TARRY_RUNTIME_CPU_FFT_H_
#define TARRY_RUNTIME_CPU_FFT_H_

#include <memory>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/os/library_report.h"

namespace tarry::runtime::cpu {

LibraryReport FftReport();

// A kFourier by pocketfft, one axis at a time. Tarry's threads share out the
// lines.
std::unique_ptr<const Routine> PrepareFourier(const codegen::LibraryCall& call);

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_CPU_FFT_H_

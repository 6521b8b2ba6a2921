#include "frontend/host_data.h"

#include <new>

#include "absl/strings/str_cat.h"
#include "frontend/ops/promotion.h"
#include "tarry/error.h"

namespace tarry::frontend {
namespace {

void ConvertComplex(const char* in, DType from, char* out, DType to,
                    int64_t count) {
  CheckConversion("conversion", from, to);
  const DType source = RealType(from);
  const DType target = RealType(to);
  for (int64_t i = 0; i < count;
       ++i, in += itemsize(from), out += itemsize(to)) {
    const ir::Literal re =
        Convert(ir::Literal::Read(in, source), source, target);
    const ir::Literal im =
        source == from
            ? ir::Literal{}
            : Convert(ir::Literal::Read(in + itemsize(source), source), source,
                      target);
    if (to == bool_) {
      *out = static_cast<char>(re.bits | im.bits);
    } else {
      re.Write(out, target);
      im.Write(out + itemsize(target), target);
    }
  }
}

}  // namespace

std::unique_ptr<char[]> AllocateHost(int64_t bytes) {
  std::unique_ptr<char[]> memory(new (std::nothrow) char[bytes]);
  if (memory == nullptr) {
    throw OutOfMemoryError(
        absl::StrCat("cannot allocate ", bytes, " bytes of host memory"));
  }
  return memory;
}

ir::Literal Convert(ir::Literal value, DType from, DType to) {
  if (ir::IsFloat(from)) return ir::Literal::FromDouble(value.as_double(), to);
  if (from == u64 && ir::IsFloat(to)) {
    // Going through f64 would round an f32 twice.
    return ir::Literal::FromDouble(to == f32 ? static_cast<float>(value.bits)
                                             : static_cast<double>(value.bits),
                                   to);
  }
  return ir::Literal::FromInt(value.as_int(), to);
}

void ConvertElements(const void* in, DType from, void* out, DType to,
                     int64_t count) {
  if (ir::IsComplex(from) || ir::IsComplex(to)) {
    return ConvertComplex(static_cast<const char*>(in), from,
                          static_cast<char*>(out), to, count);
  }
  const char* source = static_cast<const char*>(in);
  char* target = static_cast<char*>(out);
  const int source_step = itemsize(from);
  const int target_step = itemsize(to);
  for (int64_t i = 0; i < count; ++i) {
    Convert(ir::Literal::Read(source + i * source_step, from), from, to)
        .Write(target + i * target_step, to);
  }
}

}  // namespace tarry::frontend

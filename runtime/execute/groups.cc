#include "runtime/execute/groups.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "ir/library.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/routines.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

using codegen::LibraryCall;
using codegen::StridedArray;

// A group's rows are rounded up to this, so that few sizes need preparing. The
// groups that follow write over the excess.
constexpr int64_t kRowsInTile = 128;

StridedArray Narrowed(StridedArray array, int axis, int64_t start,
                      int64_t length) {
  array.offset = start * array.strides[axis];
  array.shape[axis] = length;
  return array;
}

StridedArray MatrixOf(StridedArray stack, int64_t i) {
  stack.offset = i * stack.strides[0];
  stack.shape.erase(stack.shape.begin());
  stack.strides.erase(stack.strides.begin());
  return stack;
}

class GroupedRoutine final : public Routine {
 public:
  explicit GroupedRoutine(LibraryCall call) : call_(std::move(call)) {}

  bool recordable() const override { return false; }

  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void*) const override {
    if (stream.CaptureId() != 0) {
      throw DeviceError(
          "grouped_matmul: it waits for the ends of its groups, so a CUDA "
          "graph cannot capture it");
    }
    const StridedArray& a = call_.arrays[0];
    const StridedArray& b = call_.arrays[1];
    const StridedArray& c = call_.arrays[3];
    std::vector<int32_t> ends(call_.arrays[2].shape[0]);
    stream.CopyToHost(ends.data(), arrays[2], call_.arrays[2].bytes());
    const bool by_rows = ir::GroupingOf(call_.operation) == ir::Grouping::kRows;
    const int64_t size = a.shape[by_rows ? 0 : 1];
    ir::CheckGroupEnds(ends, size);
    void* const bases[] = {arrays[0], arrays[1], arrays[3]};
    const auto clear = [&](const StridedArray& part) {
      if (part.bytes() > 0)
        stream.Clear(AddressOf(part, arrays[3]), part.bytes());
    };
    int64_t start = 0;
    for (int64_t g = 0; g < std::ssize(ends); start = ends[g++]) {
      const int64_t length = ends[g] - start;
      if (length == 0) {
        if (!by_rows) clear(MatrixOf(c, g));
      } else if (by_rows) {
        const int64_t rows =
            stream.immediate()
                ? length
                : std::min(ir::RoundUp(length, kRowsInTile), size - start);
        Multiply({Narrowed(a, 0, start, rows), MatrixOf(b, g),
                  Narrowed(c, 0, start, rows)},
                 bases, stream);
      } else {
        Multiply({Narrowed(a, 1, start, length), Narrowed(b, 0, start, length),
                  MatrixOf(c, g)},
                 bases, stream);
      }
    }
    if (by_rows) clear(Narrowed(c, 0, start, size - start));
  }

 private:
  static void* AddressOf(const StridedArray& array, void* base) {
    return static_cast<std::byte*>(base) + array.offset * itemsize(array.dtype);
  }

  void Multiply(std::vector<StridedArray> matrices,
                absl::Span<void* const> bases, Stream& stream) const {
    void* addresses[3];
    int alignments[3];
    for (int i = 0; i < 3; ++i) {
      addresses[i] = AddressOf(matrices[i], bases[i]);
      alignments[i] =
          1 << std::countr_zero(std::bit_cast<uintptr_t>(addresses[i]) |
                                ir::kVectorBytes);
    }
    const ir::Operation product = {ir::Op::kMatmul, call_.operation.dtype,
                                   call_.operation.math, matrices[2].shape};
    const auto routine =
        RoutineFor({product, std::move(matrices)}, alignments, stream.device());
    const BufferRef workspace = stream.device().resources().memory.Allocate(
        routine->workspace_bytes(), stream);
    routine->Run(stream, addresses, 1, workspace->data());
  }

  const LibraryCall call_;
};

}  // namespace

std::shared_ptr<const Routine> PrepareGroups(const LibraryCall& call,
                                             Device& device) {
  device.backend().LoadLibraryFor(ir::Op::kMatmul);
  return std::make_shared<GroupedRoutine>(call);
}

}  // namespace tarry::runtime

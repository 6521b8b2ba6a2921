#include "codegen/sort/sort.h"

#include <utility>

#include "codegen/sort/cpu.h"
#include "codegen/sort/cuda.h"
#include "codegen/sort/job.h"

namespace tarry::codegen {
namespace {

Argument AddressOf(std::optional<BufferId> buffer) {
  return buffer ? Argument{Argument::kBuffer, *buffer} : sort::kAbsent;
}

void SortRows(sort::Job& job) {
  if (job.target.kind == Target::kCuda) {
    sort::SortOnCuda(job);
  } else {
    sort::SortOnCpu(job);
  }
}

// Two transposes at the memory's full rate cost less than any strided sort.
void SortColumns(const SortSpec& spec, sort::Job& job) {
  const int item_bytes = itemsize(spec.dtype);
  job.operand = job.Scratch(job.bytes());
  job.values = job.Scratch(spec.values ? job.bytes() : 0);
  job.positions = job.Scratch(spec.positions ? 8 * job.size() : 0);
  job.Transpose(item_bytes, spec.outer, spec.length, spec.inner,
                AddressOf(spec.operand.buffer), spec.operand.alignment,
                job.operand);
  SortRows(job);
  if (spec.values) {
    job.Transpose(item_bytes, spec.outer, spec.inner, spec.length, job.values,
                  ir::kVectorBytes, AddressOf(spec.values));
  }
  if (spec.positions) {
    job.Transpose(itemsize(i64), spec.outer, spec.inner, spec.length,
                  job.positions, ir::kVectorBytes, AddressOf(spec.positions));
  }
}

}  // namespace

Emitted EmitSort(const SortSpec& spec, const Target& target) {
  sort::Job job = {.target = target,
                   .dtype = spec.dtype,
                   .segments = spec.outer * spec.inner,
                   .length = spec.length,
                   .descending = spec.descending,
                   .operand = AddressOf(spec.operand.buffer),
                   .values = AddressOf(spec.values),
                   .positions = AddressOf(spec.positions)};
  if (spec.inner > 1 && spec.length > 1) {
    SortColumns(spec, job);
  } else {
    SortRows(job);
  }
  return std::move(job.emitted);
}

}  // namespace tarry::codegen

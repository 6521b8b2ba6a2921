// Facts about the machine that this process runs on.

#ifndef TARRY_RUNTIME_OS_HOST_H_
#define TARRY_RUNTIME_OS_HOST_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tarry::runtime::cpu {

// Those that the affinity mask and the control group's quota allow.
int UsableProcessors();

// TARRY_THREADS, else the usable processors.
int ThreadCount();

// The physical memory, or the control group's limit if that is less.
int64_t MemoryBytes();

std::string ProcessorName();

// The model and instruction sets: what code built for this processor needs.
std::string ProcessorFeatures();

// The levels of this kind of processor that code can be compiled for, from the
// oldest, and whether this one has each.
struct InstructionSet {
  std::string_view name;
  bool present;
};
std::vector<InstructionSet> InstructionSets();

// False for an address that a read would fault on, such as one in a GPU's
// memory.
bool IsReadable(const void* address);

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_OS_HOST_H_

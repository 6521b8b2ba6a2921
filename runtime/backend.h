// What a kind of device provides. Together with Stream, it is all that differs
// between runtime/cpu/ and runtime/cuda/.

#ifndef TARRY_RUNTIME_BACKEND_H_
#define TARRY_RUNTIME_BACKEND_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "codegen/plan.h"

namespace tarry::runtime {

class Device;
class Stream;

// Loaded machine code. Each back end launches only its own kind.
class Kernel {
 public:
  virtual ~Kernel() = default;
};

// A library's matrix product, with every choice made.
class Product {
 public:
  virtual ~Product() = default;

  virtual int64_t workspace_bytes() const { return 0; }

  // The pointers are those of each operand's first element.
  virtual void Run(Stream& stream, const void* a, const void* b, void* c,
                   void* workspace) const = 0;
};

// Powers of two that divide the pointers given to Product::Run.
struct ProductAlignment {
  int a = 1;
  int b = 1;
  int c = 1;
};

// Threads may call any method at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::unique_ptr<Stream> CreateStream(Device& device) = 0;

  virtual int64_t memory_bytes() const = 0;
  // Aligned to codegen::kBufferAlignment. Null if there is no room.
  virtual void* Allocate(int64_t bytes) = 0;
  // Of memory that no queued work uses.
  virtual void Free(void* memory, int64_t bytes) noexcept = 0;
  // Memory that kernels and the host reach at one address. Never freed.
  virtual void* AllocateShared(int64_t bytes) = 0;

  // Whether the reference evaluator runs graphs, in place of kernels.
  virtual bool interprets() const { return false; }
  // Everything besides a source's text that its machine code depends on.
  virtual std::string CompilerIdentity() = 0;
  virtual std::string Compile(const codegen::Source& source) = 0;
  virtual std::shared_ptr<const Kernel> Load(const std::string& name,
                                             std::string_view code) = 0;

  // Throws DeviceError if the library for products is missing.
  virtual void LoadProductLibrary() = 0;
  virtual std::unique_ptr<const Product> PrepareProduct(
      const codegen::Gemm& gemm, ProductAlignment alignment) = 0;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_BACKEND_H_

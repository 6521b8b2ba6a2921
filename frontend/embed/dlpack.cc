#include <dlpack/dlpack.h>

#include <memory>
#include <string>

#include "frontend/embed/lending.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "runtime/device/memory.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/foreign.h"
#include "tarry/embed.h"

namespace tarry {
namespace frontend {
namespace {

constexpr std::string_view kFrom = "from_dlpack";

DLDataType Describe(DType dtype) {
  const DLDataTypeCode code = dtype == bool_          ? kDLBool
                              : dtype == bf16         ? kDLBfloat
                              : dtype == e4m3         ? kDLFloat8_e4m3fn
                              : dtype == e5m2         ? kDLFloat8_e5m2
                              : ir::IsComplex(dtype)  ? kDLComplex
                              : ir::IsFloat(dtype)    ? kDLFloat
                              : ir::IsUnsigned(dtype) ? kDLUInt
                                                      : kDLInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * itemsize(dtype)),
          1};
}

DType FindDType(DLDataType type) {
  for (const ir::DTypeInfo& info : ir::kDTypes) {
    const DLDataType known = Describe(info.dtype);
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
      return info.dtype;
    }
  }
  Fail<DTypeError>(kFrom, "Tarry has no dtype for DLPack's type code ",
                   int{type.code}, " with ", int{type.bits}, " bits and ",
                   type.lanes, " lanes");
}

DLDevice Describe(Device device) {
  constexpr std::string_view kPrefix = "cuda:";
  const std::string& name = device.name();
  return name.starts_with(kPrefix)
             ? DLDevice{kDLCUDA, std::stoi(name.substr(kPrefix.size()))}
             : DLDevice{kDLCPU, 0};
}

Device FindDevice(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
      return "cpu";
    case kDLCUDA:
    case kDLCUDAManaged:
      return absl::StrCat("cuda:", device.device_id);
    default:
      Fail<DeviceError>(kFrom, "the memory is on DLPack's device type ",
                        static_cast<int>(device.device_type),
                        ", which is neither the CPU nor CUDA");
  }
}

class Exported {
 public:
  template <typename... Consumer>
  explicit Exported(const Array& x, Consumer... consumer)
      : loan_(NodeOf(x), consumer...),
        shape_(CopyShape(ShapeOf(x))),
        strides_(ir::RowMajorStrides(shape_)) {
    tensor_ = {.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
               .manager_ctx = this,
               .deleter =
                   [](DLManagedTensorVersioned* self) {
                     delete static_cast<Exported*>(self->manager_ctx);
                   },

               .dl_tensor = {.data = x.size() == 0 ? nullptr : loan_.data(),
                             .device = Describe(x.device()),
                             .ndim = x.ndim(),
                             .dtype = Describe(x.dtype()),
                             .shape = shape_.data(),
                             .strides = strides_.data()}};
  }

  const runtime::IndexChecks& checks() const { return loan_.checks(); }
  DLManagedTensorVersioned* tensor() { return &tensor_; }

 private:
  runtime::Loan loan_;
  ir::Shape shape_;
  ir::Shape strides_;
  DLManagedTensorVersioned tensor_ = {};
};

Array Borrow(DLManagedTensorVersioned* tensor,
             std::shared_ptr<const bool> taken) {
  if (tensor == nullptr) Fail<ValueError>(kFrom, "the tensor is null");
  if (tensor->version.major != DLPACK_MAJOR_VERSION) {
    Fail<ValueError>(kFrom, "the tensor is of DLPack ", tensor->version.major,
                     ", but Tarry reads version ", DLPACK_MAJOR_VERSION);
  }
  const DLTensor& view = tensor->dl_tensor;
  if (view.ndim < 0 || view.ndim > ir::kMaxRank) {
    Fail<ShapeError>(kFrom, "an array has 0 to ", ir::kMaxRank, " axes, not ",
                     view.ndim);
  }
  if (view.ndim > 0 && view.shape == nullptr)
    Fail<ValueError>(kFrom, "the shape is null");
  const auto list = [&](const int64_t* values) {
    return values == nullptr
               ? Shape()
               : Shape(std::vector<int64_t>(values, values + view.ndim));
  };
  const auto* data = static_cast<const std::byte*>(view.data);
  return borrow(
      {data == nullptr ? nullptr : data + view.byte_offset, list(view.shape),
       FindDType(view.dtype), FindDevice(view.device), list(view.strides)},
      [tensor, taken = std::move(taken)] {
        if (*taken && tensor->deleter != nullptr) tensor->deleter(tensor);
      });
}

template <typename... Consumer>
DLManagedTensorVersioned* Export(const Array& x, uint64_t flags,
                                 Consumer... consumer) {
  auto exported = std::make_unique<Exported>(x, consumer...);
  runtime::ThrowIfRaised(exported->checks());
  exported->tensor()->flags = flags;
  return exported.release()->tensor();
}

void* Canonical(void* stream) {
  return stream == reinterpret_cast<void*>(1) ? nullptr
                                              : stream;  // CU_STREAM_LEGACY
}

Array Copied(const Array& x) {
  CheckNotRecorded("to_dlpack", x);
  return Wrap(runtime::StoreCopy(NodeOf(x)));
}

}  // namespace

const Array& PrepareToLend(Array& x) {
  CheckNotRecorded("lend_dlpack", x);
  runtime::Node& node = NodeOf(x);
  runtime::Evaluate({&node});
  if (node.buffer().shared()) return x;
  if (node.references() > 1 || !node.buffer().has_one_holder()) x = Copied(x);
  // From here on it changes with its memory, so nothing can build it again.
  NodeOf(x).set_note(nullptr);
  NodeOf(x).buffer().set_lent();
  return x;
}

}  // namespace frontend

DLManagedTensorVersioned* to_dlpack(const Array& x) {
  return frontend::Export(frontend::Copied(x), DLPACK_FLAG_BITMASK_IS_COPIED);
}

DLManagedTensorVersioned* to_dlpack(const Array& x, void* consumer_stream) {
  return frontend::Export(frontend::Copied(x), DLPACK_FLAG_BITMASK_IS_COPIED,
                          frontend::Canonical(consumer_stream));
}

DLManagedTensorVersioned* lend_dlpack(Array& x) {
  return frontend::Export(frontend::PrepareToLend(x),
                          DLPACK_FLAG_BITMASK_READ_ONLY);
}

DLManagedTensorVersioned* lend_dlpack(Array& x, void* consumer_stream) {
  return frontend::Export(frontend::PrepareToLend(x),
                          DLPACK_FLAG_BITMASK_READ_ONLY,
                          frontend::Canonical(consumer_stream));
}

Array from_dlpack(DLManagedTensorVersioned* tensor) {
  // The tensor stays the caller's if the copy fails.
  const auto taken = std::make_shared<bool>(false);
  Array shared = frontend::Borrow(tensor, taken);
  const bool is_copy = (tensor->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0;
  Array x = is_copy ? std::move(shared) : frontend::CopyNow(shared);
  *taken = true;
  return x;
}

Array borrow_dlpack(DLManagedTensorVersioned* tensor) {
  return frontend::Borrow(tensor, std::make_shared<bool>(true));
}

}  // namespace tarry

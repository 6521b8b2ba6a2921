#include <dlpack/dlpack.h>

#include <memory>
#include <string>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "runtime/foreign.h"
#include "tarry/embed.h"

namespace tarry {
namespace frontend {
namespace {

constexpr std::string_view kFrom = "from_dlpack";

DLDataType Describe(DType dtype) {
  const DLDataTypeCode code = dtype == bool_         ? kDLBool
                              : dtype == bf16        ? kDLBfloat
                              : ir::IsComplex(dtype) ? kDLComplex
                              : ir::IsFloat(dtype)   ? kDLFloat
                              : dtype >= u8          ? kDLUInt
                                                     : kDLInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * itemsize(dtype)),
          1};
}

DType FindDType(DLDataType type) {
  for (int i = 0; i <= static_cast<int>(c128); ++i) {
    const DLDataType known = Describe(static_cast<DType>(i));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
      return static_cast<DType>(i);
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
               .flags = DLPACK_FLAG_BITMASK_READ_ONLY,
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

DLManagedTensorVersioned* Checked(std::unique_ptr<Exported> exported) {
  runtime::ThrowIfRaised(exported->checks());
  return exported.release()->tensor();
}

}  // namespace
}  // namespace frontend

DLManagedTensorVersioned* to_dlpack(const Array& x) {
  return frontend::Checked(std::make_unique<frontend::Exported>(x));
}

DLManagedTensorVersioned* to_dlpack(const Array& x, void* consumer_stream) {
  if (consumer_stream == reinterpret_cast<void*>(1))
    consumer_stream = nullptr;  // CU_STREAM_LEGACY
  return frontend::Checked(
      std::make_unique<frontend::Exported>(x, consumer_stream));
}

Array from_dlpack(DLManagedTensorVersioned* tensor) {
  using frontend::Fail;
  using frontend::kFrom;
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
  return borrow({data == nullptr ? nullptr : data + view.byte_offset,
                 list(view.shape), frontend::FindDType(view.dtype),
                 frontend::FindDevice(view.device), list(view.strides)},
                [tensor] {
                  if (tensor->deleter != nullptr) tensor->deleter(tensor);
                });
}

}  // namespace tarry

#include "tarry/embed.h"

#include <functional>
#include <utility>
#include <vector>

#include "frontend/c/boundary.h"
#include "tarry/dist.h"

struct tarry_event {
  tarry::Event event;
};

namespace {

namespace frontend = tarry::frontend;
using frontend::Expect;
using frontend::NotNull;
using tarry::Array;

tarry::Device DeviceNamed(const char* name) {
  return name == nullptr ? tarry::default_device() : tarry::Device(name);
}

tarry::Buffer ToBuffer(const tarry_buffer& buffer) {
  return {buffer.data, frontend::ToShape(buffer.shape, buffer.ndim),
          frontend::ToDType(buffer.dtype), DeviceNamed(buffer.device),
          frontend::ToShape(buffer.strides,
                            buffer.strides == nullptr ? 0 : buffer.ndim)};
}

}  // namespace

tarry_status tarry_borrow(const tarry_buffer* buffer, void (*release)(void*),
                          void* context, tarry_value** array) {
  return frontend::Give(__func__, array, [&] {
    std::function<void()> bound;
    if (release != nullptr) bound = [release, context] { release(context); };
    return tarry::borrow(ToBuffer(*NotNull(buffer, "the buffer")),
                         std::move(bound));
  });
}

tarry_status tarry_eval_into(const tarry_value* const* arrays,
                             const tarry_buffer* buffers, size_t count,
                             tarry_event** done) {
  return frontend::Guard(__func__, [&] {
    if (done != nullptr) *done = nullptr;
    std::vector<Array> values;
    std::vector<tarry::Buffer> out;
    for (size_t i = 0; i < count; ++i) {
      values.push_back(
          Expect<Array>(NotNull(arrays, "the list")[i], "an array"));
      out.push_back(ToBuffer(NotNull(buffers, "the list of buffers")[i]));
    }
    tarry::Event event = tarry::eval_into(values, out);
    if (done != nullptr) *done = new tarry_event{std::move(event)};
  });
}

tarry_status tarry_event_synchronize(const tarry_event* event) {
  return frontend::Guard(
      __func__, [&] { NotNull(event, "the event")->event.synchronize(); });
}

void tarry_event_release(tarry_event* event) { delete event; }

tarry_status tarry_from_dlpack(DLManagedTensorVersioned* tensor,
                               tarry_value** array) {
  return frontend::Give(__func__, array,
                        [&] { return tarry::from_dlpack(tensor); });
}

tarry_status tarry_borrow_dlpack(DLManagedTensorVersioned* tensor,
                                 tarry_value** array) {
  return frontend::Give(__func__, array,
                        [&] { return tarry::borrow_dlpack(tensor); });
}

tarry_status tarry_lend_dlpack(tarry_value* array,
                               DLManagedTensorVersioned** tensor) {
  return frontend::Guard(__func__, [&] {
    *NotNull(tensor, "the place for the tensor") = nullptr;
    *tensor = tarry::lend_dlpack(
        const_cast<Array&>(Expect<Array>(array, "an array")));
  });
}

tarry_status tarry_to_dlpack(const tarry_value* array,
                             DLManagedTensorVersioned** tensor) {
  return frontend::Guard(__func__, [&] {
    *NotNull(tensor, "the place for the tensor") = nullptr;
    *tensor = tarry::to_dlpack(Expect<Array>(array, "an array"));
  });
}

tarry_status tarry_borrow_mpi(uintptr_t communicator, const char* device,
                              int64_t* group) {
  return frontend::Guard(__func__, [&] {
    int64_t& number = *NotNull(group, "the place for the group");
    number = tarry::dist::Group::borrow_mpi(communicator, DeviceNamed(device))
                 .number();
  });
}

tarry_status tarry_borrow_nccl(void* communicator, const char* device,
                               int64_t* group) {
  return frontend::Guard(__func__, [&] {
    int64_t& number = *NotNull(group, "the place for the group");
    number = tarry::dist::Group::borrow_nccl(communicator, DeviceNamed(device))
                 .number();
  });
}

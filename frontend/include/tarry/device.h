// Devices, streams, and the scope that selects them.

#ifndef TARRY_DEVICE_H_
#define TARRY_DEVICE_H_

#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tarry/export.h"
#include "tarry/math_mode.h"

namespace tarry {
namespace runtime {
class Device;
class Stream;
}  // namespace runtime
namespace detail {
struct Access;
}  // namespace detail

// Where an array lives and its work runs.
class TARRY_API Device {
 public:
  // "cpu", "cuda" or "cuda:N". Throws DeviceError, with the cause, for another
  // name or a device that is not usable.
  Device(std::string_view name);
  Device(const std::string& name) : Device(std::string_view(name)) {}
  Device(const char* name) : Device(std::string_view(name ? name : "")) {}

  // "cpu" or "cuda:N".
  const std::string& name() const;
  // The model and size of the hardware.
  const std::string& description() const;
  // Waits for all the work queued on the device.
  void synchronize() const;

  friend bool operator==(Device a, Device b) { return a.device_ == b.device_; }
  friend bool operator!=(Device a, Device b) { return a.device_ != b.device_; }

 private:
  friend struct detail::Access;
  explicit Device(runtime::Device& device) : device_(&device) {}

  runtime::Device* device_;
};

TARRY_API std::ostream& operator<<(std::ostream& out, Device device);

// Where this thread creates arrays: the innermost Scope's device, else the one
// that TARRY_DEVICE names, else cuda:0 if it is usable, else the CPU.
TARRY_API Device default_device();

// The CPU, then each usable GPU.
TARRY_API std::vector<Device> devices();

// A queue of work on a device. Copies name the same queue. Tarry orders the
// uses of an array across streams.
class TARRY_API Stream {
 public:
  // Creates a queue.
  explicit Stream(Device device = default_device());

  Device device() const;
  // Waits for the work queued so far.
  void synchronize() const;

 private:
  friend class Scope;

  std::shared_ptr<runtime::Stream> stream_;
};

// Sets this thread's device, stream or math mode until it is destroyed:
// `Scope scope{"cpu", Math::fast};`. A stream also selects its device. Scopes
// nest, and a later setting wins over an earlier one.
class TARRY_API Scope {
 public:
  template <typename First, typename... Rest>
  [[nodiscard]] explicit Scope(const First& first, const Rest&... rest)
      : Scope() {
    set(first);
    (set(rest), ...);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  struct State;

  Scope();
  void set(Device device);
  void set(const Stream& stream);
  void set(Math math);

  std::unique_ptr<State> state_;
};

// The math mode that this thread gives to new operations.
TARRY_API Math math_mode();

}  // namespace tarry

#endif  // TARRY_DEVICE_H_

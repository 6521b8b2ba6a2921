// Giving up the GIL for Tarry's work, and taking it back.

#ifndef TARRY_FRONTEND_PYTHON_GIL_H_
#define TARRY_FRONTEND_PYTHON_GIL_H_

#include <cxxabi.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "frontend/python/bindings.h"

namespace tarry::python {

// For whatever takes the GIL or runs Python code. While Python exits, it ends a
// daemon thread that wants the GIL by unwinding it, which would abort the
// process at the first C++ destructor. The thread sleeps instead.
template <typename Work>
auto InPython(Work&& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    InPython([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class GilHeld {
 public:
  GilHeld() = default;
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = InPython(PyGILState_Ensure);
};

// Even building a node may compile or wait, so all of Tarry's work goes through
// this. Another thread may rebind an array meanwhile: `work` must use copies.
template <typename Work>
auto WithoutGil(Work&& work) {
  const GilReleased released;
  return work();
}

using ReleasesGil = nb::call_guard<GilReleased>;

// For a value that holds Python objects, and that Tarry may drop on any thread.
template <typename T>
std::shared_ptr<T> ShareWithTarry(T value) {
  return {new T(std::move(value)), [](T* held) {
            if (!nb::is_alive()) return;
            const GilHeld gil;
            delete held;
          }};
}

}  // namespace tarry::python

#endif  // TARRY_FRONTEND_PYTHON_GIL_H_

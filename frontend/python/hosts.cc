// What a back end for another framework needs: a traced function that reads and
// writes that framework's memory. It is private, and trusts its addresses.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frontend/access.h"
#include "frontend/explain.h"
#include "frontend/nn/attention_nodes.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "frontend/python/gil.h"
#include "frontend/python/values.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/executable.h"
#include "runtime/lazy/foreign.h"
#include "runtime/lazy/trace.h"
#include "tarry/elementwise.h"
#include "tarry/error.h"

namespace tarry::python {
namespace {

using frontend::NodeOf;
using frontend::ShapeOf;
using frontend::Wrap;
using Sizes = std::vector<int64_t>;

constexpr std::string_view kOp = "torch.compile";

std::vector<runtime::Node*> NodesOf(const std::vector<Array>& arrays) {
  std::vector<runtime::Node*> nodes;
  nodes.reserve(arrays.size());
  for (const Array& x : arrays) nodes.push_back(&NodeOf(x));
  return nodes;
}

std::vector<void*> Addresses(const nb::list& list, const nb::object& address_of,
                             const std::vector<Array>& arrays) {
  if (list.size() != arrays.size()) {
    throw InternalError("the addresses do not match the traced function");
  }
  std::vector<void*> addresses;
  addresses.reserve(arrays.size());
  for (const nb::handle item : list) {
    void* const address = PyLong_AsVoidPtr(address_of(item).ptr());
    if (address == nullptr && PyErr_Occurred()) throw nb::python_error();
    if (address == nullptr && arrays[addresses.size()].size() > 0) {
      frontend::Fail<ValueError>(kOp, "a tensor has no memory");
    }
    addresses.push_back(address);
  }
  return addresses;
}

// Index errors of runs that may not be over. As with a GPU's other faults, a
// later call reports them, so that none has to wait.
class LateErrors {
 public:
  // Throws if any run so far is seen to have failed.
  void Add(const runtime::IndexChecks& checks) {
    if (checks == nullptr) return;
    const std::lock_guard lock(mutex_);
    runtime::IndexChecksBuilder builder;
    builder.Add(pending_);
    builder.Add(checks);
    pending_ = std::move(builder).Build();
    if (pending_ == nullptr) return;
    uint32_t raised = 0;
    for (const auto& flag : *pending_)
      raised |= std::atomic_ref(*flag->word).load(std::memory_order_relaxed);
    if (raised == 0) return;
    pending_ = nullptr;
    runtime::ThrowFault(raised,
                        "in this call of the compiled function or, on a GPU, "
                        "in an earlier one");
  }

 private:
  std::mutex mutex_;
  runtime::IndexChecks pending_;
};

// The framework's functions: one that makes a result from its layout, one that
// gives a tensor's address, and on a GPU two that take and free raw memory.
struct Hooks {
  nb::object make;
  nb::object address;
  nb::object take;
  nb::object give;
};

// Serves one run, which gives up the GIL.
class PythonHost final : public runtime::Host {
 public:
  PythonHost(const Hooks& hooks, const nb::list& layouts, nb::list& inputs,
             runtime::Stream& stream)
      : hooks_(hooks),
        layouts_(layouts),
        inputs_(inputs),
        stream_(stream),
        results_(layouts.size()),
        places_(layouts.size()) {}

  void* PlaceOf(size_t output) override {
    if (places_[output] != nullptr) return places_[output];
    return places_[output] = WithGil([&] {
             results_[output] = hooks_.make(*layouts_[output]);
             return PyLong_AsVoidPtr(hooks_.address(results_[output]).ptr());
           });
  }

  // PyTorch keeps no freed memory on the CPU, so there each use would fault.
  void* Allocate(int64_t bytes) override {
    runtime::BufferRef own;
    if (stream_.immediate())
      own = stream_.device().resources().memory.Allocate(bytes, stream_);
    void* const memory = own.get() != nullptr ? own->data() : WithGil([&] {
      return PyLong_AsVoidPtr(
          hooks_
              .take(bytes, reinterpret_cast<uintptr_t>(stream_.native_handle()))
              .ptr());
    });
    taken_[memory] = std::move(own);
    return memory;
  }

  void Free(void* memory) override {
    taken_.erase(memory);
    if (!stream_.immediate())
      WithGil([&] { hooks_.give(reinterpret_cast<uintptr_t>(memory)); });
  }

  void Release(size_t input) override {
    WithGil([&] { inputs_[input] = nb::none(); });
  }

  void FreeAll() {
    while (!taken_.empty()) Free(taken_.begin()->first);
  }

  nb::list results() const {
    nb::list list;
    for (const nb::object& result : results_)
      list.append(result ? result : nb::none());
    return list;
  }

 private:
  template <typename Work>
  static std::invoke_result_t<Work> WithGil(Work work) {
    const GilHeld gil;
    return InPython(work);
  }

  const Hooks& hooks_;
  const nb::list& layouts_;
  nb::list& inputs_;
  runtime::Stream& stream_;
  std::vector<nb::object> results_;
  std::vector<void*> places_;
  absl::flat_hash_map<void*, runtime::BufferRef> taken_;
};

class HostFunction {
 public:
  // No result is empty. `replaced` is as for runtime::Trace.
  HostFunction(std::vector<Array> parameters, std::vector<Array> variables,
               const std::vector<Array>& results, std::vector<int32_t> replaced)
      : trace_(NodesOf(parameters), NodesOf(variables), NodesOf(results),
               std::move(replaced)),
        parameters_(std::move(parameters)),
        variables_(std::move(variables)) {}

  // Gives the results, with None for those that replace an input. It may drop
  // an input from the list once the last step that reads it is queued.
  nb::list Run(nb::list inputs, const nb::list& numbers,
               const nb::list& layouts, const nb::tuple& functions,
               const Stream* stream) {
    const Hooks hooks = {functions[0], functions[1], functions[2],
                         functions[3]};
    const std::vector<void*> addresses =
        Addresses(inputs, hooks.address, parameters_);
    std::vector<ir::Literal> literals;
    literals.reserve(variables_.size());
    for (const Array& variable : variables_) {
      const std::optional<Scalar> number = NumberIn(numbers[literals.size()]);
      if (!number) frontend::Fail<DTypeError>(kOp, "expected a number");
      literals.push_back(frontend::ToLiteral(kOp, *number, variable.dtype()));
    }
    std::optional<Scope> scope;
    if (stream != nullptr) scope.emplace(*stream);
    PythonHost host(hooks, layouts, inputs,
                    runtime::CurrentStream(trace_.device()));
    try {
      WithoutGil([&] { Launch(host, addresses, literals); });
    } catch (const std::exception&) {
      host.FreeAll();
      throw;
    }
    host.FreeAll();
    return host.results();
  }

  std::string Explain(const std::string& target) const {
    ir::Graph graph = trace_.GraphFor({});
    for (ir::InputInfo& input : graph.inputs)
      input.donatable = input.successor >= 0;
    return frontend::Explained(graph, trace_.device(), {.target = target});
  }

 private:
  void Launch(runtime::Host& host, const std::vector<void*>& addresses,
              const std::vector<ir::Literal>& literals) {
    std::vector<runtime::NodeRef> nodes;
    std::vector<runtime::Trace::Argument> arguments;
    nodes.reserve(addresses.size());
    arguments.reserve(addresses.size());
    for (const Array& x : parameters_) {
      nodes.push_back(runtime::MakeForeign(addresses[nodes.size()], x.dtype(),
                                           ShapeOf(x), frontend::DeviceOf(x),
                                           nullptr));
      arguments.push_back({nodes.back().get()});
    }
    errors_.Add(trace_.RunFor(host, arguments, literals));
  }

  const runtime::Trace trace_;
  const std::vector<Array> parameters_;
  const std::vector<Array> variables_;
  LateErrors errors_;
};

// With the operands of ir/attention.h, and then for a gradient its three more.
std::vector<Array> Attention(std::vector<Array> operands, double scale,
                             bool causal, int64_t window, double dropout,
                             bool has_bias, bool own_draws) {
  const ir::Attention call = {.scale = scale,
                              .causal = causal,
                              .window = window,
                              .dropout = dropout,
                              .has_bias = has_bias,
                              .own_draws = own_draws};
  if (std::ssize(operands) == call.output())
    return frontend::Attend(call, operands);
  const std::vector<Array> more(operands.begin() + call.output(),
                                operands.end());
  operands.resize(call.output());
  return frontend::AttentionGradient(call, std::move(operands), more,
                                     more.back());
}

Array Placeholder(DType dtype, const Sizes& shape) {
  frontend::CheckShape(kOp, shape);
  return Wrap(
      runtime::MakePlaceholder(dtype, shape, frontend::CurrentDevice()));
}

Array Variable(DType dtype) {
  return Wrap(runtime::MakeVariable(dtype, frontend::CurrentDevice()));
}

// A view of a vector, from its first element.
Array Strided(const Array& x, const Sizes& shape, const Sizes& strides) {
  ir::ViewMap map = {.starts = {0}};
  for (const int64_t stride : strides) map.axes.push_back({0, stride});
  return frontend::View(kOp, x, shape, map);
}

// As random::bits, for a u64 key that is data. So it changes even between the
// launches of a captured graph. Each `draw` is independent of the others.
Array RandomBits(const Array& key, int64_t draw, const Sizes& shape) {
  runtime::Device& device = frontend::DeviceOf(key);
  return frontend::Elementwise(
      kOp, ir::Op::kPhiloxLow, u64,
      {key, astype(frontend::Iota(shape, device), u64), draw});
}

}  // namespace

void BindHosts(nb::module_& module) {
  using Arrays = std::vector<Array>;
  nb::class_<HostFunction>(module, "HostFunction")
      .def(nb::init<Arrays, Arrays, const Arrays&, std::vector<int32_t>>(),
           ReleasesGil())
      .def("run", &HostFunction::Run, nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("explain", &HostFunction::Explain, ReleasesGil());
  module.def("attention", Attention, ReleasesGil());
  module.def("placeholder", Placeholder);
  module.def("variable", Variable);
  module.def("strided", Strided, ReleasesGil());
  module.def("random_bits", RandomBits, ReleasesGil());
}

}  // namespace tarry::python

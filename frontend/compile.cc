#include "tarry/compile.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

#include "frontend/access.h"
#include "frontend/grad/record.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/random_key.h"
#include "runtime/fork.h"
#include "runtime/trace.h"

namespace tarry::detail {
namespace {

using frontend::NodeOf;
using frontend::Wrap;
using Function = std::function<CompiledLeaves(CompiledLeaves)>;

// Each keeps its constants alive. Past this, the least recently used goes.
constexpr size_t kMostTraces = 64;

struct Traced {
  std::string signature;
  frontend::KeyTrace keys;
  std::optional<runtime::Trace> trace;  // Nothing if no array is returned.
  std::vector<random::Key> result_keys;
  std::shared_ptr<const void> nest;
};

// Held for a few comparisons. One serves all, since none is ever destroyed.
runtime::ForkSafeMutex& TracesMutex() {
  static auto* const mutex = new runtime::ForkSafeMutex;
  return *mutex;
}

runtime::Device& DeviceOf(const CompiledCall& call) {
  return call.arrays.empty() ? frontend::CurrentDevice()
                             : frontend::DeviceOf(*call.arrays[0]);
}

Array Weak(runtime::NodeRef node) {
  runtime::SetWeak(*node);
  return Wrap(std::move(node));
}

ir::Literal LiteralOf(Scalar number) {
  return frontend::ToLiteral("compile", number, number.held_as());
}

// Inside another transform, that one needs to see the function's operations.
bool MustInline() {
  return frontend::KeyTrace::IsActive() || frontend::IsRecording() ||
         runtime::KeepPendingScope::IsActive();
}

CompiledLeaves Inline(const CompiledCall& call, const Function& function) {
  CompiledLeaves given = {.keys = call.keys};
  for (const Array* x : call.arrays) given.arrays.push_back(*x);
  for (const Scalar number : call.numbers) {
    given.numbers.push_back(Weak(runtime::MakeScalar(
        LiteralOf(number), number.held_as(), DeviceOf(call))));
  }
  return function(std::move(given));
}

void CompleteSignature(CompiledCall& call) {
  for (const Array* x : call.arrays) {
    const runtime::Node& node = NodeOf(*x);
    const ir::ShapeSpan shape = runtime::ShapeOf(node);
    call.add_bytes(&runtime::DeviceOf(node));
    call.signature += static_cast<char>(runtime::DTypeOf(node));
    call.signature += static_cast<char>(shape.size());
    for (const int64_t size : shape) call.add_bytes(size);
  }
  for (const Scalar number : call.numbers) call.add_bytes(number.held_as());
  call.add_bytes(&frontend::CurrentDevice());
  call.add_bytes(math_mode());
}

std::vector<runtime::Node*> NodesOf(const std::vector<Array>& arrays) {
  std::vector<runtime::Node*> nodes;
  nodes.reserve(arrays.size());
  for (const Array& x : arrays) nodes.push_back(&NodeOf(x));
  return nodes;
}

std::shared_ptr<const Traced> TraceOnce(const CompiledCall& call,
                                        const Function& function) {
  auto traced = std::make_shared<Traced>();
  traced->signature = call.signature;
  CompiledLeaves given;
  for (const Array* x : call.arrays) {
    given.arrays.push_back(Wrap(runtime::MakePlaceholder(
        x->dtype(), frontend::ShapeOf(*x), frontend::DeviceOf(*x))));
  }
  for (const Scalar number : call.numbers) {
    given.numbers.push_back(
        Weak(runtime::MakeVariable(number.held_as(), DeviceOf(call))));
  }
  for (size_t i = 0; i < call.keys.size(); ++i) {
    given.keys.push_back(
        traced->keys.Add({frontend::KeyTrace::Step::kArgument, i}));
  }
  CompiledLeaves results = [&] {
    const frontend::KeyTrace::Scope tracing(traced->keys);
    return function(given);
  }();
  traced->result_keys = std::move(results.keys);
  traced->nest = std::move(results.nest);
  if (results.arrays.empty()) return traced;

  for (const Array& x : results.arrays) {
    frontend::CheckDevice("compile", frontend::DeviceOf(results.arrays[0]), x);
  }
  std::vector<runtime::Node*> variables = NodesOf(given.numbers);
  for (const auto& drawn : traced->keys.drawn()) {
    variables.push_back(&NodeOf(drawn.variable));
  }
  traced->trace.emplace(NodesOf(given.arrays), variables,
                        NodesOf(results.arrays));
  return traced;
}

CompiledLeaves Replay(const Traced& traced, const CompiledCall& call) {
  CompiledLeaves results = {.nest = traced.nest};
  const std::vector<random::Key> keys = traced.keys.Replay(call.keys);
  for (const random::Key key : traced.result_keys) {
    const std::optional<size_t> step = traced.keys.StepOf(key);
    results.keys.push_back(step ? keys[*step] : key);
  }
  if (!traced.trace) return results;

  std::vector<ir::Literal> variables;
  for (const Scalar number : call.numbers) {
    variables.push_back(LiteralOf(number));
  }
  for (const auto& drawn : traced.keys.drawn()) {
    variables.push_back({keys[drawn.step].bits()});
  }
  std::vector<runtime::Trace::Argument> arguments(call.arrays.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = {&NodeOf(*call.arrays[i]), call.given_up[i]};
  }
  std::vector<runtime::NodeRef> nodes = traced.trace->Run(arguments, variables);
  results.arrays.reserve(nodes.size());
  for (runtime::NodeRef& node : nodes) {
    results.arrays.push_back(Wrap(std::move(node)));
  }
  return results;
}

}  // namespace

struct TraceCache::State {
  using Traces = std::list<std::shared_ptr<const Traced>>;

  std::shared_ptr<const Traced> Find(const std::string& signature) {
    const std::lock_guard lock(TracesMutex());
    const auto found = std::ranges::find(traces, signature, &Traced::signature);
    if (found == traces.end()) return nullptr;
    traces.splice(traces.begin(), traces, found);
    return traces.front();
  }

  void Insert(std::shared_ptr<const Traced> traced) {
    Traces dropped;  // Destroyed after the lock is released.
    const std::lock_guard lock(TracesMutex());
    traces.push_front(std::move(traced));
    if (traces.size() > kMostTraces) {
      dropped.splice(dropped.end(), traces, std::prev(traces.end()));
    }
  }

  Traces traces;  // The most recently used first.
};

TraceCache::TraceCache() : state_(std::make_shared<State>()) {}

CompiledLeaves TraceCache::call(CompiledCall& call,
                                const Function& function) const {
  if (state_ == nullptr) {
    throw ValueError("compile: the compiled function was moved from");
  }
  if (MustInline()) return Inline(call, function);
  CompleteSignature(call);
  std::shared_ptr<const Traced> traced = state_->Find(call.signature);
  if (traced == nullptr) {
    traced = TraceOnce(call, function);
    state_->Insert(traced);
  }
  return Replay(*traced, call);
}

}  // namespace tarry::detail

#include "tarry/compile.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "frontend/access.h"
#include "frontend/captures.h"
#include "frontend/explain.h"
#include "frontend/grad/record.h"
#include "frontend/locks.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/random_key.h"
#include "frontend/ops/weak.h"
#include "frontend/traced_defaults.h"
#include "frontend/transforms/ordering.h"
#include "runtime/lazy/trace.h"
#include "runtime/os/fork.h"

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
  frontend::NumberTrace numbers;
  frontend::TracedDefaults defaults;
  frontend::Captures captures;
  std::optional<runtime::Trace> trace;  // Nothing if no array is computed.
  // For each result that is only a number, which variable it is.
  std::vector<std::optional<size_t>> result_numbers;
  std::vector<random::Key> result_keys;
  std::shared_ptr<const void> nest;
  // The last variable and the last output are then the collectives' tokens.
  bool communicates = false;
};

runtime::Device& DeviceOf(const CompiledCall& call) {
  return call.arrays.empty() ? frontend::CurrentDevice()
                             : frontend::DeviceOf(*call.arrays[0]);
}

bool IsNative(const CompiledCall& call, size_t i) {
  return !call.native.empty() && call.native[i];
}

// Inside another transform, that one needs to see the function's operations.
bool MustInline(const CompiledCall& call) {
  return frontend::KeyTrace::IsActive() || frontend::IsRecording() ||
         runtime::KeepPendingScope::IsActive() ||
         std::ranges::any_of(call.arrays, [](const Array* x) {
           return frontend::IsRecorded({x, 1});
         });
}

CompiledLeaves Inline(const CompiledCall& call, const Function& function) {
  CompiledLeaves given = {.keys = call.keys};
  for (const Array* x : call.arrays) given.arrays.push_back(*x);
  for (size_t i = 0; i < call.numbers.size(); ++i) {
    given.numbers.push_back(frontend::WeakNumber(
        call.numbers[i], DeviceOf(call), IsNative(call, i)));
  }
  return function(std::move(given));
}

// With those that an earlier call gave back as weak arrays.
std::vector<Scalar> NumbersOf(const CompiledCall& call) {
  std::vector<Scalar> numbers = call.numbers;
  for (const Array* x : call.arrays) {
    if (frontend::IsWeak(*x)) numbers.push_back(frontend::ValueOf(*x));
  }
  return numbers;
}

void CompleteSignature(CompiledCall& call) {
  for (const Array* x : call.arrays) {
    const runtime::Node& node = NodeOf(*x);
    const ir::ShapeSpan shape = runtime::ShapeOf(node);
    call.add_bytes(&runtime::DeviceOf(node));
    call.signature += static_cast<char>(runtime::DTypeOf(node));
    call.signature += static_cast<char>(2 * shape.size() + size_t{node.weak()});
    for (const int64_t size : shape) call.add_bytes(size);
  }
  for (const Scalar number : call.numbers) call.add_bytes(number.held_as());
  call.add_bytes(&frontend::CurrentDevice());
  call.add_bytes(math_mode());
  call.add_bytes(default_float());
}

std::vector<runtime::Node*> NodesOf(const std::vector<Array>& arrays) {
  std::vector<runtime::Node*> nodes;
  nodes.reserve(arrays.size());
  for (const Array& x : arrays) nodes.push_back(&NodeOf(x));
  return nodes;
}

// Calls the function, and refuses what a replay could not do again.
CompiledLeaves CallWatched(const CompiledCall& call, const Function& function,
                           const CompiledLeaves& given, Traced& traced) {
  CompiledLeaves results;
  try {
    const frontend::KeyTrace::Scope keys(traced.keys);
    const frontend::Captures::Scope captures(traced.captures, call.arrays);
    // A copy, so that the function's own results are gone with its variables.
    const CompiledLeaves returned = function(given);
    results = returned;
  } catch (...) {
    if (!call.checks_writes) traced.captures.UndoTracedWrites();
    throw;
  }
  if (!call.checks_writes && traced.captures.UndoTracedWrites()) {
    throw ValueError(
        "compile: the function assigns to an array that it captures, which "
        "would happen only once. "
        "Pass the array as an argument, and return its new value");
  }
  for (runtime::NodeRef& captured : traced.captures.Finish()) {
    frontend::CheckNotRecorded("compile", Wrap(std::move(captured)));
  }
  return results;
}

std::shared_ptr<const Traced> TraceOnce(const CompiledCall& call,
                                        const Function& function) {
  auto traced = std::make_shared<Traced>();
  traced->signature = call.signature;
  const frontend::NumberTrace::Scope numbers(traced->numbers);
  CompiledLeaves given;
  for (size_t i = 0; i < call.numbers.size(); ++i) {
    given.numbers.push_back(traced->numbers.AddArgument(
        call.numbers[i], DeviceOf(call), IsNative(call, i)));
  }
  std::vector<Array> placeholders;
  for (const Array* x : call.arrays) {
    runtime::Device& device = frontend::DeviceOf(*x);
    placeholders.push_back(Wrap(
        runtime::MakePlaceholder(x->dtype(), frontend::ShapeOf(*x), device)));
    given.arrays.push_back(
        frontend::IsWeak(*x)
            ? traced->numbers.AddArgument(frontend::ValueOf(*x), device,
                                          NodeOf(*x).native())
            : placeholders.back());
  }
  for (size_t i = 0; i < call.keys.size(); ++i) {
    given.keys.push_back(
        traced->keys.Add({frontend::KeyTrace::Step::kArgument, i}));
  }
  traced->defaults.Begin(call.arrays, placeholders);
  std::optional<frontend::Ordering::Chain> chain;
  CompiledLeaves results;
  {
    frontend::Ordering ordering;
    results = CallWatched(call, function, given, *traced);
    chain = std::move(ordering.chain);
  }
  traced->result_keys = std::move(results.keys);
  traced->nest = std::move(results.nest);

  std::vector<runtime::Node*> variables;
  for (const auto& variable : traced->numbers.variables())
    variables.push_back(variable.node.get());
  std::vector<runtime::Node*> outputs;
  for (const Array& x : results.arrays) {
    const auto found = frontend::IsWeak(x)
                           ? std::ranges::find(variables, &NodeOf(x))
                           : variables.end();
    std::optional<size_t>& number = traced->result_numbers.emplace_back();
    if (found != variables.end()) {
      number = found - variables.begin();
      continue;
    }
    outputs.push_back(&NodeOf(x));
    frontend::CheckDevice("compile", outputs[0]->device(), x);
  }
  std::vector<runtime::Node*> parameters = NodesOf(placeholders);
  traced->defaults.End(parameters, outputs);
  if (outputs.empty() && !chain) return traced;
  for (runtime::Node* twin : traced->defaults.Twins())
    parameters.push_back(twin);
  for (const auto& drawn : traced->keys.drawn()) {
    variables.push_back(&NodeOf(drawn.variable));
  }
  if (chain) {
    traced->communicates = true;
    variables.push_back(&NodeOf(chain->first));
    outputs.push_back(&NodeOf(chain->last));
    frontend::CheckDevice("compile", outputs[0]->device(), chain->last);
  }
  traced->trace.emplace(parameters, variables, outputs);
  return traced;
}

std::vector<runtime::NodeRef> Run(const runtime::Trace& trace,
                                  const Traced& traced,
                                  const CompiledCall& call,
                                  const std::vector<Scalar>& numbers,
                                  const std::vector<random::Key>& keys) {
  std::vector<ir::Literal> variables;
  variables.reserve(traced.numbers.variables().size() +
                    traced.keys.drawn().size());
  for (const auto& [node, step, op] : traced.numbers.variables()) {
    variables.push_back(
        frontend::ToLiteral(op, numbers[step], node->operation().dtype));
  }
  for (const auto& drawn : traced.keys.drawn()) {
    variables.push_back({keys[drawn.step].bits()});
  }
  if (traced.communicates) variables.emplace_back();
  const std::vector<Array> twins = traced.defaults.TwinsOf(call.arrays);
  std::vector<runtime::Trace::Argument> arguments;
  arguments.reserve(call.arrays.size() + twins.size());
  for (size_t i = 0; i < call.arrays.size(); ++i) {
    arguments.push_back({&NodeOf(*call.arrays[i]), call.given_up[i]});
  }
  for (const Array& twin : twins) arguments.push_back({&NodeOf(twin)});
  std::vector<runtime::NodeRef> nodes = trace.Run(arguments, variables);
  if (traced.communicates) nodes.pop_back();
  traced.defaults.NoteResults(call.arrays, nodes);
  return nodes;
}

// `numbers` are the values of all the trace's steps.
CompiledLeaves Replay(const Traced& traced, const CompiledCall& call,
                      const std::vector<Scalar>& numbers) {
  CompiledLeaves results = {.nest = traced.nest};
  const std::vector<random::Key> keys =
      frontend::KeyTrace::Replay(traced.keys.steps(), call.keys);
  for (const random::Key key : traced.result_keys) {
    const std::optional<size_t> step = traced.keys.StepOf(key);
    results.keys.push_back(step ? keys[*step] : key);
  }
  std::vector<runtime::NodeRef> nodes;
  if (traced.trace) nodes = Run(*traced.trace, traced, call, numbers, keys);
  auto next = nodes.begin();
  results.arrays.reserve(traced.result_numbers.size());
  for (const std::optional<size_t>& number : traced.result_numbers) {
    if (number) {
      const auto& variable = traced.numbers.variables()[*number];
      results.arrays.push_back(frontend::WeakNumber(numbers[variable.step],
                                                    variable.node->device(),
                                                    variable.node->native()));
    } else {
      results.arrays.push_back(Wrap(std::move(*next++)));
    }
  }
  return results;
}

}  // namespace

struct TraceCache::State {
  using Traces = std::list<std::shared_ptr<const Traced>>;

  using Found = absl::InlinedVector<std::shared_ptr<const Traced>, 2>;

  // There may be several, for numbers that lead down different paths.
  Found Find(const std::string& signature) {
    Found found;
    Traces dropped;  // Destroyed after the lock is released.
    const std::lock_guard lock(frontend::GetLocks().traces);
    for (auto it = traces.begin(); it != traces.end();) {
      const auto here = it++;
      if ((*here)->captures.stale()) {
        dropped.splice(dropped.end(), traces, here);
      } else if ((*here)->signature == signature) {
        if (found.empty()) traces.splice(traces.begin(), traces, here);
        found.push_back(*here);
      }
    }
    return found;
  }

  void Insert(std::shared_ptr<const Traced> traced) {
    Traces dropped;  // Destroyed after the lock is released.
    const std::lock_guard lock(frontend::GetLocks().traces);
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
  if (MustInline(call)) return Inline(call, function);
  CompleteSignature(call);
  for (const auto& traced : state_->Find(call.signature)) {
    std::vector<Scalar> numbers = NumbersOf(call);
    if (traced->defaults.Serves(call.arrays) && traced->numbers.Replay(numbers))
      return Replay(*traced, call, numbers);
  }
  const std::shared_ptr<const Traced> traced = TraceOnce(call, function);
  state_->Insert(traced);
  std::vector<Scalar> numbers = NumbersOf(call);
  traced->numbers.Replay(numbers);
  return Replay(*traced, call, numbers);
}

std::string TraceCache::explain(CompiledCall& call, const Function& function,
                                const ExplainOptions& options) const {
  if (MustInline(call))
    throw ValueError(
        "explain: a compiled function has no plan of its own inside another "
        "transform");
  CompleteSignature(call);
  const std::shared_ptr<const Traced> traced = TraceOnce(call, function);
  if (!traced->trace)
    throw ValueError("explain: the function computes no array");
  return frontend::Explained(traced->trace->GraphFor(call.given_up),
                             traced->trace->device(), options);
}

void TraceCache::forget(std::string_view prefix) const {
  State::Traces dropped;  // Destroyed after the lock is released.
  const std::lock_guard lock(frontend::GetLocks().traces);
  for (auto it = state_->traces.begin(); it != state_->traces.end();) {
    const auto here = it++;
    if ((*here)->signature.starts_with(prefix))
      dropped.splice(dropped.end(), state_->traces, here);
  }
}

}  // namespace tarry::detail

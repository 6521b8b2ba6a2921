#include "frontend/c/functions.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tarry/compile.h"
#include "tarry/grad.h"

struct tarry_function {
  tarry::frontend::NestFunction call;
};

namespace tarry::frontend {
namespace {

using Values = std::vector<Value>;

void Append(const Value& nest, std::vector<Array>& arrays) {
  const auto* tuple = std::get_if<Sequence>(&nest);
  if (tuple == nullptr) return arrays.push_back(AsArray(nest));
  for (const Value& item : tuple->items()) Append(item, arrays);
}

Value Take(const Value& like, const Array*& next) {
  const auto* tuple = std::get_if<Sequence>(&like);
  if (tuple == nullptr) return *next++;
  Values items;
  for (const Value& item : tuple->items()) items.push_back(Take(item, next));
  return Tuple(std::move(items));
}

Values ValuesOf(const tarry_value* const* handles, size_t count) {
  Values values;
  for (size_t i = 0; i < count; ++i)
    values.push_back(
        NotNull(NotNull(handles, "the list")[i], "a handle")->value);
  return values;
}

class Callback {
 public:
  Callback(tarry_callback callback, void* context)
      : callback_(callback), context_(context) {}
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback() {
    if (release != nullptr) release(context_);
  }

  Value Call(const Values& arguments) const {
    std::vector<tarry_value> handles;
    std::vector<const tarry_value*> pointers;
    handles.reserve(arguments.size());
    pointers.reserve(arguments.size());
    for (const Value& x : arguments)
      pointers.push_back(&handles.emplace_back(HandleOf(x)));
    const std::string before = tarry_last_error();
    tarry_value* given = nullptr;
    const tarry_status status =
        callback_(context_, pointers.data(), pointers.size(), &given);
    // A callback may give back what it was lent.
    const std::unique_ptr<tarry_value> owned(
        std::ranges::count(pointers, given) == 0 ? given : nullptr);
    if (status != TARRY_OK) {
      ThrowFor(
          status,
          absl::StrCat("the callback failed",
                       before == tarry_last_error() ? "" : ": ",
                       before == tarry_last_error() ? "" : tarry_last_error()));
    }
    return NotNull(given, "the callback's result")->value;
  }

  void (*release)(void*) = nullptr;

 private:
  const tarry_callback callback_;
  void* const context_;
};

Value CallCompiled(const detail::TraceCache& traces,
                   const NestFunction& function, const Value& arguments) {
  const std::vector<Array> arrays = Flatten(arguments);
  detail::CompiledCall call = {.signature = StructureOf(arguments)};
  for (const Array& x : arrays) call.arrays.push_back(&x);
  call.given_up.resize(arrays.size());
  call.checks_writes = true;  // A handle never changes.
  const detail::CompiledLeaves results =
      traces.call(call, [&](const detail::CompiledLeaves& given) {
        const Value result = function(
            std::get<Sequence>(Unflatten(arguments, given.arrays)).items());
        detail::CompiledLeaves leaves = {Flatten(result)};
        leaves.nest = std::make_shared<Value>(
            Unflatten(result, std::vector<Array>(leaves.arrays.size())));
        return leaves;
      });
  return Unflatten(*static_cast<const Value*>(results.nest.get()),
                   results.arrays);
}

Value Differentiate(const NestFunction& function,
                    const tarry_grad_options& options, Values arguments) {
  if (options.argument >= arguments.size()) {
    throw ValueError(absl::StrCat("the gradient is by argument ",
                                  options.argument, ", but there are ",
                                  arguments.size()));
  }
  const Value chosen = arguments[options.argument];
  Value value;
  const auto loss = [&](const std::vector<Array>& arrays) {
    arguments[options.argument] = Unflatten(chosen, arrays);
    std::vector<Array> results = Flatten(value = function(arguments));
    if (results.empty()) throw ValueError("the function gives no array");
    results.resize(1);
    return results;
  };
  const Value gradient =
      Unflatten(chosen, detail::gradients(loss, Flatten(chosen)));
  return options.with_value != 0 ? Tuple({value, gradient}) : gradient;
}

}  // namespace

tarry_status GiveFunction(std::string_view caller, tarry_function** result,
                          absl::FunctionRef<NestFunction()> make) noexcept {
  return Guard(caller, [&] {
    *NotNull(result, "the place for the function") = nullptr;
    *result = new tarry_function{make()};
  });
}

const NestFunction& FunctionOf(const tarry_function* handle) {
  return NotNull(handle, "the function")->call;
}

std::vector<Array> Flatten(const Value& nest) {
  std::vector<Array> arrays;
  Append(nest, arrays);
  return arrays;
}

Value Unflatten(const Value& like, absl::Span<const Array> arrays) {
  const Array* next = arrays.data();
  return Take(like, next);
}

std::string StructureOf(const Value& nest) {
  const auto* tuple = std::get_if<Sequence>(&nest);
  if (tuple == nullptr) return ".";
  std::string text = "(";
  for (const Value& item : tuple->items()) text += StructureOf(item);
  return text + ")";
}

}  // namespace tarry::frontend

namespace frontend = tarry::frontend;
using frontend::FunctionOf;
using frontend::NestFunction;

tarry_status tarry_make_tuple(const tarry_value* const* items, size_t count,
                              tarry_value** tuple) {
  return frontend::Give(__func__, tuple, [&] {
    return frontend::Tuple(frontend::ValuesOf(items, count));
  });
}

tarry_status tarry_make_function(tarry_callback callback, void* context,
                                 void (*release)(void*),
                                 tarry_function** function) {
  std::shared_ptr<frontend::Callback> held;
  const tarry_status status =
      frontend::GiveFunction(__func__, function, [&]() -> NestFunction {
        held = std::make_shared<frontend::Callback>(
            frontend::NotNull(callback, "the callback"), context);
        return [held](const frontend::Values& arguments) {
          return held->Call(arguments);
        };
      });
  if (status == TARRY_OK) held->release = release;
  return status;
}

void tarry_function_release(tarry_function* function) { delete function; }

tarry_status tarry_apply(const tarry_function* function,
                         const tarry_value* const* arguments, size_t count,
                         tarry_value** result) {
  return frontend::Give(__func__, result, [&] {
    return FunctionOf(function)(frontend::ValuesOf(arguments, count));
  });
}

tarry_status tarry_compile(const tarry_function* function,
                           tarry_function** compiled) {
  return frontend::GiveFunction(__func__, compiled, [&]() -> NestFunction {
    return [traces = tarry::detail::TraceCache(),
            inner = FunctionOf(function)](const frontend::Values& arguments) {
      return frontend::CallCompiled(traces, inner, frontend::Tuple(arguments));
    };
  });
}

tarry_status tarry_grad(const tarry_function* function,
                        const tarry_grad_options* options,
                        tarry_function** gradient) {
  return frontend::GiveFunction(__func__, gradient, [&]() -> NestFunction {
    return [chosen = frontend::ReadOptions(options),
            inner = FunctionOf(function)](const frontend::Values& arguments) {
      return frontend::Differentiate(inner, chosen, arguments);
    };
  });
}

#include "tarry/control.h"

#include <optional>

#include "frontend/c/functions.h"

namespace {

namespace frontend = tarry::frontend;
using frontend::Flatten;
using frontend::FunctionOf;
using frontend::HeldOperand;
using frontend::Unflatten;
using frontend::Value;
using tarry::detail::Arrays;

const Value& ValueOf(const tarry_value* handle) {
  return frontend::NotNull(handle, "the handle")->value;
}

Arrays FlattenLike(const Value& nest, const Value& like) {
  if (frontend::StructureOf(nest) != frontend::StructureOf(like))
    throw tarry::ValueError(
        "two nests that must be alike differ in their tuples");
  return Flatten(nest);
}

}  // namespace

tarry_status tarry_fori_loop(tarry_arg lower, tarry_arg upper,
                             const tarry_function* body,
                             const tarry_value* init, tarry_value** result) {
  return frontend::Give(__func__, result, [&] {
    const Value& like = ValueOf(init);
    const auto step = [&](const Arrays& given) {
      return FlattenLike(
          FunctionOf(body)(
              {given[0], Unflatten(like, absl::MakeSpan(given).subspan(1))}),
          like);
    };
    return Unflatten(like, tarry::detail::fori_loop(
                               HeldOperand(frontend::FromArgument(lower)),
                               HeldOperand(frontend::FromArgument(upper)), step,
                               Flatten(like)));
  });
}

tarry_status tarry_while_loop(const tarry_function* condition,
                              const tarry_function* body,
                              const tarry_value* init, tarry_value** result) {
  return frontend::Give(__func__, result, [&] {
    const Value& like = ValueOf(init);
    const auto test = [&](const Arrays& given) {
      return Arrays{
          frontend::AsArray(FunctionOf(condition)({Unflatten(like, given)}))};
    };
    const auto step = [&](const Arrays& given) {
      return FlattenLike(FunctionOf(body)({Unflatten(like, given)}), like);
    };
    return Unflatten(like,
                     tarry::detail::while_loop(test, step, Flatten(like)));
  });
}

tarry_status tarry_scan(const tarry_function* body, const tarry_value* init,
                        const tarry_value* xs, int reverse,
                        tarry_value** result) {
  return frontend::Give(__func__, result, [&] {
    const Value like = frontend::Tuple({ValueOf(init), ValueOf(xs)});
    Value both;
    const auto step = [&](const Arrays& given) {
      both = FunctionOf(body)(
          std::get<frontend::Sequence>(Unflatten(like, given)).items());
      const auto* pair = std::get_if<frontend::Sequence>(&both);
      if (pair == nullptr || pair->items().size() != 2)
        frontend::FailExpected("the tuple (carry, y)", both);
      FlattenLike(pair->items()[0], ValueOf(init));
      return Flatten(both);
    };
    const Arrays results =
        tarry::detail::scan(step, Flatten(ValueOf(init)), Flatten(ValueOf(xs)),
                            std::nullopt, reverse != 0);
    return Unflatten(both, results);
  });
}

tarry_status tarry_cond(tarry_arg predicate, const tarry_function* if_true,
                        const tarry_function* if_false,
                        const tarry_value* operand, tarry_value** result) {
  return frontend::Give(__func__, result, [&] {
    std::optional<Value> first;
    const auto branch = [&](const tarry_function* function) {
      return [&, function](const Arrays& given) {
        const Value value =
            FunctionOf(function)({Unflatten(ValueOf(operand), given)});
        if (!first) first = value;
        return FlattenLike(value, *first);
      };
    };
    const Arrays results = tarry::detail::branch(
        "cond", HeldOperand(frontend::FromArgument(predicate)),
        {branch(if_true), branch(if_false)}, Flatten(ValueOf(operand)));
    return Unflatten(first.value_or(Value()), results);
  });
}

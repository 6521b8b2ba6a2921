#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "frontend/ops/random_key.h"
#include "frontend/program/loop_state.h"
#include "frontend/program/names.h"
#include "frontend/program/operators.h"
#include "frontend/program/program.h"
#include "ir/check.h"
#include "runtime/lazy/node.h"
#include "tarry/control.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

// Shorter loops are unrolled, and so fuse with what is around them.
constexpr int64_t kLeastTurnsOfNode = 17;

bool IsSequence(const Expression& expression) {
  return expression.kind == Expression::kTuple ||
         expression.kind == Expression::kList;
}

class Interpreter {
 public:
  Interpreter(const Source& source, const Syntax& syntax, Inputs& inputs)
      : source_(source), syntax_(syntax), inputs_(inputs) {}

  std::vector<Result> Run() {
    for (std::string_view name : syntax_.names) {
      if (inputs_.IsGiven(name) && !syntax_.inputs.contains(name)) {
        variables_[name] = inputs_.Get(name, std::nullopt, {});
      }
    }
    try {
      Execute(syntax_.statements);
      return Results();
    } catch (const ProgramError&) {
      throw;
    } catch (const DeviceError&) {
      throw;
    } catch (const Error& error) {
      source_.Fail(at_, error.what());
    }
  }

 private:
  void Spend(int64_t steps) {
    steps_ += steps;
    // One call, such as `unstack`, may build any number of operations.
    if (steps_ + runtime::NodesMadeByThisThread() - earlier_nodes_ >
        kMaxSteps) {
      throw ValueError(absl::StrCat("a program may take at most ", kMaxSteps,
                                    " steps with its loops unrolled"));
    }
  }

  // Returns false after a `return`.
  bool Execute(const std::vector<Statement>& block) {
    for (const Statement& statement : block) {
      if (statement.kind == Statement::kFor ||
          statement.kind == Statement::kWhile) {
        if (!(statement.kind == Statement::kFor ? Loop(statement)
                                                : While(statement)))
          return false;
        continue;
      }
      last_ = &statement;
      last_value_ = None{};
      if (statement.kind == Statement::kInput) {
        Declare(statement);
      } else if (statement.kind == Statement::kAssign) {
        const Value value = Evaluate(statement.value);
        for (const Expression& target : statement.targets)
          Assign(target, value);
      } else if (statement.kind == Statement::kUpdate) {
        Update(statement);
      } else {
        last_value_ = Evaluate(statement.value);
        if (statement.kind == Statement::kReturn) return false;
      }
    }
    return true;
  }

  void Update(const Statement& update) {
    const Expression& target = update.targets[0];
    const bool indexed = target.kind == Expression::kSubscript;
    const std::vector<Value> old =
        indexed ? EvaluateItems(target) : std::vector{Evaluate(target)};
    const Value operand = Evaluate(update.value);
    at_ = update.token;
    Assign(indexed ? target.items[0] : target,
           Charged(indexed ? UpdatedItem(update.token, old[0], old[1], operand)
                           : ApplyUpdate(update.token, old[0], operand)));
  }

  bool Loop(const Statement& loop) {
    const auto turn = [&](const Value& item) {
      Assign(loop.targets[0], item);
      Spend(1);
      return Execute(loop.body);
    };
    if (loop.value.kind != Expression::kCall || loop.value.token != "range") {
      const Value items = Evaluate(loop.value);
      const auto* sequence = std::get_if<Sequence>(&items);
      if (sequence == nullptr) FailExpected("range(...) or a list", items);
      return std::ranges::all_of(sequence->items(), turn);
    }
    const BoundArguments bound("range", "start, stop=None, step=1",
                               EvaluateArguments(loop.value));
    const bool from_zero = std::holds_alternative<None>(bound[1]);
    const __int128 start = from_zero ? 0 : bound.Get(0, ToInteger);
    const __int128 stop = bound.Get(from_zero ? 0 : 1, ToInteger);
    const int64_t step = bound.Get(2, ToInteger);
    if (step == 0) throw ValueError("range: the step is zero");
    const __int128 count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
    const auto counter = [&](__int128 done) {
      return static_cast<int64_t>(start + done * step);
    };
    for (__int128 done = 0; done < count; ++done) {
      if (done < 2 && count >= kLeastTurnsOfNode && count <= INT64_MAX &&
          !unrolled_.contains(&loop)) {
        // A first turn may be what makes an array of a number.
        const int64_t taken = TryNode(loop, counter(done), step,
                                      static_cast<int64_t>(count - done));
        if (taken == 0 && done == 1) unrolled_.insert(&loop);
        done += taken;
      }
      if (done == count) {
        Assign(loop.targets[0], Scalar(counter(done - 1)));
        break;
      }
      if (done > 0 && count - done > kMaxSteps) Spend(kMaxSteps);
      if (!turn(Scalar(counter(done)))) return false;
    }
    return true;
  }

  // Traces the body of a loop that is a node.
  std::vector<Array> Turn(const Statement& loop, const LoopState& state) {
    const absl::Cleanup leave = [this, outer = std::exchange(in_node_, true)] {
      in_node_ = outer;
    };
    Execute(loop.body);
    at_ = loop.token;
    return state.Get();
  }

  // Makes a node of some of a `for`'s turns, and returns how many. The last is
  // left if it gives something that is not carried.
  int64_t TryNode(const Statement& loop, int64_t first, int64_t step,
                  int64_t count) {
    const LoopFacts facts(syntax_, loop);
    const LoopState state(facts, variables_, /*takes_numbers=*/false);
    if (facts.returns || !facts.counter_only_indexes || state.initial().empty())
      return 0;
    if (facts.ends_in_expression ||
        !std::ranges::all_of(facts.outlasting, [&](std::string_view name) {
          return state.Carries(name);
        }))
      --count;
    const Variables before = variables_;
    try {
      state.Set(fori_loop(
          0, count,
          [&](const Array& i, const std::vector<Array>& values) {
            state.Set(values);
            Assign(loop.targets[0], i * step + first);
            return Turn(loop, state);
          },
          state.initial()));
      return count;
    } catch (const Error&) {
      // Unrolling meets the error again, if it is the program's.
      variables_ = before;
      return 0;
    }
  }

  bool While(const Statement& loop) {
    for (Value test = Evaluate(loop.value);
         !std::holds_alternative<Array>(test); test = Evaluate(loop.value)) {
      if (!IsTrue(test)) return true;
      if (!Execute(loop.body)) return false;
    }
    const LoopFacts facts(syntax_, loop);
    at_ = loop.token;
    if (facts.returns)
      throw ValueError("a loop whose condition is an array cannot return");
    const LoopState state(facts, variables_, /*takes_numbers=*/true);
    const auto holds = [&](const std::vector<Array>& values) {
      state.Set(values);
      return AsArray(Evaluate(loop.value));
    };
    state.Set(while_loop(
        holds,
        [&](const std::vector<Array>& values) {
          state.Set(values);
          return Turn(loop, state);
        },
        state.initial()));
    last_value_ = None{};
    return true;
  }

  void Declare(const Statement& input) {
    const Expression& dtype_name = input.targets[0];
    const std::optional<Value> dtype = FindConstant(dtype_name.token);
    if (!dtype || !std::holds_alternative<DType>(*dtype)) {
      source_.Fail(dtype_name.token, UnknownDTypeText(dtype_name.token));
    }
    ArrayType type = {std::get<DType>(*dtype)};
    for (const Expression& item : input.targets[1].items) {
      for (int64_t size : ToIntegers(Evaluate(item)))
        type.shape.push_back(size);
    }
    const Distribution distribution = input.value.kind == Expression::kCall
                                          ? EvaluateDistribution(input.value)
                                          : Distribution{};
    at_ = input.token;
    variables_[input.token] = inputs_.Get(input.token, type, distribution);
  }

  Distribution EvaluateDistribution(const Expression& call) {
    Arguments arguments = EvaluateArguments(call);
    const auto bind = [&](Distribution::Kind kind,
                          std::string_view parameters) {
      const BoundArguments bound(call.token, parameters, std::move(arguments));
      return Distribution{kind, bound.Get(0, ToScalar), bound.Get(1, ToScalar)};
    };
    if (call.token == "normal") {
      return bind(Distribution::kNormal, "loc=0, scale=1");
    }
    if (call.token == "uniform") {
      return bind(Distribution::kUniform, "low=0, high=1");
    }
    if (call.token == "randint") {
      return bind(Distribution::kIntegers, "low, high");
    }
    throw ValueError(
        "an input's data is normal(), uniform(low, high) or randint(low, "
        "high)");
  }

  void Assign(const Expression& target, const Value& value) {
    at_ = target.token;
    if (target.kind == Expression::kName) {
      variables_[target.token] = value;
    } else if (target.kind == Expression::kSubscript) {
      const Value base = Evaluate(target.items[0]);
      const Value index = Evaluate(target.items[1]);
      at_ = target.token;
      Assign(target.items[0], Charged(WithItem(base, index, value)));
    } else {
      const int64_t count = std::ssize(target.items);
      const auto* sequence = std::get_if<Sequence>(&value);
      const auto* array = std::get_if<Array>(&value);
      if (sequence != nullptr ? std::ssize(sequence->items()) != count
                              : array == nullptr || array->ndim() == 0 ||
                                    array->shape(0) != count) {
        FailExpected(absl::StrCat(count, " values to unpack"), value);
      }
      for (int64_t i = 0; i < count; ++i) {
        Assign(target.items[i], Subscript(value, Scalar(i)));
      }
    }
  }

  // Whatever makes or takes a sequence may copy it, so its items count as
  // steps.
  Value Charged(Value value) {
    if (const auto* sequence = std::get_if<Sequence>(&value)) {
      Spend(sequence->total_items());
    }
    return value;
  }

  Arguments EvaluateArguments(const Expression& call, size_t skip = 0) {
    Arguments arguments;
    for (const Expression& item : absl::MakeSpan(call.items).subspan(skip)) {
      if (item.kind == Expression::kKeyword) {
        arguments.keywords.emplace_back(item.token,
                                        Charged(Evaluate(item.items[0])));
      } else {
        arguments.positional.push_back(Charged(Evaluate(item)));
      }
    }
    at_ = call.token;
    return arguments;
  }

  std::vector<Value> EvaluateItems(const Expression& expression) {
    std::vector<Value> values;
    for (const Expression& item : expression.items) {
      values.push_back(Evaluate(item));
    }
    at_ = expression.token;
    return values;
  }

  Value Lookup(std::string_view name) const {
    const auto variable = variables_.find(name);
    if (variable != variables_.end()) return variable->second;
    if (auto constant = FindConstant(name)) return *std::move(constant);
    std::vector<std::string_view> known;
    for (std::string_view other : syntax_.names) {
      if (variables_.contains(other)) known.push_back(other);
    }
    FailUnknownName(name, known);
  }

  Value EvaluateOperators(const Expression& run) {
    Value left = Evaluate(run.items[0]);
    Value result = left;
    for (size_t i = 0; i < run.operators.size(); ++i) {
      const std::string_view op = at_ = run.operators[i];
      if (run.kind == Expression::kLogical) {
        if (IsTrue(result) == (op == "or")) break;
        result = Evaluate(run.items[i + 1]);
        continue;
      }
      if (run.kind == Expression::kComparison && i > 0 && !IsTrue(result))
        break;
      Value right = Evaluate(run.items[i + 1]);
      at_ = op;
      result = Charged(ApplyBinary(op, left, right));
      left = run.kind == Expression::kComparison ? std::move(right) : result;
    }
    return result;
  }

  // `random.normal(...)` is a function, unless a variable hides the namespace.
  Value EvaluateMethod(const Expression& call) {
    const Expression& owner = call.items[0];
    if (owner.kind == Expression::kName && !variables_.contains(owner.token) &&
        IsNamespace(owner.token)) {
      const std::string name = absl::StrCat(owner.token, ".", call.token);
      Arguments arguments = EvaluateArguments(call, 1);
      if (in_node_ && FixesDraws(name, arguments)) {
        throw ValueError(
            "a loop whose condition is an array gives each turn its own draws, "
            "so leave out the key, or draw before the loop");
      }
      return CallFunction(name, std::move(arguments));
    }
    if (owner.kind == Expression::kSubscript &&
        owner.items[0].kind == Expression::kAttribute &&
        owner.items[0].token == "at") {
      return EvaluateAt(call);
    }
    return CallMethod(call.token, EvaluateArguments(call));
  }

  Value EvaluateSlice(const Expression& slice) {
    const std::vector<Value> parts = EvaluateItems(slice);
    const auto part = [&](size_t i) -> std::optional<Int> {
      if (std::holds_alternative<None>(parts[i])) return none;
      return ToInteger(parts[i]);
    };
    return Slice{part(0), part(1), part(2)};
  }

  // a.at[index].method(value)
  Value EvaluateAt(const Expression& call) {
    const Expression& object = call.items[0];
    if (call.items.size() != 2 || call.items[1].kind == Expression::kKeyword) {
      throw ValueError("a.at[index].add(value) and the like take one value");
    }
    const Value base = Evaluate(object.items[0].items[0]);
    const Value index = Charged(Evaluate(object.items[1]));
    const Value value = Charged(Evaluate(call.items[1]));
    at_ = call.token;
    return ApplyAt(call.token, base, index, value);
  }

  Value Evaluate(const Expression& expression) {
    at_ = expression.token;
    Spend(1);
    switch (expression.kind) {
      case Expression::kLiteral:
        return expression.literal;
      case Expression::kName:
        return Lookup(expression.token);
      case Expression::kTuple:
        return Sequence(Sequence::kTuple, EvaluateItems(expression));
      case Expression::kList:
        return Sequence(Sequence::kList, EvaluateItems(expression));
      case Expression::kUnary:
        return ApplyUnary(expression.token, EvaluateItems(expression)[0]);
      case Expression::kBinary:
      case Expression::kComparison:
      case Expression::kLogical:
        return EvaluateOperators(expression);
      case Expression::kConditional:
        return Evaluate(
            expression.items[IsTrue(Evaluate(expression.items[1])) ? 0 : 2]);
      case Expression::kAttribute:
        return Attribute(EvaluateItems(expression)[0], expression.token);
      case Expression::kSubscript: {
        const std::vector<Value> parts = EvaluateItems(expression);
        Value item = Subscript(parts[0], Charged(parts[1]));
        return std::holds_alternative<Slice>(parts[1]) ? Charged(item) : item;
      }
      case Expression::kSlice:
        return EvaluateSlice(expression);
      case Expression::kCall:
        return Charged(
            CallFunction(expression.token, EvaluateArguments(expression)));
      case Expression::kMethod:
        return Charged(EvaluateMethod(expression));
      case Expression::kKeyword:
        break;
    }
    TARRY_UNREACHABLE();
  }

  // Appends the arrays of `value`, which is what `written` gave, if not null.
  void AddResults(const Value& value, const Expression* written,
                  std::vector<Result>& results) {
    if (written != nullptr) at_ = written->token;
    if (const auto* sequence = std::get_if<Sequence>(&value)) {
      const bool spelled_out = written != nullptr && IsSequence(*written);
      for (size_t i = 0; i < sequence->items().size(); ++i) {
        AddResults(sequence->items()[i],
                   spelled_out ? &written->items[i] : nullptr, results);
      }
      return;
    }
    const bool named = written != nullptr && written->kind == Expression::kName;
    results.push_back({named ? std::string(written->token)
                             : absl::StrCat("out", results.size()),
                       AsArray(value)});
  }

  // The value of an assignment is that of the variables that it changed.
  void AddAssigned(const Expression& target, std::vector<Result>& results) {
    if (target.kind == Expression::kName) {
      AddResults(Lookup(target.token), &target, results);
    } else if (target.kind == Expression::kSubscript) {
      AddAssigned(target.items[0], results);
    } else {
      for (const Expression& item : target.items) AddAssigned(item, results);
    }
  }

  std::vector<Result> Results() {
    std::vector<Result> results;
    if (last_ == nullptr) throw ValueError("the program has no result");
    if (last_->kind == Statement::kInput) {
      AddAssigned({.kind = Expression::kName, .token = last_->token}, results);
    } else if (!last_->targets.empty()) {
      AddAssigned(last_->targets[0], results);
    } else {
      AddResults(last_value_, &last_->value, results);
    }
    if (results.empty()) throw ValueError("the program has no result");
    return results;
  }

  const Source& source_;
  const Syntax& syntax_;
  Inputs& inputs_;
  Variables variables_;
  // Loops that can be no node.
  absl::flat_hash_set<const Statement*> unrolled_;
  bool in_node_ = false;
  // The token being worked on, for errors.
  std::string_view at_ = source_.text();
  int64_t steps_ = 0;
  const int64_t earlier_nodes_ = runtime::NodesMadeByThisThread();
  // The latest statement, and its value if it is not an assignment.
  const Statement* last_ = nullptr;
  Value last_value_;
};

}  // namespace

Program::Program(Source source)
    : source_(std::make_unique<const Source>(std::move(source))),
      syntax_(Parse(*source_)) {}

std::vector<Result> Program::Build(Inputs& inputs) const {
  const SeedScope same_draws_in_every_build(0);
  return Interpreter(*source_, syntax_, inputs).Run();
}

}  // namespace tarry::frontend

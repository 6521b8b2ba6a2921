#include "frontend/transforms/loop_gradient.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {
namespace {

constexpr std::string_view kOp = "grad";
// States up to this size in all are simply kept, and so are this few.
constexpr double kMostKeptBytes = 64 << 20;
constexpr int64_t kFewStates = 32;
// With no bound on the count, two loops of checkpoints with at most this many
// each go around the loop. Inside those, a state is computed from the first.
constexpr int kMostDepth = 2;
constexpr int64_t kMostCheckpoints = 1024;

class Reversal {
 public:
  Reversal(const LoopSpec& spec, Arrays operands,
           const std::vector<bool>& wanted, const Arrays& cotangents)
      : spec_(spec),
        operands_(std::move(operands)),
        wanted_(wanted),
        cotangents_(cotangents),
        first_invariant_(1 + spec.carries + spec.sliced) {
    for (const Array& x : carries())
      state_bytes_ += static_cast<double>(NodeOf(x).operation().bytes());
    if (spec.stops) operands_[0] = StepsTaken();
  }

  Arrays Gradient() const {
    // Ranks with states of different sizes must repeat the same steps.
    const int64_t affordable =
        spec_.body->communicates
            ? 0
            : static_cast<int64_t>(kMostKeptBytes / state_bytes_);
    if (spec_.bound) {
      const int64_t bound = *spec_.bound;
      if (bound == 1 && first_invariant_ == 1 + spec_.carries &&
          std::ssize(cotangents_) == spec_.carries)
        return FromFirstState();
      if (spec_.keeps_states || bound <= std::max(affordable, kFewStates))
        return FromKeptStates(bound);
      const auto runs = static_cast<int64_t>(
          std::ceil(std::sqrt(static_cast<double>(bound))));
      return InRuns(runs, ir::CeilDiv(bound, runs));
    }
    if (spec_.depth == kMostDepth) return FromFirstState();
    return InRuns(
        std::clamp(affordable / kMostDepth, kFewStates, kMostCheckpoints),
        std::nullopt);
  }

 private:
  const Array& count() const { return operands_[0]; }
  Arrays carries() const { return Sublist(operands_, 1, spec_.carries); }
  Arrays sliced() const {
    return Sublist(operands_, 1 + spec_.carries, spec_.sliced);
  }
  Arrays invariants() const { return Sublist(operands_, first_invariant_); }

  // The body, without what stops it.
  Arrays Step(const Arrays& arguments, const Arrays& invariants) const {
    Arrays results = Run(*spec_.body, Joined({arguments, invariants}));
    if (spec_.stops) results.pop_back();
    return results;
  }

  // Each item counts its own, so that they stay independent.
  Array StepsTaken() const {
    const ir::Operation& flag = spec_.body->types[spec_.body->outputs.back()];
    const Array first = Constant(1, i64, flag.shape, DeviceOf(count()));
    const Arrays last = Loop(
        kOp, {.carries = spec_.carries + 1, .stops = true},
        Joined({{count()}, carries(), {first}}), [&](Arrays arguments) {
          const Array steps = arguments.back();
          arguments.pop_back();
          Arrays results = Run(*spec_.body, Joined({arguments, invariants()}));
          results.insert(results.end() - 1,
                         where(results.back(), arguments[0] + 2, steps));
          return results;
        });
    return flag.size() == 0 ? Count(0, DeviceOf(count()))
                            : minimum(count(), max(last.back()));
  }

  // Runs a loop that carries the cotangents of the carries, and sums those of
  // the invariants. `state_at` gives a step's arguments from its position and
  // its part of `stacks`.
  Arrays Backwards(LoopForm form, const Arrays& stacks,
                   const std::function<Arrays(const Arrays&)>& state_at) const {
    std::vector<bool> wanted = wanted_;
    std::vector<int> carried;  // Among the operands.
    std::vector<int> stacked;
    Arrays initial;
    for (int i = 1; i < std::ssize(operands_); ++i) {
      const bool is_carry = i <= spec_.carries;
      if (is_carry) wanted[i] = HasGradient(operands_[i].dtype());
      if (!wanted[i]) continue;
      (is_carry || i >= first_invariant_ ? carried : stacked).push_back(i);
      if (is_carry || i >= first_invariant_)
        initial.push_back(is_carry ? cotangents_[i - 1]
                                   : zeros_like(operands_[i]));
    }
    const Arrays of_stacked = Sublist(cotangents_, spec_.carries);
    form.carries = static_cast<int>(carried.size());
    form.sliced = static_cast<int>(stacks.size() + of_stacked.size());
    form.reverse = !spec_.reverse;
    const Arrays results = Loop(
        kOp, form, Joined({{count()}, initial, stacks, of_stacked}),
        [&](const Arrays& arguments) {
          const Arrays state = state_at(
              Joined({{arguments[0]},
                      Sublist(arguments, 1 + form.carries, stacks.size())}));
          Arrays seeds =
              Joined({Arrays(spec_.carries),
                      Sublist(arguments, 1 + form.carries + stacks.size())});
          for (int k = 0; k < form.carries && carried[k] <= spec_.carries; ++k)
            seeds[carried[k] - 1] = arguments[1 + k];
          const Arrays shares =
              Cotangents([&](const Arrays& all) { return Step(all, {}); },
                         Joined({state, invariants()}), wanted, seeds);
          Arrays next;
          for (int k = 0; k < form.carries; ++k)
            next.push_back(carried[k] <= spec_.carries
                               ? shares[carried[k]]
                               : arguments[1 + k] + shares[carried[k]]);
          for (const int i : stacked) next.push_back(shares[i]);
          return next;
        });
    Arrays shares(operands_.size());
    carried.insert(carried.end(), stacked.begin(), stacked.end());
    for (size_t k = 0; k < carried.size(); ++k) shares[carried[k]] = results[k];
    return shares;
  }

  Arrays FromKeptStates(int64_t bound) const {
    const LoopForm form = {.carries = spec_.carries,
                           .sliced = spec_.sliced,
                           .reverse = spec_.reverse,
                           .bound = bound,
                           .keeps_states = true};
    const Arrays again =
        Loop(kOp, form, Sublist(operands_, 0, first_invariant_),
             [&](const Arrays& arguments) {
               return Joined(
                   {Sublist(Step(arguments, invariants()), 0, spec_.carries),
                    Sublist(arguments, 1, spec_.carries)});
             });
    return Backwards(form, Joined({Sublist(again, spec_.carries), sliced()}),
                     std::identity());
  }

  Arrays FromFirstState() const {
    const LoopForm form = {
        .carries = spec_.carries, .bound = spec_.bound, .depth = kMostDepth};
    return Backwards(form, {}, [&](const Arrays& position) {
      if (spec_.bound) return Joined({position, carries()});
      const Array before =
          spec_.reverse ? count() - 1 - position[0] : position[0];
      return Joined({position, Loop(kOp, form, Joined({{before}, carries()}),
                                    [&](Arrays arguments) {
                                      if (spec_.reverse)
                                        arguments[0] =
                                            count() - 1 - arguments[0];
                                      return Step(arguments, invariants());
                                    })});
    });
  }

  // [bound, ...] as [runs, length, ...].
  static Array Folded(const Array& x, int64_t runs, int64_t length) {
    ir::Shape shape = CopyShape(ShapeOf(x));
    shape[0] = runs * length;
    const Array padded =
        concat({x, BroadcastTo(kOp, Constant(0, x.dtype(), {}, DeviceOf(x)),
                               WithLength(shape, shape[0] - x.shape(0)))});
    shape[0] = length;
    shape.insert(shape.begin(), runs);
    return Reshape(kOp, padded, shape);
  }

  static ir::Shape WithLength(ir::Shape shape, int64_t length) {
    shape[0] = length;
    return shape;
  }

  // The gradient of the same steps as at most `runs` loops, each of `length`
  // steps if that is known.
  Arrays InRuns(int64_t runs, std::optional<int64_t> length) const {
    runtime::Device& device = DeviceOf(count());
    const Array steps = maximum(count(), 0);
    const Array size = length ? Count(*length, device)
                              : floor_divide(maximum(steps, 1) - 1, runs) + 1;
    const LoopForm outer = {.carries = spec_.carries,
                            .sliced = spec_.sliced,
                            .reverse = spec_.reverse,
                            .bound = runs,
                            .keeps_states = true};
    LoopForm inner = outer;
    inner.bound = length;
    inner.keeps_states = length.has_value();
    inner.depth = spec_.depth + 1;
    const auto nested = [&](Arrays all) {
      const Arrays fixed = Sublist(all, first_invariant_);
      all.resize(first_invariant_);
      all[0] = floor_divide(steps + size - 1, size);
      for (int i = 1 + spec_.carries; i < first_invariant_; ++i)
        all[i] = Folded(all[i], runs, length.value_or(0));
      Arrays results = Loop(kOp, outer, all, [&](Arrays run) {
        const Array first = run[0] * size;
        run[0] = minimum(size, steps - first);
        return Loop(kOp, inner, run, [&](Arrays arguments) {
          arguments[0] = first + arguments[0];
          return Step(arguments, fixed);
        });
      });
      for (size_t i = spec_.carries; i < results.size(); ++i) {
        const ir::Shape shape = CopyShape(ShapeOf(cotangents_[i]));
        results[i] =
            SliceAxis(Reshape(kOp, results[i],
                              WithLength(shape, runs * length.value_or(0))),
                      0, slice(shape[0]));
      }
      return results;
    };
    return Cotangents(nested, operands_, wanted_, cotangents_);
  }

  const LoopSpec& spec_;
  Arrays operands_;
  const std::vector<bool>& wanted_;
  const Arrays& cotangents_;
  const int first_invariant_;
  double state_bytes_ = 1;
};

// Those that are `wanted`, and the reverse.
Arrays Chosen(const Arrays& all, const std::vector<bool>& wanted) {
  Arrays chosen;
  for (size_t i = 0; i < all.size(); ++i) {
    if (wanted[i]) chosen.push_back(all[i]);
  }
  return chosen;
}

Arrays Placed(Arrays all, const Arrays& chosen,
              const std::vector<bool>& wanted) {
  auto next = chosen.begin();
  for (size_t i = 0; i < all.size(); ++i) {
    if (wanted[i]) all[i] = *next++;
  }
  return all;
}

std::vector<bool> Present(const Arrays& arrays) {
  std::vector<bool> present;
  for (const Array& x : arrays) present.push_back(!IsNothing(x));
  return present;
}

// The tangents of a loop's results.
Arrays LoopTangents(const LoopSpec& spec, const Arrays& operands,
                    Arrays tangents) {
  for (int i = 1; i <= spec.carries; ++i) {
    if (IsNothing(tangents[i]) && HasGradient(operands[i].dtype()))
      tangents[i] = zeros_like(stop_gradient(operands[i]));
  }
  const size_t first_sliced = 1 + spec.carries;
  const size_t first_invariant = first_sliced + spec.sliced;
  const std::vector<bool> carried = Present(Sublist(tangents, 1, spec.carries));
  const Arrays of_carries = Chosen(Sublist(tangents, 1, spec.carries), carried);
  const Arrays of_sliced = Chosen(Sublist(tangents, first_sliced, spec.sliced),
                                  Present(Sublist(tangents, first_sliced)));
  LoopForm form = spec;
  form.numbers_draws = false;
  form.carries += static_cast<int>(of_carries.size());
  form.sliced += static_cast<int>(of_sliced.size());
  const Arrays all =
      Joined({Sublist(operands, 0, first_sliced), of_carries,
              Sublist(operands, first_sliced, spec.sliced), of_sliced});
  const size_t count = spec.body->outputs.size();
  const Arrays results = Loop("jvp", form, all, [&](const Arrays& given) {
    const Arrays moving =
        Joined({Sublist(given, first_sliced, of_carries.size()),
                Sublist(given, given.size() - of_sliced.size())});
    const Arrays both = WithTangents(
        [&](const Arrays& inputs) { return Run(*spec.body, inputs); },
        Joined({Sublist(given, 0, first_sliced),
                Sublist(given, 1 + form.carries, spec.sliced),
                Sublist(operands, first_invariant)}),
        Joined({Placed(Arrays(first_invariant), moving, Present(tangents)),
                Sublist(tangents, first_invariant)}));
    return Joined({Sublist(both, 0, spec.carries),
                   Chosen(Sublist(both, count, spec.carries), carried),
                   spec.stops ? Sublist(both, count - 1, 1)
                              : Sublist(both, count + spec.carries)});
  });
  return Joined(
      {Placed(Arrays(spec.carries), Sublist(results, spec.carries), carried),
       Sublist(results, form.carries)});
}

}  // namespace

std::pair<Arrays, ArraysFunction> WithPullback(const ArraysFunction& function,
                                               Arrays arguments) {
  Arrays results;
  ArraysFunction pullback = detail::pullback(
      [&](Arrays given) { return results = function(std::move(given)); },
      std::move(arguments));
  return {std::move(results), std::move(pullback)};
}

Arrays Cotangents(const ArraysFunction& function, const Arrays& arguments,
                  const std::vector<bool>& wanted, const Arrays& cotangents) {
  const ArraysFunction pullback = detail::pullback(
      [&](const Arrays& given) {
        return function(Placed(arguments, given, wanted));
      },
      Chosen(arguments, wanted));
  return Placed(Arrays(arguments.size()), pullback(cotangents), wanted);
}

ArraysFunction Transposed(const ArraysFunction& pullback,
                          const Arrays& results) {
  Arrays floats;
  for (const Array& y : results) {
    if (HasGradient(y.dtype())) floats.push_back(zeros_like(stop_gradient(y)));
  }
  const auto spread = [results](const Arrays& some) {
    Arrays all;
    auto next = some.begin();
    for (const Array& y : results)
      all.push_back(HasGradient(y.dtype()) ? *next++ : zeros_like(y));
    return all;
  };
  return
      [spread, forward = detail::pullback(
                   [&](const Arrays& given) { return pullback(spread(given)); },
                   floats)](Arrays tangents) {
        return spread(forward(std::move(tangents)));
      };
}

Arrays WithTangents(const ArraysFunction& function, const Arrays& arguments,
                    const Arrays& tangents) {
  const std::vector<bool> moves = Present(tangents);
  const auto [results, pullback] = WithPullback(
      [&](const Arrays& given) {
        return function(Placed(arguments, given, moves));
      },
      Chosen(arguments, moves));
  return Joined(
      {results, Transposed(pullback, results)(Chosen(tangents, moves))});
}

Arrays LoopGradient(const std::shared_ptr<const LoopSpec>& spec,
                    const Arrays& operands, const std::vector<bool>& wanted,
                    const Arrays& cotangents) {
  const size_t count = operands.size();
  const auto reverse = [spec, wanted, count](const Arrays& all) {
    return Chosen(
        Reversal(*spec, Sublist(all, 0, count), wanted, Sublist(all, count))
            .Gradient(),
        wanted);
  };
  const Arrays all = Joined({operands, cotangents});
  if (!IsRecorded(cotangents))
    return Placed(Arrays(count), reverse(all), wanted);
  auto rule = [spec, wanted, count, reverse](const Arrays& seeds, const Arrays&,
                                             absl::Span<const Array> given,
                                             const std::vector<bool>& asked) {
    if (std::count(asked.begin(),
                   asked.end() - static_cast<int>(given.size() - count),
                   true) > 0)
      return Cotangents(reverse, Joined({given}), asked, seeds);
    return Joined(
        {Arrays(count), LoopTangents(*spec, Joined({given.first(count)}),
                                     Placed(Arrays(count), seeds, wanted))});
  };
  return Placed(Arrays(count),
                RecordCall({reverse(stop_gradient(all)), std::move(rule)}, all),
                wanted);
}

}  // namespace tarry::frontend

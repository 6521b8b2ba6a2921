#include "ir/index.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ir/check.h"

namespace tarry::ir {
namespace {

int64_t FloorDiv(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

// Terms that cancel can give a sum loose bounds beyond 64 bits. No true index
// comes near this one, and the difference of two such bounds still fits.
int64_t Saturated(__int128 bound) {
  constexpr __int128 kWidest = (int64_t{1} << 62) - 1;
  return static_cast<int64_t>(std::clamp(bound, -kWidest, kWidest));
}

void AddProduct(int64_t& total, int64_t a, int64_t b) {
  const __int128 exact = total + __int128{a} * b;
  total = Saturated(exact);
  TARRY_CHECK(total == exact);
}

// sum == divisor * whole + rest, where `rest` has the constant.
void SplitMultiples(const Sum& sum, int64_t divisor, Sum& whole, Sum& rest) {
  rest.constant = sum.constant;
  for (Term term : sum.terms) {
    if (term.weight % divisor == 0) {
      whole.terms.push_back({term.atom, term.weight / divisor});
    } else {
      rest.terms.push_back(term);
    }
  }
}

}  // namespace

IndexPool::IndexPool() { Intern(Sum{}); }

Index IndexPool::Intern(Sum sum) {
  const auto [it, added] =
      sums_.try_emplace(sum, static_cast<Index>(entries_.size()));
  if (!added) return it->second;
  Entry made = {};
  __int128 least = sum.constant;
  __int128 most = sum.constant;
  const auto reads = [&made](int32_t value) {
    if (std::ranges::count(made.data, value) == 0) made.data.push_back(value);
  };
  for (Term term : sum.terms) {
    const Atom& atom = atoms_[term.atom];
    const __int128 at_min = __int128{term.weight} * atom.range.min;
    const __int128 at_max = __int128{term.weight} * atom.range.max;
    least += std::min(at_min, at_max);
    most += std::max(at_min, at_max);
    made.vars |= atom.vars;
    made.complexity += 1 + complexity(atom.of);
    if (atom.kind != Atom::kVar) made.nonlinear |= atom.vars;
    if (atom.kind == Atom::kData) reads(atom.id);
    for (int32_t value : DataValues(atom.of)) reads(value);
  }
  made.range = {Saturated(least), Saturated(most)};
  made.sum = std::move(sum);
  entries_.push_back(std::move(made));
  return it->second;
}

Index IndexPool::Intern(const Atom& atom) {
  if (atom.range.min == atom.range.max) return Constant(atom.range.min);
  const auto [it, added] =
      atom_ids_.try_emplace({atom.kind, atom.id, atom.of, atom.n},
                            static_cast<int32_t>(atoms_.size()));
  if (added) atoms_.push_back(atom);
  return Intern(Sum{.terms = {{it->second, 1}}});
}

VarId IndexPool::NewVar(int64_t extent) {
  const VarId var = var_count();
  TARRY_CHECK(var < 64 && extent >= 1);
  var_atoms_.push_back(static_cast<int32_t>(atoms_.size()));
  atoms_.push_back({Atom::kVar, var, {}, extent, {0, extent - 1}, Bit(var)});
  return var;
}

Index IndexPool::Constant(int64_t value) {
  return Intern(Sum{.constant = value});
}

Index IndexPool::Var(VarId var) {
  if (extent(var) == 1) return {};
  return Intern(Sum{.terms = {{var_atoms_[var], 1}}});
}

Index IndexPool::Add(Index a, Index b, int64_t weight_of_b) {
  if (b == Index{} || weight_of_b == 0) return a;
  Sum sum = (*this)[a];
  AddProduct(sum.constant, weight_of_b, (*this)[b].constant);
  for (Term term : (*this)[b].terms) {
    auto* at = std::ranges::lower_bound(sum.terms, term.atom, {}, &Term::atom);
    if (at == sum.terms.end() || at->atom != term.atom) {
      at = sum.terms.insert(at, {term.atom, 0});
    }
    AddProduct(at->weight, weight_of_b, term.weight);
    if (at->weight == 0) sum.terms.erase(at);
  }
  return Intern(std::move(sum));
}

Index IndexPool::Offset(Index a, int64_t constant) {
  if (constant == 0) return a;
  Sum sum = (*this)[a];
  sum.constant += constant;
  return Intern(std::move(sum));
}

int64_t IndexPool::SplitLowDigit(Index a, int64_t n, Index& high, Index& low) {
  const Sum sum = (*this)[a];
  auto by_weight = sum.terms;
  std::ranges::sort(by_weight, std::greater{},
                    [](Term term) { return std::abs(term.weight); });
  int64_t factor = n;
  for (Term term : by_weight) {
    factor = std::gcd(factor, term.weight);
    if (factor == 1) break;
    Sum whole;
    Sum rest;
    SplitMultiples(sum, factor, whole, rest);
    const Index digit = Intern(std::move(rest));
    whole.constant = FloorDiv(range(digit).min, factor);
    if (FloorDiv(range(digit).max, factor) != whole.constant) continue;
    low = Offset(digit, -whole.constant * factor);
    high = Intern(std::move(whole));
    return factor;
  }
  return 1;
}

Index IndexPool::Quotient(Index a, int64_t divisor) {
  if (divisor == 1) return a;
  Sum whole_sum;
  Sum rest_sum;
  SplitMultiples((*this)[a], divisor, whole_sum, rest_sum);
  Index rest = Intern(std::move(rest_sum));
  whole_sum.constant = FloorDiv(range(rest).min, divisor);
  rest = Offset(rest, -whole_sum.constant * divisor);
  const Index whole = Intern(std::move(whole_sum));
  if (range(rest).max < divisor) return whole;

  const Sum sum = (*this)[rest];
  // A flipped index divides like the unflipped one: -y / d is -ceil(y / d).
  if (std::ranges::all_of(sum.terms, [](Term t) { return t.weight < 0; })) {
    const Index flipped = Offset(Scale(rest, -1), divisor - 1);
    return Add(whole, Quotient(flipped, divisor), -1);
  }
  Index high{};
  Index low{};
  if (const int64_t f = SplitLowDigit(rest, divisor, high, low); f > 1) {
    return Add(whole, Quotient(high, divisor / f));
  }
  if (const Atom inner = atoms_[sum.terms[0].atom];
      sum.terms.size() == 1 && sum.terms[0].weight == 1 &&
      inner.kind == Atom::kQuotient) {
    return Add(whole, Quotient(Offset(inner.of, sum.constant * inner.n),
                               inner.n * divisor));
  }
  const Range bounds = {0, range(rest).max / divisor};
  return Add(whole,
             Intern({Atom::kQuotient, 0, rest, divisor, bounds, vars(rest)}));
}

Index IndexPool::Remainder(Index a, int64_t divisor) {
  return Add(a, Quotient(a, divisor), -divisor);
}

Index IndexPool::Min(Index a, int64_t limit) {
  if (range(a).max <= limit) return a;
  const Range bounds = {std::min(range(a).min, limit), limit};
  return Intern({Atom::kMin, 0, a, limit, bounds, vars(a)});
}

Index IndexPool::Confine(Index a, int64_t extent) {
  const Range r = range(a);
  if (r.min >= 0 && r.max < extent) return a;
  if (r.max < 0 || r.min >= extent) return {};
  // Confining only the high digit keeps the low one affine, so that a vector
  // that does not straddle the edge stays a vector.
  Index high{};
  Index low{};
  if (const int64_t f = SplitLowDigit(a, extent, high, low); f > 1) {
    return Add(low, Confine(high, extent / f), f);
  }
  const Range bounds = {std::max<int64_t>(r.min, 0),
                        std::min(r.max, extent - 1)};
  return Intern({Atom::kConfine, 0, a, extent, bounds, vars(a)});
}

Index IndexPool::Data(int32_t value, int64_t extent, VarSet vars) {
  return Intern({Atom::kData, value, {}, extent, {0, extent - 1}, vars});
}

Indices IndexPool::NewCoordinates(ShapeSpan shape) {
  Indices coordinates;
  for (int64_t size : shape) {
    coordinates.push_back(size == 1 ? Index{} : Var(NewVar(size)));
  }
  return coordinates;
}

Index IndexPool::Flatten(absl::Span<const Index> coordinates, ShapeSpan shape) {
  Index position{};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    position = Add(position, coordinates[axis], stride);
    stride *= shape[axis];
  }
  return position;
}

Indices IndexPool::Unflatten(Index position, ShapeSpan shape) {
  Indices coordinates(shape.size());
  int64_t outer = ElementCount(shape);
  for (size_t axis = shape.size(); outer > 1 && axis-- > 0;) {
    outer /= shape[axis];
    // The outermost coordinate needs no remainder, as `position` is in range.
    const Index above = outer == 1 ? Index{} : Quotient(position, shape[axis]);
    coordinates[axis] = Add(position, above, -shape[axis]);
    position = above;
  }
  return coordinates;
}

int64_t IndexPool::Stride(Index index, VarId var) const {
  for (Term term : (*this)[index].terms) {
    if (term.atom == var_atoms_[var]) return term.weight;
  }
  return 0;
}

int64_t IndexPool::Slope(Index index, VarId var) const {
  int64_t slope = Stride(index, var);
  if ((NonlinearVars(index) & Bit(var)) == 0) return slope;
  for (Term term : (*this)[index].terms) {
    const Atom& atom = atoms_[term.atom];
    if (atom.kind == Atom::kMin || atom.kind == Atom::kConfine) {
      slope += term.weight * Slope(atom.of, var);
    }
  }
  return slope;
}

}  // namespace tarry::ir

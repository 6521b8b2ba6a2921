// Integer index expressions with known bounds.
//
// Every movement primitive is arithmetic on an index, so this is what lets
// views fuse. An expression is a constant plus a weighted sum of atoms, and is
// interned, so equal expressions have equal handles. There is no remainder
// atom: x % d is written x - d * (x / d), and the digits of a flat index then
// recombine by plain cancellation.

#ifndef TARRY_IR_INDEX_H_
#define TARRY_IR_INDEX_H_

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "ir/shape.h"

namespace tarry::ir {

// A handle into an IndexPool. `Index{}` is the constant 0 in every pool.
enum class Index : int32_t {};
using Indices = absl::InlinedVector<Index, 6>;

using VarId = int32_t;
using VarSet = uint64_t;
constexpr VarSet Bit(VarId var) { return VarSet{1} << var; }

// Inclusive bounds.
struct Range {
  int64_t min = 0;
  int64_t max = 0;
};

struct Atom {
  enum Kind : uint8_t {
    kVar,       // Variable `id`, in [0, n).
    kQuotient,  // of / n. `of` is never negative.
    kMin,       // min(of, n).
    // `of` where that is in [0, n), and otherwise any index in [0, n). It
    // addresses an operand of pad or concat whose value is then discarded.
    kConfine,
    kData,  // max(kernel value `id`, 0), in [0, n): an index read from data.
  };

  Kind kind = kVar;
  int32_t id = 0;
  Index of{};
  int64_t n = 0;
  // Derived from the above.
  Range range = {};
  VarSet vars = 0;
};

struct Term {
  int32_t atom;
  int64_t weight;

  bool operator==(const Term&) const = default;
};

struct Sum {
  absl::InlinedVector<Term, 4> terms = {};  // By atom; no weight is zero.
  int64_t constant = 0;

  bool operator==(const Sum&) const = default;

  template <typename H>
  friend H AbslHashValue(H h, const Sum& sum) {
    for (Term t : sum.terms) h = H::combine(std::move(h), t.atom, t.weight);
    return H::combine(std::move(h), sum.constant, sum.terms.size());
  }
};

class IndexPool {
 public:
  IndexPool();

  // A new variable in [0, extent). A pool holds at most 64.
  VarId NewVar(int64_t extent);
  int var_count() const { return static_cast<int>(var_atoms_.size()); }
  int64_t extent(VarId var) const { return atoms_[var_atoms_[var]].n; }

  // Builders. Each simplifies by what the bounds prove.
  Index Constant(int64_t value);
  Index Var(VarId var);
  Index Add(Index a, Index b, int64_t weight_of_b = 1);
  Index Offset(Index a, int64_t constant);
  Index Scale(Index a, int64_t weight) { return Add(Index{}, a, weight); }
  Index Quotient(Index a, int64_t divisor);  // Rounds down.
  Index Remainder(Index a, int64_t divisor);
  Index Min(Index a, int64_t limit);
  Index Confine(Index a, int64_t extent);
  // `vars` are the variables on which the kernel value depends.
  Index Data(int32_t value, int64_t extent, VarSet vars);

  // The coordinates of a new variable for each axis longer than 1.
  Indices NewCoordinates(ShapeSpan shape);

  // Between a row-major position, which must be in range, and its coordinates.
  Index Flatten(absl::Span<const Index> coordinates, ShapeSpan shape);
  Indices Unflatten(Index position, ShapeSpan shape);

  // References are invalidated by the builders.
  const Sum& operator[](Index index) const { return entry(index).sum; }
  const Atom& atom(int32_t id) const { return atoms_[id]; }
  Range range(Index index) const { return entry(index).range; }
  VarSet vars(Index index) const { return entry(index).vars; }
  // How many atoms its text has, counting nested ones each time they appear.
  int64_t complexity(Index index) const { return entry(index).complexity; }
  bool IsConstant(Index index) const { return (*this)[index].terms.empty(); }

  // The weight of `var` itself, not counting its uses inside other atoms.
  int64_t Stride(Index index, VarId var) const;
  // How far `index` usually moves when `var` does: Stride, seeing through kMin
  // and kConfine. For heuristics only.
  int64_t Slope(Index index, VarId var) const;
  // The variables inside other atoms. `index` is affine in all the rest.
  VarSet NonlinearVars(Index index) const { return entry(index).nonlinear; }
  // The kernel values that `index` reads through kData atoms.
  const absl::InlinedVector<int32_t, 2>& DataValues(Index index) const {
    return entry(index).data;
  }

 private:
  struct Entry {
    Sum sum;
    Range range = {};
    VarSet vars = 0;
    VarSet nonlinear = 0;
    int64_t complexity = 0;
    absl::InlinedVector<int32_t, 2> data = {};
  };

  const Entry& entry(Index index) const {
    return entries_[static_cast<int32_t>(index)];
  }
  Index Intern(Sum sum);
  Index Intern(const Atom& atom);
  // Finds the largest f > 1 dividing `n` with a == f * high + low and low in
  // [0, f). Returns f, or 1 if there is none.
  int64_t SplitLowDigit(Index a, int64_t n, Index& high, Index& low);

  std::vector<Entry> entries_;
  std::vector<Atom> atoms_;
  std::vector<int32_t> var_atoms_;
  absl::flat_hash_map<Sum, Index> sums_;
  absl::flat_hash_map<std::tuple<Atom::Kind, int32_t, Index, int64_t>, int32_t>
      atom_ids_;
};

}  // namespace tarry::ir

#endif  // TARRY_IR_INDEX_H_

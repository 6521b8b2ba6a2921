#include "frontend/ops/rank.h"

#include <algorithm>

#include "frontend/ops/build.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {
namespace {

// Three passes cover 32 bits, and the counts still fit shared memory.
constexpr int kDigitBits = 11;

DType UnsignedLike(DType dtype) {
  if (itemsize(dtype) > 2) return itemsize(dtype) == 4 ? u32 : u64;
  return itemsize(dtype) == 1 ? u8 : u16;
}

// Unsigned integers in the order of the elements, with every NaN greatest.
class Keys {
 public:
  explicit Keys(const Array& x)
      : dtype_(x.dtype()),
        own_(UnsignedLike(dtype_)),
        wide_(own_ == u64 ? u64 : u32),
        device_(DeviceOf(x)) {}

  int bits() const { return 8 * itemsize(dtype_); }
  Array Number(int64_t n) const { return Constant(n, wide_, {}, device_); }

  Array Of(const Array& x) const {
    const Array raw = astype(dtype_ == bool_ ? x : bitcast(x, own_), wide_);
    if (!ir::IsFloat(dtype_)) return ir::IsSigned(dtype_) ? raw ^ Top() : raw;
    return where(isnan(x), All(), raw ^ where(raw < Top(), Top(), All()));
  }

  Array ElementOf(Array key) const {
    if (ir::IsFloat(dtype_)) key = key ^ where(key < Top(), All(), Top());
    if (ir::IsSigned(dtype_)) key = key ^ Top();
    return dtype_ == bool_ ? astype(key, bool_)
                           : bitcast(astype(key, own_), dtype_);
  }

  Array All() const {
    return Number(static_cast<int64_t>(UINT64_MAX >> (64 - bits())));
  }

 private:
  Array Top() const {
    return Number(static_cast<int64_t>(uint64_t{1} << (bits() - 1)));
  }

  DType dtype_;
  DType own_;
  DType wide_;
  runtime::Device& device_;
};

}  // namespace

// A radix selection. Each pass counts the next digit of the keys that have the
// digits found so far.
Neighbours ElementsAtRanks(const Array& lines, const Array& ranks) {
  constexpr std::string_view kOp = "quantile";
  const Keys keys(lines);
  const Array key = keys.Of(lines);
  runtime::Device& device = DeviceOf(lines);
  const ir::Shape each = {ranks.size(), lines.shape(0), 1};
  Array found = BroadcastTo(kOp, keys.Number(0), each);
  Array rank = Reshape(kOp, ranks, {ranks.size(), 1, 1});
  Array copies;
  for (int end = keys.bits(); end > 0; end -= kDigitBits) {
    const int shift = std::max(end - kDigitBits, 0);
    const int64_t digits = int64_t{1} << (end - shift);
    const Array digit =
        astype((key >> keys.Number(shift)) & keys.Number(digits - 1), i64);
    const Array matches = ((key ^ found) >> keys.Number(end)) == keys.Number(0);
    const ir::Shape bins = {each[0], each[1], digits};
    const Array counts = Make(
        kOp,
        {.op = ir::Op::kScatter,
         .dtype = i32,
         .shape = bins,
         .attrs = {static_cast<int64_t>(ir::Combiner::kSum)}},
        {Constant(0, i32, bins, device), astype(matches, i32),
         Iota({each[0], 1, 1}, device), Iota({each[1], 1}, device), digit});
    const Array totals = cumulative_sum(counts, -1);
    const Array passed = totals <= rank;
    copies = sum(where(~passed & (totals - counts <= rank), counts, 0), -1,
                 keepdims);
    rank = rank - sum(where(passed, counts, 0), -1, keepdims);
    found = found | astype(sum(passed, -1, keepdims), found.dtype())
                        << keys.Number(shift);
  }
  const Array above = min(where(key > found, key, keys.All()), -1, keepdims);
  const Array is_last =
      Reshape(kOp, ranks, {ranks.size(), 1, 1}) == lines.shape(1) - 1;
  const Array next = where((rank + 1 < copies) | is_last, found, above);
  return {squeeze(keys.ElementOf(found), -1),
          squeeze(keys.ElementOf(next), -1)};
}

}  // namespace tarry::frontend

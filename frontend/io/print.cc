#include <ostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "frontend/access.h"
#include "frontend/host_data.h"
#include "frontend/io/number_text.h"
#include "frontend/ops/promotion.h"
#include "tarry/eval.h"
#include "tarry/io.h"
#include "tarry/manipulation.h"

namespace tarry {
namespace {

// NumPy's print options: an array with more than kThreshold elements shows only
// kEdgeItems at each end of an axis.
constexpr int64_t kThreshold = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr size_t kLineWidth = 75;

// Up to this size, copying all of an array to the host is quicker than
// compiling a kernel that picks its edges.
constexpr int64_t kMaxCopiedBytes = int64_t{64} << 20;

class Printer {
 public:
  explicit Printer(const Array& x)
      : shape_(frontend::ShapeOf(x)), summarised_(x.size() > kThreshold) {
    wait(x);
    const Array source = x.nbytes() > kMaxCopiedBytes ? Edges(x) : x;
    const auto data = frontend::AllocateHost(source.nbytes());
    source.to_host(data.get(), x.dtype());
    Collect(data.get(), x.dtype(), frontend::ShapeOf(source), 0);
    const DType dtype = frontend::RealType(x.dtype());
    const bool real = dtype == x.dtype();
    if (shape_.empty()) {
      texts_ = {real ? frontend::LoneElementText(shown_[0], dtype)
                     : frontend::LoneComplexText(shown_, dtype)};
    } else {
      texts_ = real ? frontend::AlignedElementTexts(shown_, dtype)
                    : frontend::AlignedComplexTexts(shown_, dtype);
    }
  }

  std::string Text() { return shape_.empty() ? texts_[0] : Block(0); }

 private:
  bool Elided(size_t axis) const {
    return summarised_ && shape_[axis] > 2 * kEdgeItems;
  }

  int64_t ShownCount(size_t axis) const {
    return Elided(axis) ? 2 * kEdgeItems : shape_[axis];
  }

  Array Edges(Array x) const {
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (!Elided(axis)) continue;
      std::vector<Index> head(axis + 1, slice());
      std::vector<Index> tail = head;
      head.back() = slice(kEdgeItems);
      tail.back() = slice(-kEdgeItems, none);
      x = concat({x(head), x(tail)}, axis);
    }
    return x;
  }

  // Appends the shown elements of the block of `stored` that starts at `data`.
  void Collect(const char* data, DType dtype, ir::ShapeSpan stored,
               size_t axis) {
    if (axis == stored.size()) {
      const DType part = frontend::RealType(dtype);
      for (int at = 0; at < itemsize(dtype); at += itemsize(part)) {
        shown_.push_back(ir::Literal::Read(data + at, part));
      }
      return;
    }
    const int64_t stride =
        ir::ElementCount(stored.subspan(axis + 1)) * itemsize(dtype);
    const int64_t count = ShownCount(axis);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t position = i < kEdgeItems ? i : stored[axis] - count + i;
      Collect(data + position * stride, dtype, stored, axis + 1);
    }
  }

  std::string Block(size_t axis) {
    const size_t inner_axes = shape_.size() - axis - 1;
    std::vector<std::string> items;
    for (int64_t i = 0; i < ShownCount(axis); ++i) {
      if (Elided(axis) && i == kEdgeItems) items.emplace_back("...");
      items.push_back(inner_axes == 0 ? texts_[next_++] : Block(axis + 1));
    }
    const std::string indent(axis + 1, ' ');
    std::string text = "[" + items[0];
    size_t column = indent.size() + items[0].size();
    for (size_t i = 1; i < items.size(); ++i) {
      column += 1 + items[i].size();
      if (inner_axes > 0) {
        absl::StrAppend(&text, std::string(inner_axes, '\n'), indent);
      } else if (column + shape_.size() > kLineWidth) {
        // Room is left for every closing bracket.
        absl::StripTrailingAsciiWhitespace(&text);
        absl::StrAppend(&text, "\n", indent);
        column = indent.size() + items[i].size();
      } else {
        text += ' ';
      }
      text += items[i];
    }
    return text + "]";
  }

  ir::ShapeSpan shape_;
  bool summarised_;
  std::vector<ir::Literal> shown_;
  std::vector<std::string> texts_;
  size_t next_ = 0;
};

}  // namespace

std::string to_string(const Array& x) {
  return x.size() == 0 ? "[]" : Printer(x).Text();
}

std::ostream& operator<<(std::ostream& out, const Array& x) {
  return out << to_string(x);
}

}  // namespace tarry

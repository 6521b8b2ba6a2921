// The copy engine and the tensor cores, after PTX's description of them.

#include <cmath>
#include <cstring>
#include <deque>
#include <map>
#include <string_view>
#include <vector>

#include "tests/emulator/runner/grid.h"

namespace tarry::emulator {
namespace {

constexpr int kLine = 128;
constexpr int kStep = 32;

// A row or a column of one step.
struct Line {
  unsigned char bytes[kStep];
};

struct Factors {
  int count = 0;
  double values[kStep] = {};
};

double OfFp8(int bits, int fraction_bits) {
  const int size = bits & 127;
  const int exponent = size >> fraction_bits;
  const int bias = fraction_bits == 3 ? 7 : 15;
  double value = std::ldexp(
      size % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0),
      (exponent > 0 ? exponent : 1) - bias - fraction_bits);
  if (size >= (fraction_bits == 3 ? 127 : 124))
    value = size == 124 ? INFINITY : NAN;
  return bits > 127 ? -value : value;
}

Factors Decode(const Line& line, std::string_view type) {
  const int size = type == "tf32" ? 4 : type == "f16" || type == "bf16" ? 2 : 1;
  Factors factors = {kStep / size};
  for (int i = 0; i < factors.count; ++i) {
    unsigned bits = 0;
    std::memcpy(&bits, line.bytes + static_cast<ptrdiff_t>(i) * size, size);
    double& value = factors.values[i];
    if (size == 4) {
      const bool finite = std::isfinite(__builtin_bit_cast(float, bits));
      value =
          __builtin_bit_cast(float, finite ? (bits + 0x1000) & ~0x1fffU : bits);
    } else if (size == 2) {
      value = type[0] == 'f' ? emulated_widen_f16(bits)
                             : __builtin_bit_cast(float, bits << 16);
    } else if (type[0] == 'e') {
      value = OfFp8(static_cast<int>(bits), type[3] - '0');
    } else {
      value = static_cast<int>(bits) - (type[0] == 's' && bits > 127 ? 256 : 0);
    }
  }
  return factors;
}

// Adds the thread's four sums for eight columns.
void Accumulate(const EmulatedStep& step, const Factors (&rows)[2],
                const Line (&columns)[2], bool adds, void* sums) {
  for (int e = 0; e < 2; ++e) {
    const Factors column = Decode(columns[e], step.right);
    for (int h = 0; h < 2; ++h) {
      double total = 0;
      for (int k = 0; k < column.count; ++k)
        total += rows[h].values[k] * column.values[k];
      if (step.right[1] == '8') {
        unsigned& sum = static_cast<unsigned*>(sums)[2 * h + e];
        sum = (adds ? sum : 0) + static_cast<int>(total);
      } else {
        float& sum = static_cast<float*>(sums)[2 * h + e];
        sum = static_cast<float>((adds ? sum : 0) + total);
      }
    }
  }
}

unsigned Swizzled(unsigned at) { return at ^ (at >> 7 & 7) << 4; }

// From the four lanes that have it in their words `low` and `high`.
Line LineInLanes(const unsigned (*lanes)[8], unsigned line, int low, int high) {
  unsigned words[8];
  for (unsigned i = 0; i < 4; ++i) {
    words[i] = lanes[4 * line + i][low];
    words[4 + i] = lanes[4 * line + i][high];
  }
  return __builtin_bit_cast(Line, words);
}

Line LineInShared(unsigned descriptor, bool deep, unsigned line) {
  const auto* shared =
      static_cast<const unsigned char*>(emulated_dynamic_shared());
  const unsigned start = (descriptor & 0x3fff) << 4;
  const unsigned leading = (descriptor >> 16 & 0x3fff) << 4;
  Line found;
  for (unsigned i = 0; i < kStep; ++i) {
    found.bytes[i] =
        shared[Swizzled(start + (deep ? line * kLine + i
                                      : line / 64 * leading + i / 2 * kLine +
                                            line % 64 * 2 + i % 2))];
  }
  return found;
}

struct Wgmma {
  EmulatedStep step;
  void* sums;
  bool left_in_registers;
  Line rows[2];
  unsigned left;
  unsigned right;
  bool adds;

  void Run() const {
    const unsigned thread = threadIdx.x;
    const auto row = [&](unsigned h) {
      return Decode(
          left_in_registers
              ? rows[h]
              : LineInShared(left, step.left_deep != 0,
                             thread / 32 % 4 * 16 + thread % 32 / 4 + 8 * h),
          step.left);
    };
    const Factors own[2] = {row(0), row(1)};
    for (int first = 0; first < step.columns; first += 8) {
      const auto column = [&](unsigned e) {
        return LineInShared(right, step.right_deep != 0,
                            first + thread % 4 * 2 + e);
      };
      Accumulate(step, own, {column(0), column(1)}, adds,
                 static_cast<unsigned*>(sums) + first / 2);
    }
  }
};

// The calling thread's commits, and last the products that it has not
// committed.
std::deque<std::vector<Wgmma>>& Queue() {
  static std::map<std::pair<unsigned, unsigned>, std::deque<std::vector<Wgmma>>>
      queues;
  auto& queue = queues[{blockIdx.x, threadIdx.x}];
  if (queue.empty()) queue.emplace_back();
  return queue;
}

}  // namespace

extern "C" {

void emulated_copy_box(unsigned char* shared, unsigned at,
                       const void* matrix_words, int x, int y, int z) {
  struct {
    const unsigned char* address;
    int64_t item_bytes, sizes[3], strides[2], box_lines;
  } from;
  std::memcpy(&from, matrix_words, sizeof from);
  if (reinterpret_cast<uintptr_t>(from.address) % 16 != 0 ||
      from.strides[0] % 16 != 0 || from.strides[1] % 16 != 0 ||
      from.box_lines > 256 || at % 1024 != 0 || z >= from.sizes[2]) {
    Fail("the copy engine cannot take this box");
  }
  for (int64_t line = 0; line < from.box_lines; ++line) {
    for (int64_t i = 0; i < kLine; i += 16) {
      const int64_t first = x * from.item_bytes + i;
      const int64_t left = y + line < from.sizes[1]
                               ? from.sizes[0] * from.item_bytes - first
                               : 0;
      unsigned char* to = shared + Swizzled(at + line * kLine + i);
      std::memset(to, 0, 16);
      if (left <= 0) continue;
      std::memcpy(to,
                  from.address + z * from.strides[1] +
                      (y + line) * from.strides[0] + first,
                  left < 16 ? left : 16);
    }
  }
}

void emulated_wgmma(EmulatedStep step, void* sums, const unsigned* left_words,
                    unsigned left, unsigned right, bool adds) {
  Wgmma product = {step, sums, left_words != nullptr, {}, left, right, adds};
  if (left_words != nullptr) {
    const auto* lanes = emulated_exchange(left_words, 4);
    for (int h = 0; h < 2; ++h)
      product.rows[h] = LineInLanes(lanes, threadIdx.x % 32 / 4, h, h + 2);
  }
  Queue().back().push_back(product);
}

void emulated_wgmma_commit() { Queue().emplace_back(); }

void emulated_wgmma_wait(int pending) {
  for (auto& queue = Queue(); static_cast<int>(queue.size()) > pending + 1;
       queue.pop_front()) {
    for (const Wgmma& product : queue.front()) product.Run();
  }
}

void emulated_load_matrices(unsigned* to, const void* line, bool transposed) {
  unsigned own[4];
  std::memcpy(own, line, sizeof own);
  const auto* lines = emulated_exchange(own, 4);
  const unsigned row = threadIdx.x % 32 / 4;
  const unsigned pair = threadIdx.x % 4;
  for (unsigned m = 0; m < 4; ++m) {
    const auto half = [&](unsigned e) {
      return lines[8 * m + 2 * pair + e][row / 2] >> row % 2 * 16 & 0xffff;
    };
    to[m] = transposed ? half(0) | half(1) << 16 : lines[8 * m + row][pair];
  }
}

void emulated_mma(EmulatedStep step, void* sums, const unsigned* left,
                  const unsigned* right) {
  const unsigned words[] = {left[0], left[1],  left[2],
                            left[3], right[0], right[1]};
  const auto* lanes = emulated_exchange(words, 6);
  const auto row = [&](int h) {
    return Decode(LineInLanes(lanes, threadIdx.x % 32 / 4, h, h + 2),
                  step.left);
  };
  const auto column = [&](unsigned e) {
    return LineInLanes(lanes, threadIdx.x % 4 * 2 + e, 4, 5);
  };
  Accumulate(step, {row(0), row(1)}, {column(0), column(1)}, true, sums);
}

}  // extern "C"

}  // namespace tarry::emulator

// How the elements around a position are weighed.

#ifndef TARRY_FRONTEND_NN_FILTERS_H_
#define TARRY_FRONTEND_NN_FILTERS_H_

#include <cstdint>
#include <vector>

#include "tarry/elementwise.h"
#include "tarry/operators.h"
#include "tarry/sampling.h"

namespace tarry::frontend {

// Keys's cubic at a distance of up to 1, and from 1 to 2. `slope` is that at 1.
inline Array NearCubic(const Array& d, double slope) {
  return ((slope + 2) * d - (slope + 3)) * d * d + 1;
}
inline Array FarCubic(const Array& d, double slope) {
  return slope * (((d - 5) * d + 8) * d - 4);
}

struct Tap {
  int64_t offset;  // From the element at or before the position.
  Array weight;
};

// For a linear or a cubic `mode`, at `share` of the way to the next element.
inline std::vector<Tap> TapsAt(const Array& share, nn::Interpolation mode) {
  constexpr double kSlope = -0.75;
  if (mode == nn::Interpolation::linear) return {{0, 1 - share}, {1, share}};
  return {{-1, FarCubic(share + 1, kSlope)},
          {0, NearCubic(share, kSlope)},
          {1, NearCubic(1 - share, kSlope)},
          {2, FarCubic(2 - share, kSlope)}};
}

inline bool Interpolates(nn::Interpolation mode) {
  return mode == nn::Interpolation::linear || mode == nn::Interpolation::cubic;
}

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_NN_FILTERS_H_

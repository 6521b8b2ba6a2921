#include "frontend/registry/numpy_names.h"

#include <utility>

namespace tarry::frontend {

std::string_view InPlaceOfNumpys(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"absolute", "abs"},
      {"amax", "max"},
      {"amin", "min"},
      {"arccos", "acos"},
      {"arccosh", "acosh"},
      {"arcsin", "asin"},
      {"arcsinh", "asinh"},
      {"arctan", "atan"},
      {"arctan2", "atan2"},
      {"arctanh", "atanh"},
      {"array", "asarray"},
      {"concatenate", "concat"},
      {"conjugate", "conj"},
      {"digitize", "searchsorted"},
      {"fabs", "abs"},
      {"identity", "eye"},
      {"invert", "bitwise_invert"},
      {"left_shift", "bitwise_left_shift"},
      {"mgrid", "meshgrid"},
      {"mod", "remainder"},
      {"ndarray", "empty"},
      {"percentile", "quantile"},
      {"power", "pow"},
      {"right_shift", "bitwise_right_shift"},
      {"rint", "round"},
      {"trapz", "trapezoid"},
      {"true_divide", "divide"},
  };
  for (const auto& [theirs, ours] : kNames) {
    if (theirs == name) return ours;
  }
  return "";
}

}  // namespace tarry::frontend

#ifndef TARRY_EXAMPLES_MODELS_WEIGHTS_H_
#define TARRY_EXAMPLES_MODELS_WEIGHTS_H_

#include <tarry/array.h>
#include <tarry/error.h>

#include <map>
#include <string>

namespace examples {

// What tarry::load_all gives.
using Weights = std::map<std::string, tarry::Array>;

inline const tarry::Array& find_weight(const Weights& weights,
                                       const std::string& name) {
  const auto found = weights.find(name);
  if (found == weights.end()) {
    throw tarry::ValueError("the weights have no array named '" + name + "'");
  }
  return found->second;
}

}  // namespace examples

#endif  // TARRY_EXAMPLES_MODELS_WEIGHTS_H_

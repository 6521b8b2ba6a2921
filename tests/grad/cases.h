// The programs of cases.txt and nn_cases.txt, as functions to differentiate.

#ifndef TARRY_TESTS_GRAD_CASES_H_
#define TARRY_TESTS_GRAD_CASES_H_

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tarry/tarry.h"

namespace tarry::test {

using Named = std::map<std::string, Array>;
using Loss = std::function<Array(const Named&)>;

// Each line, with its comment.
std::vector<std::string> CaseLines();

// Normal f64 or c128 values in the shape of `like`, made on the host.
Array Noise(const Array& like, std::mt19937& random);

// The real inner product.
Array Dot(const Array& a, const Array& b);

struct Case {
  explicit Case(const std::string& line);

  std::vector<Array> Results(const Named& inputs) const;
  // The sum of Dot(y, w) + Dot(y, y) / 8 for each result and its weights. It is
  // not linear, so that even a view's rule has a second derivative to get
  // right.
  Array Score(const Named& inputs) const;

  std::string text;
  Named floats;
  Named integers;
  std::vector<Array> weights;
};

// The derivative of `loss` along `direction`, by its gradient.
Loss Slope(const Loss& loss, const Named& direction);

// Compares the first and second derivatives of `loss` with finite differences,
// in random directions. Says what differs, or nothing.
std::string CheckDerivatives(const Loss& loss, const Named& at);

}  // namespace tarry::test

#endif  // TARRY_TESTS_GRAD_CASES_H_

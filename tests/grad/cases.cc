#include "tests/grad/cases.h"

#include <cmath>
#include <complex>
#include <sstream>

#include "frontend/program/program.h"
#include "tests/grad/cases_text.h"
#include "tests/grad/nn_cases_text.h"

namespace tarry::test {
namespace {

bool IsInteger(const Array& x) { return isdtype(x.dtype(), "integral"); }

Named SharedInputs() {
  std::mt19937 random(1);
  const auto normal = [&](const Shape& shape, DType dtype = f64) {
    return Noise(zeros(shape, dtype), random);
  };
  const auto uniform = [&](double low, double high) {
    std::vector<double> values(20);
    for (double& x : values)
      x = std::uniform_real_distribution(low, high)(random);
    return asarray(values, {4, 5});
  };
  return {{"x", normal({3, 4, 5})},
          {"a", normal({4, 5})},
          {"b", normal({4, 5})},
          {"y", normal({4, 1})},
          {"m", normal({5, 2})},
          {"v", normal({7})},
          {"s", normal({})},
          {"e", normal({4, 0})},
          {"z", normal({4, 5}, c128)},
          {"w", normal({4, 5}, c128)},
          {"p", uniform(0.3, 1.8)},
          {"u", uniform(-0.9, 0.9)},
          // Lines with no zero, one, two and three.
          {"o", asarray({0.5, -1.5, 2.0, 0.7,  1.1, 0.0, 1.3, -0.4, 0.9, 1.2,
                         1.6, 0.0,  0.0, -0.8, 0.6, 0.0, 0.0, 0.3,  0.0, -1.7},
                        {4, 5})},
          {"k", asarray({2, 0, -1, 2}, {2, 2}, i64)},
          {"labels", asarray({2, 0, 2, 3}, i64)}};
}

// Runs the program, and adds the inputs that it declares to `inputs`.
std::vector<Array> Run(const frontend::Program& program, Named& inputs) {
  frontend::GivenInputs given;
  for (const auto& [name, array] : inputs) given[name];
  frontend::Inputs bound(given, frontend::Inputs::kData);
  bound.arrays().insert(inputs.begin(), inputs.end());
  std::vector<Array> results;
  for (const frontend::Result& result : program.Build(bound)) {
    results.push_back(result.array);
  }
  inputs.insert(bound.arrays().begin(), bound.arrays().end());
  return results;
}

// A stored copy, so that nothing is compiled to make it.
Array Moved(const Array& x, const Array& direction, double step) {
  auto values = x.to_vector<std::complex<double>>();
  const auto along = direction.to_vector<std::complex<double>>();
  std::vector<double> reals;
  for (size_t i = 0; i < values.size(); ++i) {
    reals.push_back((values[i] += step * along[i]).real());
  }
  return x.dtype() == c128 ? asarray(values, x.shape())
                           : asarray(reals, x.shape());
}

std::string CheckGradient(const Loss& loss, const Named& at,
                          std::mt19937& random) {
  // A central difference is then good to about 1e-9 of the terms' size.
  constexpr double kStep = 1e-6;
  constexpr double kTolerance = 1e-6;
  const Named gradient = grad(loss)(at);
  eval(gradient);
  std::ostringstream report;
  for (const auto& [name, x] : at) {
    const Array& g = gradient.at(name);
    if (g.shape() != x.shape() || g.dtype() != x.dtype()) {
      return "the gradient of " + name + " has another type";
    }
    const Array direction = Noise(x, random);
    const auto loss_at = [&, &name = name, &x = x](double step) {
      Named moved = at;
      moved[name] = Moved(x, direction, step);
      return item<double>(loss(moved));
    };
    const double ahead = loss_at(kStep);
    const double expected = (ahead - loss_at(-kStep)) / (2 * kStep);
    const auto terms = g.to_vector<std::complex<double>>();
    const auto along = direction.to_vector<std::complex<double>>();
    double actual = 0;
    for (size_t i = 0; i < terms.size(); ++i) {
      actual += (terms[i] * std::conj(along[i])).real();
    }
    const double scale = 1 + std::abs(expected) + 1e-2 * std::abs(ahead);
    if (!(std::abs(actual - expected) <= kTolerance * scale)) {
      report << "along " << name << " is " << actual << ", not " << expected
             << "; ";
    }
  }
  return report.str();
}

}  // namespace

std::vector<std::string> CaseLines() {
  std::vector<std::string> lines;
  std::istringstream text(std::string(kCases) + std::string(kNnCases));
  for (std::string line; std::getline(text, line);) {
    if (!line.empty() && line[0] != '#') lines.push_back(line);
  }
  return lines;
}

Array Noise(const Array& like, std::mt19937& random) {
  const bool complex = isdtype(like.dtype(), "complex floating");
  std::vector<double> values(like.size() * (complex ? 2 : 1) + 1);
  for (double& x : values) x = std::normal_distribution()(random);
  return from_host(values.data(), like.shape(), complex ? c128 : f64);
}

Array Dot(const Array& a, const Array& b) { return sum(real(a * conj(b))); }

Case::Case(const std::string& line) : text(line) {
  const frontend::Program program(frontend::Source("case", text));
  Named inputs = SharedInputs();
  std::erase_if(inputs, [&](const auto& input) {
    return !program.Mentions(input.first);
  });
  const Named shared = inputs;
  std::mt19937 random(2);
  for (const Array& y : Run(program, inputs))
    weights.push_back(Noise(y, random));
  for (const auto& [name, x] : inputs) {
    (IsInteger(x) ? integers : floats)[name] =
        shared.contains(name) ? x : Noise(x, random);
  }
}

std::vector<Array> Case::Results(const Named& inputs) const {
  Named all = inputs;
  all.insert(integers.begin(), integers.end());
  return Run(frontend::Program(frontend::Source("case", text)), all);
}

Array Case::Score(const Named& inputs) const {
  const std::vector<Array> results = Results(inputs);
  Array score = zeros({}, f64);
  for (size_t i = 0; i < results.size(); ++i) {
    score += Dot(results[i], weights[i] + results[i] / 8);
  }
  return score;
}

Loss Slope(const Loss& loss, const Named& direction) {
  return [=](const Named& at) {
    Array slope = zeros({}, f64);
    for (const auto& [name, g] : grad(loss)(at))
      slope += Dot(g, direction.at(name));
    return slope;
  };
}

std::string CheckDerivatives(const Loss& loss, const Named& at) {
  std::mt19937 random(3);
  const std::string first = CheckGradient(loss, at, random);
  if (!first.empty()) return "the first derivative " + first;
  const Named direction =
      map_arrays([&](const Array& x) { return Noise(x, random); }, at);
  const std::string second = CheckGradient(Slope(loss, direction), at, random);
  return second.empty() ? "" : "the second derivative " + second;
}

}  // namespace tarry::test

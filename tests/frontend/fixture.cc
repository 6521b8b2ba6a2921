#include "tests/frontend/fixture.h"

#include <cmath>

#include "frontend/program/program.h"
#include "tests/gpu.h"

namespace tarry::test {

void OnEachDevice::SetUp() {
  try {
    scope_.emplace(GetParam());
  } catch (const DeviceError& error) {
    TARRY_SKIP_WITHOUT_GPU(error.what());
  }
}

testing::AssertionResult Holds(const Array& x, const Doubles& values) {
  const Doubles actual = x.to_vector<double>();
  if (actual.size() != values.size()) {
    return testing::AssertionFailure() << "the shape is " << x.shape();
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const double a = actual[i];
    const double b = values[i];
    if (std::isnan(b) ? !std::isnan(a)
                      : a != b || std::signbit(a) != std::signbit(b)) {
      return testing::AssertionFailure()
             << "element " << i << " is " << a << ", not " << b << ", in " << x;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Holds(const Array& x, DType dtype, const Shape& shape,
                               const Doubles& values) {
  if (x.dtype() != dtype || x.shape() != shape) {
    return testing::AssertionFailure() << "it is " << x.dtype() << x.shape();
  }
  return Holds(x, values);
}

std::vector<Array> RunText(const std::string& text,
                           const std::map<std::string, Array>& inputs) {
  frontend::GivenInputs given;
  for (const auto& [name, array] : inputs) given[name];
  frontend::Inputs bound(given, frontend::Inputs::kData);
  bound.arrays().insert(inputs.begin(), inputs.end());
  std::vector<Array> arrays;
  for (const frontend::Result& result :
       frontend::Program(frontend::Source("test", text)).Build(bound)) {
    arrays.push_back(result.array);
  }
  return arrays;
}

}  // namespace tarry::test

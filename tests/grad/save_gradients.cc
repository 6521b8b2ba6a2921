// Saves each case's inputs and derivatives as FOLDER/NUMBER.npz, for
// pytorch_test.py.
//
//   save_gradients FOLDER

#include <string>

#include "tests/grad/cases.h"

namespace tarry::test {
namespace {

void Save(const Case& c, const std::string& path) {
  std::mt19937 random(4);
  const Loss score = [&](const Named& inputs) { return c.Score(inputs); };
  const Named direction =
      map_arrays([&](const Array& x) { return Noise(x, random); }, c.floats);
  Named saved;
  const auto add = [&](const std::string& kind, const Named& arrays) {
    for (const auto& [name, x] : arrays) saved[kind + "." + name] = x;
  };
  add("input", c.floats);
  add("input", c.integers);
  add("direction", direction);
  add("first", grad(score)(c.floats));
  add("second", grad(Slope(score, direction))(c.floats));
  for (size_t i = 0; i < c.weights.size(); ++i) {
    saved["weight." + std::to_string(i)] = c.weights[i];
  }
  savez(path, saved);
}

}  // namespace
}  // namespace tarry::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int number = 0;
  for (const std::string& line : tarry::test::CaseLines()) {
    tarry::test::Save(
        tarry::test::Case(line),
        std::string(argv[1]) + "/" + std::to_string(number++) + ".npz");
  }
}

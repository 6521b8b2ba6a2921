// Trains a classifier with each example's gradient clipped by itself, so that
// no example can pull far. vmap of grad gives them all at once.
//
//   per_example_gradients

#include <tarry/tarry.h>

#include <iostream>

namespace ta = tarry;
using ta::random::normal;

constexpr int kExamples = 512;
constexpr int kFeatures = 16;
constexpr int kHidden = 32;
constexpr double kMostNorm = 1;

struct Network {
  ta::Array hidden, output;
  TARRY_NEST(hidden, output)

  ta::Array operator()(const ta::Array& x) const {
    return matmul(tanh(matmul(x, hidden)), output);
  }
};

// Of one example, whose sign is 1 or -1.
ta::Array loss(const Network& network, const ta::Array& x,
               const ta::Array& sign) {
  return ta::nn::softplus(-sign * network(x));
}

Network clipped_gradient(const Network& network, const ta::Array& x,
                         const ta::Array& sign) {
  const Network g = ta::grad(loss)(network, x, sign);
  const ta::Array size = sqrt(sum(square(g.hidden)) + sum(square(g.output)));
  const ta::Array scale = kMostNorm / maximum(size, kMostNorm);
  return {scale * g.hidden, scale * g.output};
}

Network step(const Network& network, const ta::Array& xs,
             const ta::Array& signs) {
  const Network gradients =
      ta::vmap(clipped_gradient, {ta::none, 0, 0})(network, xs, signs);
  return ta::map_arrays([](auto& w, auto& g) { return w - mean(g, 0); },
                        network, gradients);
}

int main() {
  try {
    ta::random::seed(1);
    const ta::Array xs = normal({kExamples, kFeatures});
    const ta::Array signs = sign(matmul(xs, normal({kFeatures})));
    Network network = {normal({kFeatures, kHidden}) / 4, normal({kHidden}) / 6};
    const auto accuracy = [&] { return mean(signs * network(xs) > 0); };

    std::cout << "accuracy before: " << accuracy() << "\n";
    const auto train = ta::compile(step);
    for (int i = 0; i < 200; ++i) network = train(network, xs, signs);
    std::cout << "accuracy after: " << accuracy() << "\n";
  } catch (const ta::Error& error) {
    std::cerr << "per_example_gradients: " << error.what() << "\n";
    return 1;
  }
}

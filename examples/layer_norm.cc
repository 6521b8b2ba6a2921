// Normalises each row of an embedding table, in one kernel.
//
//   layer_norm IN.npy OUT.npy

#include <tarry/tarry.h>

#include <iostream>

namespace ta = tarry;

ta::Array layer_norm(const ta::Array& x) {
  const ta::Array centred = x - mean(x, -1, ta::keepdims);
  return centred * rsqrt(mean(centred * centred, -1, ta::keepdims) + 1e-5);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: layer_norm IN.npy OUT.npy\n";
    return 2;
  }
  try {
    const ta::Array normed = layer_norm(ta::load(argv[1]));
    std::cout << ta::explain(normed);  // Nothing has run yet.
    ta::save(argv[2], normed);
  } catch (const ta::Error& error) {
    std::cerr << "layer_norm: " << error.what() << "\n";
    return 1;
  }
}

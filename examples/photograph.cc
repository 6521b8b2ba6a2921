// Standardises each colour channel of a photograph, and blurs it.
//
//   photograph IN.npy OUT.npy

#include <tarry/tarry.h>

#include <iostream>

namespace ta = tarry;
using ta::none;
using ta::slice;

// `image` is [height, width, channels].
ta::Array standardise(const ta::Array& image) {
  const ta::Array x = astype(image, ta::f32);
  return (x - mean(x, {0, 1})) / ta::std(x, {0, 1});
}

// A 3 x 3 binomial filter, with zeros beyond the edges.
ta::Array blur(const ta::Array& image) {
  const ta::Array p = pad(image, {{1, 1}, {1, 1}, {0, 0}});
  const ta::Array v = p(slice(-2)) + 2 * p(slice(1, -1)) + p(slice(2, none));
  return (v(slice(), slice(-2)) + 2 * v(slice(), slice(1, -1)) +
          v(slice(), slice(2, none))) /
         16;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: photograph IN.npy OUT.npy\n";
    return 2;
  }
  try {
    const ta::Array blurred = blur(standardise(ta::load(argv[1])));
    std::cout << ta::explain(blurred);  // Nothing has run yet.
    ta::save(argv[2], blurred);
  } catch (const ta::Error& error) {
    std::cerr << "photograph: " << error.what() << "\n";
    return 1;
  }
}

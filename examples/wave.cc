// A wave passes through two slits. Writes its height as a PPM picture.
//
//   wave OUT.ppm [SIZE]

#include <tarry/tarry.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace ta = tarry;
using ta::none;
using ta::slice;

// How far the wave moves in a step, in cells. Above 0.707 it is unstable.
constexpr double kSpeed = 0.5;
constexpr double kWavelengths = 16;  // Across the picture.

// One leapfrog step of the wave equation, on an n x n grid.
ta::Array step(const ta::Array& before, const ta::Array& u, double source) {
  const auto n = u.shape(0);
  const auto in = slice(1, -1);
  const ta::Array laplacian = u(slice(-2), in) + u(slice(2, none), in) +
                              u(in, slice(-2)) + u(in, slice(2, none)) -
                              4 * u(in, in);
  ta::Array next = u;
  next.at(in, in) =
      2 * u(in, in) - before(in, in) + kSpeed * kSpeed * laplacian;

  // The edges let waves out, and the top one is also driven.
  next.at(-1) = u(-1) + kSpeed * (u(-2) - u(-1));
  next.at(slice(), 0) =
      u(slice(), 0) + kSpeed * (u(slice(), 1) - u(slice(), 0));
  next.at(slice(), -1) =
      u(slice(), -1) + kSpeed * (u(slice(), -2) - u(slice(), -1));
  next.at(0) = u(0) + kSpeed * (u(1) - u(0)) + source;

  // The wall, with two gaps.
  next.at(n / 4, slice(n * 12 / 32)) = 0;
  next.at(n / 4, slice(n * 13 / 32, n * 19 / 32)) = 0;
  next.at(n / 4, slice(n * 20 / 32, none)) = 0;
  return next;
}

// Crests are red and troughs blue. Gives [n, n, 3] bytes.
ta::Array colour(const ta::Array& u) {
  const ta::Array height = tanh(3 * u);
  const ta::Array rgb = ta::stack(
      {1 + minimum(height, 0), 1 - abs(height), 1 - maximum(height, 0)}, -1);
  return astype(round(255 * rgb), ta::u8);
}

int main(int argc, char** argv) {
  const int n = argc == 3 ? std::atoi(argv[2]) : 512;
  if (argc < 2 || argc > 3 || n < 64 || n > 16384) {
    std::cerr << "usage: wave OUT.ppm [SIZE from 64 to 16384]\n";
    return 2;
  }
  try {
    const double frequency = 2 * M_PI * kSpeed * kWavelengths / n;
    ta::Array before = ta::zeros({n, n});
    ta::Array u = before;
    for (int t = 0; t < 5 * n / 2; ++t) {
      const ta::Array next =
          step(before, u, frequency * std::sin(frequency * t));
      before = u;
      u = next;
      ta::eval(u);  // Does not wait for a GPU.
    }
    const auto pixels = colour(u).to_vector<std::uint8_t>();
    std::ofstream file(argv[1], std::ios::binary);
    file << "P6\n"
         << n << " " << n << "\n255\n"
         << std::string(pixels.begin(), pixels.end());
    if (!file.flush())
      throw ta::IoError(std::string("cannot write ") + argv[1]);
    std::cout << "wrote " << argv[1] << " after " << ta::stats().launches
              << " kernel launches\n";
  } catch (const ta::Error& error) {
    std::cerr << "wave: " << error.what() << "\n";
    return 1;
  }
}

// Two-dimensional turbulence in a periodic box, by a pseudo-spectral method.
// Writes the vorticity as a PPM picture.
//
//   spectral_flow OUT.ppm [SIZE]

#include <tarry/tarry.h>

#include <complex>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

namespace ta = tarry;
namespace fft = tarry::fft;

constexpr std::complex<double> kI(0, 1);
constexpr double kTime = 12;

// The wavenumbers of an n x n grid's real transform.
struct Waves {
  explicit Waves(int n)
      : x(expand_dims(fft::fftfreq(n, 1.0 / n), 1)),
        y(fft::rfftfreq(n, 1.0 / n)),
        squared(maximum(x * x + y * y, 1e-9)),
        kept(squared < n * n / 9.0),
        viscosity(16.0 / (n * n)) {}

  ta::Array x, y, squared;
  ta::Array kept;  // Products alias into the others.
  double viscosity;
};

// How the vorticity's spectrum changes. Everything between two transforms is
// one kernel.
ta::Array slope(const ta::Array& w, const Waves& k) {
  const ta::Array stream = w / k.squared;
  const ta::Array u = fft::irfft2(kI * k.y * stream);
  const ta::Array v = fft::irfft2(-kI * k.x * stream);
  const ta::Array carried =
      u * fft::irfft2(kI * k.x * w) + v * fft::irfft2(kI * k.y * w);
  return -fft::rfft2(carried) * k.kept - k.viscosity * k.squared * w;
}

double energy(const ta::Array& w, const Waves& k) {
  return mean(fft::irfft2(w) * fft::irfft2(w / k.squared)).item<double>() / 2;
}

int main(int argc, char** argv) {
  const int n = argc == 3 ? std::atoi(argv[2]) : 256;
  if (argc < 2 || argc > 3 || n < 64 || n > 8192 || n % 2 != 0) {
    std::cerr
        << "usage: spectral_flow OUT.ppm [an even SIZE from 64 to 8192]\n";
    return 2;
  }
  try {
    const Waves k(n);
    ta::Array w = fft::rfft2(ta::random::normal(ta::random::key(0), {n, n})) *
                  ((k.squared > 16) & (k.squared < 64));
    w = 2 * w / sqrt(mean(square(fft::irfft2(w))));
    const double before = energy(w, k);
    const int steps = 4 * n;
    const double dt = kTime / steps;
    w = ta::fori_loop(
        0, steps,
        [&](const ta::Array&, const ta::Array& now) {
          const ta::Array a = now + dt / 3 * slope(now, k);
          const ta::Array b = now + dt / 2 * slope(a, k);
          return now + dt * slope(b, k);
        },
        w);
    std::cout << "the energy went from " << before << " to " << energy(w, k)
              << "\n";

    const ta::Array spin = tanh(fft::irfft2(w) / 3);
    const ta::Array rgb = ta::stack(
        {1 + minimum(spin, 0), 1 - abs(spin), 1 - maximum(spin, 0)}, -1);
    const auto pixels =
        astype(round(255 * rgb), ta::u8).to_vector<std::uint8_t>();
    std::ofstream file(argv[1], std::ios::binary);
    file << "P6\n"
         << n << " " << n << "\n255\n"
         << std::string(pixels.begin(), pixels.end());
    if (!file.flush())
      throw ta::IoError(std::string("cannot write ") + argv[1]);
  } catch (const ta::Error& error) {
    std::cerr << "spectral_flow: " << error.what() << "\n";
    return 1;
  }
}

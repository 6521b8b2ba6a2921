// Clusters points by Lloyd's algorithm. With no arguments it makes some up.
//
//   kmeans [POINTS.npy K OUT.npz]

#include <tarry/tarry.h>

#include <cstdlib>
#include <iostream>
#include <vector>

namespace ta = tarry;
using ta::newaxis;
using ta::slice;

constexpr int kMostRounds = 300;

// From [n, d] and [k, d] to [n, k]. The [n, k, d] differences are never stored.
ta::Array squared_distances(const ta::Array& points, const ta::Array& centres) {
  return sum(square(points(slice(), newaxis) - centres), -1);
}

// k-means++: each next centre is a point drawn in proportion to its squared
// distance from the nearest so far.
ta::Array first_centres(const ta::Array& points, int k) {
  std::vector<ta::Array> centres;
  ta::Array nearest = ta::ones(points.shape(0));
  for (int i = 0; i < k; ++i) {
    centres.push_back(take(points, ta::random::categorical(log(nearest)), 0));
    const ta::Array distances = sum(square(points - centres.back()), -1);
    nearest = i == 0 ? distances : minimum(nearest, distances);
    ta::eval(centres.back(), nearest);
  }
  return stack(centres);
}

// The mean of each cluster. An empty one keeps its centre.
ta::Array means(const ta::Array& points, const ta::Array& labels,
                const ta::Array& centres) {
  ta::Array totals = zeros_like(centres);
  ta::Array counts = ta::zeros({centres.shape(0), 1}, ta::i32);
  totals.at(labels) += points;
  counts.at(labels) += 1;
  return where(counts > 0, totals / counts, centres);
}

ta::Array blobs(int n, int k) {
  const ta::Array middles = ta::random::uniform({k, 2}, ta::f32, -50, 50);
  return middles(ta::random::integers({n}, 0, k)) + ta::random::normal({n, 2});
}

int main(int argc, char** argv) {
  const int k = argc == 4 ? std::atoi(argv[2]) : 5;
  if ((argc != 1 && argc != 4) || k < 1) {
    std::cerr << "usage: kmeans [POINTS.npy K OUT.npz]\n";
    return 2;
  }
  try {
    ta::random::seed(1);
    const ta::Array points =
        argc == 4 ? astype(ta::load(argv[1]), ta::f32) : blobs(100000, k);
    if (points.ndim() != 2 || points.shape(0) < k) {
      throw ta::ShapeError("the points must be a matrix of at least K rows");
    }
    ta::eval(points);

    ta::Array centres = first_centres(points, k);
    ta::Array labels = ta::full(points.shape(0), -1);
    int rounds = 0;
    while (rounds < kMostRounds) {
      ++rounds;
      const ta::Array nearest = argmin(squared_distances(points, centres), 1);
      const ta::Array changed = any(nearest != labels);
      labels = nearest;
      centres = means(points, labels, centres);
      ta::eval(labels, centres, changed);
      if (!changed) break;
    }
    std::cout << "centres after " << rounds << " rounds:\n" << centres << "\n";
    if (argc == 4) {
      ta::savez(argv[3], {{"centres", centres}, {"labels", labels}});
    }
  } catch (const ta::Error& error) {
    std::cerr << "kmeans: " << error.what() << "\n";
    return 1;
  }
}

// Trains a small convolutional network on handwritten digits, and tests it on a
// fifth of them that it never sees in training.
//
//   digits DIGITS.npz [EPOCHS [f64]]
//
// The file has `images`, u8 [n, height, width], and `labels` [n] from 0 to 9.
// Under mpirun, srun or torchrun, the processes share each batch.

#include <tarry/tarry.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <tuple>

namespace ta = tarry;
namespace nn = tarry::nn;
using ta::slice;

using Parameters = std::map<std::string, ta::Array>;

constexpr int kClasses = 10;
constexpr int kBatch = 48;
constexpr int kMostShift = 2;  // In pixels.
constexpr double kFirstRate = 4e-3;

struct Digits {
  ta::Array images;  // [n, 1, height, width], from 0 to 1.
  ta::Array labels;

  Digits operator()(const ta::Index& rows) const {
    return {images(rows), labels(rows)};
  }
};

Digits load_digits(const std::string& path) {
  const ta::Array images = ta::load(path, "images");
  const ta::Array labels = ta::load(path, "labels");
  if (images.ndim() != 3 || labels.ndim() != 1 ||
      labels.size() != images.shape(0) || labels.size() < 2 * kBatch) {
    throw ta::ShapeError(
        "needs images [n, height, width] and labels [n], with n at least 96");
  }
  return {expand_dims(images, 1) / 255.0, labels};
}

Parameters first_parameters(const ta::Array& images) {
  Parameters p;
  const auto layer = [&](const std::string& name, const ta::Shape& shape) {
    const ta::Array noise = ta::random::normal(shape);
    p[name + ".weight"] = noise / sqrt(ta::full({}, noise(0).size()));
    p[name + ".bias"] = ta::zeros(shape[0]);
  };
  layer("conv1", {16, 1, 5, 5});
  layer("conv2", {32, 16, 5, 5});
  layer("out", {kClasses, 32 * (images.shape(2) / 4) * (images.shape(3) / 4)});
  return p;
}

ta::Array logits(const Parameters& p, ta::Array x) {
  nn::ConvOptions same_size;
  same_size.padding = 2;
  for (const std::string name : {"conv1", "conv2"}) {
    x = nn::conv(x, p.at(name + ".weight"), p.at(name + ".bias"), same_size);
    x = nn::max_pool(nn::relu(x), 2);
  }
  return nn::linear(reshape(x, {x.shape(0), -1}), p.at("out.weight"),
                    p.at("out.bias"));
}

ta::Array loss(const Parameters& p, const Digits& batch) {
  return nn::cross_entropy(logits(p, batch.images), batch.labels);
}

// A digit that is moved a little is the same digit, and so more data.
ta::Array shifted(const ta::Array& images) {
  const ta::PadWidth::Pair margin = {kMostShift, kMostShift};
  return dynamic_slice(pad(images, {{0, 0}, {0, 0}, margin, margin}),
                       ta::random::integers({2}, 0, 2 * kMostShift + 1),
                       {images.shape(2), images.shape(3)}, {2, 3});
}

int main(int argc, char** argv) {
  const int epochs = argc >= 3 ? std::atoi(argv[2]) : 5;
  const bool doubles = argc == 4 && std::string(argv[3]) == "f64";
  if (argc < 2 || argc > (doubles ? 4 : 3) || epochs < 1) {
    std::cerr << "usage: digits DIGITS.npz [EPOCHS [f64]]\n";
    return 2;
  }
  try {
    const auto start = std::chrono::steady_clock::now();
    const ta::dist::Group world = ta::dist::init();
    if (kBatch % world.size() != 0)
      throw ta::ValueError("the number of processes must divide 48");
    const ta::Scope precision{doubles ? ta::f64 : ta::f32};
    ta::random::seed(0);
    const Digits all = load_digits(argv[1]);
    const ta::Array order = ta::random::permutation(all.labels.size());
    const Digits test = all(order(slice(order.size() / 5)));
    const Digits train = all(order(slice(order.size() / 5, ta::none)));

    Parameters p = first_parameters(all.images);
    Parameters means = map_arrays([](auto& w) { return zeros_like(w); }, p);
    Parameters squares = means;
    ta::eval(test.images, test.labels, train.images, train.labels, p);

    const std::int64_t batches = train.labels.size() / kBatch;
    const double steps = static_cast<double>(epochs * batches);
    double step = 0;
    for (int epoch = 1; epoch <= epochs; ++epoch) {
      const ta::Array rows = ta::random::permutation(train.labels.size());
      ta::Array total = ta::zeros({});
      ta::eval(rows, total);
      for (std::int64_t i = 0; i < batches; ++i) {
        Digits batch = train(rows(slice(i * kBatch, (i + 1) * kBatch)));
        batch = batch(slice(world.rank(), ta::none, world.size()));
        batch.images = shifted(batch.images);
        ta::eval(batch.images, batch.labels);
        auto both = ta::value_and_grad(loss)(p, batch);
        both = ta::dist::all_reduce(both, ta::dist::Op::mean);
        const auto& [value, gradients] = both;
        const double rate = kFirstRate * (1 - step++ / steps);
        for (const auto& [name, gradient] : gradients) {
          std::tie(p[name], means[name], squares[name]) = nn::adam(
              p[name], gradient, means[name], squares[name], step, rate);
        }
        total += value;
        ta::eval(p, means, squares, total);
      }
      if (world.rank() != 0) continue;
      std::printf("epoch %d: loss %.*f\n", epoch, doubles ? 12 : 4,
                  total.item<double>() / static_cast<double>(batches));
    }

    if (world.rank() != 0) return 0;
    const ta::Array right = argmax(logits(p, test.images), 1) == test.labels;
    const double accuracy = mean(right).item<double>();
    const std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    std::printf("accuracy %.1f%% on %lld held-out digits, after %.1f s\n",
                100 * accuracy, static_cast<long long>(right.size()),
                time.count());
  } catch (const ta::Error& error) {
    std::cerr << "digits: " << error.what() << "\n";
    return 1;
  }
}

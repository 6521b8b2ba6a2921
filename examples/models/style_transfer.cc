// Repaints a picture in the style of another, by gradient descent on its pixels
// (Gatys, Ecker and Bethge's method), with the features of a ResNet-18.

#include <tarry/tarry.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <tuple>
#include <vector>

#include "examples/image.h"
#include "examples/models/arguments.h"
#include "examples/models/resnet.h"

namespace ta = tarry;
namespace nn = tarry::nn;

using Arrays = std::vector<ta::Array>;

constexpr auto kLayout = nn::Layout::channels_last;
// The stem and five blocks. The last of them stands for the content.
constexpr std::size_t kFeatures = 6;
// Beside a weight of 1 for the style of each feature. Chosen by eye.
constexpr double kContentWeight = 0.3;
constexpr double kSmoothnessWeight = 8;
constexpr double kFirstRate = 0.03;
// The network's strides would print their grid on a picture that stood still.
constexpr int kMostShift = 8;
constexpr int kLeastSize = 32;

// [1, height, width, 3] from 0 to 1, with `size` pixels on its longer side.
ta::Array read_picture(const std::string& path, std::int64_t size) {
  const ta::Array pixels = examples::read_image(path);
  const std::int64_t longer = std::max(pixels.shape(0), pixels.shape(1));
  const auto fitted = [&](int axis) {
    return std::max<std::int64_t>(pixels.shape(axis) * size / longer, 2);
  };
  return nn::adaptive_avg_pool(expand_dims(pixels) / 255.0,
                               {fitted(0), fitted(1)}, kLayout);
}

// Gives each colour the mean and the spread that it has in `model`.
ta::Array in_colours_of(const ta::Array& picture, const ta::Array& model) {
  nn::NormOptions options;
  options.layout = kLayout;
  return nn::instance_norm(picture, ta::std(model, {0, 1, 2}),
                           mean(model, {0, 1, 2}), options);
}

// The picture, seen through a window that is moved by `shift`.
ta::Array shifted(const ta::Array& picture, const ta::Array& shift) {
  const ta::PadWidth::Pair margin = {kMostShift, kMostShift};
  return dynamic_slice(
      pad(picture, {{0, 0}, margin, margin, {0, 0}}, ta::PadMode::reflect),
      shift, {picture.shape(1), picture.shape(2)}, {1, 2});
}

// Which features occur together, wherever they are: the style.
ta::Array gram(const ta::Array& features) {
  const ta::Array rows = reshape(features, {-1, features.shape(-1)});
  return matmul(transpose(rows), rows) / rows.shape(0);
}

ta::Array relative_error(const ta::Array& x, const ta::Array& target) {
  return sum(square(x - target)) / (sum(square(target)) + 1e-12);
}

ta::Array roughness(const ta::Array& picture) {
  return mean(square(diff(picture, 1, 1))) + mean(square(diff(picture, 1, 2)));
}

ta::Array repaint(const examples::ResNet& network, const ta::Array& photograph,
                  const ta::Array& painting, int steps) {
  const ta::Array centre = ta::asarray({0.485F, 0.456F, 0.406F});
  const ta::Array spread = ta::asarray({0.229F, 0.224F, 0.225F});
  const auto features = [&](const ta::Array& picture) {
    Arrays all = network.features((picture - centre) / spread);
    all.resize(std::min(all.size(), kFeatures));  // The rest is never computed.
    return all;
  };
  const ta::Array content = in_colours_of(photograph, painting);
  const Arrays style = map_arrays(gram, features(painting));

  const auto loss = [&](const ta::Array& picture, const ta::Array& shift) {
    const Arrays seen = features(shifted(picture, shift));
    const ta::Array wanted = features(shifted(content, shift)).back();
    ta::Array total = kContentWeight * relative_error(seen.back(), wanted) +
                      kSmoothnessWeight * roughness(picture);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      total += relative_error(gram(seen[i]), style[i]);
    }
    return total;
  };

  ta::Array picture = content;
  ta::Array means = zeros_like(picture);
  ta::Array squares = zeros_like(picture);
  ta::eval(content, style, means, squares);
  for (int step = 1; step <= steps; ++step) {
    const ta::Array shift = ta::random::integers({2}, 0, 2 * kMostShift);
    ta::eval(shift);
    const auto [value, gradient] = ta::value_and_grad(loss)(picture, shift);
    const double rate = kFirstRate * (steps + 1 - step) / steps;
    std::tie(picture, means, squares) =
        nn::adam(picture, gradient, means, squares, step, rate);
    picture = clip(picture, 0, 1);
    ta::eval(picture, means, squares, value);
    std::printf("\rstep %d of %d: loss %.4f ", step, steps,
                value.item<double>());
    std::fflush(stdout);
  }
  std::printf("\n");
  return picture;
}

int main(int argc, char** argv) {
  examples::Options options = {{"--size", "512"}, {"--steps", "150"}};
  const bool parsed = examples::parse_options(argc, argv, 5, options);
  const int size = std::atoi(options["--size"].c_str());
  const int steps = std::atoi(options["--steps"].c_str());
  if (!parsed || size < kLeastSize || steps < 1) {
    std::cerr
        << "usage: style_transfer RESNET18.safetensors PHOTOGRAPH PAINTING OUT "
           "[--size 512] [--steps 150]\nThe size is at least "
        << kLeastSize << " pixels.\n";
    return 2;
  }
  try {
    ta::random::seed(0);
    const examples::ResNet network(ta::load_all(argv[1]), ta::f32);
    const ta::Array photograph = read_picture(argv[2], size);
    const ta::Array painting = read_picture(argv[3], size);
    ta::eval(photograph, painting);
    const ta::Array picture = repaint(network, photograph, painting, steps);
    examples::write_image(argv[4], astype(round(255 * picture(0)), ta::u8));
  } catch (const ta::Error& error) {
    std::cerr << "style_transfer: " << error.what() << "\n";
    return 1;
  }
}

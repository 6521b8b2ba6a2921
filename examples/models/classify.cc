// Prints the five likeliest classes of a photograph, by ResNet-18.

#include <tarry/tarry.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "examples/image.h"
#include "examples/models/arguments.h"
#include "examples/models/resnet.h"

namespace ta = tarry;
namespace nn = tarry::nn;

// The middle square, averaged down to the size and the colours of the training
// images, as a batch of one.
ta::Array prepare(const ta::Array& picture) {
  const std::int64_t side = std::min(picture.shape(0), picture.shape(1));
  const auto middle = [&](int axis) {
    const std::int64_t start = (picture.shape(axis) - side) / 2;
    return ta::slice(start, start + side);
  };
  const ta::Array small =
      nn::adaptive_avg_pool(picture(ta::newaxis, middle(0), middle(1)), 224,
                            nn::Layout::channels_last);
  return (small / 255 - ta::asarray({0.485F, 0.456F, 0.406F})) /
         ta::asarray({0.229F, 0.224F, 0.225F});
}

std::vector<std::string> read_labels(const std::string& path) {
  std::vector<std::string> labels;
  if (path.empty()) return labels;
  std::ifstream file(path);
  if (!file) throw ta::IoError(path + ": cannot be opened");
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  return labels;
}

int main(int argc, char** argv) {
  examples::Options options = {
      {"--dtype", "f32"}, {"--labels", ""}, {"--out", ""}};
  if (!examples::parse_options(argc, argv, 3, options)) {
    std::cerr << "usage: classify WEIGHTS.safetensors PICTURE [--dtype f32] "
                 "[--labels FILE] [--out LOGITS.npy]\n";
    return 2;
  }
  try {
    const std::vector<std::string> labels = read_labels(options["--labels"]);
    const examples::ResNet model(ta::load_all(argv[1]),
                                 examples::float_type(options["--dtype"]));
    const ta::Array logits =
        astype(model(prepare(examples::read_image(argv[2])))(0), ta::f32);
    const ta::Array chances = nn::softmax(logits);
    const ta::Array best = argsort(-logits)(ta::slice(5));
    ta::eval(logits, chances, best);
    if (!options["--out"].empty()) ta::save(options["--out"], logits);
    const std::vector<double> chance = chances.to_vector<double>();
    for (const size_t i : best.to_vector<size_t>()) {
      std::printf("%5.1f%%  %3zu  %s\n", 100 * chance[i], i,
                  i < labels.size() ? labels[i].c_str() : "");
    }
  } catch (const ta::Error& error) {
    std::cerr << "classify: " << error.what() << "\n";
    return 1;
  }
}

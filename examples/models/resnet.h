// ResNet-18 for inference, from weights with timm's or torchvision's names.

#ifndef TARRY_EXAMPLES_MODELS_RESNET_H_
#define TARRY_EXAMPLES_MODELS_RESNET_H_

#include <tarry/array.h>

#include <optional>
#include <string>
#include <vector>

#include "examples/models/weights.h"

namespace examples {

class ResNet {
 public:
  // Folds each batch norm into its convolution, and evaluates the results.
  ResNet(const Weights& weights, tarry::DType dtype);

  // The logits [N, classes] of standardised images [N, height, width, 3].
  tarry::Array operator()(const tarry::Array& images) const;

  // The activations after the stem and after each block, channels last.
  std::vector<tarry::Array> features(const tarry::Array& images) const;

 private:
  struct Convolution {
    tarry::Array operator()(const tarry::Array& x) const;

    tarry::Array filter;  // Channels last.
    tarry::Array bias;
    int stride = 1;
  };

  struct Block {
    Convolution first;
    Convolution second;
    std::optional<Convolution> shortcut;
  };

  Convolution fold(const Weights& weights, const std::string& convolution,
                   const std::string& norm, int stride) const;

  tarry::DType dtype_;
  Convolution stem_;
  std::vector<Block> blocks_;
  tarry::Array head_weight_;
  tarry::Array head_bias_;
};

}  // namespace examples

#endif  // TARRY_EXAMPLES_MODELS_RESNET_H_

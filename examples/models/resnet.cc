#include "examples/models/resnet.h"

#include <tarry/tarry.h>

namespace examples {

namespace ta = tarry;
namespace nn = tarry::nn;

ResNet::ResNet(const Weights& weights, ta::DType dtype)
    : dtype_(dtype),
      stem_(fold(weights, "conv1", "bn1", 2)),
      head_weight_(astype(find_weight(weights, "fc.weight"), dtype)),
      head_bias_(astype(find_weight(weights, "fc.bias"), dtype)) {
  for (int stage = 1; stage <= 4; ++stage) {
    for (int i = 0;; ++i) {
      const std::string at =
          "layer" + std::to_string(stage) + "." + std::to_string(i) + ".";
      if (i > 0 && weights.count(at + "conv1.weight") == 0) break;
      if (weights.count(at + "conv3.weight") > 0) {
        throw ta::ValueError(
            "these are the weights of a deeper ResNet, whose "
            "blocks have three convolutions and not two");
      }
      const int stride = stage > 1 && i == 0 ? 2 : 1;
      Block block = {fold(weights, at + "conv1", at + "bn1", stride),
                     fold(weights, at + "conv2", at + "bn2", 1), ta::none};
      if (stride == 2) {
        block.shortcut =
            fold(weights, at + "downsample.0", at + "downsample.1", stride);
      }
      blocks_.push_back(block);
    }
  }
  std::vector<ta::Array> all = {stem_.filter, stem_.bias, head_weight_,
                                head_bias_};
  for (const Block& block : blocks_) {
    for (const Convolution& c :
         {block.first, block.second, block.shortcut.value_or(block.first)}) {
      all.insert(all.end(), {c.filter, c.bias});
    }
  }
  ta::eval(all);
}

ResNet::Convolution ResNet::fold(const Weights& weights,
                                 const std::string& convolution,
                                 const std::string& norm, int stride) const {
  const auto get = [&](const std::string& name) {
    return astype(find_weight(weights, name), result_type(dtype_, ta::f32));
  };
  const ta::Array scale =
      get(norm + ".weight") * rsqrt(get(norm + ".running_var") + 1e-5);
  const ta::Array filter = moveaxis(get(convolution + ".weight"), 1, -1) *
                           reshape(scale, {-1, 1, 1, 1});
  const ta::Array bias =
      get(norm + ".bias") - get(norm + ".running_mean") * scale;
  return {astype(filter, dtype_), astype(bias, dtype_), stride};
}

ta::Array ResNet::Convolution::operator()(const ta::Array& x) const {
  nn::ConvOptions options;
  options.stride = stride;
  options.padding = filter.shape(1) / 2;
  options.layout = nn::Layout::channels_last;
  return nn::conv(x, filter, bias, options);
}

std::vector<ta::Array> ResNet::features(const ta::Array& images) const {
  nn::MaxPoolOptions pooling;
  pooling.stride = 2;
  pooling.padding = 1;
  pooling.layout = nn::Layout::channels_last;
  std::vector<ta::Array> found = {nn::relu(stem_(astype(images, dtype_)))};
  ta::Array x = nn::max_pool(found[0], 3, pooling);
  for (const Block& block : blocks_) {
    const ta::Array shortcut = block.shortcut ? (*block.shortcut)(x) : x;
    x = nn::relu(block.second(nn::relu(block.first(x))) + shortcut);
    found.push_back(x);
  }
  return found;
}

ta::Array ResNet::operator()(const ta::Array& images) const {
  return nn::linear(mean(features(images).back(), {1, 2}), head_weight_,
                    head_bias_);
}

}  // namespace examples

// ResNet-18 in f16 on random weights, compiled. The same model is in peers.py.
//
//   resnet BATCH

#include "examples/models/resnet.h"

#include <cstdio>
#include <optional>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "bench/runtime/timing.h"
#include "tarry/tarry.h"

namespace {

namespace ta = tarry;

examples::Weights RandomWeights() {
  examples::Weights weights;
  const auto add = [&](const std::string& convolution, const std::string& norm,
                       int in, int out, int size) {
    weights[convolution + ".weight"] =
        ta::random::normal({out, in, size, size}) * 0.02;
    for (const char* part : {".weight", ".running_var"}) {
      weights[norm + part] = ta::ones({out});
    }
    for (const char* part : {".bias", ".running_mean"}) {
      weights[norm + part] = ta::zeros({out});
    }
  };
  add("conv1", "bn1", 3, 64, 7);
  for (int stage = 1, in = 64; stage <= 4; ++stage) {
    const int out = 32 << stage;
    for (int block = 0; block < 2; ++block, in = out) {
      const std::string at = absl::StrCat("layer", stage, ".", block, ".");
      add(at + "conv1", at + "bn1", in, out, 3);
      add(at + "conv2", at + "bn2", out, out, 3);
      if (in != out) add(at + "downsample.0", at + "downsample.1", in, out, 1);
    }
  }
  weights["fc.weight"] = ta::random::normal({1000, 512}) * 0.02;
  weights["fc.bias"] = ta::zeros({1000});
  ta::eval(weights);
  return weights;
}

}  // namespace

int main(int argc, char** argv) try {
  int batch = 0;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &batch) || batch < 1) {
    std::fprintf(stderr, "usage: resnet BATCH\n");
    return 2;
  }
  const examples::Weights weights = RandomWeights();
  const ta::Array images = ta::random::normal({batch, 224, 224, 3}, ta::f16);
  ta::eval(images);

  // The first result includes folding the norms, and loading the libraries.
  std::optional<examples::ResNet> model;
  const auto classify =
      ta::compile([&](const ta::Array& x) { return (*model)(x); });
  ta::Array first;
  const double first_seconds = Seconds([&] {
    model.emplace(weights, ta::f16);
    first = classify(images);
  });
  ta::Array logits;
  const double time = Microseconds(20, [&] { logits = classify(images); });
  if (!all(logits == first)) throw ta::InternalError("the replays disagree");
  std::printf("resnet %d: %.0f us, first result %.2f s\n", batch, time,
              first_seconds);
} catch (const ta::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

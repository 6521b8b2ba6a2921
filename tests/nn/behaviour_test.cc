// What program text cannot reach, or NumPy cannot say.

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "examples/image.h"
#include "tarry/tarry.h"
#include "tests/frontend/fixture.h"

namespace tarry {
namespace {

using test::Holds;

using Layers = test::OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(Layers);

TEST_P(Layers, DropoutZeroesItsShareAndKeepsTheMean) {
  const Array x = ones({100000});
  const Array y = nn::dropout(random::key(1), x, 0.75);
  eval(y);
  // Five standard deviations.
  EXPECT_NEAR(item<double>(mean(y == 0)), 0.75, 0.007);
  EXPECT_TRUE(all((y == 0) | (y == 4)));
  EXPECT_TRUE(all(y == nn::dropout(random::key(1), x, 0.75)));
  EXPECT_TRUE(any(nn::dropout(x) != nn::dropout(x)));
  EXPECT_TRUE(Holds(nn::dropout(ones(2), 1), {0, 0}));
}

TEST_P(Layers, HalfPrecisionScoresKeepTheirDifferences) {
  // The scores are 4096 and 4097, which f16 cannot tell apart.
  const Array q = asarray({64, 1}, {1, 2}, f16);
  const Array k = asarray({64, 0, 64, 1}, {2, 2}, f16);
  const Array v = asarray({0, 1}, {2, 1}, f16);
  EXPECT_NEAR(
      item<double>(nn::scaled_dot_product_attention(q, k, v, {.scale = 1})),
      1 / (1 + std::exp(-1.0)), 5e-4);
}

TEST_P(Layers, EmptyBatchesAndNoKeysWork) {
  const Array images = zeros({0, 4, 6, 6});
  EXPECT_TRUE(Holds(nn::max_pool(images, 2), f32, {0, 4, 3, 3}, {}));
  EXPECT_TRUE(Holds(nn::group_norm(images, 2), f32, {0, 4, 6, 6}, {}));
  EXPECT_TRUE(Holds(nn::softmax(images, 0), f32, {0, 4, 6, 6}, {}));
  EXPECT_TRUE(Holds(nn::scaled_dot_product_attention(ones({1, 3}), ones({0, 3}),
                                                     ones({0, 2})),
                    f32, {1, 2}, {0, 0}));
}

TEST_P(Layers, PaddingNeverWinsAMaximumOfIntegers) {
  const Array x = asarray({-5, -7, -128, -128}, {1, 1, 4}, i8);
  EXPECT_TRUE(
      Holds(nn::max_pool(x, 2, {.padding = 1}), i8, {1, 1, 3}, {-5, -7, -128}));
}

TEST_P(Layers, AnUpdateKeepsEachArraysDtype) {
  const auto [w, m, v] =
      nn::adam(ones(1, bf16), ones(1, f16), zeros(1), zeros(1), 1, 0.5,
               {.beta1 = 0.5, .beta2 = 0.75, .eps = 0});
  EXPECT_TRUE(Holds(w, bf16, 1, {0.5}));
  EXPECT_TRUE(Holds(m, f32, 1, {0.5}));
  EXPECT_TRUE(Holds(v, f32, 1, {0.25}));
}

// The bytes that `explain` expects an LSTM's gradient to move, in MiB.
double GradientTraffic(int steps) {
  std::vector<Array> arrays = {
      random::normal({steps, 32, 64}), random::normal({256, 64}),
      random::normal({256, 64}), random::normal(256), random::normal(256)};
  eval(arrays);
  const auto loss = [](const std::vector<Array>& a) {
    return sum(square(std::get<0>(nn::lstm(a[0], {a.begin() + 1, a.end()}))));
  };
  const std::string text = explain(grad(loss)(arrays));
  const size_t end = text.find(" MiB moved");
  return std::stod(text.substr(text.rfind(' ', end - 1)));
}

TEST_P(Layers, ARecurrentGradientsTrafficIsLinearInItsLength) {
  EXPECT_LT(GradientTraffic(40), 4.3 * GradientTraffic(10));
}

TEST(Pictures, ComeBackFromBothFormats) {
  const Scope scope{"cpu"};
  const Array picture =
      astype(reshape(arange(20), {20, 1, 1}) * 5 +
                 reshape(arange(31), {31, 1}) * 2 + asarray({0, 40, 80}),
             u8);
  for (const auto& [name, error] : {std::pair("a.png", 0), {"a.jpg", 4}}) {
    const std::string path = testing::TempDir() + name;
    examples::write_image(path, picture);
    const Array back = examples::read_image(path);
    ASSERT_EQ(back.shape(), picture.shape());
    EXPECT_LE(item<int>(max(abs(astype(back, i32) - picture))), error);
    std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
    EXPECT_ERROR(IoError, examples::read_image(path), name);
    std::filesystem::resize_file(path, 1);
    EXPECT_ERROR(IoError, examples::read_image(path), "neither a PNG nor");
  }
}

}  // namespace
}  // namespace tarry

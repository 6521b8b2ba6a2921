// The templates of the training kit. tests/python checks the values in depth.

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using Nests = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(Nests);

struct Layer {
  Array weight, bias;
  TARRY_NEST(weight, bias)
};

struct Progress {
  std::map<std::string, std::vector<Layer>> parts;
  random::Key key = random::key(0);
  int step = 0;
  std::optional<std::pair<float, bool>> best = std::pair(0, false);
  TARRY_NEST(parts, key, step, best)
};

Layer Small() { return {asarray({3.0, 0.0}), asarray({4.0})}; }

TEST_P(Nests, ASnapshotNamesMembersKeysAndPositions) {
  const std::string path = testing::TempDir() + "/progress.safetensors";
  save_snapshot(path, Progress{{{"head", {Small()}}},
                               random::key(~0ULL),
                               -7,
                               std::pair(0.1F, true)});
  std::string names;
  for (const auto& [name, x] : load_all(path)) names += name + " ";
  EXPECT_EQ(names,
            "best.0 best.1 key parts.head.0.bias parts.head.0.weight step ");
  Progress like = {{{"head", {{zeros({2}, f64), zeros({1}, f64)}}}}};
  const Progress back = load_snapshot(path, like);
  EXPECT_TRUE(Holds(back.parts.at("head")[0].weight, {3, 0}));
  EXPECT_EQ(back.key, random::key(~0ULL));
  EXPECT_EQ(back.step, -7);
  EXPECT_EQ(back.best, std::pair(0.1F, true));
  like.best.reset();
  EXPECT_ERROR(ValueError, load_snapshot(path, like), "no place for 'best.0'");
}

TEST_P(Nests, ANumberThatDoesNotFitIsRefused) {
  const std::string path = testing::TempDir() + "/count.safetensors";
  save_snapshot(path, std::tuple(300));
  EXPECT_ERROR(ValueError, load_snapshot(path, std::tuple(int8_t{0})), "'0'");
}

TEST_P(Nests, ClippingAndUnscalingKeepTheStructure) {
  const auto [clipped, size] = nn::clip_by_global_norm(Small(), 2.5);
  EXPECT_TRUE(Holds(size, {5}));
  EXPECT_TRUE(Holds(clipped.weight, {1.5, 0}));
  const auto [unscaled, finite] = nn::unscale(Small(), 4);
  EXPECT_TRUE(Holds(unscaled.bias, {1}));
  EXPECT_TRUE(Holds(finite, {1}));
}

TEST_P(Nests, TheCheckerNamesTheMemberWithAWrongGradient) {
  EXPECT_LT(check_gradients(
                [](const Layer& l) { return sin(l.weight) * l.bias; }, Small()),
            1e-8);
  EXPECT_ERROR(
      ValueError,
      check_gradients(
          [](const Layer& l) { return l.weight * stop_gradient(l.bias); },
          Small()),
      "'bias'");
}

}  // namespace
}  // namespace tarry::test

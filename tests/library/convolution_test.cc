#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "codegen/compile.h"
#include "ir/reference/evaluate.h"
#include "tests/library/support.h"

namespace tarry::differential {
namespace {

using ir::Convolution;

struct Problem {
  Convolution map;
  Shape image;
  Shape filter;
};

Shape InLayout(const Convolution& map, int64_t first, int64_t channels,
               Shape spatial) {
  spatial.insert(map.channels_last ? spatial.end() : spatial.begin(), channels);
  spatial.insert(spatial.begin(), first);
  return spatial;
}

Problem RandomProblem(Random& random) {
  Convolution map = {.channels_last = random.Chance(0.5),
                     .groups = random.Pick({1, 1, 2, 5})};
  Shape image, filter;
  const int rank = random.Pick({1, 2, 2, 3});
  for (int i = 0; i < rank; ++i) {
    map.stride.push_back(random.Pick({1, 1, 2, 3}));
    map.padding.push_back(random.Pick({0, 1, 1, 3}));
    map.dilation.push_back(random.Pick({1, 1, 2}));
    filter.push_back(random.Pick({1, 2, 3, 3}));
    const int64_t span = map.dilation[i] * (filter[i] - 1) + 1;
    image.push_back(std::max<int64_t>(span - 2 * map.padding[i], 1) +
                    random.Below(rank == 3 ? 4 : 12));
  }
  const bool depthwise = random.Chance(0.2);
  const int64_t channels = depthwise ? 1 : random.Pick({1, 3, 8});
  const int64_t filters = depthwise ? 1 : random.Pick({1, 2, 8});
  return {map,
          InLayout(map, random.Between(1, 3), channels * map.groups, image),
          InLayout(map, filters * map.groups, channels, filter)};
}

// Inputs image, filter and output, and as results each from the other two.
Case EveryRole(const Problem& problem, DType dtype,
               Math math = Math::standard) {
  Builder b;
  b.math = math;
  const Term image = b.Input(dtype, problem.image, {.seed = 1});
  const Term filter = b.Input(dtype, problem.filter, {.seed = 2});
  const Term forward = Convolve(image, filter, problem.map);
  const Term output = b.Input(dtype, forward.shape, {.seed = 3});
  const auto giving = [&](Convolution::Role role, const Shape& shape,
                          const Term& other) {
    Convolution map = problem.map;
    map.gives = role;
    return b.Add({Op::kConvolution, dtype, math, shape, map.ToAttrs()},
                 {other, output});
  };
  return b.Finish({giving(Convolution::kImage, image.shape, filter),
                   giving(Convolution::kFilter, filter.shape, image), forward});
}

TEST(ReferenceConvolution, DoesNotFlipTheFilter) {
  Builder b;
  const Term x = b.Input(f32, {1, 1, 6});
  const Case test =
      b.Finish({Convolve(x, b.Input(f32, {1, 1, 2}),
                         {.stride = {2}, .padding = {1}, .dilation = {3}})});
  const float image[] = {1, 2, 3, 4, 5, 6};
  const float filter[] = {10, 1};
  float output[3];
  ir::reference::Evaluate(test.graph, {image, filter}, {}, {output});
  EXPECT_THAT(output, testing::ElementsAre(3, 25, 40));
}

// Each result's dot product with the input of its role is the same triple sum.
TEST(ReferenceConvolution, ItsThreeRolesAreAdjoint) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const Case test = EveryRole(RandomProblem(random), f64);
    const Inputs inputs(test);
    Doubles sums;
    for (const Doubles& result : Reference(test, test.graph)) {
      sums.push_back(std::inner_product(
          result.begin(), result.end(),
          static_cast<const double*>(inputs.pointers()[sums.size()]), 0.0));
    }
    EXPECT_THAT(sums, testing::Each(testing::DoubleNear(sums[0], 1e-8)))
        << seed;
  }
}

TEST(ThinConvolutions, AreWidenedToTheSameSums) {
  int widened = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Case test = EveryRole(RandomProblem(random), f16);
    test.graph.outputs = {test.graph.outputs.back()};
    const auto is_strided = [](const ir::Node& node) {
      return node.op == Op::kConvolution &&
             ir::ElementCount(Convolution::Of(node).stride) > 1;
    };
    const ir::Graph graph =
        codegen::Optimize(test.graph, codegen::CudaTarget(90));
    if (std::ranges::none_of(test.graph.nodes, is_strided) ||
        std::ranges::any_of(graph.nodes, is_strided))
      continue;
    ++widened;
    EXPECT_TRUE(Agree(Reference(test, graph), Reference(test, test.graph), 0))
        << CaseText(test);
  }
  EXPECT_GT(widened, 10);
}

class Convolutions : public OnEachDevice {
 protected:
  static void Check(const Case& test, double tolerance) {
    SCOPED_TRACE(CaseText(test));
    EXPECT_NO_THROW(EXPECT_TRUE(
        Agree(RunOn(device(), test), Reference(test, test.graph), tolerance)));
  }
};
TARRY_TEST_ON_EACH_DEVICE(Convolutions);

// On the CPU a conversion costs a compile, so few cases have one.
TEST_P(Convolutions, AnyGeometryAndItsGradientsMatchTheReference) {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Problem problem = RandomProblem(random);
    const DType dtype = random.Pick({f16, bf16, f32, f64});
    const bool converts = ir::IsHalf(dtype) || !problem.map.channels_last;
    if (!on_gpu() && converts && seed >= 5) continue;
    Check(EveryRole(problem, dtype), Tolerance(dtype));
  }
}

TEST_P(Convolutions, ManyPositionsAreSummedInSeveralBlocks) {
  Convolution map = {.channels_last = true,
                     .stride = {1, 1},
                     .padding = {1, 1},
                     .dilation = {1, 1}};
  Check(EveryRole({map, {3, 25, 27, 64}, {2, 3, 3, 64}}, f32), Tolerance(f32));
  map.groups = 16;
  Check(EveryRole({map, {3, 25, 27, 16}, {16, 3, 3, 1}}, f32), Tolerance(f32));
}

TEST_P(Convolutions, ANetworksFirstLayerMatchesTheReference) {
  const Problem stem = {{.channels_last = true,
                         .stride = {2, 2},
                         .padding = {3, 3},
                         .dilation = {1, 1}},
                        {2, 37, 32, 3},
                        {16, 7, 7, 3}};
  Check(EveryRole(stem, f16), Tolerance(f16));
}

TEST_P(Convolutions, OnlyFastMathMayUseTf32) {
  const Problem problem = {{.channels_last = true,
                            .stride = {1, 1},
                            .padding = {1, 1},
                            .dilation = {1, 1}},
                           {2, 8, 8, 32},
                           {32, 3, 3, 32}};
  Check(EveryRole(problem, f32, Math::strict), Tolerance(f32));
  Check(EveryRole(problem, f32, Math::standard), Tolerance(f32));
  Check(EveryRole(problem, f32, Math::fast), 0x1p-9);
}

TEST_P(Convolutions, AnEmptyBatchHasAZeroFilterGradient) {
  const Case test = EveryRole(
      {{.stride = {1}, .padding = {0}, .dilation = {1}}, {0, 2, 5}, {1, 2, 2}},
      f32);
  EXPECT_EQ(RunOn(device(), test),
            (std::vector<Doubles>{{}, {0, 0, 0, 0}, {}}));
}

}  // namespace
}  // namespace tarry::differential

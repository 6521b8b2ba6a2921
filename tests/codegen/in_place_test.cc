// What plans cost when graphs write into arrays, and how long planning takes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/compile.h"
#include "tests/differential/builder.h"

namespace tarry::differential {
namespace {

using codegen::Plan;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr int64_t kSide = 4096;
constexpr int64_t kRowBytes = 4 * kSide;
constexpr int64_t kGridBytes = kSide * kRowBytes;
constexpr auto kAdd = static_cast<int64_t>(Combiner::kSum);

Term Row(const Term& x, int64_t i) { return Slice(x, 0, i, 1); }
Term Column(const Term& x, int64_t i) { return Slice(x, 1, i, 1); }
Term Interior(const Term& x, int64_t down = 0, int64_t right = 0) {
  return Slice(Slice(x, 0, 1 + down, kSide - 2), 1, 1 + right, kSide - 2);
}
Term Neighbours(const Term& u) {
  return Interior(u, -1, 0) + Interior(u, 1, 0) + Interior(u, 0, -1) +
         Interior(u, 0, 1);
}

class InPlace : public testing::TestWithParam<const char*> {
 protected:
  Term Grid(bool donatable) {
    return b_.Input(f32, {kSide, kSide}, {}, {.donatable = donatable});
  }
  Term Fill(const Term& x, const Term& view) {
    return Update(x, view, Broadcast(b_.Scalar({}, f32), view.shape));
  }
  Plan Compile(const std::vector<Term>& outputs) const {
    return codegen::Compile(
        b_.Finish(outputs).graph,
        codegen::ParseTarget(GetParam(), 8).value_or(codegen::Target{}));
  }

  Builder b_;
};

TEST_P(InPlace, WritingOneRowCostsOneRow) {
  const Term a = Grid(true);
  const Plan plan = Compile({Fill(a, Row(a, 7))});
  EXPECT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.bytes_moved, kRowBytes);
  EXPECT_EQ(plan.results[0], 0);
  EXPECT_TRUE(plan.buffers[0].overwritten);
}

TEST_P(InPlace, AnArrayThatOthersSeeIsCopiedOnce) {
  const Term a = Grid(false);
  const Plan plan = Compile({Fill(a, Row(a, 7))});
  EXPECT_LE(plan.bytes_moved, 2 * kGridBytes + kRowBytes);
  EXPECT_EQ(plan.buffers[plan.results[0]].kind, codegen::PlanBuffer::kResult);
  EXPECT_FALSE(plan.buffers[0].overwritten);
}

TEST_P(InPlace, AnArrayThatIsAlsoAResultIsNotOverwritten) {
  const Term a = Grid(true);
  EXPECT_FALSE(Compile({a, Fill(a, Row(a, 7))}).buffers[0].overwritten);
}

TEST_P(InPlace, AddingOneRowToAnotherIsOneSmallKernel) {
  const Term a = Grid(true);
  const Plan plan = Compile({Update(a, Row(a, 3), Row(a, 3) + Row(a, 9))});
  EXPECT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.bytes_moved, 3 * kRowBytes);
}

TEST_P(InPlace, SwappingRowsSetsOneAside) {
  const Term a = Grid(true);
  const Term half = Update(a, Row(a, 0), Row(a, 1));
  const Plan plan = Compile({Update(half, Row(half, 1), Row(a, 0))});
  EXPECT_EQ(plan.bytes_moved, 6 * kRowBytes);
  EXPECT_EQ(plan.arena_bytes, kRowBytes);
}

TEST_P(InPlace, ShiftingAWholeArrayIsOnePassIntoAnother) {
  const Term a = Grid(true);
  const Plan plan = Compile(
      {Update(a, Slice(a, 0, 1, kSide - 1), Slice(a, 0, 0, kSide - 1))});
  EXPECT_EQ(plan.bytes_moved, 2 * kGridBytes);
  EXPECT_FALSE(plan.buffers[0].overwritten);
}

TEST_P(InPlace, AReductionOfTheOldValueRunsFirst) {
  const Term a = Grid(true);
  const Plan plan = Compile({Fill(a, Row(a, 0)), Reduce(Combiner::kSum, a, 2)});
  EXPECT_EQ(plan.results[0], 0);
  EXPECT_EQ(plan.steps.back().report.bytes_written, kRowBytes);
  EXPECT_EQ(plan.steps.back().report.bytes_read, 0);
}

TEST_P(InPlace, AProductIsPatchedWhereItLies) {
  const Term a = Grid(false);
  const Term product = Matmul(a, a);
  const Plan plan = Compile({Fill(product, Row(product, 0))});
  EXPECT_EQ(plan.steps.back().report.bytes_written, kRowBytes);
  EXPECT_EQ(plan.arena_bytes, 0);
}

TEST_P(InPlace, AReductionWritesStraightIntoItsRow) {
  const Term a = Grid(true);
  const Plan plan = Compile({Update(
      a, Column(a, 5), Reduce(Combiner::kMax, Grid(false), /*axes=*/2))});
  EXPECT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.bytes_moved, kGridBytes + kRowBytes);
}

TEST_P(InPlace, FixedBoundariesCostNoPassOverTheGrid) {
  Term u = Grid(true);
  u = Update(u, Interior(u), Neighbours(u));
  for (int64_t edge : {int64_t{0}, kSide - 1}) {
    u = Fill(u, Row(u, edge));
    u = Fill(u, Column(u, edge));
  }
  EXPECT_LE(Compile({u}).bytes_moved, 2 * kGridBytes + 4 * kRowBytes);
}

TEST_P(InPlace, ReflectingBoundariesCostNoPassOverTheGrid) {
  Term u = Grid(true);
  u = Update(u, Interior(u), Neighbours(u));
  for (auto line : {Row, Column}) {
    u = Update(u, line(u, 0), line(u, 1));
    u = Update(u, line(u, kSide - 1), line(u, kSide - 2));
  }
  const Plan plan = Compile({u});
  EXPECT_LE(plan.bytes_moved, 2 * kGridBytes + 8 * kRowBytes);
  EXPECT_EQ(plan.arena_bytes, 0);
}

TEST_P(InPlace, ALeapfrogStepOverwritesTheOlderGrid) {
  const Term older = Grid(true);
  const Plan plan = Compile({Update(
      older, Interior(older), Neighbours(Grid(false)) - Interior(older))});
  EXPECT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.results[0], 0);
}

TEST_P(InPlace, AThousandUpdatesCostTheirRowsAndFewKernels) {
  Term a = Grid(true);
  for (int64_t i = 1; i <= 1000; ++i) {
    a = Update(a, Row(a, i), Row(a, i) + Row(a, i - 1));
  }
  const Plan plan = Compile({a});
  EXPECT_EQ(plan.bytes_moved, 3000 * kRowBytes);
  EXPECT_LE(plan.sources.size(), 3);
}

TEST_P(InPlace, AScatterCostsItsUpdatesWithItsOperandsFusedIn) {
  const Term table = Grid(true);
  const Term rows = b_.Input(f32, {10, kSide});
  const Term index = Cast(b_.Input(i32, {10}), i64);
  const Plan plan =
      Compile({Scatter(kAdd, table, rows * rows, {index + index})});
  EXPECT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.bytes_moved, 30 * kRowBytes + 40);
  EXPECT_EQ(plan.results[0], 0);
}

TEST_P(InPlace, ReplacingAFewOfBillionsNeedsLittleSpace) {
  const Term x = b_.Input(u8, {int64_t{1} << 33}, {}, {.donatable = true});
  const Plan plan = Compile(
      {Scatter(ir::kReplace, x, b_.Input(u8, {100}), {b_.Input(i64, {100})})});
  EXPECT_LT(plan.arena_bytes + plan.bytes_moved, 8192);
  EXPECT_THAT(plan.sources[0].text, HasSubstr("using idx = i64"));
}

TEST_P(InPlace, ASortAndItsPositionsAreOneSort) {
  const Term x = b_.Input(f32, {1 << 20});
  const Term positions = Sort(differential::kSortedPositions, x, 0, false);
  const size_t alone = Compile({positions}).steps.size();
  EXPECT_EQ(Compile({Sort(differential::kSortedValues, x, 0, false), positions})
                .steps.size(),
            alone);
}

TEST_P(InPlace, ComplexArithmeticIsOneKernel) {
  const Term a = b_.Input(c64, {kSide, kSide});
  const Term b = b_.Input(c64, {kSide, kSide});
  const Plan plan =
      Compile({Complex(Part(a, 0) * Part(b, 0) - Part(a, 1) * Part(b, 1),
                       Part(a, 0) * Part(b, 1) + Part(a, 1) * Part(b, 0))});
  ASSERT_EQ(plan.steps.size(), 1);
  EXPECT_EQ(plan.bytes_moved, 6 * kGridBytes);
  if (std::string_view(GetParam()) == "cpu") return;
  EXPECT_THAT(plan.sources[0].text, ContainsRegex("load_words<[24]>"));
  EXPECT_THAT(plan.sources[0].text, ContainsRegex("store_vector<[24]>"));
}

INSTANTIATE_TEST_SUITE_P(Targets, InPlace, testing::Values("sm_90", "cpu"),
                         [](const auto& info) { return info.param; });

// A family of graphs: each call of `grow` adds a few nodes.
struct Growth {
  const char* name;
  std::function<void(Builder&, std::vector<Term>&, int64_t step)> grow;
  // Stacks the outputs at the end, and reads each back.
  bool restacks = false;
};

double PlanningSeconds(const Growth& growth, int nodes) {
  Builder b;
  std::vector<Term> outputs = {
      b.Input(f32, {kSide, kSide}, {}, {.donatable = true})};
  for (int64_t step = 0; std::ssize(b.terms()) < nodes; ++step) {
    growth.grow(b, outputs, step);
  }
  if (growth.restacks) {
    const Term all = Concat(outputs, 0);
    for (int64_t i = 0; i < std::ssize(outputs); ++i) {
      outputs[i] = Apply(Op::kExp, {Slice(all, 0, i * kSide, kSide)});
    }
  }
  const Case test = b.Finish(outputs);
  const std::clock_t start = std::clock();
  codegen::Compile(test.graph, codegen::CudaTarget(90));
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

Term Scaled(Builder& b, const Term& x) { return x * b.Scalar({}, f32); }

const Growth kGrowths[] = {
    {"Elementwise", [](Builder& b, auto& out,
                       int64_t) { out[0] = Scaled(b, out[0]) + out[0]; }},
    {"Reductions",
     [](Builder&, auto& out, int64_t step) {
       out[0] = out[0] - Reduce(Combiner::kMax, out[0], 1 + step % 2);
     }},
    {"Updates",
     [](Builder& b, auto& out, int64_t step) {
       out[0] = Update(out[0], Row(out[0], step % kSide),
                       Scaled(b, Row(out[0], (step + 1) % kSide)));
     }},
    {"ManyReaders",
     [](Builder& b, auto& out, int64_t) { out.push_back(Scaled(b, out[0])); }},
    {"ManyReadersOfAnUpdate",
     [](Builder& b, auto& out, int64_t) {
       const Term row = Row(b.terms()[0], 0);
       out[0] = Update(b.terms()[0], row, row + row);
       out.push_back(Scaled(b, Row(b.terms()[0], 1)));
     }},
    {"ManyReadersOfAReduction",
     [](Builder& b, auto& out, int64_t) {
       out.push_back(Scaled(b, Reduce(Combiner::kSum, out[0], 1)));
     }},
    {"ManyReadersOfManyPieces",
     [](Builder& b, auto& out, int64_t) { out.push_back(Scaled(b, out[0])); },
     /*restacks=*/true},
    {"ManyInputs",
     [](Builder& b, auto& out, int64_t) {
       out[0] = out[0] + Reduce(Combiner::kSum, b.Input(f32, {64, 64}), 3);
     }},
};

class Planning : public testing::TestWithParam<Growth> {};

TEST_P(Planning, TakesTimeInProportionToTheGraph) {
  // Quadratic time would be eight times as long again.
  constexpr double kSlack = 3;
  constexpr double kShortestTimed = 0.02;
  const char* setting = std::getenv("TARRY_PLANNING_NODES");
  const int nodes = setting != nullptr ? std::stoi(setting) : 2000;
  const double small = PlanningSeconds(GetParam(), nodes / 8);
  const double large = PlanningSeconds(GetParam(), nodes);
  std::cout << nodes / 8 << " nodes: " << small << " s; " << nodes << ": "
            << large << " s\n";
  EXPECT_LT(large, kSlack * 8 * std::max(small, kShortestTimed));
}

INSTANTIATE_TEST_SUITE_P(Graphs, Planning, testing::ValuesIn(kGrowths),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace tarry::differential

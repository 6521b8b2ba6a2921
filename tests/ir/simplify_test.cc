#include "ir/simplify.h"

#include <gtest/gtest.h>

#include "ir/print.h"
#include "ir/verify.h"
#include "tarry/error.h"

namespace tarry::ir {
namespace {

class SimplifyTest : public testing::Test {
 protected:
  NodeId Add(Op op, const Shape& shape, absl::Span<const NodeId> operands = {},
             const Attrs& attrs = {}, Math math = Math::standard) {
    return graph_.Add({op, f32, math, shape, attrs}, operands);
  }

  NodeId Transpose(NodeId x) {
    const Shape& shape = graph_[x].shape;
    return Add(Op::kView, {shape[1], shape[0]}, {x},
               ViewMap{{{1, 1}, {0, 1}}, {0, 0}}.ToAttrs());
  }

  std::string Simplified(NodeId output) {
    graph_.outputs = {output};
    Verify(graph_);
    return GraphText(Simplify(graph_));
  }

  Graph graph_;
};

TEST_F(SimplifyTest, EqualNodesBecomeOneAndDeadNodesGo) {
  const NodeId x = Add(Op::kInput, {4});
  const NodeId first = Add(Op::kExp, {4}, {x});
  Add(Op::kLog, {4}, {x});
  const NodeId second = Add(Op::kExp, {4}, {x});
  EXPECT_EQ(Simplified(Add(Op::kAdd, {4}, {first, second})),
            "%0: f32[4] = input() {0}\n"
            "%1: f32[4] = exp(%0)\n"
            "%2: f32[4] = add(%1, %1)\n"
            "return %2\n");
}

TEST_F(SimplifyTest, TwoTransposesCancel) {
  EXPECT_EQ(Simplified(Transpose(Transpose(Add(Op::kInput, {2, 3})))),
            "%0: f32[2, 3] = input() {0}\nreturn %0\n");
}

TEST_F(SimplifyTest, ASumOfNothingIsZero) {
  const NodeId x = Add(Op::kInput, {3, 0});
  EXPECT_EQ(Simplified(Add(Op::kReduce, {3, 1}, {x}, {0, 2})),
            "%0: f32[3, 0] = input() {0}\n"
            "%1: f32[3, 1] = constant() {0}\n"
            "return %1\n");
}

TEST_F(SimplifyTest, OnlyFastMathContracts) {
  const NodeId x = Add(Op::kInput, {4});
  for (const Math math : {Math::standard, Math::strict, Math::fast}) {
    const NodeId square = Add(Op::kMultiply, {4}, {x, x}, {}, math);
    const std::string text =
        Simplified(Add(Op::kAdd, {4}, {square, x}, {}, math));
    EXPECT_EQ(text.find("fma") != std::string::npos, math == Math::fast)
        << text;
  }
}

TEST_F(SimplifyTest, AProductThatAnotherNodeUsesIsNotContracted) {
  const NodeId x = Add(Op::kInput, {4});
  const auto square = [&] {
    return Add(Op::kMultiply, {4}, {x, x}, {}, Math::fast);
  };
  const NodeId other = Add(Op::kAbs, {4}, {square()});
  const std::string text =
      Simplified(Add(Op::kSubtract, {4}, {square(), other}, {}, Math::fast));
  EXPECT_EQ(text.find("fma"), std::string::npos) << text;
}

TEST_F(SimplifyTest, AViewPastTheEndOfItsOperandDoesNotVerify) {
  const NodeId x = Add(Op::kInput, {4});
  Add(Op::kView, {4}, {x}, ViewMap{{{0, 1}}, {1}}.ToAttrs());
  EXPECT_THROW(Verify(graph_), InternalError);
}

}  // namespace
}  // namespace tarry::ir

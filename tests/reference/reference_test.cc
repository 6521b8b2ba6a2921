// NumPy and the reference evaluator must both fall in the ranges that the
// contract allows, which are single values wherever it is exact.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ir/reference/evaluate.h"
#include "ir/reference/scalar.h"
#include "tests/differential/builder.h"
#include "tests/differential/expectation.h"
#include "tests/differential/families.h"
#include "tests/reference/numpy_backend_text.h"

namespace tarry::differential {
namespace {

using testing::ElementsAre;

std::string GraphJson(const ir::Graph& graph) {
  std::vector<std::string> nodes;
  for (const ir::Node& node : graph.nodes) {
    nodes.push_back(absl::StrFormat(
        R"({"op":"%s","dtype":"%s","shape":[%s],"attrs":[%s],"operands":[%s]})",
        ir::Info(node.op).name, name(node.dtype),
        absl::StrJoin(node.shape, ","), absl::StrJoin(node.attrs, ","),
        absl::StrJoin(node.operands, ",")));
  }
  return absl::StrFormat(R"({"nodes":[%s],"outputs":[%s]})",
                         absl::StrJoin(nodes, ","),
                         absl::StrJoin(graph.outputs, ","));
}

void WriteInputs(const Case& test, std::ostream& out) {
  const Inputs inputs(test);
  for (const ir::Node& node : test.graph.nodes) {
    char scalar[sizeof(uint64_t)];
    if (node.op == Op::kInput) {
      out.write(static_cast<const char*>(inputs.pointers()[node.attrs[0]]),
                node.bytes());
    } else if (node.op == Op::kScalar) {
      test.scalars[node.attrs[0]].Write(scalar, node.dtype);
      out.write(scalar, node.bytes());
    }
  }
}

bool RunPython(std::vector<std::string> arguments) {
  const char* python = std::getenv("TARRY_TEST_PYTHON");
  arguments.insert(arguments.begin(), python != nullptr ? python : "python3");
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  pid_t child = 0;
  int status = -1;
  return posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(),
                      environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

void ExpectAgreement(const std::vector<Case>& cases) {
  std::string folder = testing::TempDir() + "tarry-numpy-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::vector<std::string> graphs;
  std::ofstream inputs(folder + "/inputs", std::ios::binary);
  for (const Case& test : cases) {
    graphs.push_back(GraphJson(test.graph));
    WriteInputs(test, inputs);
  }
  inputs.close();
  std::ofstream(folder + "/graphs") << "[" << absl::StrJoin(graphs, ",") << "]";
  const bool ran =
      RunPython({"-c", std::string(kNumpyBackendText), folder + "/graphs",
                 folder + "/inputs", folder + "/outputs"});
  std::ifstream outputs(folder + "/outputs", std::ios::binary);
  std::filesystem::remove_all(folder);
  ASSERT_TRUE(ran);

  for (const Case& test : cases) {
    const Expectation expected(test, Inputs(test));
    Results numpy = expected.reference();
    for (Bytes& output : numpy.outputs) {
      ASSERT_TRUE(outputs.read(reinterpret_cast<char*>(output.data()),
                               std::ssize(output)));
    }
    EXPECT_EQ(expected.Mismatch(numpy), "") << CaseText(test);
    EXPECT_EQ(expected.Mismatch(expected.reference()), "") << CaseText(test);
  }
}

// Enough for most pairs of special values to meet.
Term Awkward(Builder& b, DType dtype, uint64_t seed) {
  return Concat({b.Input(dtype, {12000}, {Filling::kSpecial, 0, seed}),
                 b.Input(dtype, {2000}, {Filling::kAnyBits, 0, seed})},
                0);
}

TEST(Reference, AgreesWithNumpyOnEveryElementwisePrimitiveAndDtype) {
  std::vector<Case> cases;
  for (DType dtype : ir::kAllDTypes) {
    Builder b;
    for (DType to : ir::kAllDTypes) {
      cases.push_back(b.Finish({Cast(Awkward(b, dtype, 0), to)}));
      if (dtype != bool_ && to != bool_ && itemsize(dtype) == itemsize(to)) {
        cases.push_back(b.Finish({Bitcast(Awkward(b, dtype, 0), to)}));
      }
    }
    for (const ir::OpInfo& info : ir::AllOps()) {
      if (!info.elementwise || info.gives == ir::Gives::kAny ||
          info.op == ir::Op::kSource || !ir::Accepts(info.takes, dtype)) {
        continue;
      }
      std::vector<Term> operands;
      for (int i = 0; i < info.operands; ++i) {
        const bool condition = info.op == Op::kWhere && i == 0;
        operands.push_back(Awkward(b, condition ? bool_ : dtype, i));
      }
      cases.push_back(b.Finish({Apply(info.op, operands)}));
    }
  }
  ExpectAgreement(cases);
}

TEST(Reference, AgreesWithNumpyOnEveryCombinerAndDtype) {
  std::vector<Case> cases;
  for (DType dtype : ir::kAllDTypes) {
    for (Combiner combiner :
         {Combiner::kSum, Combiner::kProd, Combiner::kMax, Combiner::kMin,
          Combiner::kArgMax, Combiner::kArgMin}) {
      if (dtype == bool_ && combiner <= Combiner::kProd) continue;
      Builder b;
      const Term x = b.Input(dtype, {2, 200, 3}, {Filling::kSpecial});
      std::vector<Term> outputs = {Reduce(combiner, x, 0b101)};
      if (!ir::GivesIndex(combiner)) outputs.push_back(Scan(combiner, x, 2));
      cases.push_back(b.Finish(outputs));
    }
  }
  ExpectAgreement(cases);
}

TEST(Reference, AgreesWithNumpyOnRandomGraphs) {
  std::vector<Case> cases;
  for (int seed = 0; seed < 3000; ++seed) {
    cases.push_back(Generate(FamilyOf(seed), seed, 500));
  }
  ExpectAgreement(cases);
}

// The vector "pi" of the known answers that come with Random123.
TEST(Reference, PhiloxGivesItsPublishedAnswer) {
  const ir::reference::ScalarOperands x = {
      {{0x299f31d0a4093822}, {0x85a308d3243f6a88}, {0x0370734413198a2e}}};
  EXPECT_EQ(ir::reference::ApplyScalar(Op::kPhiloxLow, u64, u64, x).bits,
            0x94fdccebd16cfe09);
  EXPECT_EQ(ir::reference::ApplyScalar(Op::kPhiloxHigh, u64, u64, x).bits,
            0x24126ea15001e420);
}

TEST(Reference, ReadsZeroAndReportsAnIndexOutOfRange) {
  Builder b;
  const Term table = b.Input(i32, {3});
  const ir::Graph graph = b.Finish({Gather(table, {b.Input(i64, {2})})}).graph;
  const int32_t values[] = {10, 20, 30};
  const int64_t inside[] = {-3, 2};
  const int64_t outside[] = {3, -1};
  int32_t out[2];
  EXPECT_FALSE(
      ir::reference::Evaluate(graph, {values, inside}, {}, {out}).faults);
  EXPECT_THAT(out, ElementsAre(10, 30));
  EXPECT_TRUE(
      ir::reference::Evaluate(graph, {values, outside}, {}, {out}).faults);
  EXPECT_THAT(out, ElementsAre(0, 30));
}

TEST(Reference, MayWriteOverItsInputs) {
  Builder b;
  const Term x = b.Input(i32, {3});
  const ir::Graph graph = b.Finish({Slice(x, 0, 2, 3, -1), x}).graph;
  int32_t values[] = {1, 2, 3};
  int32_t copy[3];
  ir::reference::Evaluate(graph, {values}, {}, {values, copy});
  EXPECT_THAT(values, ElementsAre(3, 2, 1));
  EXPECT_THAT(copy, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace tarry::differential

#include "tests/tiles/judge.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/expression.h"
#include "tests/differential/expectation.h"

namespace tarry::differential {
namespace {

using Doubles = std::vector<double>;

// Two programs that round differently have errors this far apart by chance: in
// the root of their mean squares, and at their worst.
constexpr double kMeanNoise = 1.5;
constexpr double kWorstNoise = 4;

Case InDoubles(Case test) {
  test.graph =
      ir::Rewrite(test.graph, [](ir::Graph& out, ir::NodeId, ir::Node node) {
        for (ir::NodeId& operand : node.operands) {
          if (ir::IsFloat(out[operand].dtype))
            operand = ir::Expression(out, operand).Cast(f64).id();
        }
        if (ir::IsFloat(node.dtype) && !node.operands.empty()) node.dtype = f64;
        return out.Append(std::move(node));
      });
  return test;
}

Doubles Read(const Bytes& bytes, DType dtype) {
  Doubles values;
  for (size_t at = 0; at < bytes.size(); at += itemsize(dtype)) {
    const ir::Literal x = ir::Literal::Read(&bytes[at], dtype);
    values.push_back(ir::IsFloat(dtype) ? x.as_double()
                                        : static_cast<double>(x.as_int()));
  }
  return values;
}

struct Size {
  double mean = 0;
  double worst = 0;
};

Size Distance(const Doubles& a, const Doubles& b) {
  Size size;
  for (size_t i = 0; i < a.size(); ++i) {
    const double gap = std::abs(a[i] - b[i]);
    if (!std::isfinite(gap)) continue;
    size.mean += gap * gap / static_cast<double>(a.size());
    size.worst = std::max(size.worst, gap);
  }
  size.mean = std::sqrt(size.mean);
  return size;
}

}  // namespace

std::string Judge(const DrawnChain& drawn, const Inputs& inputs,
                  const std::vector<Bytes>& outputs) {
  const ir::Graph& graph = drawn.test.graph;
  const Results written = RunReference(drawn.test, inputs);
  const Results precise =
      drawn.exact ? Results() : RunReference(InDoubles(drawn.test), inputs);
  for (size_t o = 0; o < outputs.size(); ++o) {
    const DType dtype = graph[graph.outputs[o]].dtype;
    const Doubles got = Read(outputs[o], dtype);
    const Doubles plain = Read(written.outputs[o], dtype);
    for (size_t i = 0; i < got.size(); ++i) {
      const bool may_differ =
          !drawn.exact && std::isfinite(got[i]) && std::isfinite(plain[i]);
      if (!may_differ && got[i] != plain[i] &&
          !(std::isnan(got[i]) && std::isnan(plain[i])))
        return absl::StrCat("element ", i, " of output ", o, " is ", got[i],
                            ", not ", plain[i]);
    }
    if (drawn.exact) continue;
    const Doubles truth = Read(precise.outputs[o], f64);
    const Size own = Distance(got, truth);
    const Size unfused = Distance(plain, truth);
    if (own.mean > kMeanNoise * unfused.mean ||
        own.worst > kWorstNoise * unfused.worst) {
      return absl::StrCat("output ", o, " has errors of ", own.mean,
                          " and at worst ", own.worst, ", against ",
                          unfused.mean, " and ", unfused.worst, " unfused");
    }
  }
  return "";
}

}  // namespace tarry::differential

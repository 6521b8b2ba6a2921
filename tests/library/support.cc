#include "tests/library/support.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "ir/reference/evaluate.h"
#include "runtime/devices.h"
#include "runtime/execute/executable.h"
#include "runtime/execute/run_graph.h"
#include "tests/gpu.h"

namespace tarry::differential {
namespace {

std::vector<Doubles> ToDoubles(const ir::Graph& graph,
                               const std::vector<Bytes>& outputs) {
  std::vector<Doubles> all;
  for (const Bytes& bytes : outputs) {
    const DType dtype = graph[graph.outputs[all.size()]].dtype;
    Doubles& values = all.emplace_back();
    for (size_t at = 0; at < bytes.size(); at += itemsize(dtype)) {
      const ir::Literal value = ir::Literal::Read(&bytes[at], dtype);
      values.push_back(ir::IsFloat(dtype)
                           ? value.as_double()
                           : static_cast<double>(value.as_int()));
    }
  }
  return all;
}

}  // namespace

void OnEachDevice::SetUp() {
  if (on_gpu()) TARRY_SKIP_WITHOUT_GPU(runtime::WhyCudaIsUnusable());
}

Term Convolve(const Term& image, const Term& filter,
              const ir::Convolution& map) {
  Shape shape = image.shape;
  shape[map.channel_axis()] = filter.shape[0];
  for (int i = 0; i < map.spatial_rank(); ++i) {
    const int axis = map.spatial_axis(i);
    shape[axis] = map.OutputSize(i, shape[axis], filter.shape[axis]);
  }
  return image.builder->Add({Op::kConvolution, image.dtype, image.builder->math,
                             shape, map.ToAttrs()},
                            {image, filter});
}

Term Number(const Term& like, double value) {
  return like.builder->Scalar(ir::Literal::FromDouble(value, like.dtype),
                              like.dtype);
}

Term Relu(const Term& x) { return Apply(Op::kMaximum, {x, Number(x, 0)}); }

std::vector<Doubles> Reference(const Case& test, const ir::Graph& graph) {
  std::vector<Bytes> outputs;
  std::vector<void*> pointers;
  for (ir::NodeId id : graph.outputs) {
    pointers.push_back(outputs.emplace_back(graph[id].bytes()).data());
  }
  ir::reference::Evaluate(graph, Inputs(test).pointers(), test.scalars,
                          pointers);
  return ToDoubles(graph, outputs);
}

std::vector<Doubles> RunOn(runtime::Device& device, const Case& test) {
  return ToDoubles(
      test.graph, runtime::RunGraph(device, test.graph, Inputs(test).pointers(),
                                    test.scalars)
                      .outputs);
}

std::vector<std::string> CallsOn(runtime::Device& device, const Case& test) {
  std::vector<std::string> calls;
  for (const codegen::Step& step : runtime::PlanFor(test.graph, device).steps) {
    if (std::holds_alternative<codegen::LibraryCall>(step.action)) {
      calls.push_back(step.report.schedule + ": " + step.report.detail);
    }
  }
  return calls;
}

double Tolerance(DType dtype) {
  if (ir::IsHalf(dtype)) return dtype == f16 ? 0x1p-10 : 0x1p-7;
  return dtype == f32 ? 1e-5 : 1e-13;
}

testing::AssertionResult Agree(const std::vector<Doubles>& got,
                               const std::vector<Doubles>& expected,
                               double tolerance) {
  for (size_t k = 0; k < expected.size(); ++k) {
    if (got.at(k).size() != expected[k].size()) {
      return testing::AssertionFailure()
             << "output " << k << " has another size";
    }
    double largest = 0;
    for (double x : expected[k]) {
      if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
    }
    for (size_t i = 0; i < expected[k].size(); ++i) {
      const double x = got[k][i];
      const double y = expected[k][i];
      if (x == y || (std::isnan(x) && std::isnan(y)) ||
          std::abs(x - y) <= tolerance * largest) {
        continue;
      }
      return testing::AssertionFailure()
             << "element " << i << " of output " << k << " is " << x << ", not "
             << y << "; the largest is " << largest;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace tarry::differential

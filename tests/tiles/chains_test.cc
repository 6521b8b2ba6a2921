// Draws programs, has them tiled wherever that is possible, and judges the
// results. TARRY_FUZZ_SEED and TARRY_FUZZ_COUNT choose others.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/compile.h"
#include "ir/print.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/devices.h"
#include "runtime/execute/run_graph.h"
#include "tests/emulator/emulator.h"
#include "tests/gpu.h"
#include "tests/tiles/judge.h"

namespace tarry::differential {
namespace {

using codegen::Plan;
using codegen::Target;
using testing::HasSubstr;
using testing::Not;

using Runner = absl::FunctionRef<std::vector<Bytes>(const Case&, const Inputs&,
                                                    const Plan&, uint64_t)>;

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// With few multiprocessors, a block takes several items; with many, rows are
// split.
Target Forced(Target target, uint64_t seed) {
  const int processors =
      std::min(Random(~seed).Pick({2, 2, 4, 132}), target.processors);
  const double share = 1.0 * processors / target.processors;
  target.processors = processors;
  target.instructions_per_second *= share;
  target.bytes_per_second *= share;
  target.half_flops *= share;
  target.launch_seconds /= 100;
  target.always_tiles = target.traps_hangs = true;
  return target;
}

std::string StepsOf(const Plan& plan, std::set<std::string_view>& tags) {
  std::string text;
  for (const codegen::Step& step : plan.steps) {
    absl::StrAppend(&text, step.report.schedule, ": ", step.report.detail,
                    "\n");
    if (step.report.schedule == "loop") tags.insert("blocks");
    if (step.report.schedule == "tiles")
      tags.insert(step.report.tags.begin(), step.report.tags.end());
  }
  return text;
}

// Returns the tags that it met.
std::set<std::string_view> Sweep(const Target& target, uint64_t first,
                                 uint64_t count, Runner run) {
  std::set<std::string_view> tags;
  first = Setting("TARRY_FUZZ_SEED", first);
  for (uint64_t seed = first; seed < first + Setting("TARRY_FUZZ_COUNT", count);
       ++seed) {
    const DrawnChain drawn = DrawChain(seed);
    const Inputs inputs(drawn.test);
    std::string steps;
    std::string fault;
    try {
      const Plan plan =
          codegen::Compile(drawn.test.graph, Forced(target, seed));
      steps = StepsOf(plan, tags);
      fault = Judge(drawn, inputs, run(drawn.test, inputs, plan, seed));
    } catch (const std::exception& error) {
      fault = error.what();
    }
    EXPECT_EQ(fault, "") << "seed " << seed << "\n"
                         << steps << ir::GraphText(drawn.test.graph);
  }
  return tags;
}

std::vector<Bytes> Emulate(const Case& test, const Inputs& inputs,
                           const Plan& plan, uint64_t seed) {
  return emulator::Run(test.graph, plan, inputs.pointers(), test.scalars, seed)
      .outputs;
}

std::set<std::string_view> SweepOn(runtime::Device& device,
                                   const Target& target, uint64_t first,
                                   uint64_t count) {
  return Sweep(
      target, first, count,
      [&](const Case& test, const Inputs& inputs, const Plan& plan, uint64_t) {
        return runtime::RunPlan(device, test.graph, plan, inputs.pointers(),
                                test.scalars)
            .outputs;
      });
}

TEST(Emulated, WgmmaKernelsAreRight) {
  if (!emulator::WhyUnavailable().empty())
    GTEST_SKIP() << emulator::WhyUnavailable();
  EXPECT_THAT(Sweep(codegen::CudaTarget(90), 0, 48, Emulate),
              testing::IsSupersetOf({"resident", "streamed", "overlapped",
                                     "cluster", "split", "computed", "masked",
                                     "chained", "selects"}));
}

TEST(Emulated, MmaSyncKernelsAreRight) {
  if (!emulator::WhyUnavailable().empty())
    GTEST_SKIP() << emulator::WhyUnavailable();
  EXPECT_THAT(Sweep(codegen::CudaTarget(89), 100, 18, Emulate),
              testing::IsSupersetOf({"mma.sync", "resident", "streamed",
                                     "computed", "masked", "chained"}));
}

TEST(Cpu, BlocksAreRight) {
  runtime::Device& cpu = runtime::CpuDevice();
  EXPECT_THAT(SweepOn(cpu, cpu.target(), 200, 24), testing::Contains("blocks"));
}

TEST(Gpu, EachKindOfTensorCoreKernelIsRight) {
  TARRY_SKIP_WITHOUT_GPU(runtime::WhyCudaIsUnusable());
  runtime::Device& gpu = runtime::FindDevice("cuda");
  for (const auto kind : {Target::kWgmma, Target::kMmaSync, Target::kUnused}) {
    Target target = gpu.target();
    if (std::exchange(target.tensor_cores, kind) < kind) continue;
    SCOPED_TRACE(absl::StrCat("tensor cores: ", int{kind}));
    SweepOn(gpu, target, 300, 120);
  }
}

// The notes from C7500 on say that wgmma was serialised, or setmaxnreg ignored.
TEST(Nvrtc, KernelsCompileWithNoNoteOfSlowCode) {
  if (!runtime::cuda::NvrtcReport().found)
    GTEST_SKIP() << "NVRTC was not found";
  const uint64_t first = Setting("TARRY_FUZZ_SEED", 0);
  for (uint64_t seed = first; seed < first + Setting("TARRY_FUZZ_COUNT", 30);
       ++seed) {
    const int arch = seed % 5 == 4 ? Random(seed).Pick({80, 89}) : 90;
    Target target = Forced(codegen::CudaTarget(arch), seed);
    target.traps_hangs = seed % 2 == 0;
    for (const codegen::Source& source :
         codegen::Compile(DrawChain(seed).test.graph, target).sources) {
      if (source.name != "tarry_tiles") continue;
      std::string log;
      runtime::cuda::CompileToCubin(source, arch, &log);
      EXPECT_THAT(log, Not(HasSubstr("C75"))) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace tarry::differential

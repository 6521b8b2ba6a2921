# Values and indices as C++ expressions, and the helpers that they call.

load("//tools:embed.bzl", "embed_text")

package(default_visibility = ["//codegen:users"])

cc_library(
    name = "text",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        ":scalar_helpers",
        ":solver_helpers",
        "//codegen/kernel",
        "//third_party:absl",
    ],
)

embed_text(
    name = "scalar_helpers",
    src = "scalar.cuh",
    namespace = "tarry::codegen",
    symbol = "kScalarHelpers",
)

embed_text(
    name = "solver_helpers",
    src = "solvers.cuh",
    namespace = "tarry::codegen",
    symbol = "kSolverHelpers",
)

# A GPU's back end: the driver, NVRTC and NVIDIA's libraries.

load("//tools:embed.bzl", "embed_text")

package(default_visibility = [
    "//bench/runtime:__subpackages__",
    "//frontend:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

embed_text(
    name = "solver_kernels",
    src = "solver_kernels.cuh",
    namespace = "tarry::runtime::cuda",
    symbol = "kSolverKernels",
)

cc_library(
    name = "cuda",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        ":solver_kernels",
        "//codegen/library",
        "//runtime/cache",
        "//runtime/device",
        "//third_party:absl",
        "//third_party:cuda_headers",
        "//third_party:cudnn_headers",
    ],
)

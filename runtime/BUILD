# Live nodes, devices, memory, caches and the plan executor, with the CPU and
# CUDA behind runtime/backend.h and runtime/stream.h.

package(default_visibility = [
    "//bench/runtime:__pkg__",
    "//frontend:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "runtime",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = [
        "//codegen",
        "//codegen:plan",
        "//codegen/cpu:options",
        "//codegen/library",
        "//ir",
        "//ir/reference",
        "//third_party:absl",
        "//third_party:cblas_headers",
        "//third_party:cuda_headers",
        "//third_party:cudnn_headers",
        "//third_party:xxhash",
    ],
)
